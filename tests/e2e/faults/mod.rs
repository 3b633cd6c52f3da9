//! Real processes under real faults. Opt-in: slow, and most need root.

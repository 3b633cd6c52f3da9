//! Real processes under real faults. Opt-in: slow, and most need root.
#![cfg(target_os = "linux")]

mod internet;
mod kills;
mod networks;
mod punching;
mod site;

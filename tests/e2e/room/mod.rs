//! Machines, their remote, and whom they trust.

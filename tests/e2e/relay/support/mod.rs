//! A relay process, and a bare client that speaks the link protocol without a node's manners.

mod client;
mod process;

use std::time::Duration;

pub use client::Client;
pub use process::{RelayProcess, relay_command};

/// Only a broken test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The flags that force each of the two ways to a relay, and its name in the metrics.
pub const PATHS: [(&str, &str); 2] = [("--tcp-only=false", "udp"), ("--tcp-only=true", "tcp")];

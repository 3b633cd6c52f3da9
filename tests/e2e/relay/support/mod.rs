//! A relay process, and a bare client that speaks the link protocol without a node's manners.

mod client;
mod mock;
mod process;

pub use client::Client;
pub use mock::{MockRelay, bare_endpoint, observed_relay};
pub use process::{RelayProcess, relay_command};

/// The flags that force each of the two ways to a relay, and its name in the metrics.
pub const PATHS: [(&str, &str); 2] = [("--tcp-only=false", "udp"), ("--tcp-only=true", "tcp")];

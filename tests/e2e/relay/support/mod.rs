//! A relay process, and a bare client that speaks the link protocol without a node's manners.

mod client;
mod gateway;
mod mock;
mod process;

pub use client::Client;
pub use gateway::{Gateway, NOWHERE};
pub use mock::{MockRelay, bare_endpoint, observed_relay};
pub use process::{RelayProcess, relay_command};

/// The flags that force each way to a relay, and its name in the metrics.
pub const PATHS: [(&[&str], &str); 3] =
    [(&[], "light"), (&["--only-link=quic"], "udp"), (&["--only-link=quic", "--tcp-only"], "tcp")];

/// The same for a node that cannot make a light link, in flags that version 0.1.0 has too.
pub const QUIC_PATHS: [(&str, &str); 2] = [("--tcp-only=false", "udp"), ("--tcp-only=true", "tcp")];

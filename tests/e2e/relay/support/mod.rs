//! A relay process, and a bare client that speaks the link protocol without a node's manners.

mod client;
mod gateway;
mod mock;
mod process;

pub use client::Client;
pub use gateway::Gateway;
pub use mock::{MockRelay, bare_endpoint, observed_relay};
pub use process::{RelayProcess, relay_command};

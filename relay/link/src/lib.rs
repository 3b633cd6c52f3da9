//! Links: one stream of [`presence_proto::link::Message`]s between two ends, over a WebSocket or QUIC.
//!
//! [`Links`] is the node's side. [`endpoint`], [`wire`] and [`outbox`] are shared with the relay.

mod client;
pub mod endpoint;
pub mod outbox;
pub mod wire;

pub use client::{Bound, LinkConfig, LinkEvent, Links, Notice, RelayStatus, Source};
pub use endpoint::LinkError;

//! Links: one stream of [`presence_proto::link::Message`]s between two ends.
//!
//! [`wire`] and [`outbox`] serve both a relay and a node. The feature `client` adds `Links`, the node's side,
//! which dials relays over a WebSocket and other nodes over QUIC.

#[cfg(feature = "client")]
mod client;
pub mod outbox;
pub mod wire;

#[cfg(feature = "client")]
pub use client::{
    Bound, LinkConfig, LinkError, LinkEvent, Links, News, Notice, RelayStatus, Source, endpoint,
};

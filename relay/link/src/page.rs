//! The page from which a node learns how to reach a relay's endpoint.

use std::net::IpAddr;

use iroh::EndpointId;
use serde::{Deserialize, Serialize};

pub const PATH: &str = "/.well-known/presence-relay";

/// JSON. Readers ignore fields that they do not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// New at each start, since a relay keeps nothing on disk.
    pub key: EndpointId,
    /// Absent when the relay is reached over TCP only.
    pub udp: Option<Udp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Udp {
    /// Absent when it is the host of the relay's URL.
    pub ip: Option<IpAddr>,
    pub port: u16,
}

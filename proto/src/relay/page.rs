//! The page from which a node learns how to reach a relay's endpoint.

use std::net::IpAddr;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::identity::MachineKey;

pub const PATH: &str = "/.well-known/presence-relay";

/// JSON. Readers ignore fields that they do not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// New at each start, since a relay keeps nothing on disk.
    #[serde(serialize_with = "to_hex", deserialize_with = "from_hex")]
    pub key: MachineKey,
    /// Absent when the relay is reached over TCP only.
    pub udp: Option<Udp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Udp {
    /// Absent when it is the host of the relay's URL.
    pub ip: Option<IpAddr>,
    pub port: u16,
}

impl Page {
    pub fn decode(body: &[u8]) -> Option<Self> {
        serde_json::from_slice(body).ok()
    }
}

fn to_hex<S: Serializer>(key: &MachineKey, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(key)
}

fn from_hex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<MachineKey, D::Error> {
    hex::FromHex::from_hex(String::deserialize(deserializer)?).map(MachineKey).map_err(Error::custom)
}

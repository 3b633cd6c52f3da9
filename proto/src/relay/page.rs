//! The page from which a node learns how to reach a relay's endpoint.

use std::net::IpAddr;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::identity::MachineKey;

pub const PATH: &str = "/.well-known/presence-relay";

/// The only release whose page does not name it.
const FIRST_VERSION: &str = "0.1.0";
/// Room for a version with a pre-release part, and too little for a sentence.
const MAX_VERSION_BYTES: usize = 24;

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

    /// The page as a relay of this version serves it.
    pub fn with_version(&self, version: &str) -> Value {
        let mut page = serde_json::json!(self);
        page["version"] = version.into();
        page
    }
}

/// The version that a page names, safe to show: a digit, then letters, digits, `.`, `+` and `-`.
/// Anything else in its place reads as `unknown`.
pub fn version(body: &[u8]) -> String {
    let is_version = |text: &str| {
        text.len() <= MAX_VERSION_BYTES
            && text.starts_with(|c: char| c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || ".+-".contains(c))
    };
    match &serde_json::from_slice::<Value>(body).unwrap_or_default()["version"] {
        Value::Null => FIRST_VERSION,
        Value::String(text) if is_version(text) => text,
        _ => "unknown",
    }
    .to_owned()
}

fn to_hex<S: Serializer>(key: &MachineKey, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(key)
}

fn from_hex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<MachineKey, D::Error> {
    hex::FromHex::from_hex(String::deserialize(deserializer)?).map(MachineKey).map_err(Error::custom)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_version_spoils_the_page_or_reaches_the_user_as_prose() {
        let page = Page { key: MachineKey([7; 32]), udp: None };
        assert_eq!(version(&serde_json::to_vec(&page).unwrap()), "0.1.0");
        for (named, shown) in [
            (json!("1.20.3-rc.1+a"), "1.20.3-rc.1+a"),
            (json!("1.0; run make"), "unknown"),
            (json!("1\u{1b}[2J"), "unknown"),
            (json!("1".repeat(100)), "unknown"),
            (json!(""), "unknown"),
            (json!([0, 2]), "unknown"),
        ] {
            let mut served = page.with_version("0.2.0");
            served["version"] = named;
            let body = served.to_string().into_bytes();
            assert_eq!((Page::decode(&body), version(&body)), (Some(page.clone()), shown.into()));
        }
    }
}

//! The page from which a node learns which links a relay offers, and how to make them.

use std::net::IpAddr;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::identity::{ExchangeKey, MachineKey};

pub const PATH: &str = "/.well-known/presence-relay";

/// The only release whose page does not name it.
const FIRST_VERSION: &str = "0.1.0";
/// Room for a version with a pre-release part, and too little for a sentence.
const MAX_VERSION_BYTES: usize = 24;

/// JSON. Readers ignore fields that they do not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// Of its QUIC endpoint. New at each start, since a relay keeps nothing on disk.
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

/// What a page says beyond [`Page`], which is all that version 0.1.0 reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    /// The key for the [light link](crate::light), if there is one. New at each start.
    pub light: Option<ExchangeKey>,
    pub quic: bool,
    /// Whether its QUIC tunnel takes a [pass](super::pass).
    pub passes: bool,
}

impl Offer {
    pub fn new(light: Option<ExchangeKey>, quic: bool) -> Self {
        Self { light, quic, passes: true }
    }

    pub fn decode(body: &[u8]) -> Self {
        let page = serde_json::from_slice::<Value>(body).unwrap_or_default();
        let light = page["light"].as_str().and_then(|key| hex::FromHex::from_hex(key).ok()).map(ExchangeKey);
        // Passes came with the field `quic`.
        Self { light, quic: page["quic"] != false, passes: page["quic"].is_boolean() }
    }

    /// Adds itself to what [`Page::with_version`] returned.
    pub fn added_to(self, mut page: Value) -> Value {
        page["light"] = self.light.map(|key| hex::encode(key.0)).into();
        page["quic"] = self.quic.into();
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
    fn an_offer_leaves_the_released_page_readable_and_that_page_offers_quic_alone() {
        let page = Page { key: MachineKey([7; 32]), udp: None };
        for offer in [Offer::new(Some(ExchangeKey([9; 32])), false), Offer::new(None, true)] {
            let body = offer.added_to(page.with_version("0.2.0")).to_string().into_bytes();
            assert_eq!((Page::decode(&body), Offer::decode(&body)), (Some(page.clone()), offer));
        }
        let released = Offer::decode(&serde_json::to_vec(&page).unwrap());
        assert_eq!(released, Offer { light: None, quic: true, passes: false });
    }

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

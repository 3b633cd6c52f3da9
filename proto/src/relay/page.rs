//! The page from which a node learns how to link to a relay.

use hex::FromHex;
use serde_json::{Value, json};

use crate::identity::ExchangeKey;

pub const PATH: &str = "/.well-known/presence-relay";

/// This is enough for a version with a pre-release part, and too little for a sentence.
const MAX_VERSION_BYTES: usize = 24;

/// The page is served as JSON. Readers ignore fields that they do not know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// The key for the [light link](crate::light). It is new at each start, since a relay stores nothing.
    pub light: ExchangeKey,
    /// The version is safe to show: a digit, then letters, digits, `.`, `+` and `-`. Anything else
    /// reads as `unknown`.
    pub version: String,
    /// Whether the relay answers a [challenge](super::token).
    pub proves_token: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PageError {
    #[error("the server there is not a relay; check the URL")]
    NoRelay,
    #[error("it offers no link over a WebSocket; ask its operator to upgrade it")]
    NoLink,
}

impl Page {
    pub fn encode(&self) -> Value {
        let light = hex::encode(self.light.0);
        json!({
            "light": light,
            "version": self.version,
            "proves_token": self.proves_token,
            // A node of version 0.2.0 knows a relay by `key`, and would try QUIC unless it is told not to.
            "key": light,
            "quic": false,
        })
    }

    pub fn decode(body: &[u8]) -> Result<Self, PageError> {
        let page: Value = serde_json::from_slice(body).map_err(|_| PageError::NoRelay)?;
        let key_in = |field: &str| <[u8; 32]>::from_hex(page[field].as_str()?).ok();
        let Some(light) = key_in("light") else {
            return Err(if key_in("key").is_some() {
                PageError::NoLink
            } else {
                PageError::NoRelay
            });
        };
        let version = page["version"]
            .as_str()
            .filter(|text| is_version(text))
            .unwrap_or("unknown");
        Ok(Self {
            light: ExchangeKey(light),
            version: version.to_owned(),
            proves_token: page["proves_token"] == true,
        })
    }
}

fn is_version(text: &str) -> bool {
    text.len() <= MAX_VERSION_BYTES
        && text.starts_with(|c: char| c.is_ascii_digit())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".+-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page() -> Page {
        Page {
            light: ExchangeKey([7; 32]),
            version: "0.3.0".into(),
            proves_token: true,
        }
    }

    fn decode(page: &Value) -> Result<Page, PageError> {
        Page::decode(page.to_string().as_bytes())
    }

    #[test]
    fn a_page_has_what_a_released_node_needs() {
        let served = page().encode();
        assert_eq!(served["key"], "07".repeat(32));
        assert_eq!(served["quic"], false);
        assert_eq!(decode(&served), Ok(page()));
    }

    #[test]
    fn a_released_relay_proves_no_token_and_may_offer_no_link() {
        let mut served = json!({"key": "09".repeat(32), "udp": null, "version": "0.2.0", "light": "07".repeat(32), "quic": true});
        assert_eq!(
            decode(&served),
            Ok(Page {
                version: "0.2.0".into(),
                proves_token: false,
                ..page()
            })
        );
        served["light"] = Value::Null;
        assert_eq!(decode(&served), Err(PageError::NoLink));
        assert_eq!(decode(&json!(["light"])), Err(PageError::NoRelay));
    }

    #[test]
    fn no_version_spoils_the_page_or_reaches_the_user_as_prose() {
        for (named, shown) in [
            (json!("1.20.3-rc.1+a"), "1.20.3-rc.1+a"),
            (json!("1.0; run make"), "unknown"),
            (json!("1\u{1b}[2J"), "unknown"),
            (json!("1".repeat(100)), "unknown"),
            (json!(""), "unknown"),
            (json!([0, 2]), "unknown"),
            (Value::Null, "unknown"),
        ] {
            let mut served = page().encode();
            served["version"] = named;
            assert_eq!(
                decode(&served),
                Ok(Page {
                    version: shown.into(),
                    ..page()
                })
            );
        }
    }
}

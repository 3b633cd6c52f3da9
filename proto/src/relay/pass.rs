//! What a node shows in place of its token when it asks for a QUIC tunnel.
//!
//! Without HTTPS anyone on the way can read that request. A pass does not give the token away, and
//! admits only the key that it names, which the tunnel makes its client prove.

use std::fmt;

use hex::FromHex;
use sha2::{Digest, Sha256};

use crate::identity::MachineKey;

const DOMAIN: &[u8] = b"presence tunnel pass\0";
/// No token holds a quote, so none is taken for a pass.
const PREFIX: &str = "pass'";

/// All that a relay keeps of a token. Hashes have one length, so comparing them does not reveal a token's.
pub type TokenHash = [u8; 32];

pub fn hash_token(token: &str) -> TokenHash {
    Sha256::digest(token.trim()).into()
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pass {
    pub key: MachineKey,
    pub digest: [u8; 32],
}

impl Pass {
    pub fn new(key: MachineKey, token: &TokenHash) -> Self {
        Self { key, digest: Sha256::digest([DOMAIN, &key.0, token].concat()).into() }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (key, digest) = text.strip_prefix(PREFIX)?.split_once('.')?;
        Some(Self { key: MachineKey(FromHex::from_hex(key).ok()?), digest: FromHex::from_hex(digest).ok()? })
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}.{}", self.key, hex::encode(self.digest))
    }
}

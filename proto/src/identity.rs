//! A machine's keys in one room.

use std::fmt;

use curve25519_dalek::MontgomeryPoint;
use ed25519_dalek::{Signer, SigningKey};
use rand::{CryptoRng, RngExt};
use serde::{Deserialize, Serialize};

/// The ed25519 key that signs a machine's records. It is also its iroh endpoint id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MachineKey(pub [u8; 32]);

impl MachineKey {
    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let verify =
            |key: ed25519_dalek::VerifyingKey| key.verify_strict(message, &signature.try_into()?);
        self.0.as_slice().try_into().and_then(verify).is_ok()
    }

    /// Enough of the key for people to compare.
    pub fn fingerprint(&self) -> String {
        hex::encode(&self.0[..8])
    }
}

impl fmt::Display for MachineKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for MachineKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.fingerprint())
    }
}

/// The X25519 key that grants are sealed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExchangeKey(pub [u8; 32]);

/// The secret halves of a [`MachineKey`] and an [`ExchangeKey`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Secrets", into = "Secrets")]
pub struct Identity {
    signing: SigningKey,
    exchange_secret: [u8; 32],
    exchange_key: ExchangeKey,
}

#[derive(Serialize, Deserialize)]
struct Secrets {
    signing: [u8; 32],
    exchange: [u8; 32],
}

impl Identity {
    pub fn generate(rng: &mut impl CryptoRng) -> Self {
        Secrets {
            signing: rng.random(),
            exchange: rng.random(),
        }
        .into()
    }

    pub fn key(&self) -> MachineKey {
        MachineKey(self.signing.verifying_key().to_bytes())
    }

    pub fn exchange_key(&self) -> ExchangeKey {
        self.exchange_key
    }

    /// The ed25519 seed, from which the link endpoint gets the same key.
    pub fn signing_secret(&self) -> [u8; 32] {
        self.signing.to_bytes()
    }

    pub(crate) fn exchange_secret(&self) -> &[u8; 32] {
        &self.exchange_secret
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.signing.sign(message).to_bytes()
    }
}

impl From<Secrets> for Identity {
    fn from(secrets: Secrets) -> Self {
        Self {
            signing: SigningKey::from_bytes(&secrets.signing),
            exchange_secret: secrets.exchange,
            exchange_key: ExchangeKey(MontgomeryPoint::mul_base_clamped(secrets.exchange).0),
        }
    }
}

impl From<Identity> for Secrets {
    fn from(identity: Identity) -> Self {
        Self {
            signing: identity.signing_secret(),
            exchange: identity.exchange_secret,
        }
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Identity").field(&self.key()).finish()
    }
}

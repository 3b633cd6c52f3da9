//! Content keys, and the one-way Noise handshakes that hand them to members.
//!
//! An encrypted body is a random nonce, then XChaCha20-Poly1305 under the content key. A grant is one Noise
//! message, whose prologue is `"presence grant"`, author, addressee and epoch. A private entry is sealed in
//! the same way, with `"presence entry"`, author, recipient and number.

use std::fmt;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use rand::rngs::StdRng;
use rand::{CryptoRng, Rng, RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Random};

use crate::addition::Tag;
use crate::identity::{ExchangeKey, Identity, MachineKey};
use crate::record::{Epoch, Header, Record, RecordError, Slot, Version, encode, heading};

/// Pattern `K`: both static keys are known from the cards, and one message suffices.
const NOISE: &str = "Noise_K_25519_ChaChaPoly_BLAKE2s";
/// A Noise message adds an ephemeral key and an authentication tag to its payload.
const NOISE_OVERHEAD: usize = 32 + 16;
const NONCE_BYTES: usize = 24;

/// The key with which one machine encrypts its own records, until a member leaves.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContentKey {
    epoch: Epoch,
    secret: [u8; 32],
}

impl ContentKey {
    pub fn generate(epoch: Epoch, rng: &mut impl CryptoRng) -> Self {
        Self {
            epoch,
            secret: rng.random(),
        }
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// The header is authenticated with the content, so a member cannot sign another's ciphertext.
    pub fn encrypt(
        &self,
        author: &Identity,
        slot: Slot,
        version: Version,
        content: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Record {
        self.encrypt_as(author, (slot, None), version, content, rng)
    }

    /// Like [`Self::encrypt`], for an added record.
    pub fn encrypt_added(
        &self,
        author: &Identity,
        tag: Tag,
        version: Version,
        content: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Record {
        self.encrypt_as(author, (Slot::State, Some(tag)), version, content, rng)
    }

    fn encrypt_as(
        &self,
        author: &Identity,
        (slot, tag): (Slot, Option<Tag>),
        version: Version,
        content: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Record {
        let header = Header {
            author: author.key(),
            slot,
            epoch: self.epoch,
            version,
        };
        let nonce: [u8; NONCE_BYTES] = rng.random();
        let ciphertext = self
            .cipher()
            .encrypt(
                &nonce.into(),
                Payload {
                    msg: content,
                    aad: &heading(&header, tag),
                },
            )
            .expect("records are far below the cipher's limit");
        Record::sign_as(author, header, tag, &[&nonce[..], &ciphertext].concat())
    }

    pub fn decrypt(&self, record: &Record) -> Result<Vec<u8>, RecordError> {
        let (nonce, ciphertext) = record
            .verified_body()?
            .split_first_chunk::<NONCE_BYTES>()
            .ok_or(RecordError::Malformed)?;
        self.cipher()
            .decrypt(
                nonce.into(),
                Payload {
                    msg: ciphertext,
                    aad: &heading(record.header(), record.tag()),
                },
            )
            .map_err(|_| RecordError::Undecryptable)
    }

    /// Seals this key for one member. Fails only if that member's exchange key is unusable.
    pub fn grant(
        &self,
        author: &Identity,
        recipient: MachineKey,
        recipient_exchange: ExchangeKey,
        version: Version,
        rng: &mut impl CryptoRng,
    ) -> Result<Record, RecordError> {
        let prologue = grant_prologue(author.key(), recipient, self.epoch);
        let body = seal_for(author, recipient_exchange, &prologue, &self.secret, rng)?;
        Ok(Record::sign(
            author,
            Slot::Grant(recipient),
            self.epoch,
            version,
            &body,
        ))
    }

    pub fn from_grant(
        grant: &Record,
        recipient: &Identity,
        author_exchange: ExchangeKey,
    ) -> Result<Self, RecordError> {
        let Header { author, epoch, .. } = *grant.header();
        let prologue = grant_prologue(author, recipient.key(), epoch);
        let secret = open_from(
            recipient,
            author_exchange,
            &prologue,
            grant.verified_body()?,
        )?;
        Ok(Self {
            epoch,
            secret: secret.try_into().map_err(|_| RecordError::Malformed)?,
        })
    }

    /// Seals this key for its own machine, which needs it if it is restored from a backup that has
    /// only an earlier key.
    pub(crate) fn seal_for_self(
        &self,
        us: &Identity,
        rng: &mut impl CryptoRng,
    ) -> Result<Vec<u8>, RecordError> {
        seal_for(
            us,
            us.exchange_key(),
            &grant_prologue(us.key(), us.key(), self.epoch),
            &self.secret,
            rng,
        )
    }

    pub(crate) fn from_self(
        sealed: &[u8],
        epoch: Epoch,
        us: &Identity,
    ) -> Result<Self, RecordError> {
        let secret = open_from(
            us,
            us.exchange_key(),
            &grant_prologue(us.key(), us.key(), epoch),
            sealed,
        )?;
        Ok(Self {
            epoch,
            secret: secret.try_into().map_err(|_| RecordError::Malformed)?,
        })
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.secret.into())
    }
}

impl fmt::Debug for ContentKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ContentKey").field(&self.epoch).finish()
    }
}

fn grant_prologue(author: MachineKey, recipient: MachineKey, epoch: Epoch) -> Vec<u8> {
    encode(&("presence grant", author, recipient, epoch))
}

pub(crate) fn seal_for(
    author: &Identity,
    recipient: ExchangeKey,
    prologue: &[u8],
    payload: &[u8],
    rng: &mut impl CryptoRng,
) -> Result<Vec<u8>, RecordError> {
    let mut message = vec![0; payload.len() + NOISE_OVERHEAD];
    let length = handshake(author, &recipient, prologue, rng.random())?
        .build_initiator()?
        .write_message(payload, &mut message)?;
    message.truncate(length);
    Ok(message)
}

pub(crate) fn open_from(
    recipient: &Identity,
    author: ExchangeKey,
    prologue: &[u8],
    message: &[u8],
) -> Result<Vec<u8>, RecordError> {
    let mut payload = vec![0; message.len()];
    // The responder of a one-way pattern draws no randomness.
    let length = handshake(recipient, &author, prologue, [0; 32])?
        .build_responder()?
        .read_message(message, &mut payload)?;
    payload.truncate(length);
    Ok(payload)
}

fn handshake<'a>(
    local: &'a Identity,
    remote: &'a ExchangeKey,
    prologue: &'a [u8],
    seed: [u8; 32],
) -> Result<snow::Builder<'a>, snow::Error> {
    snow::Builder::with_resolver(NOISE.parse()?, Box::new(SeededResolver(seed)))
        .local_private_key(local.exchange_secret())?
        .remote_public_key(&remote.0)?
        .prologue(prologue)
}

impl From<snow::Error> for RecordError {
    fn from(_: snow::Error) -> Self {
        Self::Undecryptable
    }
}

/// snow's own primitives, with ephemeral keys drawn from the caller's generator.
pub(crate) struct SeededResolver(pub [u8; 32]);

struct SeededRandom(StdRng);

impl Random for SeededRandom {
    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), snow::Error> {
        self.0.fill_bytes(out);
        Ok(())
    }
}

impl CryptoResolver for SeededResolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(SeededRandom(StdRng::from_seed(self.0))))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        DefaultResolver.resolve_cipher(choice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fixture() -> (StdRng, [Identity; 3], ContentKey) {
        let mut rng = StdRng::seed_from_u64(2);
        let identities = std::array::from_fn(|_| Identity::generate(&mut rng));
        let key = ContentKey::generate(Epoch(5), &mut rng);
        (rng, identities, key)
    }

    #[test]
    fn only_the_recipient_opens_a_grant() {
        let (mut rng, [author, member, other], key) = fixture();
        let grant = key
            .grant(
                &author,
                member.key(),
                member.exchange_key(),
                Version(1),
                &mut rng,
            )
            .unwrap();
        assert_eq!(
            ContentKey::from_grant(&grant, &member, author.exchange_key()),
            Ok(key)
        );
        assert_eq!(
            ContentKey::from_grant(&grant, &other, author.exchange_key()),
            Err(RecordError::Undecryptable)
        );
    }

    #[test]
    fn a_grant_is_bound_to_its_epoch() {
        let (mut rng, [author, member, _], key) = fixture();
        let grant = key
            .grant(
                &author,
                member.key(),
                member.exchange_key(),
                Version(1),
                &mut rng,
            )
            .unwrap();
        let moved = Record::sign(
            &author,
            grant.header().slot,
            Epoch(6),
            Version(2),
            grant.verified_body().unwrap(),
        );
        assert_eq!(
            ContentKey::from_grant(&moved, &member, author.exchange_key()),
            Err(RecordError::Undecryptable)
        );
    }

    #[test]
    fn ciphertext_cannot_be_signed_again_by_another() {
        let (mut rng, [author, member, _], key) = fixture();
        let record = key.encrypt(&author, Slot::State, Version(1), b"task", &mut rng);
        assert_eq!(key.decrypt(&record).unwrap(), b"task");
        let copied = Record::sign(
            &member,
            Slot::State,
            key.epoch(),
            Version(1),
            record.verified_body().unwrap(),
        );
        assert_eq!(key.decrypt(&copied), Err(RecordError::Undecryptable));
    }
}

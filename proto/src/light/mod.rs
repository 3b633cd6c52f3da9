//! The handshake and the encryption of a light link, which joins a node to a relay over a
//! WebSocket.
//!
//! Two ends exchange *chunks* over any carrier that keeps their bounds and order. The first two are a
//! Noise handshake against the key in the relay's page. In the third the node signs that handshake,
//! which proves its machine's key. All later ones hold pieces of a stream of [frames](crate::frame).
//!
//! Each chunk is one binary message. The two of the handshake have empty payloads. The third holds the
//! machine's key, and its signature of `PROOF_DOMAIN ‖ handshake hash`. A relay checks no record's signature,
//! so this is how it knows whose records it gets. Both ends add a fresh key, so stolen secrets do not open a
//! recorded link.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use curve25519_dalek::MontgomeryPoint;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use rand::{CryptoRng, RngExt};
use snow::resolvers::{FallbackResolver, RingResolver};
use snow::{Builder, HandshakeState, StatelessTransportState};

use crate::frame::{Deframer, TooLarge};
use crate::identity::{ExchangeKey, MachineKey};
use crate::seal::SeededResolver;

/// The path of the WebSocket, below the relay's URL.
pub const PATH: &str = "/link";
/// Chunks are small, so that a slow network shows life often and a reader's buffer never has to
/// grow.
pub const MAX_CHUNK_BYTES: usize = 4096;

/// In the pattern `NK` the relay's key is known, and both ends add one that lasts only for this
/// link. The cipher is AES because a relay encrypts each delivery, which with ChaCha in pure Rust
/// takes a quarter of its time.
const NOISE: &str = "Noise_NK_25519_AESGCM_BLAKE2s";
const PROLOGUE: &[u8] = b"presence light link 1";
const PROOF_DOMAIN: &[u8] = b"presence link proof\0";
const TAG_BYTES: usize = 16;
/// A handshake chunk holds a key and the tag of an empty payload.
const HANDSHAKE_BYTES: usize = 32 + TAG_BYTES;

/// A fault in a chunk, after which nothing more can be read from the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChunkError {
    #[error("the data does not decrypt")]
    Undecryptable,
    #[error("the machine's key is not proved")]
    Unproved,
}

impl From<snow::Error> for ChunkError {
    fn from(_: snow::Error) -> Self {
        Self::Undecryptable
    }
}

/// A node that waits for the relay's answer.
pub struct Dialling(HandshakeState);

impl Dialling {
    /// Starts the handshake, and returns the first chunk to send.
    pub fn begin(relay: ExchangeKey, rng: &mut impl CryptoRng) -> (Self, Vec<u8>) {
        let noise = builder(rng)
            .remote_public_key(&relay.0)
            .and_then(Builder::build_initiator);
        let mut noise = noise.expect("the pattern has its key");
        let first = write_handshake(&mut noise);
        (Self(noise), first)
    }

    /// Reads the relay's answer. Returns the channel, and the chunk that proves the key of
    /// `signing_secret`.
    pub fn finish(
        mut self,
        answer: &[u8],
        signing_secret: &[u8; 32],
    ) -> Result<(Channel, Vec<u8>), ChunkError> {
        self.0.read_message(answer, &mut [])?;
        let signer = SigningKey::from_bytes(signing_secret);
        let mut channel = Channel::new(self.0);
        let signature = signer.sign(&channel.binding.statement()).to_bytes();
        let proof = channel
            .sealer
            .chunk(&[signer.verifying_key().as_bytes(), &signature[..]].concat());
        Ok((channel, proof))
    }
}

/// The secret half of the key in a relay's page.
pub struct RelaySecret([u8; 32]);

impl RelaySecret {
    pub fn generate(rng: &mut impl CryptoRng) -> Self {
        Self(rng.random())
    }

    pub fn key(&self) -> ExchangeKey {
        ExchangeKey(MontgomeryPoint::mul_base_clamped(self.0).0)
    }

    /// Reads a node's first chunk, and returns the answer to send.
    pub fn answer(
        &self,
        first: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Result<(Answering, Vec<u8>), ChunkError> {
        let noise = builder(rng)
            .local_private_key(&self.0)
            .and_then(Builder::build_responder);
        let mut noise = noise.expect("the pattern has its key");
        noise.read_message(first, &mut [])?;
        let answer = write_handshake(&mut noise);
        let channel = Channel::new(noise);
        Ok((Answering { channel }, answer))
    }
}

/// A relay that waits for the node's proof.
pub struct Answering {
    channel: Channel,
}

impl Answering {
    pub fn finish(mut self, proof: &[u8]) -> Result<(Channel, MachineKey), ChunkError> {
        let proof = self.channel.opener.decrypt(proof)?;
        let (key, signature) = proof.split_first_chunk().ok_or(ChunkError::Unproved)?;
        let statement = self.channel.binding.statement();
        VerifyingKey::from_bytes(key)
            .and_then(|key| key.verify_strict(&statement, &Signature::from_slice(signature)?))
            .map_err(|_| ChunkError::Unproved)?;
        Ok((self.channel, MachineKey(*key)))
    }
}

fn builder<'a>(rng: &mut impl CryptoRng) -> Builder<'a> {
    let resolver = Box::new(FallbackResolver::new(
        Box::new(SeededResolver(rng.random())),
        Box::new(RingResolver),
    ));
    let builder = Builder::with_resolver(NOISE.parse().expect("a known pattern"), resolver);
    builder.prologue(PROLOGUE).expect("the first prologue")
}

fn write_handshake(noise: &mut HandshakeState) -> Vec<u8> {
    let mut chunk = vec![0; HANDSHAKE_BYTES];
    noise
        .write_message(&[], &mut chunk)
        .expect("it is this end's turn");
    chunk
}

/// The hash of a link's handshake. It covers the relay's key and both fresh ones, so a proof that
/// depends on it is of no use on any other link.
#[derive(Clone, Copy)]
pub struct Binding(pub(crate) [u8; 32]);

impl Binding {
    /// What a node signs to prove its key.
    fn statement(&self) -> Vec<u8> {
        [PROOF_DOMAIN, &self.0].concat()
    }
}

/// One end of a link whose handshake is done.
pub struct Channel {
    pub sealer: Sealer,
    pub opener: Opener,
    pub binding: Binding,
}

impl Channel {
    fn new(noise: HandshakeState) -> Self {
        let binding = Binding(
            noise
                .get_handshake_hash()
                .try_into()
                .expect("BLAKE2s gives 32 bytes"),
        );
        let keys = Arc::new(
            noise
                .into_stateless_transport_mode()
                .expect("both messages have passed"),
        );
        let opener = Opener {
            keys: keys.clone(),
            opened: 0,
            unread: Bytes::new(),
            frames: Deframer::default(),
        };
        Self {
            sealer: Sealer { keys, sealed: 0 },
            opener,
            binding,
        }
    }
}

pub struct Sealer {
    keys: Arc<StatelessTransportState>,
    sealed: u64,
}

impl Sealer {
    /// Encrypts a piece of the stream. Every chunk that is taken from the iterator must be sent.
    pub fn seal(&mut self, stream: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        stream
            .chunks(MAX_CHUNK_BYTES - TAG_BYTES)
            .map(|piece| self.chunk(piece))
    }

    /// A chunk that holds nothing, and shows that this end is still there.
    pub fn keep_alive(&mut self) -> Vec<u8> {
        self.chunk(&[])
    }

    fn chunk(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut chunk = vec![0; piece.len() + TAG_BYTES];
        self.keys
            .write_message(self.sealed, piece, &mut chunk)
            .expect("a piece fits a Noise message");
        self.sealed += 1;
        chunk
    }
}

/// Decrypts a stream. Call [`Self::frame`] until it returns `None`, and then [`Self::open`] with
/// the next chunk.
pub struct Opener {
    keys: Arc<StatelessTransportState>,
    opened: u64,
    unread: Bytes,
    frames: Deframer,
}

impl Opener {
    pub fn open(&mut self, chunk: &[u8]) -> Result<(), ChunkError> {
        assert!(
            self.unread.is_empty(),
            "the previous chunk still holds frames"
        );
        self.unread = self.decrypt(chunk)?.into();
        Ok(())
    }

    /// The next encoded message, if it has arrived whole.
    pub fn frame(&mut self, limit: usize) -> Result<Option<Bytes>, TooLarge> {
        let mut message = None;
        while message.is_none() && !self.unread.is_empty() {
            let space = self.frames.space();
            let count = space.len().min(self.unread.len());
            self.unread.copy_to_slice(&mut space[..count]);
            message = self.frames.advance(count, limit)?;
        }
        if self.unread.is_empty() {
            // An idle link holds no buffer.
            self.unread = Bytes::new();
        }
        Ok(message)
    }

    fn decrypt(&mut self, chunk: &[u8]) -> Result<Vec<u8>, ChunkError> {
        let mut piece = vec![0; chunk.len()];
        let length = self.keys.read_message(self.opened, chunk, &mut piece)?;
        piece.truncate(length);
        self.opened += 1;
        Ok(piece)
    }
}

#[cfg(test)]
mod tests;

//! The signed envelope that every carrier moves: what one machine says in one slot.
//!
//! `format ‖ postcard(Header) ‖ body ‖ signature`, where the signature covers a domain prefix and
//! all that precedes it. For each author and slot, the highest version wins.
//!
//! An added record has format 2, and a tag after its header. It is
//! encrypted and carried as the state is, and each tag is a slot of its own.

use bytes::Bytes;
use ed25519_dalek::{SIGNATURE_LENGTH, Signature, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::addition::Tag;
use crate::identity::{Identity, MachineKey};

const FORMAT: u8 = 1;
const ADDED_FORMAT: u8 = 2;
const DOMAIN: &[u8] = b"presence record\0";

/// A record of this size holds a hundred busy sessions, and still keeps small the memory that a
/// team can take on a relay.
pub const MAX_RECORD_BYTES: usize = 128 * 1024;
/// What is left for a body's plain text after header, nonce, tag and signature.
pub const MAX_CONTENT_BYTES: usize = MAX_RECORD_BYTES - 256;

/// Orders one author's records.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Version(pub u64);

impl Version {
    pub(crate) fn plus(self, steps: u64) -> Self {
        Self(self.0.saturating_add(steps))
    }
}

/// Names one content key of an author; a later key has a higher epoch. Zero on plain records.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Epoch(pub u64);

/// The order of the variants is the wire format: only append.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Slot {
    /// Ref name, visibility and exchange key. Plain, on git only.
    Card,
    /// The author's content key, sealed for one member.
    Grant(MachineKey),
    /// Sessions and addresses, encrypted with the content key.
    State,
    /// Messages, encrypted with the content key.
    Journal,
    /// An open machine's state without addresses. Plain, on git only.
    Public,
    /// An open machine's messages, without the private ones. Plain, on git only.
    PublicJournal,
    /// The authors that this machine refuses, and the versions that it would take. Plain, on git only.
    Reminders,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub author: MachineKey,
    pub slot: Slot,
    pub epoch: Epoch,
    pub version: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum RecordError {
    #[error("it is in a newer format")]
    NewerFormat,
    #[error("it is malformed")]
    Malformed,
    #[error("it is too large")]
    TooLarge,
    #[error("its signature is wrong")]
    Forged,
    #[error("it does not decrypt")]
    Undecryptable,
    #[error("its card names another ref")]
    Misplaced,
    #[error("it replays an older record")]
    Replayed,
}

impl From<postcard::Error> for RecordError {
    fn from(_: postcard::Error) -> Self {
        Self::Malformed
    }
}

/// A well-formed record. Its header is only a claim until [`Record::verified_body`] succeeds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    header: Header,
    tag: Option<Tag>,
    body_start: usize,
    bytes: Bytes,
}

impl Record {
    pub fn sign(
        author: &Identity,
        slot: Slot,
        epoch: Epoch,
        version: Version,
        body: &[u8],
    ) -> Self {
        let header = Header {
            author: author.key(),
            slot,
            epoch,
            version,
        };
        Self::sign_as(author, header, None, body)
    }

    pub(crate) fn sign_as(
        author: &Identity,
        header: Header,
        tag: Option<Tag>,
        body: &[u8],
    ) -> Self {
        let mut bytes = vec![if tag.is_some() { ADDED_FORMAT } else { FORMAT }];
        bytes.extend(heading(&header, tag));
        let body_start = bytes.len();
        bytes.extend_from_slice(body);
        let signature = author.sign(&[DOMAIN, &bytes].concat());
        bytes.extend_from_slice(&signature);
        Self {
            header,
            tag,
            body_start,
            bytes: bytes.into(),
        }
    }

    pub fn parse(bytes: Bytes) -> Result<Self, RecordError> {
        if bytes.len() > MAX_RECORD_BYTES {
            return Err(RecordError::TooLarge);
        }
        let ((header, tag), rest) = match bytes.split_first() {
            Some((&FORMAT, rest)) => {
                postcard::take_from_bytes(rest).map(|(header, rest)| ((header, None), rest))?
            }
            Some((&ADDED_FORMAT, rest)) => match postcard::take_from_bytes::<(Header, Tag)>(rest) {
                Ok(((header, tag), rest)) if header.slot == Slot::State => {
                    ((header, Some(tag)), rest)
                }
                _ => return Err(RecordError::NewerFormat),
            },
            Some((&format, _)) if format > FORMAT => return Err(RecordError::NewerFormat),
            _ => return Err(RecordError::Malformed),
        };
        if rest.len() < SIGNATURE_LENGTH {
            return Err(RecordError::Malformed);
        }
        Ok(Self {
            header,
            tag,
            body_start: bytes.len() - rest.len(),
            bytes,
        })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The tag of an added record. Its header says [`Slot::State`], although it is not the state.
    pub fn tag(&self) -> Option<Tag> {
        self.tag
    }

    pub fn as_bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// Checks the signature. This is the only way to the body, so that nothing unsigned is ever
    /// read.
    pub fn verified_body(&self) -> Result<&[u8], RecordError> {
        let (signed, signature) = self
            .bytes
            .split_last_chunk()
            .ok_or(RecordError::Malformed)?;
        VerifyingKey::from_bytes(&self.header.author.0)
            .and_then(|key| {
                key.verify_strict(
                    &[DOMAIN, signed].concat(),
                    &Signature::from_bytes(signature),
                )
            })
            .map_err(|_| RecordError::Forged)?;
        Ok(&signed[self.body_start..])
    }
}

/// What stands between a record's format and its body.
pub(crate) fn heading(header: &Header, tag: Option<Tag>) -> Vec<u8> {
    match tag {
        Some(tag) => encode(&(header, tag)),
        None => encode(header),
    }
}

/// Encodes one of our own types with postcard. None of them can fail to serialise.
pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("wire types have known lengths")
}

/// A batch of records as one value, each behind its length.
pub(crate) fn batch(records: &[Record]) -> Vec<&Bytes> {
    records.iter().map(Record::as_bytes).collect()
}

/// The records of a batch that this version cannot parse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Skipped {
    pub total: usize,
    /// Added records that are too large or malformed, and records of a later format.
    pub added: usize,
    /// Records of the first format that are too large.
    pub oversize: usize,
}

/// Reads a [`batch`] without copying. It skips records that this version cannot parse, and counts them.
pub(crate) fn parse_batch(bytes: &Bytes) -> Result<(Vec<Record>, Skipped), RecordError> {
    let mut records = Vec::new();
    let mut skipped = Skipped::default();
    for part in postcard::from_bytes::<Vec<&[u8]>>(bytes)? {
        match Record::parse(bytes.slice_ref(part)) {
            Ok(record) => records.push(record),
            Err(error) => {
                let is_added = part.first().is_some_and(|format| *format >= ADDED_FORMAT);
                skipped.total += 1;
                if is_added {
                    skipped.added += 1;
                } else if error == RecordError::TooLarge {
                    skipped.oversize += 1;
                }
            }
        }
    }
    Ok((records, skipped))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    fn sample() -> Record {
        let author = Identity::generate(&mut StdRng::seed_from_u64(1));
        Record::sign(&author, Slot::State, Epoch(3), Version(7), b"body")
    }

    #[test]
    fn a_record_survives_the_wire() {
        let parsed = Record::parse(sample().as_bytes().clone()).unwrap();
        assert_eq!(parsed, sample());
        assert_eq!(parsed.verified_body(), Ok(&b"body"[..]));
    }

    #[test]
    fn no_byte_can_change_unnoticed() {
        let bytes = sample().as_bytes().to_vec();
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 1;
            let read =
                Record::parse(changed.into()).and_then(|record| record.verified_body().map(drop));
            assert!(read.is_err(), "byte {index}");
        }
    }
}

//! What happened to one file, without its content.

use serde::{Deserialize, Serialize};

use crate::identity::MachineKey;

/// More separate edits than this are a rewrite or generated output, where ranges tell nothing.
pub const MAX_HUNKS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ObjectId {
    Sha1([u8; 20]),
    Sha256([u8; 32]),
}

impl ObjectId {
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bytes
            .try_into()
            .map(Self::Sha1)
            .or_else(|_| bytes.try_into().map(Self::Sha256))
            .ok()
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Sha1(bytes) => bytes,
            Self::Sha256(bytes) => bytes,
        }
    }
}

/// Sixteen bits of a hash of new content. Two different changes look identical once in 65,536. Even
/// so few bits let someone test guesses at a short secret, so only members are given a digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(pub u16);

impl Digest {
    /// The digest of some texts, in their order. It is FNV-1a, folded in half, since every word of a
    /// change may need one.
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut hash: u32 = 0x811c_9dc5;
        for text in texts {
            for byte in text.iter().chain(b"\n") {
                hash = (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
            }
        }
        Self((hash ^ (hash >> 16)) as u16)
    }

    /// What a public record has in place of every digest. It differs between authors, so that a reader
    /// does not take their changes of the same lines for one change.
    pub fn stand_in(author: MachineKey) -> Self {
        Self(u16::from_be_bytes([author.0[0], author.0[1]]))
    }
}

impl From<ObjectId> for Digest {
    fn from(id: ObjectId) -> Self {
        let bytes = id.as_bytes();
        Self(u16::from_be_bytes([bytes[0], bytes[1]]))
    }
}

/// A change to `len` lines of the base from line `start`, counted from 0, with a digest of what
/// replaces them. A hunk of length 0 is an insertion before `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hunk {
    pub start: u32,
    pub len: u32,
    pub digest: Digest,
}

impl Hunk {
    pub fn end(&self) -> u32 {
        self.start.saturating_add(self.len)
    }
}

/// The variants and their order are the wire format. A reader cannot skip one that it does not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// The file is too large or unreadable, only its mode has changed, or the details were dropped
    /// to save space.
    Unknown,
    /// A text file, with ranges in the blob `base`. If the file is renamed, that blob had its old name.
    Edited {
        base: ObjectId,
        hunks: Vec<Hunk>,
    },
    /// A text file that the base lacks.
    Added(Digest),
    /// New content without useful lines: a binary, a link, a submodule pointer or a rewrite.
    Replaced(Digest),
    Deleted,
}

impl Change {
    pub(super) fn enforce_limits(&mut self) {
        match self {
            Self::Edited { hunks, .. } if (1..=MAX_HUNKS).contains(&hunks.len()) => hunks.sort(),
            Self::Edited { .. } => *self = Self::Unknown,
            _ => {}
        }
    }
}

//! One message: as its author words it, and as a machine holds it.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{CARRIED_FOR, DECISION_STANDS_FOR, EntryKind, RULES};
use crate::addition::Additions;
use crate::identity::MachineKey;
use crate::label::RefName;
use crate::record::encode;
use crate::text::{Name, RepoPath, Text};
use crate::time::Timestamp;

pub type EntryText = Text<2000>;
pub const MAX_ENTRY_FILES: usize = 50;

/// Orders one author's entries. It is never below the time in Unix milliseconds, so a machine
/// restored from a backup reuses no number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Number(pub u64);

/// What people type, and replies hold, to name an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryId([u8; 5]);

impl EntryId {
    pub fn of(author: MachineKey, number: Number) -> Self {
        let digest = Sha256::digest(encode(&(author, number)));
        Self(std::array::from_fn(|index| digest[index]))
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionRef {
    pub id: Name,
    pub name: Name,
}

/// A machine by both of its names, so that it still gets its messages when one of them changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineRef {
    pub key: MachineKey,
    pub name: RefName,
}

/// The order of the variants is the wire format: only append.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Address {
    #[default]
    Room,
    /// A machine, or one session on it.
    Machine(MachineRef, Option<SessionRef>),
    Branch(Name),
    /// A file or a folder.
    Path(RepoPath),
    /// The next session on a branch.
    Successor(Name),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: EntryKind,
    /// When it was written, by the author's clock.
    pub at: Timestamp,
    /// The author's session, or `None` for a person outside any session.
    pub session: Option<SessionRef>,
    pub to: Address,
    pub re: Option<EntryId>,
    /// The time allowed for a reply, counted from `at`.
    pub deadline_secs: Option<u32>,
    pub text: EntryText,
    pub files: Vec<RepoPath>,
}

impl Entry {
    /// Whether this is a *note*: an entry that neither holds its place on the page nor settles
    /// another. Notes are the first to be dropped from a full page.
    pub fn is_note(&self) -> bool {
        let may_settle = || {
            RULES
                .iter()
                .any(|rules| rules.settled_by.contains(&self.kind))
        };
        !self.kind.holds_its_place() && (self.re.is_none() || !may_settle())
    }
}

/// Orders entries as this machine learned of them: Unix milliseconds, or the last plus one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Arrival(pub Timestamp);

/// An entry as this machine stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub id: EntryId,
    /// The author is verified by the signature, unlike the session that the entry names.
    pub author: MachineRef,
    pub number: Number,
    pub arrival: Arrival,
    /// When it was written, by our clock.
    pub date: Timestamp,
    pub entry: Entry,
    #[serde(default, skip_serializing_if = "Additions::is_empty")]
    pub additions: Additions,
    pub private: bool,
    /// Only this machine's own entries have this.
    pub sending: Option<Sending>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sending {
    pub readers: Readers,
    pub pushed_at: Option<Timestamp>,
    /// The addressee's machine has stored the entry. For a wider address, any other machine counts.
    pub received: bool,
}

/// Who may read an entry. This is fixed when it is posted, so that unsealing a machine does not
/// expose its past.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Readers {
    Anyone,
    Members,
    Only { key: MachineKey, sealed: Bytes },
}

/// One session's handoffs on one branch.
pub(super) type HandoffLine = (MachineKey, Option<Name>, Name);

impl Held {
    pub(super) fn handoff_line(&self) -> Option<HandoffLine> {
        let Address::Successor(branch) = &self.entry.to else {
            return None;
        };
        Some((
            self.author.key,
            self.entry
                .session
                .as_ref()
                .map(|session| session.id.clone()),
            branch.clone(),
        ))
    }

    /// Whether its time is over, if it has not been settled before.
    pub(super) fn has_lapsed(&self, now: Timestamp) -> bool {
        match self.entry.kind {
            EntryKind::Tension => false,
            EntryKind::Decision => now >= self.date + DECISION_STANDS_FOR,
            _ => now >= self.date + CARRIED_FOR,
        }
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        Some(self.date + std::time::Duration::from_secs(self.entry.deadline_secs?.into()))
    }

    pub fn is_by_the_author_of(&self, other: &Self) -> bool {
        self.author.key == other.author.key && self.entry.session == other.entry.session
    }
}

//! The latest records of one author.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::by_key::ByKey;
use crate::addition::{MAX_ADDED_BYTES, MAX_ADDED_RECORDS, Tag};
use crate::identity::MachineKey;
use crate::link::Message;
use crate::record::{Epoch, Header, Record, Slot, Version};

/// What the relay's indexes spend on a record beside its bytes, rounded up.
const BOOKKEEPING_BYTES: usize = 320;

/// The limit on added records is on their bodies. The envelope of each is less than this.
const ENVELOPE_BYTES: usize = 256;

/// Counts the batches that the relay has accepted. Unlike a version, no author chooses it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

pub(super) struct Held {
    /// A message that holds this one record. It is a copy, so it keeps no larger batch alive.
    pub encoded: Bytes,
    pub stamp: Stamp,
    version: Version,
}

impl Held {
    fn cost(&self) -> usize {
        self.encoded.len() + BOOKKEEPING_BYTES
    }
}

#[derive(Default)]
pub(super) struct Holdings {
    epoch: Epoch,
    /// The author's grants, which are all of the current epoch.
    grants: ByKey<Held>,
    state: Option<Held>,
    journal: Option<Held>,
    /// The added records by tag. The relay need not know what any tag means.
    added: BTreeMap<Tag, Held>,
    bytes: usize,
}

/// What one reader may have of an author's holdings.
#[derive(Clone, Copy)]
pub(super) enum Offer<'a> {
    GrantOnly(&'a Held),
    Mutual {
        grant: &'a Held,
        holdings: &'a Holdings,
    },
}

impl<'a> Offer<'a> {
    /// The records on offer. The grant comes first, since a reader needs it to open the rest.
    pub(super) fn records(self) -> impl Iterator<Item = &'a Held> {
        let (grant, holdings) = match self {
            Self::GrantOnly(grant) => (grant, None),
            Self::Mutual { grant, holdings } => (grant, Some(holdings)),
        };
        let rest = holdings.into_iter().flat_map(|all| {
            all.state
                .iter()
                .chain(&all.journal)
                .chain(all.added.values())
        });
        std::iter::once(grant).chain(rest)
    }
}

#[derive(Default)]
pub(super) struct Change {
    pub accepted: usize,
    /// Added records that were past the limits.
    pub dropped: usize,
    /// Addressees of grants that came, changed or became void.
    pub regranted: Vec<MachineKey>,
}

impl Holdings {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn grant(&self, addressee: MachineKey) -> Option<&Held> {
        self.grants.get(addressee)
    }

    pub(super) fn addressees(&self) -> impl ExactSizeIterator<Item = MachineKey> {
        self.grants.keys()
    }

    pub(super) fn grants(&self) -> impl Iterator<Item = (MachineKey, &Held)> {
        self.grants.entries()
    }

    /// Decides what the addressee of `grant` may read: everything if it has granted this author
    /// too, and otherwise only the grant.
    pub(super) fn offer<'a>(&'a self, grant: &'a Held, granted_back: bool) -> Offer<'a> {
        if granted_back {
            Offer::Mutual {
                grant,
                holdings: self,
            }
        } else {
            Offer::GrantOnly(grant)
        }
    }

    pub(super) fn apply(&mut self, author: MachineKey, records: &[Record], stamp: Stamp) -> Change {
        let mut change = Change::default();
        for record in records {
            if record.header().author != author || !self.is_news(record) {
                continue;
            }
            if self.has_room_for(record) {
                self.store(record, stamp, &mut change);
            } else {
                change.dropped += 1;
            }
        }
        change
    }

    pub(super) fn added_bytes(&self) -> usize {
        self.added.values().map(Held::cost).sum()
    }

    /// Lets go of the largest added record, and returns the bytes that this frees.
    pub(super) fn drop_added(&mut self) -> Option<usize> {
        let (&tag, _) = self.added.iter().max_by_key(|(_, held)| held.cost())?;
        let freed = self.added.remove(&tag)?.cost();
        self.bytes -= freed;
        Some(freed)
    }

    fn has_room_for(&self, record: &Record) -> bool {
        let Some(tag) = record.tag() else { return true };
        let others = || {
            self.added
                .iter()
                .filter(|(held, _)| **held != tag)
                .map(|(_, held)| held.encoded.len())
        };
        others().count() < MAX_ADDED_RECORDS
            && others().sum::<usize>() + record.as_bytes().len()
                <= MAX_ADDED_BYTES + MAX_ADDED_RECORDS * ENVELOPE_BYTES
    }

    fn is_news(&self, record: &Record) -> bool {
        let header = record.header();
        let held = match header.slot {
            Slot::Grant(addressee) if addressee == header.author || header.epoch < self.epoch => {
                return false;
            }
            Slot::Grant(addressee) => self.grant(addressee),
            Slot::State => record
                .tag()
                .map_or(self.state.as_ref(), |tag| self.added.get(&tag)),
            Slot::Journal => self.journal.as_ref(),
            Slot::Card | Slot::Public | Slot::PublicJournal | Slot::Reminders => return false,
        };
        header.epoch > self.epoch || held.is_none_or(|held| header.version > held.version)
    }

    fn store(&mut self, record: &Record, stamp: Stamp, change: &mut Change) {
        let Header {
            slot,
            epoch,
            version,
            ..
        } = *record.header();
        if epoch > self.epoch {
            self.epoch = epoch;
            for (addressee, void) in std::mem::take(&mut self.grants).into_entries() {
                self.bytes -= void.cost();
                change.regranted.push(addressee);
            }
        }
        // The encoder's spare capacity would be memory that no limit counts.
        let encoded = Bytes::copy_from_slice(&Message::Records(vec![record.clone()]).encode());
        let held = Held {
            encoded,
            stamp,
            version,
        };
        self.bytes += held.cost();
        let replaced = match (slot, record.tag()) {
            (_, Some(tag)) => self.added.insert(tag, held),
            (Slot::Grant(addressee), _) => {
                change.regranted.push(addressee);
                self.grants.insert(addressee, held)
            }
            (Slot::Journal, _) => self.journal.replace(held),
            _ => self.state.replace(held),
        };
        self.bytes -= replaced.map_or(0, |held| held.cost());
        change.accepted += 1;
    }
}

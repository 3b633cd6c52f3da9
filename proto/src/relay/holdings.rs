//! The latest records of one author.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::identity::MachineKey;
use crate::link::Message;
use crate::record::{Epoch, Header, Record, Slot, Version};

/// What the relay's indexes spend on a record beside its bytes, rounded up.
const BOOKKEEPING_BYTES: usize = 320;

/// Counts the batches that the relay has accepted. Unlike a version, no author chooses it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

pub(super) struct Held {
    /// A message of this one record. Being a copy, it keeps no larger batch alive.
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
    /// All of the current epoch.
    grants: BTreeMap<MachineKey, Held>,
    state: Option<Held>,
    journal: Option<Held>,
    bytes: usize,
}

/// What one reader may have of an author's holdings.
#[derive(Clone, Copy)]
pub(super) enum Offer<'a> {
    GrantOnly(&'a Held),
    /// Grant, state and journal, in the order in which a reader can open them.
    Mutual([Option<&'a Held>; 3]),
}

#[derive(Default)]
pub(super) struct Change {
    pub accepted: usize,
    /// Addressees of grants that came, changed or became void.
    pub regranted: Vec<MachineKey>,
}

impl Holdings {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn grant(&self, addressee: MachineKey) -> Option<&Held> {
        self.grants.get(&addressee)
    }

    pub fn addressees(&self) -> impl ExactSizeIterator<Item = MachineKey> {
        self.grants.keys().copied()
    }

    pub fn offer(&self, reader: MachineKey, granted_back: bool) -> Option<Offer<'_>> {
        let grant = self.grant(reader)?;
        Some(if granted_back {
            Offer::Mutual([Some(grant), self.state.as_ref(), self.journal.as_ref()])
        } else {
            Offer::GrantOnly(grant)
        })
    }

    pub fn apply(&mut self, author: MachineKey, records: &[Record], stamp: Stamp) -> Change {
        let mut change = Change::default();
        for record in records.iter().filter(|record| record.header().author == author) {
            if self.is_news(record.header()) {
                self.store(record, stamp, &mut change);
            }
        }
        change
    }

    fn is_news(&self, header: &Header) -> bool {
        let held = match header.slot {
            Slot::Grant(addressee) if addressee == header.author || header.epoch < self.epoch => {
                return false;
            }
            Slot::Grant(addressee) => self.grant(addressee),
            Slot::State => self.state.as_ref(),
            Slot::Journal => self.journal.as_ref(),
            Slot::Card | Slot::Public | Slot::PublicJournal | Slot::Reminders => return false,
        };
        header.epoch > self.epoch || held.is_none_or(|held| header.version > held.version)
    }

    fn store(&mut self, record: &Record, stamp: Stamp, change: &mut Change) {
        let Header { slot, epoch, version, .. } = *record.header();
        if epoch > self.epoch {
            self.epoch = epoch;
            for (addressee, void) in std::mem::take(&mut self.grants) {
                self.bytes -= void.cost();
                change.regranted.push(addressee);
            }
        }
        // The encoder's spare capacity would be memory that no limit counts.
        let encoded = Bytes::copy_from_slice(&Message::Records(vec![record.clone()]).encode());
        let held = Held { encoded, stamp, version };
        self.bytes += held.cost();
        let replaced = match slot {
            Slot::Grant(addressee) => {
                change.regranted.push(addressee);
                self.grants.insert(addressee, held)
            }
            Slot::Journal => self.journal.replace(held),
            _ => self.state.replace(held),
        };
        self.bytes -= replaced.map_or(0, |held| held.cost());
        change.accepted += 1;
    }
}

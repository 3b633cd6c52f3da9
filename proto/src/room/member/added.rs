//! A member's added records, as far as we have read them.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::addition::{Additions, Allowance, Subject, Tag};
use crate::record::{Record, Version};
use crate::seal::ContentKey;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::room) struct AddedRecords {
    bodies: Additions,
    /// Also of records that were emptied, so that a slower carrier cannot bring one back.
    versions: BTreeMap<Tag, Version>,
    /// The card of the last ref that we read. That ref held every record from before it that still counts.
    floor: Version,
    /// Past the limits, or undecryptable, since that ref.
    dropped: usize,
}

/// Emptied records are remembered until the next ref, which a hostile member need never push.
const MAX_REMEMBERED: usize = 256;

impl AddedRecords {
    pub fn get(&self, tag: Tag) -> Option<&Bytes> {
        self.bodies.get(tag, Subject::Whole)
    }

    pub fn version(&self, tag: Tag) -> Option<Version> {
        self.versions.get(&tag).copied()
    }

    /// Whether we could open every record in the ref of this card.
    pub fn has_read_ref(&self, card: Version) -> bool {
        self.floor == card && self.dropped == 0
    }

    pub fn skipped(&self) -> usize {
        self.bodies.skipped() + self.dropped
    }

    /// For a record that came by link. True if it was news.
    pub fn accept(&mut self, record: &Record, key: &ContentKey) -> bool {
        record.header().version > self.floor && self.take(record, key)
    }

    /// A ref holds all of a member's added records, so an older one that it lacks has been withdrawn.
    pub fn accept_ref<'a>(
        &mut self,
        card: Version,
        records: impl Iterator<Item = &'a Record>,
        key: &ContentKey,
    ) {
        self.versions.retain(|_, version| *version > card);
        self.bodies
            .retain(|tag, _| self.versions.contains_key(&tag));
        (self.floor, self.dropped) = (card, 0);
        records.for_each(|record| _ = self.take(record, key));
    }

    fn take(&mut self, record: &Record, key: &ContentKey) -> bool {
        let (Some(tag), version) = (record.tag(), record.header().version) else {
            return false;
        };
        if record.header().epoch != key.epoch() || self.versions.get(&tag) >= Some(&version) {
            return false;
        }
        match key
            .decrypt(record)
            .ok()
            .filter(|body| self.has_room_for(tag, body))
        {
            Some(body) => {
                self.versions.insert(tag, version);
                self.bodies.retain(|held, _| held != tag);
                if !body.is_empty() {
                    self.bodies.insert(tag, Subject::Whole, body);
                }
            }
            None => self.dropped += 1,
        }
        true
    }

    fn has_room_for(&self, tag: Tag, body: &[u8]) -> bool {
        let mut allowance = Allowance::ADDED_RECORDS;
        let others = self
            .bodies
            .iter()
            .filter(|(held, ..)| *held != tag)
            .map(|(.., body)| body.len());
        self.versions.len() < MAX_REMEMBERED
            && (body.is_empty()
                || others
                    .chain([body.len()])
                    .all(|bytes| allowance.take(bytes)))
    }
}

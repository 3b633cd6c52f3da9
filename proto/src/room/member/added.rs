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
    /// The latest version for each tag. It stays for a record that was emptied, so that a slower
    /// carrier cannot bring that back.
    versions: BTreeMap<Tag, Version>,
    /// The version of the card in the last ref that we read. Any older record that still counts was
    /// in that ref.
    floor: Version,
    /// How many records since that ref were past the limits, or could not be decrypted.
    dropped: usize,
}

/// Emptied records are remembered until the member's next push. A hostile member need never push,
/// so their number is limited.
const MAX_REMEMBERED: usize = 256;

impl AddedRecords {
    pub(in crate::room) fn get(&self, tag: Tag) -> Option<&Bytes> {
        self.bodies.get(tag, Subject::Whole)
    }

    pub(in crate::room) fn version(&self, tag: Tag) -> Option<Version> {
        self.versions.get(&tag).copied()
    }

    /// Whether we could open every record in the ref of this card.
    pub(in crate::room) fn has_read_ref(&self, card: Version) -> bool {
        self.floor == card && self.dropped == 0
    }

    pub(in crate::room) fn skipped(&self) -> usize {
        self.bodies.skipped() + self.dropped
    }

    /// Takes a record that came by link, and returns whether it was new.
    pub(in crate::room) fn accept(&mut self, record: &Record, key: &ContentKey) -> bool {
        record.header().version > self.floor && self.take(record, key)
    }

    /// A ref holds all of a member's added records, so an older one that it lacks has been withdrawn.
    pub(in crate::room) fn accept_ref<'a>(
        &mut self,
        card: Version,
        records: impl Iterator<Item = &'a Record>,
        key: &ContentKey,
    ) {
        self.versions.retain(|_, version| *version > card);
        self.bodies
            .retain(|tag, _| self.versions.contains_key(&tag));
        self.floor = card;
        self.dropped = 0;
        for record in records {
            self.take(record, key);
        }
    }

    fn take(&mut self, record: &Record, key: &ContentKey) -> bool {
        let Some(tag) = record.tag() else {
            return false;
        };
        let version = record.header().version;
        if record.header().epoch != key.epoch() || self.versions.get(&tag) >= Some(&version) {
            return false;
        }
        match key.decrypt(record) {
            Ok(body) if self.has_room_for(tag, &body) => {
                self.versions.insert(tag, version);
                self.bodies.retain(|held, _| held != tag);
                if !body.is_empty() {
                    self.bodies.insert(tag, Subject::Whole, body);
                }
            }
            _ => self.dropped += 1,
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

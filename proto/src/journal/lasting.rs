//! Decisions and tensions, which outlast their place on a page and their author's presence.
//!
//! Such an entry carries its author's signature, and so does a reply that settles one. So any member
//! can *pass it on*, in a list that follows its own page. A machine passes on its own once they have
//! left the page, and those of authors who are away.
//!
//! ```text
//! passed on = author: [u8; 32], its name, number: u64, entry: bytes, signature: bytes
//! signature = ed25519 over the encoding of "presence lasting entry", author, number and entry
//! ```
//!
//! They do not stay on the page, where a month of them would crowd out a day's questions.

use std::cmp::Reverse;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::keeping::MAX_KEPT_PER_AUTHOR;
use super::*;
use crate::addition::{Subject, Tag};
use crate::identity::Identity;
use crate::record::encode;

/// The limit on the decisions and tensions of one machine that are in force at once.
pub const MAX_LASTING_BYTES: usize = 48 * 1024;
/// Every push repeats what is passed on, so it is limited even where the record has more room.
const MAX_PASSED_ON_BYTES: usize = 64 * 1024;
/// The size of the varint before the list.
const COUNT_BYTES: usize = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PassedOn {
    /// The signature covers the key, but not the name.
    pub author: MachineRef,
    number: Number,
    entry: Bytes,
    signature: Bytes,
}

fn signed_bytes(author: MachineKey, number: Number, entry: &[u8]) -> Vec<u8> {
    encode(&("presence lasting entry", author, number, entry))
}

impl PassedOn {
    fn of(held: &Held) -> Option<Self> {
        Some(Self {
            author: held.author.clone(),
            number: held.number,
            entry: encode(&held.entry).into(),
            signature: held.signature()?.clone(),
        })
    }

    /// Returns the entry if its author has signed it.
    fn open(&self) -> Option<Entry> {
        let signed = signed_bytes(self.author.key, self.number, &self.entry);
        if self.entry.len() > MAX_ENTRY_BYTES
            || !self.author.key.has_signed(&signed, &self.signature)
        {
            return None;
        }
        let entry: Entry = postcard::from_bytes(&self.entry).ok()?;
        if entry.files.len() > MAX_ENTRY_FILES {
            return None;
        }
        Some(entry)
    }
}

fn size(held: &Held) -> usize {
    PassedOn::of(held).map_or(0, |passed| encode(&passed).len())
}

impl Held {
    pub(crate) fn signature(&self) -> Option<&Bytes> {
        self.additions.get(Tag::SIGNATURE, Subject::Whole)
    }
}

impl Journal {
    /// Signs the entry that we are about to post, if it is one that must last.
    pub(crate) fn sign_if_lasting(
        &self,
        entry: &Entry,
        additions: &mut Additions,
        us: &Identity,
        now: Timestamp,
    ) {
        if entry.kind.lasts() || self.keeps_settled(entry, now) {
            let number = self.next_number(us.key(), now);
            let signature = us.sign(&signed_bytes(us.key(), number, &encode(entry)));
            additions.insert(Tag::SIGNATURE, Subject::Whole, signature.to_vec());
        }
    }

    /// Whether the entry settles a lasting one, which would be in force again without it.
    fn keeps_settled(&self, entry: &Entry, now: Timestamp) -> bool {
        let Some(arrival) = entry.re.and_then(|id| self.signed.get(&id)) else {
            return false;
        };
        let earlier = &self.entries[arrival];
        earlier.entry.kind.rules().settled_by.contains(&entry.kind) && !earlier.has_lapsed(now)
    }

    /// Whether the entry is passed on, and kept however old it is.
    pub(super) fn must_last(&self, held: &Held, now: Timestamp) -> bool {
        held.signature().is_some()
            && (self.is_in_force(held, now) || self.keeps_settled(&held.entry, now))
    }

    fn lasting(&self, now: Timestamp) -> impl Iterator<Item = &Held> {
        let signed = self.signed.values().map(|arrival| &self.entries[arrival]);
        signed.filter(move |held| self.must_last(held, now))
    }

    /// Whether a new entry of ours stays within [`MAX_LASTING_BYTES`].
    pub(super) fn has_room_to_last(&self, new: &Held, now: Timestamp) -> bool {
        if !new.entry.kind.lasts() || new.signature().is_none() {
            return true;
        }
        let staying = self.lasting(now).filter(|held| {
            held.author.key == new.author.key
                && Some(held.id) != new.entry.re
                && self.is_in_force(held, now)
        });
        staying.chain([new]).map(size).sum::<usize>() <= MAX_LASTING_BYTES
    }

    /// Chooses what to pass on in `room` bytes, and counts what does not fit. `is_published` says
    /// whether an entry reaches newcomers anyway.
    pub(crate) fn pass_on(
        &self,
        is_published: impl Fn(&Held) -> bool,
        room: usize,
        now: Timestamp,
    ) -> (Vec<PassedOn>, usize) {
        let mut wanted: Vec<_> = self
            .lasting(now)
            .filter(|held| !is_published(held))
            .collect();
        wanted.sort_by_key(|held| (held.sending.is_none(), Reverse(held.arrival)));
        let total = wanted.len();
        let mut room = room.min(MAX_PASSED_ON_BYTES).saturating_sub(COUNT_BYTES);
        wanted.retain(|held| match room.checked_sub(size(held)) {
            Some(left) => {
                room = left;
                true
            }
            None => false,
        });
        wanted.sort_by_key(|held| held.arrival);
        let left_out = total - wanted.len();
        (
            wanted.into_iter().filter_map(PassedOn::of).collect(),
            left_out,
        )
    }

    /// Stores an entry that `carrier` has passed on, unless it is known, forged or over.
    pub(crate) fn take_passed_on(&mut self, passed: PassedOn, carrier: MachineKey, now: Timestamp) {
        if self.holds(passed.author.key, passed.number) {
            return;
        }
        // A member can make up authors, so the limit for each author would not bound these.
        if self.signed.len() >= MAX_KEPT_PER_AUTHOR {
            let bookmark = self.bookmarks.authors.entry(carrier).or_default();
            bookmark.gap_at.get_or_insert(now);
            return;
        }
        let Some(entry) = passed.open() else {
            return;
        };
        let mut additions = Additions::default();
        additions.insert(Tag::SIGNATURE, Subject::Whole, passed.signature);
        let held = Held {
            id: EntryId::of(passed.author.key, passed.number),
            author: passed.author,
            number: passed.number,
            arrival: self.next_arrival(now),
            date: entry.at.min(now),
            entry,
            additions,
            private: false,
            sending: None,
        };
        if self.must_last(&held, now) {
            self.add(held);
        }
    }
}

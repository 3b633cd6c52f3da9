//! How the protocol grows without changing a byte that is already sent or stored.
//!
//! An *addition* is a tag, which says what it means, and a body. A list of them follows the last
//! fixed field of a card, a state or a journal entry. One that is large, or changes at its own
//! pace, travels as a record of its own: an *added record*.
//!
//! A reader keeps the additions whose tags it does not know, counts them, and tells its user.
//!
//! ```text
//! additions = [tag: u32, item: bytes]       absent if there are none
//! item      = subject ‖ body
//! subject   = 0 (the machine, or the entry) | 1 ‖ a session's id | 2 ‖ a checkout's id (its footprint)
//! ```

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::footprint::{Facts, Shapes};
use crate::plan::records::{MAX_CONSENTS_BYTES, MAX_MOVES_BYTES, MAX_TASKS_BYTES};
use crate::record::{MAX_CONTENT_BYTES, MAX_RECORD_BYTES, encode};
use crate::relays;
use crate::share::{self, Notice};
use crate::text::Name;
use crate::unmerged::{Details, Parked};

/// A card's additions stay small, because every reader keeps every card.
pub const MAX_CARD_ADDITIONS_BYTES: usize = 1024;
/// This is half of a record, so that additions never crowd out the sessions that they describe.
/// Version 0.2.0 reads half as much, lower tags first, and so loses only what it does not know.
pub const MAX_STATE_ADDITIONS_BYTES: usize = 64 * 1024;
/// The most kinds of added record that one machine may have.
pub const MAX_ADDED_RECORDS: usize = 16;
/// The limit for the bodies of all of one machine's added records together.
pub const MAX_ADDED_BYTES: usize = 2 * MAX_RECORD_BYTES;
/// The most additions in one list. It allows several for each session and footprint of the largest
/// state.
const MAX_ADDITIONS: usize = 1024;
/// The size of the varint that holds the length of such a list.
const COUNT_BYTES: usize = 2;

/// Says what an addition means. A number is never reused, and its body may only grow at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tag(u32);

impl Tag {
    /// On a card: the [`Release`](crate::release::Release) that wrote it.
    pub const RELEASE: Self = Self(1);
    /// On a card, with no body: version 0.2.0 asks its peers to seal. It is neither written nor heeded now.
    pub const ASKS_TO_SEAL: Self = Self(2);
    /// On a state, for each footprint: its [`Details`].
    pub const DETAILS: Self = Self(3);
    /// A record: the machine's [`Parked`] work.
    pub const PARKED: Self = Self(4);

    /// On a card, with no body: the machine lasts for one job, and its ref may go once it is silent.
    pub const EPHEMERAL: Self = Self(5);
    /// On a state, from where the room copies it to the card: the URLs of the machine's relays.
    pub const RELAYS: Self = Self(6);
    /// On an entry, with no body: it only marks the place of entries that have made way.
    pub const STAND_IN: Self = Self(7);
    /// On an entry for a machine: the name, in UTF-8, of a person whose other machines it is for too.
    pub const PERSON: Self = Self(8);
    /// On a card: the machine's content key, sealed for itself.
    pub const OWN_KEY: Self = Self(9);
    /// A record: a [`Notice`] for each patch that the machine has shared.
    pub const SHARES: Self = Self(10);

    /// A record: the tasks of the [plan](crate::plan) that the machine has added, or carries.
    pub const TASKS: Self = Self(11);
    /// A record: its takes and results, and those that it carries.
    pub const MOVES: Self = Self(12);
    /// A record: the digests of the provisional takes to which it consents.
    pub const CONSENTS: Self = Self(13);
    /// On a card: a hint at the tasks that the machine holds.
    pub const HELD_TASKS: Self = Self(14);

    /// On a state, for each footprint: its [`Shapes`].
    pub const SHAPES: Self = Self(20);
    /// On a state, for each footprint that has any: its [`Facts`].
    pub const FACTS: Self = Self(24);

    /// On an entry that members pass on: its author's signature.
    pub const SIGNATURE: Self = Self(32);
    /// On an entry: the parts of its [`EntryContext`](crate::journal::EntryContext).
    pub const CHECKOUT: Self = Self(33);
    pub const BRANCH: Self = Self(34);
    pub const DEFINITIONS: Self = Self(35);

    const KNOWN: &[Self] = &[
        Self::RELEASE,
        Self::ASKS_TO_SEAL,
        Self::DETAILS,
        Self::PARKED,
        Self::EPHEMERAL,
        Self::RELAYS,
        Self::STAND_IN,
        Self::PERSON,
        Self::SIGNATURE,
        Self::CHECKOUT,
        Self::BRANCH,
        Self::DEFINITIONS,
        Self::OWN_KEY,
        Self::TASKS,
        Self::MOVES,
        Self::CONSENTS,
        Self::HELD_TASKS,
        Self::SHARES,
        Self::SHAPES,
        Self::FACTS,
    ];

    pub const fn new(number: u32) -> Self {
        Self(number)
    }

    pub fn is_known(self) -> bool {
        Self::KNOWN.contains(&self)
    }
}

/// What an addition is about. The order of the variants is the wire format: only append.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subject {
    /// The machine, or the journal entry, that carries it.
    Whole,
    /// The session with this id.
    Session(Name),
    /// The footprint of this checkout.
    Footprint(Name),
}

/// At most one body for each tag and subject.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "StoredAdditions", from = "StoredAdditions")]
pub struct Additions {
    bodies: BTreeMap<(Tag, Subject), Bytes>,
    /// How many additions were malformed or past a limit, and so are not in `bodies`.
    dropped: usize,
}

impl Additions {
    pub const NONE: &Self = &Self {
        bodies: BTreeMap::new(),
        dropped: 0,
    };

    pub fn insert(&mut self, tag: Tag, subject: Subject, body: impl Into<Bytes>) {
        self.bodies.insert((tag, subject), body.into());
    }

    pub fn get(&self, tag: Tag, subject: Subject) -> Option<&Bytes> {
        self.bodies.get(&(tag, subject))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Tag, &Subject, &Bytes)> {
        self.bodies
            .iter()
            .map(|((tag, subject), body)| (*tag, subject, body))
    }

    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty() && self.dropped == 0
    }

    /// How many additions this version of Presence cannot use.
    pub fn skipped(&self) -> usize {
        self.dropped + self.iter().filter(|(tag, ..)| !tag.is_known()).count()
    }

    /// Returns the bytes that follow a body's fixed fields. Without additions there are none.
    pub fn encode(&self) -> Vec<u8> {
        if self.bodies.is_empty() {
            return Vec::new();
        }
        let items: Vec<_> = self
            .iter()
            .map(|(tag, subject, body)| framed(tag, subject, body))
            .collect();
        encode(&items)
    }

    /// Decoding never fails, since a bad addition must not make the body that carries it
    /// unreadable.
    pub fn decode(trailer: &[u8], max_bytes: usize) -> Self {
        let mut additions = Self::default();
        if trailer.is_empty() {
            return additions;
        }
        let Ok(items) = postcard::from_bytes::<Vec<(Tag, &[u8])>>(trailer) else {
            return Self {
                dropped: 1,
                ..additions
            };
        };
        for (tag, item) in items {
            match postcard::take_from_bytes(item) {
                Ok((subject, body)) => additions.insert(tag, subject, Bytes::copy_from_slice(body)),
                Err(_) => additions.dropped += 1,
            }
        }
        additions.dropped += additions.cut_to(max_bytes);
        additions
    }

    /// Keeps what fits, lower tags first, and returns how many did not.
    pub(crate) fn cut_to(&mut self, max_bytes: usize) -> usize {
        let before = self.bodies.len();
        let mut allowance = Allowance {
            count: MAX_ADDITIONS,
            bytes: max_bytes.saturating_sub(COUNT_BYTES),
        };
        self.bodies.retain(|(tag, subject), body| {
            allowance.take(encode(&framed(*tag, subject, body)).len())
        });
        before - self.bodies.len()
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(Tag, &Subject) -> bool) {
        self.bodies.retain(|(tag, subject), _| keep(*tag, subject));
    }
}

/// The subject is inside the length, so that a reader can skip one of a kind that it does not know.
fn framed(tag: Tag, subject: &Subject, body: &[u8]) -> (Tag, Vec<u8>) {
    (tag, [&encode(subject), body].concat())
}

/// The wire form in hex, since JSON would spell each byte as a number, and the count of those dropped.
#[derive(Serialize, Deserialize)]
struct StoredAdditions(String, usize);

impl From<Additions> for StoredAdditions {
    fn from(additions: Additions) -> Self {
        Self(hex::encode(additions.encode()), additions.dropped)
    }
}

impl From<StoredAdditions> for Additions {
    fn from(StoredAdditions(bytes, dropped): StoredAdditions) -> Self {
        Self {
            dropped,
            ..Self::decode(&hex::decode(bytes).unwrap_or_default(), usize::MAX)
        }
    }
}

/// What is left of a limit on number and size.
pub(crate) struct Allowance {
    count: usize,
    bytes: usize,
}

impl Allowance {
    /// The limits for the bodies of one machine's added records.
    pub(crate) const ADDED_RECORDS: Self = Self {
        count: MAX_ADDED_RECORDS,
        bytes: MAX_ADDED_BYTES,
    };
    /// What is left of those limits once the plan's three records have their space.
    pub(crate) const BESIDE_PLAN: Self = Self {
        count: MAX_ADDED_RECORDS - 3,
        bytes: MAX_ADDED_BYTES - MAX_TASKS_BYTES - MAX_MOVES_BYTES - MAX_CONSENTS_BYTES,
    };

    /// Returns false, and takes nothing, if `bytes` do not fit.
    pub(crate) fn take(&mut self, bytes: usize) -> bool {
        let fits = self.count > 0 && bytes <= self.bytes;
        if fits {
            self.count -= 1;
            self.bytes -= bytes;
        }
        fits
    }
}

/// All that a machine adds, other than to its journal entries.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Added {
    /// Whoever can fetch reads these, and they travel by git alone.
    pub card: Additions,
    /// Only members read these.
    pub state: Additions,
    /// The bodies of added records, which only members read. An empty one is the same as none.
    pub records: BTreeMap<Tag, Bytes>,
}

impl Added {
    pub fn set_details(&mut self, checkout: Name, details: &Details) {
        self.state
            .insert(Tag::DETAILS, Subject::Footprint(checkout), details.encode());
    }

    pub fn set_shapes(&mut self, checkout: Name, shapes: &Shapes) {
        self.state
            .insert(Tag::SHAPES, Subject::Footprint(checkout), shapes.encode());
    }

    pub fn set_facts(&mut self, checkout: Name, facts: &Facts) {
        if !facts.is_empty() {
            self.state
                .insert(Tag::FACTS, Subject::Footprint(checkout), facts.encode());
        }
    }

    pub fn set_parked(&mut self, parked: &Parked) {
        self.records.insert(Tag::PARKED, parked.encode());
    }

    pub fn set_shares<'a>(&mut self, notices: impl IntoIterator<Item = &'a Notice>) {
        self.records.insert(Tag::SHARES, share::write(notices));
    }

    /// Says that this machine lasts for one job.
    pub fn set_ephemeral(&mut self) {
        self.card.insert(Tag::EPHEMERAL, Subject::Whole, "");
    }

    pub fn set_relays<'a>(&mut self, urls: impl IntoIterator<Item = &'a str>) {
        self.state
            .insert(Tag::RELAYS, Subject::Whole, relays::write(urls));
    }

    /// What a member would read as this machine's parked work.
    pub fn parked(&self) -> Option<Parked> {
        Parked::decode(self.records.get(&Tag::PARKED)?).ok()
    }

    /// Drops the additions that are past a limit, and returns their number.
    pub(crate) fn cut(&mut self) -> usize {
        let mut allowance = Allowance::BESIDE_PLAN;
        self.records.retain(|_, body| !body.is_empty());
        let records = self.records.len();
        self.records
            .retain(|_, body| body.len() <= MAX_CONTENT_BYTES && allowance.take(body.len()));
        self.card.cut_to(MAX_CARD_ADDITIONS_BYTES)
            + self.state.cut_to(MAX_STATE_ADDITIONS_BYTES)
            + (records - self.records.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LATER: Tag = Tag::new(300);

    #[test]
    fn the_bytes_are_a_count_then_each_tag_length_subject_and_body() {
        let mut additions = Additions::default();
        assert_eq!(additions.encode(), b"");
        additions.insert(Tag::RELEASE, Subject::Whole, &[0, 2, 0][..]);
        additions.insert(LATER, Subject::Session("s".into()), "x");
        additions.insert(LATER, Subject::Footprint("c".into()), "");
        let bytes = b"\x03\x01\x04\x00\x00\x02\x00\xac\x02\x04\x01\x01sx\xac\x02\x03\x02\x01c";
        assert_eq!(additions.encode(), bytes);
        assert_eq!(Additions::decode(bytes, 100), additions);
        assert_eq!(additions.skipped(), 2);
    }

    #[test]
    fn a_bad_or_oversize_addition_costs_only_itself_and_is_counted() {
        let unknown_subject = (Tag::RELEASE, vec![9]);
        let oversize = framed(Tag::RELEASE, &Subject::Whole, &[0; 200]);
        let good = framed(Tag::ASKS_TO_SEAL, &Subject::Whole, b"");
        let read = Additions::decode(&encode(&vec![unknown_subject, oversize, good]), 100);
        assert_eq!(
            read.iter().map(|(tag, ..)| tag).collect::<Vec<_>>(),
            [Tag::ASKS_TO_SEAL]
        );
        assert_eq!(read.skipped(), 2);
        assert_eq!(
            serde_json::from_value::<Additions>(serde_json::to_value(&read).unwrap()).unwrap(),
            read
        );
        assert_eq!(Additions::decode(b"\x05\x01", 100).skipped(), 1);
    }

    #[test]
    fn the_largest_plan_leaves_room_for_parked_work_and_a_share() {
        let mut allowance = Allowance::BESIDE_PLAN;
        assert!(allowance.take(64 * 1024) && allowance.take(16 * 1024));
    }

    #[test]
    fn an_author_drops_what_readers_would() {
        let mut added = Added::default();
        added
            .card
            .insert(LATER, Subject::Whole, vec![0; MAX_CARD_ADDITIONS_BYTES]);
        added
            .records
            .insert(Tag::new(10), vec![0; MAX_RECORD_BYTES].into());
        added
            .records
            .extend((11..14).map(|tag| (Tag::new(tag), vec![0; 40 * 1024].into())));
        added
            .records
            .extend((14..40).map(|tag| (Tag::new(tag), "small".into())));
        let allowed = Allowance::BESIDE_PLAN.count;
        assert_eq!(added.cut(), 1 + 30 - allowed);
        let large = added
            .records
            .values()
            .filter(|body| body.len() == 40 * 1024);
        assert_eq!((large.count(), added.records.len()), (2, allowed));
    }
}

//! What this machine adds to its records, and what it has had to skip of others'.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::Room;
use super::schedule::Urgency;
use crate::addition::{Added, Additions, Subject, Tag};
use crate::identity::MachineKey;
use crate::record::{Record, encode};
use crate::release::Release;

/// This machine's additions, and the signed records that carry them.
#[derive(Default)]
pub(super) struct OwnAdditions {
    pub added: Added,
    /// The bodies of the plan's records, which the room writes itself.
    for_plan: BTreeMap<Tag, Bytes>,
    /// How many additions were past a limit, and so are not in `added`.
    dropped: usize,
    /// A record is `None` until it is signed. A withdrawn record stays, with an empty body, until
    /// the next push.
    records: BTreeMap<Tag, Option<Record>>,
}

impl OwnAdditions {
    pub(super) fn signed(&self) -> impl Iterator<Item = &Record> {
        self.records.values().flatten()
    }

    pub(super) fn has_unsigned(&self) -> bool {
        self.records.values().any(Option::is_none)
    }

    pub(super) fn body(&self, tag: Tag) -> Option<Bytes> {
        self.for_plan
            .get(&tag)
            .or(self.added.records.get(&tag))
            .filter(|body| !body.is_empty())
            .cloned()
    }

    /// Returns whether the record has changed.
    pub(super) fn set_for_plan(&mut self, tag: Tag, body: Bytes) -> bool {
        let is_new = self.body(tag).unwrap_or_default() != body;
        if is_new {
            self.for_plan.insert(tag, body);
            self.records.insert(tag, None);
        }
        is_new
    }

    pub(super) fn forget_signatures(&mut self) {
        for record in self.records.values_mut() {
            *record = None;
        }
    }

    /// A push need not carry the empty records, because readers drop any record that a ref lacks.
    pub(super) fn forget_withdrawn(&mut self) {
        self.for_plan.retain(|_, body| !body.is_empty());
        self.records.retain(|tag, _| {
            self.added.records.contains_key(tag) || self.for_plan.contains_key(tag)
        });
    }
}

/// What a member has said that this version could not read, or has no use for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Skipped {
    /// We could not decode its latest state, and so know none of its sessions.
    pub state: bool,
    /// We could not decode its latest journal page at all.
    pub page: bool,
    /// How many entries on that page we skipped.
    pub entries: usize,
    /// How many whole records we skipped, including added records.
    pub records: usize,
    /// How many additions we skipped on its card, its state and its entries. Skipped statements
    /// about the plan count here too.
    pub additions: usize,
}

impl Skipped {
    pub fn is_nothing(self) -> bool {
        self == Self::default()
    }
}

impl Room {
    pub(super) fn change_added(&mut self, mut added: Added) {
        let adding = &mut self.author.adding;
        let dropped = added.cut();
        if dropped != adding.dropped {
            adding.dropped = dropped;
            self.revision += 1;
        }
        if added == adding.added {
            return;
        }
        let tags = added.records.keys().chain(adding.added.records.keys());
        for tag in tags.filter(|tag| added.records.get(tag) != adding.added.records.get(tag)) {
            adding.records.insert(*tag, None);
        }
        let card_changed = added.card != adding.added.card;
        let urgency = if card_changed {
            Urgency::NextPush
        } else {
            Urgency::UnlessLinked
        };
        self.schedule.mark_unpushed(urgency);
        adding.added = added;
        self.author.invalidate();
    }

    /// How many of this machine's own additions are past a limit, and so are not sent.
    pub fn additions_dropped(&self) -> usize {
        self.author.adding.dropped
    }

    pub fn skipped(&self, key: MachineKey) -> Skipped {
        let mut skipped = self
            .roster
            .members()
            .get(&key)
            .map(|member| member.skipped())
            .unwrap_or_default();
        skipped.additions += self.skipped_statements(key);
        self.journal.count_skipped(key, self.now, &mut skipped);
        skipped
    }

    pub(super) fn card_additions(&self) -> Additions {
        let mut additions = self.author.adding.added.card.clone();
        additions.insert(Tag::RELEASE, Subject::Whole, encode(&Release::CURRENT));
        additions.insert(Tag::HELD_TASKS, Subject::Whole, self.held_tasks_hint());
        // A newcomer reads the card before it has been granted our state.
        let in_state = &self.author.adding.added.state;
        if let Some(relays) = in_state.get(Tag::RELAYS, Subject::Whole) {
            let shown = if self.is_public() {
                relays.clone()
            } else {
                crate::relays::write([])
            };
            additions.insert(Tag::RELAYS, Subject::Whole, shown);
        }
        additions
    }

    /// Signs and sends the added records that have changed.
    pub(super) fn sign_added_records(&mut self) {
        let mut unsigned = Vec::new();
        for (&tag, record) in &self.author.adding.records {
            if record.is_none() {
                unsigned.push(tag);
            }
        }
        // Withdrawals go first, because a reader may need the space that they free for the other
        // records.
        unsigned.sort_by_key(|tag| self.author.adding.body(*tag).map(|body| body.len()));
        for tag in unsigned {
            let body = self.author.adding.body(tag).unwrap_or_default();
            let version = self.own.next_version(self.now);
            let record = self.own.content_key().encrypt_added(
                self.own.identity(),
                tag,
                version,
                &body,
                &mut self.rng,
            );
            self.broadcast(&record);
            self.author.adding.records.insert(tag, Some(record));
        }
    }
}

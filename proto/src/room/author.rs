//! Keeps our own records current: grants for the roster, and the state of this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use super::Room;
use super::added::OwnAdditions;
use super::journal::Outbox;
use super::reminders::Reminders;
use super::schedule::Urgency;
use crate::addition::{Additions, Subject, Tag};
use crate::budget::{Budget, Rate};
use crate::footprint::Digest;
use crate::harnery;
use crate::identity::MachineKey;
use crate::label::RefName;
use crate::publication::Publication;
use crate::record::{Epoch, Record, Slot, Version, encode};
use crate::state::{Card, State, Work};
use crate::time::Timestamp;

/// Changes go out at once, until a storm of them is coalesced to this rate.
const SEND_RATE: Rate = Rate {
    interval: Duration::from_millis(50),
    burst: 20,
};

#[derive(Default)]
pub(super) struct Author {
    work: Work,
    addresses: Vec<SocketAddr>,
    pub grants: BTreeMap<MachineKey, Record>,
    /// The signed state. It is `None` while a change waits for the send budget.
    pub state: Option<Record>,
    send_budget: Budget,
    pub outbox: Outbox,
    pub reminders: Reminders,
    pub adding: OwnAdditions,
}

impl Author {
    pub(super) fn has_sessions(&self) -> bool {
        !self.work.sessions.is_empty()
    }

    pub(super) fn invalidate(&mut self) {
        self.state = None;
    }

    pub(super) fn forget_times(&mut self) {
        self.send_budget = Budget::default();
        self.outbox = Outbox::default();
    }

    /// Drops what was sealed with a key that has been replaced.
    pub(super) fn forget_records(&mut self) {
        self.grants.clear();
        self.adding.forget_signatures();
        self.outbox = Outbox::default();
        self.invalidate();
    }
}

impl Room {
    pub(super) fn change_work(&mut self, work: Work) {
        if work == self.author.work {
            return;
        }
        let ids = |work: &Work| {
            work.sessions
                .iter()
                .map(|session| session.id.clone())
                .collect::<BTreeSet<_>>()
        };
        let started_or_ended = ids(&work) != ids(&self.author.work);
        let urgency = if started_or_ended {
            Urgency::Routine
        } else {
            Urgency::UnlessLinked
        };
        self.schedule.mark_unpushed(urgency);
        self.author.work = work;
        self.author.invalidate();
    }

    pub(super) fn change_addresses(&mut self, addresses: Vec<SocketAddr>) {
        if addresses != self.author.addresses {
            self.author.addresses = addresses;
            self.author.invalidate();
            self.schedule.mark_unpushed(Urgency::NextPush);
        }
    }

    /// Whether we have anything to say in this room.
    pub(super) fn speaks(&self) -> bool {
        self.settings.up || self.own.owes_goodbye()
    }

    /// Signs and sends whatever is out of date. If that must wait, it returns until when.
    pub(super) fn refresh_records(&mut self) -> Option<Timestamp> {
        if !self.speaks() {
            return None;
        }
        self.refresh_grants();
        if self.author.state.is_none() || self.author.adding.has_unsigned() {
            let due = self.author.send_budget.available_at(SEND_RATE);
            if due > self.now && self.settings.up {
                return Some(due);
            }
            self.author.send_budget.spend(self.now, SEND_RATE);
            if self.author.state.is_none() {
                self.sign_state();
            } else {
                self.sign_added_records();
            }
        }
        None
    }

    pub(super) fn replace_content_key(&mut self) {
        self.own.replace_content_key(self.now, &mut self.rng);
        self.author.forget_records();
        self.schedule.mark_unpushed(Urgency::NextPush);
    }

    fn refresh_grants(&mut self) {
        let members = self.roster.members();
        let is_current = self.author.grants.keys().eq(members.keys())
            && self.own.granted().len() == self.author.grants.len();
        if is_current {
            return;
        }
        // A machine that has left must not read what we say from now on.
        if self
            .own
            .granted()
            .iter()
            .any(|key| !members.contains_key(key))
        {
            self.replace_content_key();
        }
        let mut fresh = Vec::new();
        for (&key, member) in self.roster.members() {
            if self.author.grants.contains_key(&key) {
                continue;
            }
            let version = self.own.next_version(self.now);
            if let Ok(grant) = self.own.content_key().grant(
                self.own.identity(),
                key,
                member.exchange,
                version,
                &mut self.rng,
            ) {
                self.own.note_granted(key);
                self.author.grants.insert(key, grant.clone());
                fresh.push(grant);
            }
        }
        if !fresh.is_empty() {
            self.schedule.mark_unpushed(Urgency::NextPush);
            self.send_grants(fresh);
        }
    }

    fn current_state(&self) -> State {
        let mut state = State {
            at: self.now,
            goodbye: !self.settings.up,
            ..State::default()
        };
        if self.settings.up {
            state.work = self.author.work.clone();
            if self.settings.direct {
                state.addresses = Some(self.author.addresses.clone());
            }
        }
        state
    }

    fn sign_state(&mut self) -> Record {
        self.sign_added_records();
        let content = self.current_state().fit(&self.author.adding.added.state);
        let version = self.own.next_version(self.now);
        let record = self.own.content_key().encrypt(
            self.own.identity(),
            Slot::State,
            version,
            &content,
            &mut self.rng,
        );
        self.author.state = Some(record.clone());
        self.broadcast(&record);
        record
    }

    /// Returns the version of a new card, and everything that our ref should hold now.
    pub(super) fn publication(
        &mut self,
        name: &RefName,
        outlived_link: bool,
    ) -> (Version, Publication) {
        let mut records: Vec<_> = self.author.grants.values().cloned().collect();
        let mut public = State {
            addresses: None,
            ..self.current_state()
        };
        if self.is_public() {
            let stand_in = Digest::stand_in(self.own.identity().key());
            for footprint in public.work.footprints.values_mut() {
                *footprint = Arc::new(footprint.without_digests(stand_in));
            }
            records.push(self.sign_plain(Slot::Public, &public.fit(Additions::NONE)));
        } else {
            public.work = Work::default();
        }
        // The encrypted state is signed after the public copy, so that it has the higher version
        // for a member who can read both.
        records.push(self.sign_state());
        records.extend(self.journal_records());
        let has_entries = !self.author.outbox.pushing.is_empty();
        records.extend(self.reminders_record());
        self.author.adding.forget_withdrawn();
        records.extend(self.author.adding.signed().cloned());

        let card = Card {
            name: name.clone(),
            visibility: self.settings.visibility,
            exchange: self.own.identity().exchange_key(),
            published_at: self.now,
            outlived_link,
        };
        let mut additions = self.card_additions();
        // A machine that is restored from a backup needs this key to recover its entries.
        if has_entries
            && let Ok(sealed) = self
                .own
                .content_key()
                .seal_for_self(self.own.identity(), &mut self.rng)
        {
            additions.insert(Tag::OWN_KEY, Subject::Whole, sealed);
        }
        let card = self.sign_plain(Slot::Card, &[encode(&card), additions.encode()].concat());
        let label = &self.settings.label;
        let machine = if RefName::from_label(label) == *name {
            label
        } else {
            &name.0
        };
        let message = harnery::message(machine, &public.work, self.now);
        (
            card.header().version,
            Publication::new(message, &card, &records),
        )
    }

    pub(super) fn sign_plain(&mut self, slot: Slot, body: &[u8]) -> Record {
        let version = self.own.next_version(self.now);
        Record::sign(self.own.identity(), slot, Epoch(0), version, body)
    }
}

//! Which of a member's records we take, and what each changes.

use std::ops::RangeInclusive;

use super::{Dial, Member, Reading, Refused, date_within};
use crate::addition::{Subject, Tag};
use crate::identity::Identity;
use crate::journal::SessionRef;
use crate::publication::Surplus;
use crate::record::{Record, RecordError, Slot, Version};
use crate::seal::ContentKey;
use crate::state::{Card, State};
use crate::time::Timestamp;

/// How many of a member's ended sessions we remember, so that they can still be written to by name.
const MAX_ENDED: usize = 16;

impl Member {
    /// Takes all that a newer ref holds, which was pushed at `date`.
    pub(in crate::room) fn accept_ref(
        &mut self,
        version: Version,
        card: &Card,
        records: &[Record],
        surplus: Surplus,
        us: &Identity,
        date: Timestamp,
    ) {
        self.name = card.name.clone();
        self.exchange = card.exchange;
        self.visibility = card.visibility;
        self.card = version;
        self.heard_at = self.heard_at.max(date);
        let state = state_in(records).map(Record::header);
        let is_unread =
            |member: &Self| state.is_some_and(|state| state.version > member.read_through);
        // Only a state that we have not read yet can end a doubt. One that came over the link was
        // pushed before the link broke, whatever the clocks say.
        if is_unread(self) {
            self.doubt
                .take_if(|doubt| card.outlived_link || date > doubt.since);
        }
        // Git lags behind a link, so an old record in a linked member's ref is no reason for a
        // reminder.
        let is_heard_by_link = self.is_linked() && self.refused.is_none();
        // A bad record leaves the last good one in place.
        let mut bad = 0;
        for record in records.iter().filter(|record| record.tag().is_none()) {
            if self.accept(record, us, date..=date).is_err() {
                bad += 1;
            }
        }
        self.accept_surplus(records, surplus);
        self.bad_records += bad;
        if is_heard_by_link {
            self.refused = None;
        }
        // A ref holds all its author's grants. If we still cannot read its state, we drop the state
        // that we have, which would otherwise go stale unnoticed.
        if is_unread(self) {
            self.reading.take_if(|held| held.date < date);
        }
    }

    /// Reads a ref again after an upgrade, to take what the earlier release had to skip.
    pub(in crate::room) fn read_ref_again(
        &mut self,
        records: &[Record],
        surplus: Surplus,
        us: &Identity,
        date: Timestamp,
    ) {
        if let Some(state) =
            state_in(records).filter(|state| state.header().version > self.read_through)
        {
            _ = self.accept(state, us, date..=date);
        }
        self.accept_surplus(records, surplus);
    }

    fn accept_surplus(&mut self, records: &[Record], surplus: Surplus) {
        self.card_additions = surplus.card_additions;
        self.bad_records = surplus.unparsed_records;
        let epoch = state_in(records).map(|state| state.header().epoch);
        if let Some((_, key)) = &self.grant
            && Some(key.epoch()) == epoch
        {
            self.added.accept_ref(self.card, records.iter(), key);
            self.has_sealed_work = false;
        } else {
            // A card carries its author's own key only if the journal page has entries.
            let has_entries = self
                .card_additions
                .get(Tag::OWN_KEY, Subject::Whole)
                .is_some();
            let is_work = |record: &Record| matches!(record.tag(), Some(Tag::SHARES | Tag::TASKS));
            self.has_sealed_work = has_entries || records.iter().any(is_work);
        }
    }

    /// The lowest version that is above every record that we have taken from this member.
    pub(in crate::room) fn floor(&self) -> Version {
        let grant = self
            .grant
            .as_ref()
            .map(|(version, _)| *version)
            .unwrap_or_default();
        self.card.max(grant).max(self.read_through).plus(1)
    }

    pub(in crate::room) fn refuse(&mut self, floor: Version, now: Timestamp) {
        let refused = self.refused.get_or_insert(Refused { since: now, floor });
        refused.floor = refused.floor.max(floor);
    }

    /// Takes a record of this member's if it is newer than what we hold, and returns whether it
    /// was.
    ///
    /// `written` is the span of our clock in which the record can have been written, whatever the
    /// author's clock says.
    pub(in crate::room) fn accept(
        &mut self,
        record: &Record,
        us: &Identity,
        written: RangeInclusive<Timestamp>,
    ) -> Result<bool, RecordError> {
        if record.tag().is_some() {
            return Ok(self
                .grant
                .as_ref()
                .is_some_and(|(_, key)| self.added.accept(record, key)));
        }
        let header = record.header();
        let is_newer_state = header.version > self.read_through;
        let decoded = match (header.slot, &self.grant) {
            (Slot::Grant(to), held)
                if to == us.key()
                    && held
                        .as_ref()
                        .is_none_or(|(version, _)| header.version > *version) =>
            {
                self.grant = Some((
                    header.version,
                    ContentKey::from_grant(record, us, self.exchange)?,
                ));
                return Ok(true);
            }
            (Slot::State, Some((granted, key))) => {
                // Every carrier brings the grant first. So if we lack the key for this epoch, it is
                // not on its way.
                let content = if is_newer_state && key.epoch() == header.epoch {
                    key.decrypt(record).ok()
                } else {
                    None
                };
                let Some(content) = content else {
                    if header.version == self.read_through {
                        self.refused = None;
                    } else {
                        let highest = if is_newer_state {
                            *granted
                        } else {
                            self.read_through
                        };
                        // A refusal costs us a push, so a forged record must not cause one.
                        record.verified_body()?;
                        self.refuse(highest.plus(1), *written.end());
                    }
                    return Ok(false);
                };
                self.refused = None;
                State::decode(&content)
            }
            (Slot::Public, _) if is_newer_state => State::decode(record.verified_body()?),
            _ => return Ok(false),
        };
        // If we cannot decode the new state, the one that we held is out of date and must not go on
        // showing as live. No older state may take its place either.
        let Ok((state, additions)) = decoded else {
            self.reading = None;
            self.undecodable = self.undecodable.max(Some(header.version));
            return Ok(true);
        };
        if self.undecodable > Some(header.version) {
            return Ok(false);
        }
        self.undecodable = None;
        if self.addresses() != state.addresses.as_deref() && self.reach.dial != Dial::Running {
            self.reach.dial = Dial::Unplanned;
            self.reach.failed_dials = 0;
        }
        self.note_ended(&state);
        self.read_through = header.version;
        self.reading = Some(Reading {
            version: header.version,
            date: date_within(state.at, written),
            private: header.slot == Slot::State,
            state,
            additions,
        });
        Ok(true)
    }

    fn note_ended(&mut self, next: &State) {
        for session in self
            .reading
            .iter()
            .flat_map(|reading| &reading.state.work.sessions)
        {
            if next.work.sessions.iter().all(|live| live.id != session.id) {
                self.ended.push_front(SessionRef {
                    id: session.id.clone(),
                    name: session.name.clone(),
                });
            }
        }
        self.ended.truncate(MAX_ENDED);
    }

    /// The content of one of its journal records, if that is genuine and we may read it.
    pub(in crate::room) fn open(&self, record: &Record) -> Option<Vec<u8>> {
        match record.header().slot {
            Slot::PublicJournal => record.verified_body().ok().map(Vec::from),
            _ => self.grant.as_ref()?.1.decrypt(record).ok(),
        }
    }

    /// Converts one of the member's timestamps to our clock, by the difference that its last state
    /// showed.
    pub(in crate::room) fn by_our_clock(&self, claimed: Timestamp) -> Timestamp {
        let Some(Reading { date, state, .. }) = &self.reading else {
            return claimed;
        };
        claimed + date.since(state.at) - state.at.since(*date)
    }
}

fn state_in(records: &[Record]) -> Option<&Record> {
    records
        .iter()
        .find(|record| record.header().slot == Slot::State && record.tag().is_none())
}

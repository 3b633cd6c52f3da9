//! Which of a member's records we take, and what each changes.

use std::ops::RangeInclusive;

use super::{Dial, Member, Reading, Refused, date_within};
use crate::identity::Identity;
use crate::journal::SessionRef;
use crate::record::{Record, RecordError, Slot, Version};
use crate::seal::ContentKey;
use crate::state::{Card, State};
use crate::time::Timestamp;

/// Ended sessions that can still be written to by name.
const MAX_ENDED: usize = 16;

impl Member {
    /// Takes all that a newer ref holds, which was pushed at `date`.
    pub(in crate::room) fn accept_ref(
        &mut self,
        version: Version,
        card: &Card,
        records: &[Record],
        us: &Identity,
        date: Timestamp,
    ) {
        self.name = card.name.clone();
        self.exchange = card.exchange;
        self.visibility = card.visibility;
        self.card = version;
        self.heard_at = self.heard_at.max(date);
        let state = records.iter().map(Record::header).find(|header| header.slot == Slot::State);
        let is_unread = |member: &Self| state.is_some_and(|state| state.version > member.read_through);
        // A state that came over the link was pushed before that broke, whatever the clocks say.
        if is_unread(self) {
            self.doubt.take_if(|doubt| card.outlived_link || date > doubt.since);
        }
        // Git lags behind a link, which is nothing to remind anyone of.
        let refused_on_link = self.is_linked().then_some(self.refused);
        for record in records {
            // A bad record leaves the last good one in place.
            _ = self.accept(record, us, date..=date);
        }
        if let Some(None) = refused_on_link {
            self.refused = None;
        }
        // A ref holds all its grants. If we still cannot read its state, what we have would go stale unseen.
        if is_unread(self) {
            self.reading.take_if(|held| held.date < date);
        }
    }

    /// The lowest version above all that we have taken from it.
    pub(in crate::room) fn floor(&self) -> Version {
        let grant = self.grant.as_ref().map(|(version, _)| *version).unwrap_or_default();
        self.card.max(grant).max(self.read_through).plus(1)
    }

    pub(in crate::room) fn refuse(&mut self, floor: Version, now: Timestamp) {
        let refused = self.refused.get_or_insert(Refused { since: now, floor });
        refused.floor = refused.floor.max(floor);
    }

    /// Takes a record of this member's, if it is newer than what we hold. True if it was.
    ///
    /// `written` bounds when that can have been, by our clock, whatever the author's clock says.
    pub(in crate::room) fn accept(
        &mut self,
        record: &Record,
        us: &Identity,
        written: RangeInclusive<Timestamp>,
    ) -> Result<bool, RecordError> {
        let header = record.header();
        let is_newer_state = header.version > self.read_through;
        let state = match (header.slot, &self.grant) {
            (Slot::Grant(to), held)
                if to == us.key() && held.as_ref().is_none_or(|(version, _)| header.version > *version) =>
            {
                self.grant = Some((header.version, ContentKey::from_grant(record, us, self.exchange)?));
                return Ok(true);
            }
            (Slot::State, Some((granted, key))) => {
                // Every carrier brings the grant first, so no key for this epoch is on its way.
                let content = (is_newer_state && key.epoch() == header.epoch).then(|| key.decrypt(record));
                let Some(Ok(content)) = content else {
                    if header.version == self.read_through {
                        self.refused = None;
                    } else {
                        let floor = if is_newer_state { *granted } else { self.read_through }.plus(1);
                        // Only the author's own word may cost a push.
                        record.verified_body()?;
                        self.refuse(floor, *written.end());
                    }
                    return Ok(false);
                };
                self.refused = None;
                State::decode(&content)?
            }
            (Slot::Public, _) if is_newer_state => State::decode(record.verified_body()?)?,
            _ => return Ok(false),
        };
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
        });
        Ok(true)
    }

    fn note_ended(&mut self, next: &State) {
        for session in self.reading.iter().flat_map(|reading| &reading.state.work.sessions) {
            if next.work.sessions.iter().all(|live| live.id != session.id) {
                self.ended.push_front(SessionRef { id: session.id.clone(), name: session.name.clone() });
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

    /// Corrects one of its timestamps by what its last state showed its clock to be off.
    pub(in crate::room) fn by_our_clock(&self, claimed: Timestamp) -> Timestamp {
        let Some(Reading { date, state, .. }) = &self.reading else { return claimed };
        claimed + date.since(state.at) - state.at.since(*date)
    }
}

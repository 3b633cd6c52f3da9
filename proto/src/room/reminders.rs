//! Tells a machine that we refuse its records as too old, and acts when we are told so.
//!
//! The highest version wins. So a machine whose state was restored or copied, or whose card lapsed
//! because of a wrong clock, could go unheard without ever knowing. A reader that refuses it
//! therefore publishes a *reminder* with the lowest version that it would take, the *floor*. The
//! author jumps there and signs everything anew.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Room;
use super::roster::Holder;
use super::schedule::Urgency;
use crate::identity::MachineKey;
use crate::record::{Record, RecordError, Slot, Version, encode};
use crate::time::Timestamp;

/// One carrier may lag this far behind another, and an older record then means nothing.
const CARRIER_LAG: Duration = Duration::from_secs(10);
/// Machines that are gone for good never answer, and must not fill the record.
const MAX_REMINDERS: usize = 256;

/// The lowest version that a reader would take, for each author that it refuses.
pub(super) type Reminders = BTreeMap<MachineKey, Version>;

/// The floor that another machine's reminder sets for `us`, if there is one.
pub(super) fn floor_for(us: MachineKey, records: &[Record]) -> Option<Version> {
    let record = records
        .iter()
        .find(|record| record.header().slot == Slot::Reminders)?;
    postcard::from_bytes::<Reminders>(record.verified_body().ok()?)
        .ok()?
        .remove(&us)
}

impl Room {
    /// Runs after a fetch. `floor` is the highest that any fetched reminder has set for us.
    pub(super) fn review_reminders(&mut self, floor: Version, fetch_began: Timestamp) {
        // A new key gets an epoch above the floor, and every record signed after it is later still.
        // So each floor is obeyed only once.
        if self.own.content_key().epoch().0 < floor.0 {
            self.own.skip_past(floor);
            self.replace_content_key();
        }
        let due = self.reminders_due(fetch_began);
        if due
            .iter()
            .any(|(key, floor)| self.author.reminders.get(key) < Some(floor))
        {
            self.schedule.mark_unpushed(Urgency::NextPush);
        }
        self.author.reminders = due;
    }

    fn reminders_due(&self, fetch_began: Timestamp) -> Reminders {
        let members = self.roster.members().iter().filter_map(|(&key, member)| {
            let refused = member
                .refused
                .filter(|refused| refused.since + CARRIER_LAG <= fetch_began)?;
            Some((key, refused.floor))
        });
        let mut outsiders: Vec<_> = self.roster.refs().values().collect();
        outsiders.retain(|entry| {
            matches!(
                entry.holder,
                Holder::Lapsed(_) | Holder::Unreadable(RecordError::Replayed)
            )
        });
        outsiders.sort_by_key(|entry| std::cmp::Reverse(entry.changed_at));
        let outsiders = outsiders
            .iter()
            .filter_map(|entry| entry.card)
            .filter(|(key, _)| {
                *key != self.own.identity().key() && !self.roster.members().contains_key(key)
            });
        members.chain(outsiders).take(MAX_REMINDERS).collect()
    }

    pub(super) fn reminders_record(&mut self) -> Option<Record> {
        let reminders = &self.author.reminders;
        if reminders.is_empty() {
            return None;
        }
        let body = encode(reminders);
        Some(self.sign_plain(Slot::Reminders, &body))
    }
}

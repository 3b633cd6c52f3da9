//! Runs the timers for members that no link reaches: when to dial one, when to push to show that we
//! are still here, and when to fetch to see whether it still is.

use std::time::Duration;

use super::links::MAX_DIRECT_LINKS;
use super::member::{Dial, Member, RECENT_FOR};
use super::schedule::Urgency;
use super::{Output, Room, Status};
use crate::identity::MachineKey;
use crate::time::Timestamp;

/// A relay normally reaches a peer sooner than this, and then nobody dials.
const RELAY_HEAD_START: Duration = Duration::from_secs(1);
const FIRST_REDIAL: Duration = Duration::from_millis(250);
const MAX_REDIAL: Duration = Duration::from_secs(4);
/// When a room has more active members than direct links can join, some members are full and turn
/// every dial away, so redials slow down further.
const MAX_CROWDED_REDIAL: Duration = Duration::from_secs(64);

impl Room {
    pub(super) fn dial_failed(&mut self, key: MachineKey) {
        let Some(failed) = self
            .roster
            .members()
            .get(&key)
            .map(|member| member.reach.failed_dials)
        else {
            return;
        };
        let active = self
            .statuses
            .iter()
            .filter(|(status, _)| *status != Status::Offline)
            .count();
        let longest = if active > MAX_DIRECT_LINKS {
            MAX_CROWDED_REDIAL
        } else {
            MAX_REDIAL
        };
        let backoff = (FIRST_REDIAL * 2u32.pow(failed.min(8))).min(longest) / 2;
        let retry_at = self.now + backoff + self.jitter(backoff);
        if let Some(Member { reach, .. }) = self.roster.members_mut().get_mut(&key) {
            reach.dial = Dial::At(retry_at);
            reach.failed_dials = failed + 1;
        }
    }

    /// Acts on the timers that are due, and returns when the next one is.
    pub(super) fn tend_links(&mut self) -> Option<Timestamp> {
        if !self.may_link() {
            self.drop_links();
            return None;
        }
        let now = self.now;
        let members = self.roster.members().len() as u32;
        let mut next = None;
        let mut is_due = |when: Timestamp| {
            if when > now {
                next = Some(next.map_or(when, |next: Timestamp| next.min(when)));
            }
            when <= now
        };
        let running = self
            .roster
            .members()
            .values()
            .filter(|member| member.reach.dial == Dial::Running)
            .count();
        let linked: Vec<_> = self.links.direct_keys().collect();
        let mut free = MAX_DIRECT_LINKS.saturating_sub(running + linked.len());
        // A stock iroh relay finds a key without its addresses.
        let can_dial_by_key = self.settings.has_relays && !self.links.has_relay();
        let head_start = if self.settings.has_relays {
            RELAY_HEAD_START
        } else {
            Duration::ZERO
        };
        for (&key, member) in self.roster.members_mut() {
            if member.is_linked() {
                continue;
            }
            if member.reach.reassure_at.is_some_and(&mut is_due) {
                member.reach.reassure_at = None;
                self.schedule.outlived_link = true;
                self.schedule.mark_unpushed(Urgency::NextPush);
            }
            // If the member shows no sessions, the next regular poll is soon enough to check on it.
            if let Some(doubt) = member.doubt
                && !doubt.confirmed
                && member.has_sessions()
                && is_due(doubt.check_at.max(self.schedule.next_check_at(members)))
                && !self.schedule.is_fetching_since(doubt.check_at)
            {
                self.schedule.fetch_to_check(now, members);
            }
            if !(self.settings.direct && worth_dialling(member, can_dial_by_key, now))
                || linked.contains(&key)
            {
                continue;
            }
            if member.reach.dial == Dial::Unplanned {
                member.reach.dial = Dial::At(now + head_start);
            }
            if matches!(member.reach.dial, Dial::At(when) if is_due(when)) && free > 0 {
                free -= 1;
                member.reach.dial = Dial::Running;
                self.outputs.push_back(Output::Dial {
                    key,
                    addresses: member.addresses().unwrap_or_default().to_vec(),
                });
            }
        }
        next
    }
}

/// A member that has long been silent gets one attempt each time we start, since it may only be
/// idle.
fn worth_dialling(member: &Member, can_dial_by_key: bool, now: Timestamp) -> bool {
    let accepts = match &member.reading {
        Some(reading) if reading.private => reading.state.addresses.is_some(),
        _ => can_dial_by_key,
    };
    accepts
        && !member.said_goodbye()
        && (now < member.heard_at + RECENT_FOR || member.reach.failed_dials == 0)
}

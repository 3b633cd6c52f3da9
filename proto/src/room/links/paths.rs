//! Which links reach a member, and what losing the last one means.

use std::time::Duration;

use super::Link;
use crate::identity::MachineKey;
use crate::link::{LinkEnd, LinkId};
use crate::room::member::{Doubt, Member};
use crate::room::{Output, Room};
use crate::time::Timestamp;

/// If our end of a link may have failed, we push after this time to show that we are still here.
const REASSURE_AFTER: Duration = Duration::from_secs(15);
const REASSURE_JITTER: Duration = Duration::from_secs(10);
/// This gives a living peer time to notice the break, wait, and push.
const DOUBT_LASTS: Duration = Duration::from_secs(45);
const DOUBT_JITTER: Duration = Duration::from_secs(3);

/// Whose end of a link is known, or may be thought, to have failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    Ours,
    Theirs,
    Either,
}

impl Room {
    pub(in crate::room) fn link_down(&mut self, id: LinkId) {
        let fault = match self.links.0.get(&id) {
            Some(Link {
                end: LinkEnd::Direct(_),
                ..
            }) => Fault::Either,
            _ => Fault::Ours,
        };
        self.forget_link(id, fault);
    }

    pub(in crate::room) fn drop_links(&mut self) {
        while let Some(&id) = self.links.0.keys().next() {
            self.close(id, Fault::Ours);
        }
    }

    pub(super) fn close(&mut self, id: LinkId, fault: Fault) {
        self.forget_link(id, fault);
        self.outputs.push_back(Output::Close(id));
    }

    fn forget_link(&mut self, id: LinkId, fault: Fault) {
        self.links.0.remove(&id);
        let uses_link =
            |member: &Member| member.reach.direct == Some(id) || member.reach.relays.contains(&id);
        let reached: Vec<_> = self
            .roster
            .members()
            .iter()
            .filter(|(_, member)| uses_link(member))
            .map(|(&key, _)| key)
            .collect();
        for key in reached {
            self.lose_path(key, id, fault);
        }
    }

    pub(super) fn gain_path(&mut self, key: MachineKey, id: LinkId, end: LinkEnd) {
        let Some(member) = self.roster.edit_member(key) else {
            return;
        };
        member.doubt = None;
        member.heard_at = self.now;
        member.reach.linked_at = self.now;
        member.reach.reassure_at = None;
        member.reach.failed_dials = 0;
        match end {
            LinkEnd::Relay => _ = member.reach.relays.insert(id),
            LinkEnd::Direct(_) => member.reach.direct = Some(id),
        }
    }

    pub(super) fn lose_path(&mut self, key: MachineKey, id: LinkId, fault: Fault) {
        let now = self.now;
        let reassure_at = now + REASSURE_AFTER + self.jitter(REASSURE_JITTER);
        let check_at = now + DOUBT_LASTS + self.jitter(DOUBT_JITTER);
        let Some(member) = self.roster.edit_member(key) else {
            return;
        };
        let had_path = member.reach.relays.remove(&id)
            || member
                .reach
                .direct
                .take_if(|direct| *direct == id)
                .is_some();
        if !had_path || member.is_linked() || member.said_goodbye() {
            return;
        }
        member.heard_at = now;
        member.doubt = match fault {
            Fault::Ours => None,
            Fault::Theirs | Fault::Either => Some(Doubt {
                since: now,
                check_at,
                confirmed: false,
            }),
        };
        member.reach.reassure_at = match fault {
            Fault::Theirs => None,
            Fault::Ours | Fault::Either => Some(reassure_at),
        };
    }

    /// Runs after a fetch. It closes links to keys that have no card, and marks members that have
    /// stayed silent as gone.
    pub(in crate::room) fn review_links(&mut self, fetch_began: Timestamp) {
        for (id, link) in self.links.0.clone() {
            let LinkEnd::Direct(key) = link.end else {
                continue;
            };
            // A stranger's link stays if it is newer than the fetch, since its card may be too. A
            // former member's link is always closed.
            if !self.roster.members().contains_key(&key)
                && (link.since <= fetch_began || self.author.grants.contains_key(&key))
            {
                self.close(id, Fault::Theirs);
            }
        }
        let is_due = |doubt: Doubt| !doubt.confirmed && doubt.check_at <= fetch_began;
        let silent: Vec<_> = self
            .roster
            .members()
            .iter()
            .filter(|(_, member)| member.doubt.is_some_and(is_due))
            .map(|(&key, _)| key)
            .collect();
        for key in silent {
            if let Some(Member {
                doubt: Some(doubt), ..
            }) = self.roster.edit_member(key)
            {
                doubt.confirmed = true;
            }
        }
    }
}

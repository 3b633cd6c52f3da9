//! Relay and direct links: what is said on them, and what a broken one means.
//!
//! A direct link follows the relay's rule. Each side offers its grant, and only a member that has
//! granted back is sent anything else.

use std::collections::BTreeMap;
use std::time::Duration;

use super::member::{Doubt, Member};
use super::{Output, Room};
use crate::identity::MachineKey;
use crate::link::{Control, LinkEnd, LinkId, Message};
use crate::record::{Record, Slot};
use crate::time::Timestamp;

/// A mesh costs each node 115 B/s for each idle link; larger teams want a relay.
pub(super) const MAX_DIRECT_LINKS: usize = 32;
/// Links from keys that are not members yet.
const MAX_STRANGERS: usize = 8;
/// Two links this close together were dialled at once. Further apart, the older one is dead.
const SIMULTANEOUS: Duration = Duration::from_secs(3);
/// Records that come this long after a link are new, and not a replay.
const REPLAY_LASTS: Duration = Duration::from_secs(1);
/// Spreads a room's fetches for a newcomer.
const FETCH_JITTER_PER_MEMBER: Duration = Duration::from_millis(10);

const REASSURE_AFTER: Duration = Duration::from_secs(15);
const REASSURE_JITTER: Duration = Duration::from_secs(10);
/// Time for a living peer to notice the break, wait, and push.
const DOUBT_LASTS: Duration = Duration::from_secs(45);
const DOUBT_JITTER: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Links(BTreeMap<LinkId, Link>);

#[derive(Clone, Copy)]
pub(super) struct Link {
    end: LinkEnd,
    dialled: bool,
    since: Timestamp,
}

/// Whose end of a link is known, or may be thought, to have failed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    Ours,
    Theirs,
    Either,
}

impl Links {
    pub fn direct_to(&self, key: MachineKey) -> Option<(LinkId, Link)> {
        self.0.iter().map(|(&id, &link)| (id, link)).find(|(_, link)| link.end == LinkEnd::Direct(key))
    }

    pub fn direct_keys(&self) -> impl Iterator<Item = MachineKey> {
        self.0.values().filter_map(|link| match link.end {
            LinkEnd::Direct(key) => Some(key),
            LinkEnd::Relay => None,
        })
    }

    pub fn has_relay(&self) -> bool {
        self.0.values().any(|link| link.end == LinkEnd::Relay)
    }
}

impl Room {
    /// Whether links should be open: the remote has our card, and we have not said goodbye.
    pub fn may_link(&self) -> bool {
        self.settings.up && self.own.accepted()
    }

    pub(super) fn link_up(&mut self, id: LinkId, end: LinkEnd, dialled: bool) {
        let link = Link { end, dialled, since: self.now };
        let welcome = match end {
            LinkEnd::Relay => self.may_link(),
            LinkEnd::Direct(key) => self.make_way_for_direct(key, dialled),
        };
        if !welcome {
            self.outputs.push_back(Output::Close(id));
            return;
        }
        self.links.0.insert(id, link);
        match end {
            LinkEnd::Relay => {
                self.send(id, self.author.grants.values().cloned().collect());
                self.send_slots(id);
            }
            LinkEnd::Direct(key) => self.offer_grant(id, key),
        }
    }

    /// Whether a new direct link is wanted. Closes the one that it replaces.
    fn make_way_for_direct(&mut self, key: MachineKey, dialled: bool) -> bool {
        let members = self.roster.members();
        let has_room = match members.get(&key) {
            Some(member) if dialled && !member.reach.relays.is_empty() => false,
            Some(_) => self.links.direct_keys().filter(|linked| *linked != key).count() < MAX_DIRECT_LINKS,
            None => {
                self.links.direct_keys().filter(|linked| !members.contains_key(linked)).count()
                    < MAX_STRANGERS
            }
        };
        if dialled {
            // Should the other side close at once, that counts as a failed attempt.
            self.dial_failed(key);
        }
        if !(has_room && self.may_link() && self.settings.direct) {
            return false;
        }
        let Some((old_id, old)) = self.links.direct_to(key) else { return true };
        let dialled_by_lower = dialled == (self.own.identity().key() < key);
        let wins = dialled_by_lower || old.dialled == dialled || self.now > old.since + SIMULTANEOUS;
        if wins {
            self.close(old_id, Fault::Either);
        }
        wins
    }

    pub(super) fn link_down(&mut self, id: LinkId) {
        let fault = match self.links.0.get(&id) {
            Some(Link { end: LinkEnd::Direct(_), .. }) => Fault::Either,
            _ => Fault::Ours,
        };
        self.forget_link(id, fault);
    }

    pub(super) fn drop_links(&mut self) {
        while let Some(&id) = self.links.0.keys().next() {
            self.close(id, Fault::Ours);
        }
    }

    fn close(&mut self, id: LinkId, fault: Fault) {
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

    fn gain_path(&mut self, key: MachineKey, id: LinkId, end: LinkEnd) {
        let Some(member) = self.roster.edit_member(key) else { return };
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

    fn lose_path(&mut self, key: MachineKey, id: LinkId, fault: Fault) {
        let now = self.now;
        let reassure_at = now + REASSURE_AFTER + self.jitter(REASSURE_JITTER);
        let check_at = now + DOUBT_LASTS + self.jitter(DOUBT_JITTER);
        let Some(member) = self.roster.edit_member(key) else { return };
        let had_path =
            member.reach.relays.remove(&id) || member.reach.direct.take_if(|direct| *direct == id).is_some();
        if !had_path || member.is_linked() || member.said_goodbye() {
            return;
        }
        member.heard_at = now;
        member.doubt = (fault != Fault::Ours).then_some(Doubt { since: now, check_at, confirmed: false });
        member.reach.reassure_at = (fault != Fault::Theirs).then_some(reassure_at);
    }

    pub(super) fn receive(&mut self, id: LinkId, message: Message) {
        let Some(&Link { end, .. }) = self.links.0.get(&id) else { return };
        match (message, end) {
            (Message::Records(records), _) => {
                records.iter().for_each(|record| self.receive_record(id, end, record))
            }
            (Message::Control(Control::PeerUp(key)), LinkEnd::Relay) => {
                self.gain_path(key, id, end);
                if let Some((direct, _)) = self.links.direct_to(key) {
                    self.close(direct, Fault::Either);
                }
            }
            (Message::Control(Control::PeerDown(key)), LinkEnd::Relay) => {
                self.lose_path(key, id, Fault::Theirs)
            }
            (Message::Control(_), _) => {}
        }
    }

    fn receive_record(&mut self, id: LinkId, end: LinkEnd, record: &Record) {
        let (author, slot) = (record.header().author, record.header().slot);
        let is_grant = slot == Slot::Grant(self.own.identity().key());
        let from_author = end == LinkEnd::Direct(author);
        if !(is_grant || slot == Slot::State || slot == Slot::Journal)
            || !(from_author || end == LinkEnd::Relay)
        {
            return;
        }
        if slot == Slot::Journal {
            return self.read_journal(record);
        }
        let Some(member) = self.roster.edit_member(author) else {
            if is_grant {
                let jitter = self.jitter(FETCH_JITTER_PER_MEMBER * self.roster.members().len() as u32);
                self.schedule.fetch_for_stranger(self.now + jitter);
            }
            return;
        };
        let earliest = if member.is_linked() && self.now > member.reach.linked_at + REPLAY_LASTS {
            self.now
        } else {
            member.reading.as_ref().map_or(Timestamp(0), |reading| reading.date)
        };
        let Ok(changed) = member.accept(record, self.own.identity(), earliest..=self.now) else { return };
        self.revision += u64::from(changed);
        if is_grant && from_author && member.reach.direct != Some(id) {
            self.gain_path(author, id, end);
            // Again, since the first offer may have come before the peer had fetched our card.
            self.offer_grant(id, author);
            self.send_slots(id);
        }
    }

    fn send(&mut self, link: LinkId, records: Vec<Record>) {
        if !records.is_empty() {
            self.outputs.push_back(Output::Send { link, message: Message::Records(records) });
        }
    }

    fn offer_grant(&mut self, id: LinkId, key: MachineKey) {
        self.send(id, self.author.grants.get(&key).into_iter().cloned().collect());
    }

    fn send_slots(&mut self, id: LinkId) {
        self.send(id, self.author.state.iter().chain(&self.author.outbox.record).cloned().collect());
    }

    pub(super) fn send_grants(&mut self, grants: Vec<Record>) {
        for (id, link) in self.links.0.clone() {
            let is_for_link = |grant: &&Record| match link.end {
                LinkEnd::Relay => true,
                LinkEnd::Direct(key) => grant.header().slot == Slot::Grant(key),
            };
            self.send(id, grants.iter().filter(is_for_link).cloned().collect());
        }
    }

    pub(super) fn broadcast(&mut self, record: &Record) {
        for (id, link) in self.links.0.clone() {
            let may_read = match link.end {
                LinkEnd::Relay => true,
                LinkEnd::Direct(key) => {
                    self.roster.members().get(&key).is_some_and(|member| member.reach.direct == Some(id))
                }
            };
            if may_read {
                self.send(id, vec![record.clone()]);
            }
        }
    }

    /// After a fetch: lets go of keys that have no card, and gives up on members that stayed silent.
    pub(super) fn review_links(&mut self, fetch_began: Timestamp) {
        for (id, link) in self.links.0.clone() {
            if matches!(link.end, LinkEnd::Direct(key) if !self.roster.members().contains_key(&key))
                && link.since <= fetch_began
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
            if let Some(Member { doubt: Some(doubt), .. }) = self.roster.edit_member(key) {
                doubt.confirmed = true;
            }
        }
    }
}

//! Relay and direct links: which are kept, and what is said on them.
//!
//! A direct link follows the relay's rule. Each side offers its grant, and only a member that has
//! granted back is sent anything else.

mod paths;

use std::collections::BTreeMap;
use std::time::Duration;

use self::paths::Fault;
use super::{Output, Room};
use crate::identity::MachineKey;
use crate::link::{Control, LinkEnd, LinkId, Message};
use crate::record::{Record, Slot};
use crate::time::Timestamp;

/// A mesh costs each node 115 B/s for each idle link; larger teams want a relay.
pub(super) const MAX_DIRECT_LINKS: usize = 32;
/// The most links that we keep from keys that are not members yet.
const MAX_STRANGERS: usize = 8;
/// If two links to one machine come up within this time, both sides dialled at once. If they are
/// further apart, the older one is dead.
const SIMULTANEOUS: Duration = Duration::from_secs(3);
/// Records that arrive this long after their link came up are new, and not stored ones that are
/// being replayed.
const REPLAY_LASTS: Duration = Duration::from_secs(1);
/// This keeps the members from all fetching at the same moment when a newcomer appears.
const FETCH_JITTER_PER_MEMBER: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct Links(BTreeMap<LinkId, Link>);

#[derive(Clone, Copy)]
pub(super) struct Link {
    end: LinkEnd,
    dialled: bool,
    since: Timestamp,
}

impl Links {
    pub(super) fn direct_to(&self, key: MachineKey) -> Option<(LinkId, Link)> {
        self.0
            .iter()
            .map(|(&id, &link)| (id, link))
            .find(|(_, link)| link.end == LinkEnd::Direct(key))
    }

    pub(super) fn direct_keys(&self) -> impl Iterator<Item = MachineKey> {
        self.0.values().filter_map(|link| match link.end {
            LinkEnd::Direct(key) => Some(key),
            LinkEnd::Relay => None,
        })
    }

    pub(super) fn has_relay(&self) -> bool {
        self.0.values().any(|link| link.end == LinkEnd::Relay)
    }
}

impl Room {
    /// Whether links should be open: the remote has our card, we have not said goodbye, and we have
    /// done what we can to learn who has been removed.
    pub fn may_link(&self) -> bool {
        self.settings.up
            && self.own.accepted()
            && self.schedule.has_tried_fetch
            && !self.has_stale_roster()
    }

    /// Whether fetches have failed for so long that links are off.
    pub fn has_stale_roster(&self) -> bool {
        self.own
            .roster_expires_at()
            .is_some_and(|expiry| expiry <= self.now)
    }

    /// The only machines that may make a direct link.
    pub fn member_keys(&self) -> impl Iterator<Item = MachineKey> {
        self.roster.members().keys().copied()
    }

    pub(super) fn stranger_dialled(&mut self, key: MachineKey) {
        if self.may_link() && !self.roster.members().contains_key(&key) {
            self.look_for_newcomer();
        }
    }

    fn look_for_newcomer(&mut self) {
        let members = self.roster.members().len() as u32;
        let jitter = self.jitter(FETCH_JITTER_PER_MEMBER * members);
        self.schedule.fetch_for_stranger(self.now + jitter, members);
    }

    pub(super) fn link_up(&mut self, id: LinkId, end: LinkEnd, dialled: bool) {
        let link = Link {
            end,
            dialled,
            since: self.now,
        };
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
            Some(_) => {
                self.links
                    .direct_keys()
                    .filter(|linked| *linked != key)
                    .count()
                    < MAX_DIRECT_LINKS
            }
            None => {
                self.links
                    .direct_keys()
                    .filter(|linked| !members.contains_key(linked))
                    .count()
                    < MAX_STRANGERS
            }
        };
        if dialled {
            // The dial counts as failed until the link reaches the member, since the other side may
            // close it at once.
            self.dial_failed(key);
        }
        if !(has_room && self.may_link() && self.settings.direct) {
            return false;
        }
        let Some((old_id, old)) = self.links.direct_to(key) else {
            return true;
        };
        // If both sides dialled at once, both keep the link that the lower key dialled.
        let dialled_by_lower = dialled == (self.own.identity().key() < key);
        let wins =
            dialled_by_lower || old.dialled == dialled || self.now > old.since + SIMULTANEOUS;
        if wins {
            self.close(old_id, Fault::Either);
        }
        wins
    }

    pub(super) fn receive(&mut self, id: LinkId, message: Message) {
        let Some(&Link { end, .. }) = self.links.0.get(&id) else {
            return;
        };
        match (message, end) {
            (Message::Records(records), _) => {
                for record in &records {
                    self.receive_record(id, end, record);
                }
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
        let author = record.header().author;
        let slot = record.header().slot;
        let is_grant = slot == Slot::Grant(self.own.identity().key());
        let from_author = end == LinkEnd::Direct(author);
        let travels_by_link = is_grant || slot == Slot::State || slot == Slot::Journal;
        let may_carry = from_author || end == LinkEnd::Relay;
        if !travels_by_link || !may_carry {
            return;
        }
        if slot == Slot::Journal {
            return self.read_journal(record);
        }
        let Some(member) = self.roster.edit_member(author) else {
            if is_grant {
                self.look_for_newcomer();
            }
            return;
        };
        let earliest = if member.is_linked() && self.now > member.reach.linked_at + REPLAY_LASTS {
            self.now
        } else {
            member
                .reading
                .as_ref()
                .map_or(Timestamp(0), |reading| reading.date)
        };
        let Ok(changed) = member.accept(record, self.own.identity(), earliest..=self.now) else {
            return;
        };
        if changed {
            self.revision += 1;
        }
        if is_grant && from_author && member.reach.direct != Some(id) {
            self.gain_path(author, id, end);
            // Offer our grant again, since the first offer may have come before the peer had
            // fetched our card.
            self.offer_grant(id, author);
            self.send_slots(id);
        }
    }

    fn send(&mut self, link: LinkId, records: Vec<Record>) {
        if !records.is_empty() {
            self.outputs.push_back(Output::Send {
                link,
                message: Message::Records(records),
            });
        }
    }

    fn offer_grant(&mut self, id: LinkId, key: MachineKey) {
        self.send(
            id,
            self.author.grants.get(&key).into_iter().cloned().collect(),
        );
    }

    fn send_slots(&mut self, id: LinkId) {
        let author = &self.author;
        let records = author
            .state
            .iter()
            .chain(&author.outbox.record)
            .cloned()
            .collect();
        self.send(id, records);
        // Each added record is sent alone, since together they could pass the limit of a message.
        let added: Vec<_> = self.author.adding.signed().cloned().collect();
        for record in added {
            self.send(id, vec![record]);
        }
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
                LinkEnd::Direct(key) => self
                    .roster
                    .members()
                    .get(&key)
                    .is_some_and(|member| member.reach.direct == Some(id)),
            };
            if may_read {
                self.send(id, vec![record.clone()]);
            }
        }
    }
}

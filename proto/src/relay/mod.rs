//! The relay's state machine. It knows keys and grants, and neither rooms nor content.
//!
//! It holds the latest records of each linked author. A grant goes to its addressee. State, journal
//! and added records go between two keys only while each has granted the other at its current epoch.
//!
//! Nothing is queued as history. The relay remembers how far it has told each reader about each
//! author, and sends the difference when it may: at once, when a hasty author's rate allows, or
//! when a slow reader has caught up. So a delay skips versions, and never loses the latest.
//!
//! Call [`Relay::handle`] for each [`Input`], carry out [`Relay::poll_output`] until it is empty,
//! and pass [`Input::Deadline`] at [`Relay::next_deadline`].

mod by_key;
mod holdings;
mod io;
mod limits;
pub mod page;
mod reader;
#[cfg(test)]
mod tests;
pub mod token;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use self::holdings::{Holdings, Stamp};
pub use self::io::{Input, Output, Stats};
use self::limits::Pace;
pub use self::limits::{Limits, Refusal};
use self::reader::Reader;
use crate::identity::MachineKey;
use crate::link::{Control, LinkId, Message};
use crate::record::Record;
use crate::time::Timestamp;

struct Member {
    link: LinkId,
    holdings: Holdings,
    pace: Pace,
    /// The keys that have yet to hear of a change in the holdings, because the author is over its
    /// rate.
    unannounced: BTreeSet<MachineKey>,
}

/// The outputs that the driver has yet to take, and the counts for its metrics.
#[derive(Default)]
struct Outputs {
    queue: VecDeque<Output>,
    stats: Stats,
}

#[derive(Default)]
pub struct Relay {
    limits: Limits,
    keys: BTreeMap<LinkId, MachineKey>,
    /// These two are hash maps, since every delivery looks into both. No output may depend on their
    /// order.
    members: HashMap<MachineKey, Member>,
    readers: HashMap<MachineKey, Reader>,
    /// The addressee and the author of every grant that is held, for finding who has granted a key.
    grants: BTreeSet<(MachineKey, LinkId)>,
    delayed: BTreeSet<(Timestamp, LinkId)>,
    stamp: Stamp,
    draining: bool,
    outputs: Outputs,
}

impl Relay {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            ..Self::default()
        }
    }

    pub fn handle(&mut self, input: Input, now: Timestamp) {
        match input {
            Input::Up { link, key } => self.admit(link, key),
            Input::Received {
                link,
                message: Message::Records(records),
            } => self.accept(link, &records, now),
            Input::Received {
                message: Message::Control(_),
                ..
            } => {}
            Input::Flushed { link } => self.resume(link),
            Input::Down { link } => self.remove(link),
            Input::Refuse { link, refusal } => self.refuse(link, refusal),
            Input::Deadline => self.announce_delayed(now),
            Input::Drain => self.drain(),
        }
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.queue.pop_front()
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.delayed.first().map(|&(due, _)| due)
    }

    pub fn stats(&self) -> Stats {
        self.outputs.stats
    }

    fn admit(&mut self, link: LinkId, key: MachineKey) {
        if self.draining {
            self.outputs.queue.push_back(Output::Close {
                link,
                refusal: None,
            });
            return;
        }
        if let Some(first) = self.members.get(&key) {
            self.refuse(first.link, Refusal::Replaced);
        }
        self.keys.insert(link, key);
        self.readers.insert(key, Reader::new(link));
        let member = Member {
            link,
            holdings: Holdings::default(),
            pace: Pace::default(),
            unannounced: BTreeSet::new(),
        };
        self.members.insert(key, member);
        self.outputs.control(link, Control::Welcome);
        for granter in self.granters(key) {
            self.tell(key, self.keys[&granter]);
        }
    }

    /// The links that hold a grant for `addressee`, in order.
    fn granters(&self, addressee: MachineKey) -> Vec<LinkId> {
        let grants = self
            .grants
            .range((addressee, LinkId(0))..=(addressee, LinkId(u64::MAX)));
        grants.map(|&(_, link)| link).collect()
    }

    fn accept(&mut self, link: LinkId, records: &[Record], now: Timestamp) {
        let Some(&key) = self.keys.get(&link) else {
            return;
        };
        let member = self.members.get_mut(&key).expect("every link has a member");
        let stats = &mut self.outputs.stats;
        self.stamp = self.stamp.next();
        stats.stored_bytes -= member.holdings.bytes();
        let change = member.holdings.apply(key, records, self.stamp);
        stats.additions_dropped += change.dropped as u64;
        while member.holdings.bytes() > self.limits.bytes_per_key
            && member.holdings.drop_added().is_some()
        {
            stats.additions_dropped += 1;
        }
        stats.stored_bytes += member.holdings.bytes();
        stats.records_accepted += change.accepted as u64;
        stats.records_ignored += (records.len() - change.accepted - change.dropped) as u64;

        for &addressee in &change.regranted {
            if member.holdings.grant(addressee).is_some() {
                self.grants.insert((addressee, link));
            } else {
                self.grants.remove(&(addressee, link));
            }
        }
        // Only linked keys can need telling, which also bounds the set.
        let linked = |addressee: &MachineKey| self.readers.contains_key(addressee);
        member
            .unannounced
            .extend(change.regranted.into_iter().filter(linked));
        if let Err(refusal) = self.limits.check(&member.holdings) {
            return self.refuse(link, refusal);
        }
        self.make_room(link);
        if change.accepted == 0 {
            return;
        }
        let Some(member) = self.members.get_mut(&key) else {
            return;
        };

        let bytes = records.iter().map(|record| record.as_bytes().len()).sum();
        match member.pace.admit(&self.limits, bytes, now) {
            Ok(()) => self.announce(key),
            Err(due) => {
                self.outputs.stats.messages_delayed += 1;
                self.delayed.insert((due, link));
            }
        }
    }

    /// Frees memory until the relay is within its limit. The largest holder goes, not whoever came
    /// last, so that filling the relay locks nobody else out.
    fn make_room(&mut self, sender: LinkId) {
        // No link ends while an added record could go instead. Git carries those too.
        while self.outputs.stats.stored_bytes > self.limits.stored_bytes
            && let Some((_, largest)) = self
                .members
                .iter_mut()
                .max_by_key(|(key, member)| (member.holdings.added_bytes(), **key))
            && let Some(freed) = largest.holdings.drop_added()
        {
            self.outputs.stats.stored_bytes -= freed;
            self.outputs.stats.additions_dropped += 1;
        }
        while self.outputs.stats.stored_bytes > self.limits.stored_bytes
            && let Some((_, largest)) = self
                .members
                .iter()
                .max_by_key(|(key, member)| (member.holdings.bytes(), member.link == sender, **key))
        {
            self.refuse(largest.link, Refusal::MemoryFull);
        }
    }

    fn announce_delayed(&mut self, now: Timestamp) {
        while let Some(&(due, link)) = self.delayed.first()
            && due <= now
        {
            self.delayed.pop_first();
            let Some(&key) = self.keys.get(&link) else {
                continue;
            };
            let member = self.members.get_mut(&key).expect("every link has a member");
            member.pace.release(&self.limits, now);
            self.announce(key);
        }
    }

    /// Brings everyone whom this author's holdings concern up to date.
    fn announce(&mut self, author: MachineKey) {
        // This is `tell` for every addressee, with the author and its granters looked up only once.
        let granters = self.granters(author);
        let member = self
            .members
            .get_mut(&author)
            .expect("every link has a member");
        let regranted = std::mem::take(&mut member.unannounced);
        for (addressee, grant) in member.holdings.grants() {
            let Some(reader) = self.readers.get_mut(&addressee) else {
                continue;
            };
            let offer = member
                .holdings
                .offer(grant, granters.binary_search(&reader.link).is_ok());
            reader.tell(author, Some(offer), self.stamp, &mut self.outputs);
        }
        for peer in regranted {
            self.tell(peer, author);
            self.tell(author, peer);
        }
    }

    fn tell(&mut self, reader_key: MachineKey, author: MachineKey) {
        let Some(reader) = self.readers.get_mut(&reader_key) else {
            return;
        };
        let granted_back = self.grants.contains(&(author, reader.link));
        let holdings = self.members.get(&author).map(|member| &member.holdings);
        let offer =
            holdings.and_then(|held| Some(held.offer(held.grant(reader_key)?, granted_back)));
        reader.tell(author, offer, self.stamp, &mut self.outputs);
    }

    fn resume(&mut self, link: LinkId) {
        let Some(&key) = self.keys.get(&link) else {
            return;
        };
        let reader = self.readers.get_mut(&key).expect("every link has a reader");
        for author in reader.resume() {
            self.tell(key, author);
        }
    }

    fn refuse(&mut self, link: LinkId, refusal: Refusal) {
        if let Some(key) = self.keys.get(&link) {
            // Resetting the pace forgets any delayed change, so that `remove` does not forward what
            // was refused.
            self.members
                .get_mut(key)
                .expect("every link has a member")
                .pace = Pace::default();
            self.remove(link);
            self.outputs
                .control(link, Control::Refused(refusal.to_string().into()));
            self.outputs.queue.push_back(Output::Close {
                link,
                refusal: Some(refusal),
            });
        }
    }

    fn remove(&mut self, link: LinkId) {
        let Some(key) = self.keys.remove(&link) else {
            return;
        };
        self.readers.remove(&key);
        // A delayed change, which is often a goodbye, goes out now since the link will not see its
        // deadline.
        if self.members[&key].pace.is_delaying() {
            self.announce(key);
        }
        let member = self.members.remove(&key).expect("every link has a member");
        self.outputs.stats.stored_bytes -= member.holdings.bytes();
        for peer in member.holdings.addressees().chain(member.unannounced) {
            self.grants.remove(&(peer, link));
            self.tell(peer, key);
        }
    }

    fn drain(&mut self) {
        self.announce_delayed(Timestamp(u64::MAX));
        for &link in self.keys.keys() {
            self.outputs.queue.push_back(Output::Close {
                link,
                refusal: None,
            });
        }
        self.outputs.stats.stored_bytes = 0;
        *self = Self {
            draining: true,
            outputs: std::mem::take(&mut self.outputs),
            ..Self::new(self.limits)
        };
    }
}

impl Outputs {
    fn control(&mut self, link: LinkId, control: Control) {
        self.queue.push_back(Output::Send {
            link,
            encoded: Message::Control(control).encode(),
        });
    }
}

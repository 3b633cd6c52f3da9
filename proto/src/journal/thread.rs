//! Works out an entry's state from its replies, its receipts and its age.

use serde::{Deserialize, Serialize};

use super::{Address, Arrival, CARRIED_FOR, EntryKind, Expects, Held, Journal};
use crate::addition::{Subject, Tag};
use crate::identity::MachineKey;
use crate::time::Timestamp;

/// The state of an entry whose kind stays open until it is settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Nobody has acknowledged it yet.
    Pending,
    Open,
    /// Its deadline passed in silence. It can still be answered.
    TimedOut,
    /// A decision that has not been replaced or closed. Nobody needs to reply, so it is not open.
    InForce,
    Settled,
    /// Its time is over, or its session has left a later handoff.
    Lapsed,
}

impl Standing {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Open | Self::TimedOut)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Open => "open",
            Self::TimedOut => "timed out",
            Self::InForce => "in force",
            Self::Settled => "settled",
            Self::Lapsed => "lapsed",
        }
    }
}

/// How far one of this machine's entries has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Queued,
    Published,
    Received,
    Acknowledged,
}

impl Delivery {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Published => "published",
            Self::Received => "received",
            Self::Acknowledged => "acknowledged",
        }
    }
}

impl Journal {
    pub fn replies<'a>(&'a self, held: &Held) -> impl Iterator<Item = &'a Held> + use<'a> {
        let all = (held.id, Arrival::default())..=(held.id, Arrival(Timestamp(u64::MAX)));
        self.replies
            .range(all)
            .map(|(_, arrival)| &self.entries[arrival])
    }

    pub fn standing(&self, held: &Held, now: Timestamp) -> Option<Standing> {
        let rules = held.entry.kind.rules();
        if rules.settled_by.is_empty() {
            return None;
        }
        let is_outdated = held
            .handoff_line()
            .is_some_and(|line| self.handoffs.get(&line) != Some(&held.arrival));
        let is_settled = self
            .replies(held)
            .any(|reply| rules.settled_by.contains(&reply.entry.kind));
        let standing = if is_settled {
            Standing::Settled
        } else if is_outdated || held.has_lapsed(now) {
            Standing::Lapsed
        } else if held.entry.kind == EntryKind::Decision {
            Standing::InForce
        } else if self.is_acknowledged(held) {
            Standing::Open
        } else if held.deadline().is_some_and(|deadline| deadline <= now) {
            Standing::TimedOut
        } else if rules.expects == Expects::Acknowledgement {
            Standing::Pending
        } else {
            Standing::Open
        };
        Some(standing)
    }

    pub fn is_open(&self, held: &Held, now: Timestamp) -> bool {
        self.standing(held, now).is_some_and(Standing::is_open)
    }

    /// Whether the entry is open, or is a decision that stands.
    pub fn is_in_force(&self, held: &Held, now: Timestamp) -> bool {
        let standing = self.standing(held, now);
        standing.is_some_and(|standing| standing.is_open() || standing == Standing::InForce)
    }

    /// How far one of our entries has got, or `None` for another machine's entry.
    pub fn delivery(&self, held: &Held) -> Option<Delivery> {
        let sending = held.sending.as_ref()?;
        let is_local =
            matches!(&held.entry.to, Address::Machine(to, _) if to.key == held.author.key);
        Some(if self.is_acknowledged(held) {
            Delivery::Acknowledged
        } else if sending.received || is_local {
            Delivery::Received
        } else if sending.pushed_at.is_some() {
            Delivery::Published
        } else {
            Delivery::Queued
        })
    }

    /// Whether the page of `author` holds an entry that someone may still need, as far as the machine `us` knows.
    pub fn has_outstanding(&self, author: MachineKey, us: MachineKey, now: Timestamp) -> bool {
        self.bookmark(author).has_private
            || self
                .by(author)
                .any(|held| self.is_outstanding(held, us, now))
    }

    pub(super) fn is_outstanding(&self, held: &Held, us: MachineKey, now: Timestamp) -> bool {
        let is_open_for_others = held.entry.kind.holds_its_place()
            && self.is_open(held, now)
            && !has_reached_its_machine(held, us);
        is_open_for_others || self.is_awaited(held, us, now)
    }

    /// Whether an addressed entry, of a kind that does not hold its place, may not have reached its address yet.
    /// A branch, a path or a person may be on any machine, so those entries wait for every member.
    pub(super) fn is_awaited(&self, held: &Held, us: MachineKey, now: Timestamp) -> bool {
        if held.entry.to == Address::Room || held.entry.kind.holds_its_place() {
            return false;
        }
        let has_arrived = if sole_addressee(held).is_some() {
            has_reached_its_machine(held, us)
        } else {
            held.sending.is_some() && held.number <= self.bookmarks.received_by_all
        };
        // Our own entry ages only once it is on the remote.
        let since = match &held.sending {
            Some(sending) => sending.pushed_at,
            None => Some(held.date),
        };
        !has_arrived && since.is_none_or(|since| now < since + CARRIED_FOR)
    }

    /// Any reply from someone else shows that the entry was read.
    fn is_acknowledged(&self, held: &Held) -> bool {
        self.replies(held)
            .any(|reply| !reply.is_by_the_author_of(held))
    }
}

fn sole_addressee(held: &Held) -> Option<MachineKey> {
    match &held.entry.to {
        Address::Machine(to, _) if held.additions.get(Tag::PERSON, Subject::Whole).is_none() => {
            Some(to.key)
        }
        _ => None,
    }
}

fn has_reached_its_machine(held: &Held, us: MachineKey) -> bool {
    let is_received = held
        .sending
        .as_ref()
        .is_some_and(|sending| sending.received);
    sole_addressee(held).is_some_and(|to| is_received || to == us || to == held.author.key)
}

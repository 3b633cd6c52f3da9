//! Journal entries: none is lost, doubled or reordered.

use std::collections::BTreeMap;

use presence_proto::identity::MachineKey;
use presence_proto::journal::{
    Address, Arrival, CARRIED_FOR, Entry, EntryId, EntryKind, Held, JournalChanges, MachineRef,
    StoredJournal,
};
use presence_proto::room::{Answer, Content, NewEntry, Output};
use presence_proto::state::Visibility;
use presence_proto::time::Timestamp;
use rand::seq::IteratorRandom;

use crate::later::{LATER, additions_of};
use crate::secrecy::SECRET;
use crate::world::World;

/// Counts the world's entries. It is the last word of each one's text.
type Serial = u64;

#[derive(Default)]
pub struct Mailbox {
    posted: Vec<Posted>,
    /// Every entry that has ever been on its disk.
    stored: BTreeMap<(MachineKey, Serial), Arrival>,
}

struct Posted {
    serial: Serial,
    sealed_for: Option<MachineKey>,
    has_left: bool,
    /// By its author's clock, which also decides when it is no longer carried.
    at: Timestamp,
}

impl Mailbox {
    pub fn of(journal: &StoredJournal) -> Self {
        let stored = journal
            .entries
            .values()
            .map(|held| ((held.author.key, serial(held)), held.arrival));
        Self {
            posted: Vec::new(),
            stored: stored.collect(),
        }
    }

    /// What has gone out under a key that now belongs to a copy is not sent again.
    pub fn give_up_key(&mut self) {
        self.posted.retain(|posted| !posted.has_left);
    }

    /// Releases the author from delivering what is too old by its clock.
    pub fn expire(&mut self, clock: Timestamp) {
        self.posted.retain(|posted| clock < posted.at + CARRIED_FOR);
    }
}

fn serial(held: &Held) -> Serial {
    held.entry.text.rsplit(' ').next().unwrap().parse().unwrap()
}

impl World {
    pub fn post_to_anyone(&mut self, host: usize) {
        let others = self
            .hosts
            .iter()
            .filter_map(|host| Some(host.process.as_ref()?.room.as_machine()));
        let addressee = others.choose(&mut self.rng).filter(|_| self.chance(0.5));
        self.post(host, addressee);
    }

    /// An entry with an addressee is private.
    pub fn post(&mut self, index: usize, addressee: Option<MachineRef>) {
        // A question may use the pushes that a note must leave.
        let kind = if addressee.is_some() {
            EntryKind::Question
        } else {
            EntryKind::Say
        };
        let to = addressee.map_or(Address::Room, |machine| Address::Machine(machine, None));
        self.post_entry(
            index,
            Entry {
                kind,
                to,
                ..Entry::default()
            },
        );
    }

    /// Gives the entry its text. `None` if the addressee is no member yet.
    pub fn post_entry(&mut self, index: usize, entry: Entry) -> Option<EntryId> {
        let serial = self.fresh_id();
        let sealed_for = if let Address::Machine(machine, _) = &entry.to {
            Some(machine.key)
        } else {
            None
        };
        let version = if self.is_later(index) { LATER } else { "today" };
        let host = &mut self.hosts[index];
        let is_secret = sealed_for.is_some() || host.settings.visibility == Visibility::Sealed;
        let text = format!(
            "{version} {} {serial}",
            if is_secret { SECRET } else { "for anyone" }
        )
        .into();
        let at = host.clock(self.now);
        let room = &mut host.process.as_mut().unwrap().room;
        let entry = Entry { text, ..entry };
        let additions = additions_of(&entry);
        let new = NewEntry {
            entry,
            private: sealed_for.is_some(),
            additions,
        };
        room.handle(Content::DraftEntry(Box::new(new)), at);
        let Some(Output::Answer(Answer::Drafted(drafted))) = room.poll_output() else {
            panic!("the room did not answer")
        };
        let held = *drafted.ok()?;
        let id = held.id;
        host.disk.journal.entries.insert(held.arrival, held.clone());
        // Addressed to a copy that still shares its key, it is a note to itself and due to nobody.
        if sealed_for != Some(held.author.key) {
            host.audit.mailbox.posted.push(Posted {
                serial,
                sealed_for,
                has_left: false,
                at,
            });
        }
        host.audit
            .mailbox
            .stored
            .insert((held.author.key, serial), held.arrival);
        self.tell(format_args!(
            "m{index} posts {} as {:?}",
            held.entry.text, held.number
        ));
        self.act(index, |room, clock| {
            room.handle(Content::PostEntry(Box::new(held)), clock)
        });
        Some(id)
    }

    pub fn audit_mail(&mut self, host: usize, changes: &JournalChanges) {
        for held in changes.entries.iter().filter_map(|(_, held)| held.as_ref()) {
            assert_eq!(
                held.additions,
                additions_of(&held.entry),
                "m{host} has the wrong additions"
            );
        }
        let Mailbox { posted, stored } = &mut self.hosts[host].audit.mailbox;
        // A copy moves its unsent entries to its new key, and the original may still deliver them.
        let saved = changes.entries.iter().filter_map(|(_, held)| held.as_ref());
        let moved = Vec::from_iter(saved.filter(|held| held.sending.is_some()).map(serial));
        for (removed, _) in changes.entries.iter().filter(|(_, held)| held.is_none()) {
            stored.retain(|(author, serial), at| {
                at != removed || !self.audit.forked.contains(author) || !moved.contains(serial)
            });
        }
        for held in changes.entries.iter().filter_map(|(_, held)| held.as_ref()) {
            let (author, serial) = (held.author.key, serial(held));
            if let Some((posted, sending)) = posted
                .iter_mut()
                .find(|it| it.serial == serial)
                .zip(held.sending.as_ref())
            {
                posted.has_left = sending.received || sending.pushed_at.is_some();
            }
            let first = *stored.entry((author, serial)).or_insert(held.arrival);
            assert_eq!(first, held.arrival, "m{host} has entry {serial} twice");
            // Two histories of one machine have no order between them.
            let mut later = stored.range((author, serial + 1)..=(author, Serial::MAX));
            let is_in_order =
                later.all(|(_, arrival)| *arrival > first) || self.audit.forked.contains(&author);
            assert!(is_in_order, "m{host} got entry {serial} after a later one");
        }
    }

    pub fn assert_delivered(&self, reader: usize, author: usize, when: &str) {
        let (key, stored) = (
            self.hosts[reader].key(),
            &self.hosts[reader].audit.mailbox.stored,
        );
        for Posted {
            serial, sealed_for, ..
        } in &self.hosts[author].audit.mailbox.posted
        {
            let is_due = sealed_for.is_none_or(|addressee| addressee == key);
            let has_it = stored.keys().any(|(_, stored)| stored == serial);
            assert!(
                has_it || !is_due,
                "{when}, m{reader} lacks entry {serial} of m{author}"
            );
        }
    }
}

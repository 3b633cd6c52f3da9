//! Sends and receives the journal: posts our entries, reads those of others, and confirms them with
//! receipts. A *page* is the record that holds one machine's current entries and receipts.

use std::collections::BTreeSet;
use std::time::Duration;

use super::roster::OwnRef;
use super::schedule::Urgency;
use super::{NewEntry, Room, Status};
use crate::addition::{Subject, Tag};
use crate::budget::{Budget, Rate};
use crate::identity::MachineKey;
use crate::journal::{
    self, Address, Entry, Held, Journal, MachineRef, Number, Page, Readers, Received, Refusal,
    SessionRef,
};
use crate::label::RefName;
use crate::record::{MAX_CONTENT_BYTES, Record, Slot, encode};
use crate::seal::ContentKey;
use crate::time::Timestamp;

/// A page can be large, so a storm of entries is coalesced sooner than one of state changes.
const SEND_RATE: Rate = Rate {
    interval: Duration::from_millis(250),
    burst: 10,
};
/// The largest room in which receipts are sent at once. If all N members confirmed an entry at
/// once, N pages would go to N members, so in a larger room those receipts wait for the next push.
const PROMPT_RECEIPTS_UP_TO: usize = 16;

/// Our own page, and how far it has been sent.
#[derive(Default)]
pub(super) struct Outbox {
    /// The signed page. It is `None` while there is nothing to say.
    pub record: Option<Record>,
    /// What `record` holds.
    body: Vec<u8>,
    /// How many lasting entries it had no room to pass on.
    left_out: usize,
    /// Whether the links have the latest page, apart from receipts that can wait.
    is_sent: bool,
    budget: Budget,
    /// Our entries in the push that is under way.
    pub pushing: BTreeSet<Number>,
}

impl Room {
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn as_machine(&self) -> MachineRef {
        MachineRef {
            key: self.own.identity().key(),
            name: self.name(),
        }
    }

    /// The name of a machine that has left is only somebody's word, and must not pass for a member's.
    pub(super) fn machine_called(&self, key: MachineKey, claimed: &RefName) -> MachineRef {
        let members = self.roster.members();
        let is_taken =
            || *claimed == self.name() || members.values().any(|member| member.name == *claimed);
        let name = match members.get(&key) {
            Some(member) => member.name.clone(),
            None if key == self.own.identity().key() => self.name(),
            None if is_taken() => claimed.suffixed(key, 0),
            None if claimed.is_plain() => claimed.clone(),
            None => RefName::from_label(&claimed.0).suffixed(key, 0),
        };
        MachineRef { key, name }
    }

    /// How many decisions and tensions do not fit our record, so that a newcomer may not get them.
    pub fn lasting_left_out(&self) -> usize {
        self.author.outbox.left_out
    }

    /// Sessions that we have seen a member end, the latest first.
    pub fn ended_sessions(&self, key: MachineKey) -> impl Iterator<Item = &SessionRef> {
        self.roster
            .members()
            .get(&key)
            .into_iter()
            .flat_map(|member| &member.ended)
    }

    /// Numbers an entry and decides who may read it, without adding it to the journal.
    pub(super) fn draft(&mut self, new: NewEntry, now: Timestamp) -> Result<Held, Refusal> {
        let NewEntry {
            entry,
            private,
            mut additions,
        } = new;
        let us = self.own.identity();
        let entry = Entry { at: now, ..entry };
        if !private {
            self.journal
                .sign_if_lasting(&entry, &mut additions, us, now);
        }
        let readers = match (private, &entry.to) {
            (false, _) if self.is_public() => Readers::Anyone,
            (false, _) => Readers::Members,
            (true, Address::Machine(to, _)) => {
                let exchange = match self.roster.members().get(&to.key) {
                    Some(member) => member.exchange,
                    None if to.key == us.key() => us.exchange_key(),
                    None => return Err(Refusal::NoRecipient),
                };
                let plain = journal::plain(&entry, &additions);
                // Check the size first, since an entry that is far too large would fail to seal,
                // and be refused for the wrong reason.
                if plain.len() > journal::MAX_ENTRY_BYTES {
                    return Err(Refusal::TooLarge);
                }
                let number = self.journal.next_number(us.key(), now);
                journal::seal(&plain, number, us, (to.key, exchange), &mut self.rng)
                    .map_err(|_| Refusal::NoRecipient)?
            }
            (true, ..) => return Err(Refusal::NoRecipient),
        };
        self.journal
            .admit(self.as_machine(), entry, additions, readers, now)
    }

    pub(super) fn add_own_entry(&mut self, held: Held) {
        // Nobody is waiting for a handover to the next session on a branch.
        let is_passing_note = held.entry.is_note() && !held.entry.kind.lasts();
        let is_routine = is_passing_note || matches!(held.entry.to, Address::Successor(_));
        self.journal.add(held);
        self.journal.make_room(self.own.identity().key(), self.now);
        self.journal.prune(self.now);
        self.author.outbox.is_sent = false;
        let urgency = if is_routine {
            Urgency::Routine
        } else {
            Urgency::Awaited
        };
        self.schedule.mark_unpushed(urgency);
        self.revision += 1;
    }

    /// Posts our unsent entries again under our new key. The `former` key now belongs to a copy of
    /// this machine, which may lack them. If it has them too, readers get them twice.
    pub(super) fn post_unsent_again(&mut self, former: MachineKey) {
        self.journal.forget_own_page();
        for mut held in self.journal.unsent(former) {
            if let Address::Machine(to, _) = &mut held.entry.to
                && to.key == former
            {
                *to = self.as_machine();
            }
            let new = NewEntry {
                entry: held.entry,
                private: held.private,
                additions: held.additions,
            };
            // An entry whose recipient has left stays on our own board, as queued.
            let Ok(mut again) = self.draft(new, self.now) else {
                continue;
            };
            // An entry that was written while this machine was sealed stays for members only.
            if let Some(sending) = held.sending
                && sending.readers == Readers::Members
            {
                again.sending = Some(sending);
            }
            self.journal.remove(held.arrival);
            self.add_own_entry(again);
        }
    }

    /// Takes back the entries that only our ref on the remote holds, before our next push replaces
    /// it.
    pub(super) fn recover_journal(&mut self, found: &OwnRef) {
        let machine = self.as_machine();
        let us = self.own.identity();
        let record = |slot| {
            found
                .records
                .iter()
                .find(|record| record.header().slot == slot)
        };
        let public = record(Slot::PublicJournal)
            .and_then(|record| Page::decode(record.verified_body().ok()?).ok());
        let whole = record(Slot::Journal).and_then(|record| {
            // Without a key on the card, the page may still be under the key that we hold.
            let sealed = found.card_additions.get(Tag::OWN_KEY, Subject::Whole);
            let key = sealed
                .and_then(|sealed| ContentKey::from_self(sealed, record.header().epoch, us).ok());
            let key = key.as_ref().unwrap_or(self.own.content_key());
            Page::decode(&key.decrypt(record).ok()?).ok()
        });
        if let Some(page) = whole.as_ref().or(public.as_ref()) {
            let open = |item: &journal::Item| item.open(us.key(), us.exchange_key(), us);
            self.journal
                .recover(&machine, page, public.as_ref(), self.now, open);
            self.revision += 1;
        }
    }

    /// Takes a member's record of either journal slot. A bad one changes nothing.
    pub(super) fn read_journal(&mut self, record: &Record) {
        let key = record.header().author;
        let version = record.header().version;
        let Some(member) = self.roster.members().get(&key) else {
            return;
        };
        if !self.journal.is_news(key, version) {
            return;
        }
        let Some(content) = member.open(record) else {
            return;
        };
        let Ok((page, passed_on)) = Page::decode_with_passed_on(&content) else {
            if self.journal.note_undecodable(key) {
                self.revision += 1;
            }
            return;
        };
        let us = self.own.identity();
        let now = self.now;
        let author = &MachineRef {
            key,
            name: member.name.clone(),
        };
        let receipts = self.journal.receipts_for([key].into_iter());
        let is_partial = record.header().slot == Slot::PublicJournal;
        let first = self.journal.read(
            Received {
                author,
                version,
                page: &page,
                is_partial,
            },
            now,
            |item| {
                let (entry, additions) = item.open(key, member.exchange, us)?;
                let date = member.by_our_clock(entry.at).min(now);
                Ok((entry, additions, date))
            },
        );
        for mut passed in passed_on {
            if passed.author.key != us.key() {
                passed.author = self.machine_called(passed.author.key, &passed.author.name);
                self.journal.take_passed_on(passed, key, now);
            }
        }
        self.journal
            .note_received(us.key(), key, &page.receipts, now);
        self.journal
            .note_received_by_all(self.roster.members().keys().copied());
        self.revision += 1;

        let is_for_us =
            |held: &Held| matches!(&held.entry.to, Address::Machine(to, _) if to.key == us.key());
        let is_small = self.roster.members().len() < PROMPT_RECEIPTS_UP_TO;
        if self.journal.since(first).any(is_for_us) {
            self.schedule.mark_unpushed(Urgency::UnlessLinked);
            self.author.outbox.is_sent = false;
        } else if is_small && receipts != self.journal.receipts_for([key].into_iter()) {
            self.author.outbox.is_sent = false;
        }
    }

    /// Sends our page if it is out of date. Returns when the journal next needs attention.
    pub(super) fn tend_journal(&mut self) -> Option<Timestamp> {
        if self.journal.pass_deadlines(self.now) {
            self.revision += 1;
        }
        let mut send_at = None;
        if self.speaks() && !self.author.outbox.is_sent {
            let due = self.author.outbox.budget.available_at(SEND_RATE);
            if due > self.now {
                send_at = Some(due);
            } else {
                self.author.outbox.budget.spend(self.now, SEND_RATE);
                self.sign_journal();
            }
        }
        send_at
            .into_iter()
            .chain(self.journal.next_deadline())
            .min()
    }

    /// Signs the pages for a push. The encrypted page has the higher version, so it wins for
    /// whoever can read both.
    pub(super) fn journal_records(&mut self) -> Vec<Record> {
        let public = self.journal.page(self.own.identity().key(), true, self.now);
        self.author.outbox.pushing = self
            .journal
            .carried_numbers(self.own.identity().key(), self.now);
        let mut public_record = None;
        if self.is_public() && !public.items.is_empty() {
            public_record = Some(self.sign_plain(Slot::PublicJournal, &encode(&public)));
        }
        self.sign_journal()
            .into_iter()
            .chain(public_record)
            .collect()
    }

    pub(super) fn journal_pushed(&mut self) {
        self.journal.note_pushed(
            self.own.identity().key(),
            &self.author.outbox.pushing,
            self.now,
        );
    }

    /// Whether a newcomer gets the entry from our `page`, or from its author, who will grant its key.
    fn is_published(&self, held: &Held, page: &Page) -> bool {
        if held.author.key == self.own.identity().key() {
            return page
                .items
                .binary_search_by_key(&held.number, |item| item.number)
                .is_ok();
        }
        let author = self.roster.members().get(&held.author.key);
        author.is_some_and(|author| author.status(self.now) != Status::Offline)
    }

    fn sign_journal(&mut self) -> Option<Record> {
        let receipts = self
            .journal
            .receipts_for(self.roster.members().keys().copied());
        let page = Page {
            receipts,
            ..self
                .journal
                .page(self.own.identity().key(), false, self.now)
        };
        self.author.outbox.is_sent = true;
        let mut body = encode(&page);
        let (passed_on, left_out) = self.journal.pass_on(
            |held| self.is_published(held, &page),
            MAX_CONTENT_BYTES.saturating_sub(body.len()),
            self.now,
        );
        self.author.outbox.left_out = left_out;
        if !passed_on.is_empty() {
            body.extend(encode(&passed_on));
        } else if page == Page::default() {
            return None;
        }
        let version = self.own.next_version(self.now);
        let key = self.own.content_key();
        let us = self.own.identity();
        let record = key.encrypt(us, Slot::Journal, version, &body, &mut self.rng);
        self.author.outbox.record = Some(record.clone());
        if body != self.author.outbox.body {
            self.author.outbox.body = body;
            self.broadcast(&record);
        }
        Some(record)
    }
}

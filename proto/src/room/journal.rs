//! The journal on the room's carriers: posts our entries, reads others', and sends receipts.

use std::collections::BTreeSet;
use std::time::Duration;

use super::roster::OwnRef;
use super::schedule::Urgency;
use super::{NewEntry, Room};
use crate::addition::{Subject, Tag};
use crate::budget::{Budget, Rate};
use crate::identity::MachineKey;
use crate::journal::{
    self, Address, Entry, Held, Journal, MachineRef, Number, Page, Readers, Received, Refusal,
    SessionRef,
};
use crate::record::{Record, Slot, encode};
use crate::seal::ContentKey;
use crate::time::Timestamp;

/// A page can be large, so a storm of entries is coalesced sooner than one of state changes.
const SEND_RATE: Rate = Rate {
    interval: Duration::from_millis(250),
    burst: 10,
};
/// If all answered an entry for the room at once, N pages would go to N members. In a larger room
/// those receipts wait for the next push.
const PROMPT_RECEIPTS_UP_TO: usize = 16;

/// Our own page on its way out.
#[derive(Default)]
pub(super) struct Outbox {
    /// `None` while there is nothing to say.
    pub record: Option<Record>,
    /// What `record` holds.
    page: Page,
    /// Links have the latest page, but for receipts that can wait.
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
            additions,
        } = new;
        let (us, entry) = (self.own.identity(), Entry { at: now, ..entry });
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
                // Sealing fails too for what is far too large.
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
        let is_routine = held.entry.is_note() || matches!(held.entry.to, Address::Successor(_));
        self.journal.add(held);
        self.journal.make_room(self.own.identity().key(), self.now);
        self.journal.prune(self.now);
        self.author.outbox.is_sent = false;
        self.schedule.mark_unpushed(if is_routine {
            Urgency::Routine
        } else {
            Urgency::Awaited
        });
        self.revision += 1;
    }

    /// What we posted under a key that we have left to a copy of us, it will never publish.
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
            // One whose recipient has left stays on our own board, as queued.
            let Ok(mut again) = self.draft(new, self.now) else {
                continue;
            };
            // What was written while sealed stays so.
            again.sending = held
                .sending
                .filter(|sending| sending.readers == Readers::Members)
                .or(again.sending);
            self.journal.remove(held.arrival);
            self.add_own_entry(again);
        }
    }

    /// Our next push replaces that ref, so what only it holds becomes ours again.
    pub(super) fn recover_journal(&mut self, found: &OwnRef) {
        let (machine, us) = (self.as_machine(), self.own.identity());
        let record = |slot| {
            found
                .records
                .iter()
                .find(|record| record.header().slot == slot)
        };
        let public =
            record(Slot::PublicJournal).and_then(|it| Page::decode(it.verified_body().ok()?).ok());
        let whole = record(Slot::Journal).and_then(|record| {
            // Without a key on the card, the page may still be under the key that we hold.
            let sealed = found.card_additions.get(Tag::OWN_KEY, Subject::Whole);
            let key = sealed
                .and_then(|sealed| ContentKey::from_self(sealed, record.header().epoch, us).ok());
            Page::decode(
                &key.as_ref()
                    .unwrap_or(self.own.content_key())
                    .decrypt(record)
                    .ok()?,
            )
            .ok()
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
        let (key, version) = (record.header().author, record.header().version);
        let Some(member) = self
            .roster
            .members()
            .get(&key)
            .filter(|_| self.journal.is_news(key, version))
        else {
            return;
        };
        let Some(content) = member.open(record) else {
            return;
        };
        let Ok(page) = Page::decode(&content) else {
            self.revision += u64::from(self.journal.note_undecodable(key));
            return;
        };
        let (us, now) = (self.own.identity(), self.now);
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
        self.revision += u64::from(self.journal.pass_deadlines(self.now));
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

    /// For a push. The encrypted one has the higher version, so it wins for whoever can read both.
    pub(super) fn journal_records(&mut self) -> Vec<Record> {
        let public = self.journal.page(self.own.identity().key(), true, self.now);
        self.author.outbox.pushing = self
            .journal
            .carried_numbers(self.own.identity().key(), self.now);
        let public = (self.is_public() && !public.items.is_empty())
            .then(|| self.sign_plain(Slot::PublicJournal, &encode(&public)));
        self.sign_journal().into_iter().chain(public).collect()
    }

    pub(super) fn journal_pushed(&mut self) {
        self.journal.note_pushed(
            self.own.identity().key(),
            &self.author.outbox.pushing,
            self.now,
        );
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
        if page == Page::default() {
            return None;
        }
        let version = self.own.next_version(self.now);
        let (key, us) = (self.own.content_key(), self.own.identity());
        let record = key.encrypt(us, Slot::Journal, version, &encode(&page), &mut self.rng);
        self.author.outbox.record = Some(record.clone());
        if page != self.author.outbox.page {
            self.author.outbox.page = page;
            self.broadcast(&record);
        }
        Some(record)
    }
}

//! This machine's own entries: which its page carries, whether another fits, and how far each got.

use std::time::Duration;

use super::*;
use crate::record::encode;

/// So that a full journal can still lift its own freeze.
const PERCENT_FOR_REPLIES: usize = 10;

/// Why an entry is not taken. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it has more than {MAX_ENTRY_FILES} files, or {MAX_ENTRY_BYTES} bytes with their names")]
    TooLarge,
    /// Making room would evict an entry that has been on the remote for less than a day.
    #[error("this machine's journal is full")]
    Full { frees_at: Option<Timestamp> },
    #[error("only a member's machine, or a session on it, can get a private entry")]
    NoRecipient,
}

impl Journal {
    pub(crate) fn next_number(&self, us: MachineKey, now: Timestamp) -> Number {
        Number(self.latest(us).0.saturating_add(1).max(now.0))
    }

    /// Makes `entry` ready to be stored, and then added.
    pub(crate) fn admit(
        &self,
        author: MachineRef,
        entry: Entry,
        additions: &Additions,
        readers: Readers,
        now: Timestamp,
    ) -> Result<Held, Refusal> {
        let number = self.next_number(author.key, now);
        let held = Held {
            id: EntryId::of(author.key, number),
            author,
            number,
            arrival: self.next_arrival(now),
            date: now,
            entry,
            private: matches!(readers, Readers::Only { .. }),
            sending: Some(Sending { readers, pushed_at: None, received: false }),
        };
        let item = Item::of(&held, additions);
        if held.entry.files.len() > MAX_ENTRY_FILES || item.entry.len() > MAX_ENTRY_BYTES {
            return Err(Refusal::TooLarge);
        }
        let young = || self.pushed_within(held.author.key, DAY, now);
        let percent = if held.entry.re.is_some() { 100 } else { 100 - PERCENT_FOR_REPLIES };
        let staying = fitting(std::iter::once((&held, item)).chain(young()), percent).count() - 1;
        let evicted = young().nth(staying).map(|(held, _)| pushed_at(held));
        match evicted {
            Some(pushed_at) => Err(Refusal::Full { frees_at: pushed_at.map(|at| at + DAY) }),
            None => Ok(held),
        }
    }

    /// What members read, or with `public` what anyone may.
    pub(crate) fn page(&self, us: MachineKey, public: bool, now: Timestamp) -> Page {
        let mut carried: Vec<_> = fitting(self.pushed_within(us, CARRIED_FOR, now), 100).collect();
        let dropped =
            self.by(us).rev().nth(carried.len()).map_or(self.bookmark(us).floor, |held| held.number);
        if public {
            // Private entries stay, or a recipient that lacks our key would get later ones first.
            carried.retain(|(held, _)| {
                held.sending.as_ref().is_some_and(|sending| sending.readers != Readers::Members)
            });
            carried.iter_mut().for_each(|(_, item)| item.hide_recipient(us));
        }
        Page {
            span: Span { dropped, latest: self.latest(us) },
            items: carried.into_iter().rev().map(|(_, item)| item).collect(),
            receipts: Vec::new(),
        }
    }

    pub(crate) fn note_pushed(&mut self, us: MachineKey, latest: Number, now: Timestamp) {
        let is_news = |held: &Held| held.number <= latest && pushed_at(held).is_none();
        self.update_sending(us, is_news, |sending| sending.pushed_at = Some(now));
    }

    pub(crate) fn note_received(&mut self, us: MachineKey, reader: MachineKey, receipts: &[Receipt]) {
        // A reader that skipped an entry gives a second receipt, for what follows it.
        let ours: Vec<_> = receipts.iter().filter(|it| **it == Receipt::new(us, it.span)).take(2).collect();
        let is_news = |held: &Held| {
            let is_for_another = matches!(&held.entry.to, Address::Machine(to, _) if to.key != reader);
            ours.iter().any(|receipt| receipt.span.contains(held.number))
                && !is_for_another
                && held.sending.as_ref().is_some_and(|sending| !sending.received)
        };
        self.update_sending(us, is_news, |sending| sending.received = true);
    }

    /// The entries of `former`, a key that is no longer ours, that nobody has.
    pub(crate) fn unsent(&self, former: MachineKey) -> Vec<Held> {
        let is_unsent =
            |held: &&Held| held.sending.as_ref().is_some_and(|it| it.pushed_at.is_none() && !it.received);
        self.by(former).filter(is_unsent).cloned().collect()
    }

    fn update_sending(
        &mut self,
        us: MachineKey,
        wanted: impl Fn(&Held) -> bool,
        change: impl Fn(&mut Sending),
    ) {
        let arrivals: Vec<_> = self.by(us).filter(|held| wanted(held)).map(|held| held.arrival).collect();
        for arrival in arrivals {
            self.entries.get_mut(&arrival).and_then(|held| held.sending.as_mut()).map(&change);
            self.unsaved.get_or_insert_default().insert(arrival);
        }
    }

    fn latest(&self, us: MachineKey) -> Number {
        self.by(us).next_back().map_or(self.bookmark(us).floor, |held| held.number)
    }

    /// Newest first. An entry ages only once it is on the remote, so a week offline drops none.
    fn pushed_within(
        &self,
        us: MachineKey,
        time: Duration,
        now: Timestamp,
    ) -> impl Iterator<Item = (&Held, Item)> {
        let within =
            self.by(us).rev().take_while(move |held| pushed_at(held).is_none_or(|at| now < at + time));
        within.map(|held| (held, Item::of(held, self.additions(held))))
    }
}

fn pushed_at(held: &Held) -> Option<Timestamp> {
    held.sending.as_ref()?.pushed_at
}

/// As many of `entries` as that share of a page holds.
fn fitting<'a>(
    entries: impl Iterator<Item = (&'a Held, Item)>,
    percent: usize,
) -> impl Iterator<Item = (&'a Held, Item)> {
    let mut bytes = 0;
    entries.take(MAX_PAGE_ENTRIES * percent / 100).take_while(move |(_, item)| {
        bytes += encode(item).len();
        bytes <= MAX_PAGE_BYTES * percent / 100
    })
}

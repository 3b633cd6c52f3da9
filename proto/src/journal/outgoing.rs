//! This machine's own entries: whether another fits, the page that they make, and how far each got.

use super::*;

/// This share of a page is kept for replies, so that a full journal can still lift its own freeze.
const PERCENT_FOR_REPLIES: usize = 10;

/// Why an entry is not taken. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "it has more than {MAX_ENTRY_FILES} files, or {MAX_ENTRY_BYTES} bytes with their names"
    )]
    TooLarge,
    /// Making room would evict an open entry, an addressed one that has not been received, or a part of
    /// a conversation that has been on the remote for less than a day.
    #[error("this machine's journal is full")]
    Full { frees_at: Option<Timestamp> },
    #[error("this machine's decisions and tensions that are in force would pass {} KiB", MAX_LASTING_BYTES / 1024)]
    TooManyLasting,
    #[error("only a member's machine, or a session on it, can get a private entry")]
    NoRecipient,
}

impl Journal {
    pub(crate) fn next_number(&self, us: MachineKey, now: Timestamp) -> Number {
        Number(self.latest(us).0.saturating_add(1).max(now.0))
    }

    /// Checks that a new entry of ours fits, and numbers it. The caller stores it and then calls
    /// [`Self::add`].
    pub(crate) fn admit(
        &self,
        author: MachineRef,
        entry: Entry,
        additions: Additions,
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
            additions,
            private: matches!(readers, Readers::Only { .. }),
            sending: Some(Sending {
                readers,
                pushed_at: None,
                received: false,
            }),
        };
        let item = Item::of(&held);
        if held.entry.files.len() > MAX_ENTRY_FILES || item.entry.len() > MAX_ENTRY_BYTES {
            return Err(Refusal::TooLarge);
        }
        if !self.has_room_to_last(&held, now) {
            return Err(Refusal::TooManyLasting);
        }
        let may_use_reserve = if held.entry.is_note() {
            !self.is_awaited(&held, held.author.key, now)
        } else {
            held.entry.re.is_some()
        };
        let percent = if may_use_reserve {
            100
        } else {
            100 - PERCENT_FOR_REPLIES
        };
        let mut staying = self.carried(held.author.key, now).candidates;
        staying.retain(|candidate| candidate.must_stay(now));
        let items = staying.iter().map(|candidate| &candidate.item);
        if Size::of(items.chain([&item])).fits(percent) {
            return Ok(held);
        }
        let ends = staying.iter().filter_map(|candidate| {
            let stays_for = if candidate.lasts_a_week() {
                CARRIED_FOR
            } else {
                DAY
            };
            Some(candidate.pushed_at? + stays_for)
        });
        Err(Refusal::Full {
            frees_at: ends.min(),
        })
    }

    /// How many of our entries of the last day were dropped before any other machine could have
    /// them.
    pub fn displaced_unsent(&self, us: MachineKey, now: Timestamp) -> usize {
        let carried = self.carried_numbers(us, now);
        let is_recent = |held: &&Held| now < held.date + DAY;
        self.by(us)
            .filter(is_recent)
            .filter(|held| !self.must_last(held, now))
            .filter(|held| is_unsent(held) && !carried.contains(&held.number))
            .count()
    }

    /// Makes the page that members read, or with `public` the one that anyone may read.
    pub(crate) fn page(&self, us: MachineKey, public: bool, now: Timestamp) -> Page {
        let carried = self.carried(us, now);
        // Readers take nothing up to `dropped`, so it stays below an open entry that outlasts later ones.
        let before_first = carried
            .candidates
            .first()
            .map(|first| Number(first.item.number.0.saturating_sub(1)));
        let dropped = carried
            .last_missing
            .min(before_first.unwrap_or(carried.last_missing));
        let shown = carried
            .candidates
            .into_iter()
            .filter(|candidate| candidate.is_public || !public);
        let mut items: Vec<_> = shown.map(|candidate| candidate.item).collect();
        if public {
            for item in &mut items {
                item.hide_recipient(us);
            }
        }
        if let Err(place) = items.binary_search_by_key(&carried.last_missing, |item| item.number)
            && carried.last_missing > dropped
        {
            items.insert(place, stand_in(carried.last_missing));
        }
        Page {
            span: Span {
                dropped,
                latest: self.latest(us),
            },
            items,
            receipts: Vec::new(),
        }
    }

    /// `pushed` has the numbers on the page that was pushed.
    pub(crate) fn note_pushed(
        &mut self,
        us: MachineKey,
        pushed: &BTreeSet<Number>,
        now: Timestamp,
    ) {
        let is_news = |held: &Held| pushed.contains(&held.number) && pushed_at(held).is_none();
        self.update_sending(us, is_news, |sending| sending.pushed_at = Some(now));
    }

    pub(crate) fn note_received(
        &mut self,
        us: MachineKey,
        reader: MachineKey,
        receipts: &[Receipt],
        now: Timestamp,
    ) {
        // A reader that skipped an entry gives a second receipt, for what follows it.
        let ours: Vec<_> = receipts
            .iter()
            .filter(|receipt| **receipt == Receipt::new(us, receipt.span))
            .take(2)
            .collect();
        if let Some(first) = ours.first() {
            let has_ours = &mut self.bookmarks.authors.entry(reader).or_default().has_ours;
            *has_ours = first.span.latest.max(*has_ours);
        }
        let is_news = |held: &Held| {
            let is_for_another =
                matches!(&held.entry.to, Address::Machine(to, _) if to.key != reader);
            ours.iter()
                .any(|receipt| receipt.span.contains(held.number))
                && !is_for_another
                && held
                    .sending
                    .as_ref()
                    .is_some_and(|sending| !sending.received)
        };
        if self.by(us).any(is_news) {
            // A receipt's span also covers entries that were dropped before its sender read the
            // page.
            let carried = self.carried_numbers(us, now);
            let has_got = |held: &Held| is_news(held) && carried.contains(&held.number);
            self.update_sending(us, has_got, |sending| sending.received = true);
        }
    }

    /// Notes how far every member has our entries. Call it after [`Self::note_received`]. A new
    /// member does not lower the number, so nothing returns to the page.
    pub(crate) fn note_received_by_all(&mut self, members: impl Iterator<Item = MachineKey>) {
        let by_all = members
            .map(|member| self.bookmark(member).has_ours)
            .min()
            .unwrap_or_default();
        if by_all > self.bookmarks.received_by_all {
            self.bookmarks.received_by_all = by_all;
            self.unsaved.get_or_insert_default();
        }
    }

    /// The entries of `former`, a key that is no longer ours, that nobody has.
    pub(crate) fn unsent(&self, former: MachineKey) -> Vec<Held> {
        self.by(former)
            .filter(|held| is_unsent(held))
            .cloned()
            .collect()
    }

    /// Starts a new page, as a machine does when it has taken new keys.
    pub(crate) fn forget_own_page(&mut self) {
        self.bookmarks.cuts = Cuts::default();
        self.bookmarks.inherited.clear();
        self.unsaved.get_or_insert_default();
    }

    pub(crate) fn carried_numbers(&self, us: MachineKey, now: Timestamp) -> BTreeSet<Number> {
        self.carried(us, now)
            .candidates
            .iter()
            .map(|candidate| candidate.item.number)
            .collect()
    }

    fn update_sending(
        &mut self,
        us: MachineKey,
        wanted: impl Fn(&Held) -> bool,
        change: impl Fn(&mut Sending),
    ) {
        let arrivals: Vec<_> = self
            .by(us)
            .filter(|held| wanted(held))
            .map(|held| held.arrival)
            .collect();
        for arrival in arrivals {
            if let Some(held) = self.entries.get_mut(&arrival)
                && let Some(sending) = &mut held.sending
            {
                change(sending);
            }
            self.unsaved.get_or_insert_default().insert(arrival);
        }
    }

    fn latest(&self, us: MachineKey) -> Number {
        let inherited = self.bookmarks.inherited.iter().map(|item| item.number);
        inherited
            .chain(self.by(us).next_back().map(|held| held.number))
            .fold(self.bookmark(us).floor, Number::max)
    }
}

fn pushed_at(held: &Held) -> Option<Timestamp> {
    held.sending.as_ref()?.pushed_at
}

fn is_unsent(held: &Held) -> bool {
    held.sending
        .as_ref()
        .is_some_and(|sending| sending.pushed_at.is_none() && !sending.received)
}

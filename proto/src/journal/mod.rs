//! The messages of a room, as one machine holds them.
//!
//! Each author republishes a [`Page`] of its recent entries whenever that changes, so any one
//! record on any carrier brings a reader up to date. A reader keeps entries by author and number,
//! which makes reading a page twice harmless.
//!
//! `outgoing` makes our own page, from the entries that `carrying` chooses. `receipts` tells others
//! which of their entries we have. `thread` works out whether an entry is open or settled, and
//! `keeping` decides when we forget one. `lasting` passes on decisions and tensions.
//! `recovery` is for a machine that was restored from a
//! backup.

mod carrying;
mod context;
mod entry;
mod keeping;
mod kind;
mod lasting;
mod outgoing;
mod page;
mod receipts;
mod recovery;
#[cfg(test)]
mod tests;
mod thread;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use self::carrying::{Cuts, Size, is_stand_in, stand_in};
pub use self::context::*;
pub use self::entry::*;
pub use self::kind::*;
pub use self::lasting::MAX_LASTING_BYTES;
pub(crate) use self::lasting::PassedOn;
pub use self::outgoing::Refusal;
pub use self::page::*;
use self::receipts::Bookmark;
pub use self::receipts::Bookmarks;
pub use self::thread::{Delivery, Standing};
use crate::addition::Additions;
use crate::identity::MachineKey;
use crate::record::Version;
use crate::time::Timestamp;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// How long an author republishes an entry, and how long one stays open.
pub const CARRIED_FOR: Duration = Duration::from_secs(7 * DAY.as_secs());
const DECISION_STANDS_FOR: Duration = Duration::from_secs(30 * DAY.as_secs());

/// Changes that must be saved as one transaction. `None` removes a row.
#[derive(Debug)]
pub struct JournalChanges {
    pub entries: Vec<(Arrival, Option<Held>)>,
    pub bookmarks: Bookmarks,
}

/// What earlier [`JournalChanges`] added up to.
#[derive(Clone, Debug, Default)]
pub struct StoredJournal {
    pub entries: BTreeMap<Arrival, Held>,
    pub bookmarks: Option<Bookmarks>,
}

/// A page as it came from its author.
pub(crate) struct Received<'a> {
    pub author: &'a MachineRef,
    pub version: Version,
    pub page: &'a Page,
    /// This is the public page, which leaves out what the author posted while sealed.
    pub is_partial: bool,
}

#[derive(Default)]
pub struct Journal {
    entries: BTreeMap<Arrival, Held>,
    by_author: BTreeMap<MachineKey, BTreeMap<Number, Arrival>>,
    replies: BTreeSet<(EntryId, Arrival)>,
    /// The latest in each line of handoffs, which outdates the earlier ones.
    handoffs: BTreeMap<HandoffLine, Arrival>,
    deadlines: BTreeSet<(Timestamp, Arrival)>,
    /// The entries that carry their author's signature.
    signed: BTreeMap<EntryId, Arrival>,
    bookmarks: Bookmarks,
    /// The entries that have changed since the last save. This is `Some` but empty if only the
    /// bookmarks have.
    unsaved: Option<BTreeSet<Arrival>>,
}

impl Journal {
    pub(crate) fn restore(stored: StoredJournal, now: Timestamp) -> Self {
        let unsaved = match stored.bookmarks {
            Some(_) => None,
            None => Some(BTreeSet::new()),
        };
        let mut journal = Self {
            unsaved,
            bookmarks: stored.bookmarks.unwrap_or(Bookmarks::new(now)).resume(),
            ..Self::default()
        };
        for held in stored.entries.into_values() {
            journal.index(held);
        }
        journal.prune(now);
        journal
    }

    /// All entries, in the order of their arrival.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Held> + Clone {
        self.entries.values()
    }

    /// Like [`Self::entries`], but each author's entries are in the order of their numbers. An
    /// earlier one can arrive late if it was sealed until we had its author's key.
    pub fn in_order(&self) -> impl Iterator<Item = &Held> {
        let mut queues = BTreeMap::new();
        self.entries().filter_map(move |Held { author, .. }| {
            queues
                .entry(author.key)
                .or_insert_with(|| self.by(author.key))
                .next()
        })
    }

    pub fn get(&self, id: EntryId) -> Option<&Held> {
        self.entries().find(|held| held.id == id)
    }

    pub fn by(&self, author: MachineKey) -> impl DoubleEndedIterator<Item = &Held> + Clone {
        let arrivals = self
            .by_author
            .get(&author)
            .into_iter()
            .flat_map(BTreeMap::values);
        arrivals.map(|arrival| &self.entries[arrival])
    }

    /// Whether the author has lately dropped entries that we never had.
    pub fn has_gap(&self, author: MachineKey, now: Timestamp) -> bool {
        self.gaps(now).any(|(key, _)| key == author)
    }

    /// Each author for which [`Self::has_gap`] holds, and when we last noticed.
    pub fn gaps(&self, now: Timestamp) -> impl Iterator<Item = (MachineKey, Timestamp)> {
        let all = self
            .bookmarks
            .authors
            .iter()
            .filter_map(|(key, bookmark)| Some((*key, bookmark.gap_at?)));
        all.filter(move |(_, at)| now < *at + CARRIED_FOR)
    }

    fn holds(&self, author: MachineKey, number: Number) -> bool {
        self.by_author
            .get(&author)
            .is_some_and(|held| held.contains_key(&number))
    }

    pub(crate) fn is_news(&self, author: MachineKey, version: Version) -> bool {
        version > self.bookmark(author).version
    }

    /// Stores the entries of a page that are new to us, and returns the arrival of the first.
    ///
    /// `open` reads an item, and dates it by our clock.
    pub(crate) fn read(
        &mut self,
        received: Received,
        now: Timestamp,
        open: impl Fn(&Item) -> Result<(Entry, Additions, Timestamp), Unopened>,
    ) -> Arrival {
        let Received {
            author,
            version,
            page,
            is_partial,
        } = received;
        let first = self.next_arrival(now);
        let earlier = self.bookmark(author.key);
        let mut bookmark = Bookmark {
            is_partial,
            unread: None,
            is_stuck: false,
            has_private: false,
            ..earlier
        };
        let missed_after = earlier.span.latest.max(Number(self.bookmarks.began.0));
        if page.span.dropped > missed_after {
            bookmark.gap_at = Some(now);
        }
        bookmark.floor = bookmark.floor.max(page.span.dropped);
        for (index, item) in page.items.iter().enumerate() {
            if self.holds(author.key, item.number) || item.number <= bookmark.floor {
                continue;
            }
            let opened = if index < MAX_PAGE_ENTRIES {
                open(item)
            } else {
                Err(Unopened::Unreadable)
            };
            match opened {
                Ok((_, additions, _)) if is_stand_in(&additions) => {
                    if item.number > missed_after {
                        bookmark.gap_at = Some(now);
                    }
                }
                Ok((entry, additions, date)) => {
                    let held = Held {
                        id: EntryId::of(author.key, item.number),
                        author: author.clone(),
                        number: item.number,
                        arrival: self.next_arrival(now),
                        date,
                        entry,
                        additions,
                        private: item.sealed_for.is_some(),
                        sending: None,
                    };
                    self.add(held);
                }
                Err(Unopened::Unreadable) => bookmark.skip(item.number),
                Err(Unopened::ForAnother) => bookmark.has_private = true,
            }
        }
        bookmark.span = page.span;
        // A version alone is not worth a write: forgetting it only makes us read a page again.
        if bookmark != earlier {
            self.unsaved.get_or_insert_default();
        }
        bookmark.version = version;
        self.bookmarks.authors.insert(author.key, bookmark);
        self.prune(now);
        first
    }

    pub(crate) fn since(&self, first: Arrival) -> impl Iterator<Item = &Held> {
        self.entries.range(first..).map(|(_, held)| held)
    }

    pub(crate) fn add(&mut self, held: Held) {
        self.unsaved.get_or_insert_default().insert(held.arrival);
        self.index(held);
    }

    /// Forgets the deadlines that have passed, and returns whether there were any.
    pub(crate) fn pass_deadlines(&mut self, now: Timestamp) -> bool {
        let until_now = ..=(now, Arrival(Timestamp(u64::MAX)));
        let passed = self.deadlines.extract_if(until_now, |_| true).count();
        passed > 0
    }

    pub(crate) fn next_deadline(&self) -> Option<Timestamp> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    pub(crate) fn take_unsaved(&mut self) -> Option<JournalChanges> {
        let rows = self.unsaved.take()?.into_iter();
        let entries = rows
            .map(|arrival| (arrival, self.entries.get(&arrival).cloned()))
            .collect();
        Some(JournalChanges {
            entries,
            bookmarks: self.bookmarks.clone(),
        })
    }

    fn next_arrival(&self, now: Timestamp) -> Arrival {
        let after_last = self
            .entries
            .keys()
            .next_back()
            .map(|last| last.0 + Duration::from_millis(1));
        Arrival(after_last.map_or(now, |after_last| after_last.max(now)))
    }

    fn index(&mut self, held: Held) {
        self.by_author
            .entry(held.author.key)
            .or_default()
            .insert(held.number, held.arrival);
        if let Some(re) = held.entry.re {
            self.replies.insert((re, held.arrival));
        }
        if let Some(deadline) = held.deadline() {
            self.deadlines.insert((deadline, held.arrival));
        }
        if held.signature().is_some() {
            self.signed.insert(held.id, held.arrival);
        }
        if let Some(line) = held.handoff_line() {
            let latest = self.handoffs.get(&line);
            if latest.is_none_or(|latest| self.entries[latest].number < held.number) {
                self.handoffs.insert(line, held.arrival);
            }
        }
        self.entries.insert(held.arrival, held);
    }

    pub(crate) fn remove(&mut self, arrival: Arrival) {
        let Some(held) = self.entries.remove(&arrival) else {
            return;
        };
        self.by_author
            .entry(held.author.key)
            .or_default()
            .remove(&held.number);
        if let Some(re) = held.entry.re {
            self.replies.remove(&(re, arrival));
        }
        if let Some(deadline) = held.deadline() {
            self.deadlines.remove(&(deadline, arrival));
        }
        self.signed.remove(&held.id);
        self.handoffs.retain(|_, latest| *latest != arrival);
        self.unsaved.get_or_insert_default().insert(arrival);
    }
}

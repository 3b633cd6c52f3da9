//! The messages of a room, as one machine holds them.
//!
//! Each author republishes a [`Page`] of its recent entries whenever that changes, so any one record
//! on any carrier brings a reader up to date. A reader keeps entries by author and number, which
//! makes reading a page twice harmless. `outgoing` makes our own page, of the entries that `carrying`
//! chooses. `receipts` decides what we tell others of theirs, `thread` what replies have made of an
//! entry, and `keeping` when we forget one. `recovery` is for a machine that was restored from a backup.

mod carrying;
mod entry;
mod keeping;
mod kind;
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
pub use self::entry::*;
pub use self::kind::*;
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

/// To be saved as one transaction. `None` removes a row.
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
    /// It is the public one, which leaves out what was posted while sealed.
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
    bookmarks: Bookmarks,
    /// `Some`, perhaps empty, when the bookmarks are unsaved.
    unsaved: Option<BTreeSet<Arrival>>,
}

impl Journal {
    pub(crate) fn restore(stored: StoredJournal, now: Timestamp) -> Self {
        let mut journal = Self {
            unsaved: stored.bookmarks.is_none().then(BTreeSet::new),
            bookmarks: stored.bookmarks.unwrap_or(Bookmarks::new(now)).resume(),
            ..Self::default()
        };
        stored
            .entries
            .into_values()
            .for_each(|held| journal.index(held));
        journal.prune(now);
        journal
    }

    /// In the order of arrival.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Held> + Clone {
        self.entries.values()
    }

    /// Like [`Self::entries`], but each author's are in its own order even where an earlier one came late,
    /// as those do that were sealed until we had their author's key.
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

    /// Takes the entries of `page` that are new to us, and returns the first one's place.
    ///
    /// `open` reads an item, and dates it by our clock.
    pub(crate) fn read(
        &mut self,
        Received {
            author,
            version,
            page,
            is_partial,
        }: Received,
        now: Timestamp,
        open: impl Fn(&Item) -> Result<(Entry, Additions, Timestamp), Unopened>,
    ) -> Arrival {
        let (first, earlier) = (self.next_arrival(now), self.bookmark(author.key));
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
            match if index < MAX_PAGE_ENTRIES {
                open(item)
            } else {
                Err(Unopened::Unreadable)
            } {
                Ok((_, additions, _)) if is_stand_in(&additions) => {
                    bookmark.gap_at = (item.number > missed_after)
                        .then_some(now)
                        .or(bookmark.gap_at);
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
        self.bookmarks.authors.insert(
            author.key,
            Bookmark {
                version,
                ..bookmark
            },
        );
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

    /// Forgets the deadlines that have passed. True if there were any.
    pub(crate) fn pass_deadlines(&mut self, now: Timestamp) -> bool {
        self.deadlines
            .extract_if(..=(now, Arrival(Timestamp(u64::MAX))), |_| true)
            .count()
            > 0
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
        self.replies
            .extend(held.entry.re.map(|re| (re, held.arrival)));
        self.deadlines
            .extend(held.deadline().map(|deadline| (deadline, held.arrival)));
        let is_latest = |line: &_| {
            self.handoffs
                .get(line)
                .is_none_or(|it| self.entries[it].number < held.number)
        };
        let line = held.handoff_line().filter(is_latest);
        self.handoffs.extend(line.map(|line| (line, held.arrival)));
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
        held.entry.re.map(|re| self.replies.remove(&(re, arrival)));
        held.deadline()
            .map(|deadline| self.deadlines.remove(&(deadline, arrival)));
        self.handoffs.retain(|_, latest| *latest != arrival);
        self.unsaved.get_or_insert_default().insert(arrival);
    }
}

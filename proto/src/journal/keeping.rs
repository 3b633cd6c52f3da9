//! Decides when a machine deletes stored entries, both its own and those of others.

use super::*;

const KEPT_FOR: Duration = Duration::from_secs(30 * DAY.as_secs());
/// This is enough for a day's notes of twenty busy agents.
pub(super) const MAX_KEPT_PER_AUTHOR: usize = 5 * MAX_PAGE_ENTRIES;

impl Journal {
    /// Deletes the entries that are too old, and those beyond the limit for their author.
    pub(crate) fn prune(&mut self, now: Timestamp) {
        let mut expired = Vec::new();
        for &author in self.by_author.keys() {
            let mut to_delete: Vec<_> = self
                .by(author)
                .take_while(|held| self.has_aged(held, now))
                .filter(|held| !self.must_last(held, now))
                .collect();
            to_delete.extend(self.excess(author, &to_delete, now));
            expired.extend(
                to_delete
                    .iter()
                    .map(|held| (author, held.number, held.arrival)),
            );
        }
        for (author, number, arrival) in expired {
            let floor = &mut self.bookmarks.authors.entry(author).or_default().floor;
            *floor = number.max(*floor);
            self.remove(arrival);
        }
    }

    /// An entry of ours that is still on the page ages only from when it was pushed.
    fn has_aged(&self, held: &Held, now: Timestamp) -> bool {
        let since = match &held.sending {
            Some(sending) if !self.is_dropped_note(held, now) => sending.pushed_at,
            _ => Some(held.arrival.0),
        };
        since.is_some_and(|since| since + KEPT_FOR <= now)
    }

    /// Picks the entries to delete if `author` has too many even without those that have `aged`. The
    /// newest page's worth always stays.
    fn excess(&self, author: MachineKey, aged: &[&Held], now: Timestamp) -> Vec<&Held> {
        let excess =
            (self.by_author[&author].len() - aged.len()).saturating_sub(MAX_KEPT_PER_AUTHOR);
        if excess == 0 {
            return Vec::new();
        }
        let mut older: Vec<_> = self
            .by(author)
            .filter(|held| {
                aged.binary_search_by_key(&held.number, |old| old.number)
                    .is_err()
            })
            .take(MAX_KEPT_PER_AUTHOR)
            .collect();
        older.truncate(MAX_KEPT_PER_AUTHOR - MAX_PAGE_ENTRIES + excess);
        // A reply outlasts the notes, or what it has settled would be open again. So does an addressed
        // entry, whose reader may not have looked yet.
        let matters = |held: &Held| {
            let is_chatter = held.entry.is_note() && held.entry.to == Address::Room;
            !is_chatter && now < held.arrival.0 + CARRIED_FOR
        };
        older.sort_by_cached_key(|held| {
            (
                self.must_last(held, now),
                matters(held),
                self.is_outstanding(held, author, now),
            )
        });
        older.truncate(excess);
        older
    }
}

//! Which entries a machine lets go of, its own and others' alike.

use super::*;

const KEPT_FOR: Duration = Duration::from_secs(30 * DAY.as_secs());
/// A day's notes of twenty busy agents.
pub(super) const MAX_KEPT_PER_AUTHOR: usize = 5 * MAX_PAGE_ENTRIES;

impl Journal {
    /// One of ours that still waits for its push does not age.
    pub(crate) fn prune(&mut self, now: Timestamp) {
        let mut expired = Vec::new();
        for &author in self.by_author.keys() {
            let has_aged = |held: &&Held| {
                let waiting = held
                    .sending
                    .as_ref()
                    .filter(|_| !self.is_dropped_note(held, now));
                let since = waiting.map_or(Some(held.arrival.0), |sending| sending.pushed_at);
                since.is_some_and(|since| since + KEPT_FOR <= now)
            };
            let aged = self.by(author).take_while(has_aged).count();
            expired.extend(
                self.by(author)
                    .take(aged)
                    .map(|held| (author, held.number, held.arrival)),
            );
            let excess = (self.by_author[&author].len() - aged).saturating_sub(MAX_KEPT_PER_AUTHOR);
            if excess > 0 {
                let mut older: Vec<_> = self
                    .by(author)
                    .skip(aged)
                    .take(MAX_KEPT_PER_AUTHOR)
                    .collect();
                older.truncate(MAX_KEPT_PER_AUTHOR - MAX_PAGE_ENTRIES + excess);
                // A reply outlasts the notes, or what it has settled would be open again.
                // So does an addressed entry, whose reader may not have looked yet.
                let matters = |held: &Held| {
                    let is_chatter = held.entry.is_note() && held.entry.to == Address::Room;
                    !is_chatter && now < held.arrival.0 + CARRIED_FOR
                };
                older.sort_by_cached_key(|held| {
                    (matters(held), self.is_outstanding(held, author, now))
                });
                expired.extend(
                    older
                        .iter()
                        .take(excess)
                        .map(|held| (author, held.number, held.arrival)),
                );
            }
        }
        for (author, number, arrival) in expired {
            let floor = &mut self.bookmarks.authors.entry(author).or_default().floor;
            *floor = number.max(*floor);
            self.remove(arrival);
        }
    }
}

//! Takes back the entries that a machine posted after the backup that it was restored from.

use super::*;

impl Journal {
    /// Reads `page` back from our own ref. An entry that the `public` page lacks was for members
    /// only.
    pub(crate) fn recover(
        &mut self,
        us: &MachineRef,
        page: &Page,
        public: Option<&Page>,
        now: Timestamp,
        open: impl Fn(&Item) -> Result<(Entry, Additions), Unopened>,
    ) {
        let mut last_missing = page.span.dropped;
        for item in &page.items {
            if item.number <= page.span.dropped {
                continue;
            }
            let is_known = self.holds(us.key, item.number)
                || self
                    .bookmarks
                    .inherited
                    .iter()
                    .any(|known| known.number == item.number);
            if is_known {
                continue;
            }
            let (entry, additions) = match open(item) {
                Ok((_, additions)) if is_stand_in(&additions) => {
                    last_missing = item.number;
                    continue;
                }
                Ok(opened) => opened,
                // Only its recipient can open a private entry, but we can still carry it.
                Err(_) => {
                    self.bookmarks.inherited.push(item.clone());
                    continue;
                }
            };
            let readers = match item.sealed_for {
                Some(key) => Readers::Only {
                    key,
                    sealed: item.entry.clone(),
                },
                None if public.is_some_and(|public| public.items.contains(item)) => Readers::Anyone,
                None => Readers::Members,
            };
            let date = entry.at.min(now);
            let held = Held {
                id: EntryId::of(us.key, item.number),
                author: us.clone(),
                number: item.number,
                arrival: self.next_arrival(now),
                date,
                entry,
                additions,
                private: item.sealed_for.is_some(),
                sending: Some(Sending {
                    readers,
                    pushed_at: Some(date),
                    received: false,
                }),
            };
            self.add(held);
        }
        let floor = &mut self.bookmarks.authors.entry(us.key).or_default().floor;
        *floor = last_missing.max(*floor);
        self.make_room(us.key, now);
    }
}

//! The room's messages, and which of them each session here has been given.

use anyhow::Result;
use presence_proto::journal::{Bookmarks, Held, JournalChanges, StoredJournal};
use presence_proto::time::Timestamp;

use super::{Store, json};

impl Store {
    pub(super) fn journal(&self, room: &str) -> Result<StoredJournal> {
        let entries: Vec<Held> = self.query("SELECT body FROM journal WHERE room = ?1", [room])?;
        let mut bookmarks: Vec<Bookmarks> =
            self.query("SELECT bookmarks FROM rooms WHERE room = ?1 AND bookmarks IS NOT NULL", [room])?;
        Ok(StoredJournal {
            entries: entries.into_iter().map(|held| (held.arrival, held)).collect(),
            bookmarks: bookmarks.pop(),
        })
    }

    pub fn save_entry(&self, room: &str, held: &Held) -> Result<()> {
        self.execute("REPLACE INTO journal VALUES (?1, ?2, ?3)", (room, held.arrival.0.0 as i64, json(held)?))
            .map(drop)
    }

    pub fn save_journal(&self, room: &str, changes: &JournalChanges) -> Result<()> {
        self.transaction(|| {
            for (arrival, held) in &changes.entries {
                match held {
                    Some(held) => self.save_entry(room, held)?,
                    None => {
                        let sql = "DELETE FROM journal WHERE room = ?1 AND arrival = ?2";
                        self.execute(sql, (room, arrival.0.0 as i64))?;
                    }
                }
            }
            self.execute("UPDATE rooms SET bookmarks = ?2 WHERE room = ?1", (room, json(&changes.bookmarks)?))
                .map(drop)
        })
    }

    pub fn mark_told(&self, room: &str, reader: &str, marks: &[String], now: Timestamp) -> Result<()> {
        self.transaction(|| {
            marks.iter().try_for_each(|mark| {
                self.execute("REPLACE INTO told VALUES (?1, ?2, ?3, ?4)", (room, mark, reader, now.0 as i64))
                    .map(drop)
            })
        })
    }

    /// Whether `reader`, or with `None` anyone on this machine, has been told of `mark`.
    pub fn was_told(&self, room: &str, reader: Option<&str>, mark: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM told WHERE room = ?1 AND mark = ?2 AND reader = coalesce(?3, reader)";
        Ok(self.0.prepare_cached(sql)?.exists((room, mark, reader))?)
    }
}

//! The room's messages, and which of them each session here has been given.

use std::collections::BTreeMap;

use anyhow::Result;
use presence_proto::journal::{Arrival, Bookmarks, Held, StoredJournal};
use presence_proto::time::Timestamp;

use super::{Store, json};

impl Store {
    pub(super) fn journal(&self, room: &str) -> Result<StoredJournal> {
        let entries: Vec<Held> = self.query("SELECT body FROM journal WHERE room = ?1", [room])?;
        let mut bookmarks: Vec<Bookmarks> = self.query(
            "SELECT bookmarks FROM rooms WHERE room = ?1 AND bookmarks IS NOT NULL",
            [room],
        )?;
        Ok(StoredJournal {
            entries: entries
                .into_iter()
                .map(|held| (held.arrival, held))
                .collect(),
            bookmarks: bookmarks.pop(),
        })
    }

    pub fn save_entry(&self, room: &str, held: &Held) -> Result<()> {
        let arrival = held.arrival.0.0 as i64;
        self.execute(
            "REPLACE INTO journal VALUES (?1, ?2, ?3)",
            (room, arrival, json(held)?),
        )
        .map(drop)
    }

    /// `None` removes a row.
    pub fn save_journal(
        &self,
        room: &str,
        rows: &BTreeMap<Arrival, Option<Held>>,
        bookmarks: &Bookmarks,
    ) -> Result<()> {
        self.transaction(|| {
            for (arrival, row) in rows {
                match row {
                    Some(held) => self.save_entry(room, held)?,
                    None => {
                        let sql = "DELETE FROM journal WHERE room = ?1 AND arrival = ?2";
                        self.execute(sql, (room, arrival.0.0 as i64))?;
                    }
                }
            }
            self.execute(
                "UPDATE rooms SET bookmarks = ?2 WHERE room = ?1",
                (room, json(bookmarks)?),
            )
            .map(drop)
        })
    }

    pub fn mark_told(
        &self,
        room: &str,
        reader: &str,
        marks: &[String],
        now: Timestamp,
    ) -> Result<()> {
        self.transaction(|| {
            for mark in marks {
                self.execute(
                    "REPLACE INTO told VALUES (?1, ?2, ?3, ?4)",
                    (room, mark, reader, now.0 as i64),
                )?;
            }
            Ok(())
        })
    }

    /// Whether `reader`, or with `None` anyone on this machine, has been told of `mark`.
    pub fn was_told(&self, room: &str, reader: Option<&str>, mark: &str) -> Result<bool> {
        let sql =
            "SELECT 1 FROM told WHERE room = ?1 AND mark = ?2 AND reader = coalesce(?3, reader)";
        Ok(self
            .connection
            .prepare_cached(sql)?
            .exists((room, mark, reader))?)
    }
}

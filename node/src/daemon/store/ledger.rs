//! The append-only ledger of local events, and the sessions projected from it.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use presence_proto::journal::SessionRef;
use presence_proto::time::Timestamp;

use super::{Store, json};
use crate::sessions::{Ledger, LocalSession, Logged};

/// How long events and ended sessions are kept. An agent that resumes within this time gets its
/// name back.
const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_EVENTS: u32 = 10_000;
const MAX_ENDED_SESSIONS: u32 = 2_000;
const TRIM_EVERY: i64 = 200;

/// One room's part of the store.
pub struct RoomLedger {
    pub store: Rc<Store>,
    pub room: String,
}

impl Ledger for RoomLedger {
    fn append(&self, event: &Logged, session: &LocalSession) -> Result<()> {
        self.store.append(&self.room, event, session)
    }

    fn save(&self, session: &LocalSession) -> Result<()> {
        self.store.save_session(&self.room, session)
    }

    fn session(&self, id: &str) -> Result<Option<LocalSession>> {
        self.store.session(&self.room, id)
    }

    fn ended(&self, limit: u32) -> Result<Vec<SessionRef>> {
        self.store.ended_sessions(&self.room, limit)
    }
}

impl Store {
    pub fn append(&self, room: &str, event: &Logged, session: &LocalSession) -> Result<()> {
        self.transaction(|| {
            self.save_session(room, session)?;
            self.execute(
                "INSERT INTO ledger (room, at, body) VALUES (?1, ?2, ?3)",
                (room, event.at.0 as i64, json(event)?),
            )?;
            if self.connection.last_insert_rowid() % TRIM_EVERY == 0 {
                self.trim(event.at)?;
            }
            Ok(())
        })
    }

    pub fn save_session(&self, room: &str, session: &LocalSession) -> Result<()> {
        let ended_at = session.ended_at.map(|at| at.0 as i64);
        self.execute(
            "REPLACE INTO sessions VALUES (?1, ?2, ?3, ?4)",
            (room, session.id.as_str(), ended_at, json(session)?),
        )
        .map(drop)
    }

    pub fn trim(&self, now: Timestamp) -> Result<()> {
        let oldest = (now - RETENTION).0 as i64;
        self.execute(
            "DELETE FROM ledger WHERE at < ?1 OR seq <= (SELECT max(seq) FROM ledger) - ?2",
            (oldest, MAX_EVENTS),
        )?;
        self.execute("DELETE FROM told WHERE at < ?1", [oldest])?;
        self.execute(
            "DELETE FROM sessions WHERE ended_at < ?1 OR rowid IN
               (SELECT rowid FROM sessions WHERE ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT -1 OFFSET ?2)",
            (oldest, MAX_ENDED_SESSIONS),
        )
        .map(drop)
    }

    pub fn live_sessions(&self, room: &str) -> Result<Vec<LocalSession>> {
        self.query(
            "SELECT body FROM sessions WHERE room = ?1 AND ended_at IS NULL",
            [room],
        )
    }

    /// Finds a session, whether it is live or has ended.
    pub fn session(&self, room: &str, id: &str) -> Result<Option<LocalSession>> {
        Ok(self
            .query(
                "SELECT body FROM sessions WHERE room = ?1 AND id = ?2",
                (room, id),
            )?
            .pop())
    }

    /// The sessions that have ended, the latest first.
    pub fn ended_sessions(&self, room: &str, limit: u32) -> Result<Vec<SessionRef>> {
        let sql = "SELECT json_object('id', id, 'name', body ->> 'name') FROM sessions WHERE room = ?1 AND ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT ?2";
        self.query(sql, (room, limit))
    }

    /// The last `limit` events, oldest first.
    pub fn events(&self, room: &str, limit: u32) -> Result<Vec<Logged>> {
        self.query(
            "SELECT body FROM (SELECT * FROM ledger WHERE room = ?1 ORDER BY seq DESC LIMIT ?2) ORDER BY seq",
            (room, limit),
        )
    }
}

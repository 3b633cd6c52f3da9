//! Moves SQLite's log into the database. That waits for the disk, so it has a thread of its own.

use anyhow::Result;
use rusqlite::{Connection, OpenFlags};

use super::Store;

/// The number of statements between two checkpoints. Most write two pages, so the log stays near a
/// megabyte.
const WRITES_PER_CHECKPOINT: u32 = 150;
/// The log starts over only if a checkpoint ends between two writes. Past this, the writer must wait.
const MAX_LOG_PAGES: u32 = 16_384;

impl Store {
    /// Makes what has been committed survive a power cut too.
    pub async fn sync(&self) -> Result<()> {
        let _turn = self.checkpoint_turn.lock().await;
        let path = self.path.clone();
        self.writes.set(0);
        let checkpoint = move || {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            let pages: i64 =
                connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", (), |row| row.get(1))?;
            if pages > MAX_LOG_PAGES.into() {
                connection.execute_batch("PRAGMA wal_checkpoint(RESTART)")?;
            }
            Ok(())
        };
        tokio::task::spawn_blocking(checkpoint).await?
    }

    /// Makes a checkpoint whenever the log has grown. It never returns.
    pub async fn keep_log_short(&self) {
        loop {
            self.log_grew.notified().await;
            if let Err(error) = self.sync().await {
                tracing::warn!("cannot checkpoint the store: {error:#}");
            }
        }
    }

    pub(super) fn count_write(&self) {
        self.writes.update(|writes| writes + 1);
        if self.writes.get() == WRITES_PER_CHECKPOINT {
            self.log_grew.notify_one();
        }
    }
}

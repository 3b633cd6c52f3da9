//! The SQLite database: rooms with their keys, what we know of peers, the ledger, the journal and the plan.
//!
//! Columns hold what queries need. The rest of a row is JSON, to which a later version can add
//! fields without a migration.
//!
//! The keys are in here too, so that they change in one transaction with the versions and grants that
//! depend on them.

mod checkpoint;
mod journal;
mod ledger;
mod plan;
mod rooms;
mod schema;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use presence_system::error::Error;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, Notify};

pub use self::ledger::RoomLedger;

pub struct Store {
    connection: Connection,
    path: PathBuf,
    /// The number of writes since the last checkpoint began.
    writes: Cell<u32>,
    log_grew: Notify,
    checkpoint_turn: Mutex<()>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            // SQLite gives its journal the permissions of the database.
            presence_system::open_private_file(path)?;
            let mut connection = Connection::open(path)?;
            // In WAL mode a commit survives a killed process without waiting for the disk.
            connection.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
                 PRAGMA journal_size_limit = 1048576; PRAGMA cache_size = -512;",
            )?;
            schema::migrate(&mut connection)?;
            anyhow::Ok(Self::on(connection, path))
        };
        open().map_err(|error| {
            let path = path.display();
            match error
                .downcast_ref()
                .and_then(rusqlite::Error::sqlite_error_code)
            {
                Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                    Error::system(format!("the store at {path} is damaged"))
                        .hint("Move it away, and run `presence up` to join again with new keys.")
                        .into()
                }
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                    Error::system(format!("cannot write to the store at {path}"))
                        .because(error)
                        .hint("Free some disk space.")
                        .into()
                }
                _ => error.context(format!("cannot open the store at {path}")),
            }
        })
    }

    /// Opens the store for a process other than the daemon.
    pub fn open_to_read(path: &Path) -> Result<Self> {
        Ok(Self::on(
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?,
            path,
        ))
    }

    fn on(connection: Connection, path: &Path) -> Self {
        Self {
            connection,
            path: path.into(),
            writes: Cell::new(0),
            log_grew: Notify::new(),
            checkpoint_turn: Mutex::new(()),
        }
    }

    /// Returns the stored value of `name`, after storing `first` if there was none.
    pub fn remember(&self, name: &str, first: &str) -> Result<String> {
        self.execute("INSERT OR IGNORE INTO facts VALUES (?1, ?2)", (name, first))?;
        Ok(self
            .connection
            .query_row("SELECT value FROM facts WHERE name = ?1", [name], |row| {
                row.get(0)
            })?)
    }

    pub fn fact(&self, name: &str) -> Result<Option<String>> {
        Ok(self
            .query(
                "SELECT json_quote(value) FROM facts WHERE name = ?1",
                [name],
            )?
            .pop())
    }

    pub fn set_fact(&self, name: &str, value: &str) -> Result<()> {
        self.execute("REPLACE INTO facts VALUES (?1, ?2)", (name, value))
            .map(drop)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.count_write();
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    /// Runs a query whose one column is JSON.
    fn query<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_and_then(params, |row| {
            Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?)
        })?;
        rows.collect()
    }

    fn transaction(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let transaction = self.connection.unchecked_transaction()?;
        work()?;
        Ok(transaction.commit()?)
    }
}

fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}

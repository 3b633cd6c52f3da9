//! The SQLite database: rooms with their keys, what we know of peers, the ledger and the journal.
//!
//! Columns hold what queries need. The rest of a row is JSON, to which a later version can add
//! fields without a migration.

mod journal;
mod ledger;
mod rooms;
mod schema;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Result, anyhow};
use rusqlite::{Connection, ErrorCode, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::platform;

pub struct Store(Connection);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            // SQLite gives its journal the permissions of the database.
            platform::open_private_file(path)?;
            let mut connection = Connection::open(path)?;
            // In WAL mode a commit survives a killed process without waiting for the disk.
            connection.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 256;
                 PRAGMA journal_size_limit = 1048576; PRAGMA cache_size = -512;",
            )?;
            schema::migrate(&mut connection)?;
            anyhow::Ok(Self(connection))
        };
        open().map_err(|error| {
            let path = path.display();
            match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
                Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => anyhow!(
                    "the store at {path} is damaged. Move it away, and run `presence up` to join again with new keys."
                ),
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                    anyhow!("cannot write to the store at {path}: {error}. Free some disk space.")
                }
                _ => error.context(format!("cannot open the store at {path}")),
            }
        })
    }

    /// Makes what has been committed survive a power cut too.
    pub fn sync(&self) -> Result<()> {
        Ok(self.0.execute_batch("PRAGMA wal_checkpoint(FULL)")?)
    }

    /// The value of `name`, which is `first` from the first call on.
    pub fn remember(&self, name: &str, first: &str) -> Result<String> {
        self.execute("INSERT OR IGNORE INTO facts VALUES (?1, ?2)", (name, first))?;
        Ok(self.0.query_row("SELECT value FROM facts WHERE name = ?1", [name], |row| row.get(0))?)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    /// For a query whose one column is JSON.
    fn query<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(sql)?;
        let rows =
            statement.query_and_then(params, |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?))?;
        rows.collect()
    }

    fn transaction(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let transaction = self.0.unchecked_transaction()?;
        work()?;
        Ok(transaction.commit()?)
    }
}

fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}

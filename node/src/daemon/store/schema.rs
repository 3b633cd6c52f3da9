//! The schema, as the migrations that lead to it.

use anyhow::{Result, ensure};
use rusqlite::Connection;

/// `user_version` counts how many have run. Only append: released stores have run the others.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE rooms (room TEXT PRIMARY KEY, settings TEXT NOT NULL, own TEXT);
    CREATE TABLE checkouts (root TEXT PRIMARY KEY, room TEXT NOT NULL, body TEXT NOT NULL);
    CREATE TABLE refs (room TEXT, name TEXT, body TEXT NOT NULL, PRIMARY KEY (room, name));
    CREATE TABLE members (room TEXT, key TEXT, body TEXT NOT NULL, PRIMARY KEY (room, key));
    CREATE TABLE ledger (seq INTEGER PRIMARY KEY, room TEXT NOT NULL, at INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE INDEX ledger_by_room ON ledger (room, seq);
    CREATE TABLE sessions (room TEXT, id TEXT, ended_at INTEGER, body TEXT NOT NULL, PRIMARY KEY (room, id));
    CREATE INDEX sessions_by_end ON sessions (room, ended_at);
", "
    ALTER TABLE rooms ADD COLUMN bookmarks TEXT;
    CREATE TABLE journal (room TEXT, arrival INTEGER, body TEXT NOT NULL, PRIMARY KEY (room, arrival));
    CREATE TABLE told (room TEXT, mark TEXT, reader TEXT, at INTEGER NOT NULL, PRIMARY KEY (room, mark, reader)) WITHOUT ROWID;
", "
    CREATE TABLE plan (room TEXT, task TEXT, body TEXT NOT NULL, PRIMARY KEY (room, task));
", "
    -- Up to schema 3 a machine could be open without its user having chosen that.
    UPDATE rooms SET settings = json_set(settings, '$.visibility', 'sealed') WHERE settings ->> '$.flags.visibility' IS NULL;
    UPDATE rooms SET settings = json_remove(settings, '$.repository_seals', '$.audience_checked_at');
"];

pub fn migrate(connection: &mut Connection) -> Result<()> {
    let applied: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(
        applied as usize <= MIGRATIONS.len(),
        "a newer Presence wrote it. Upgrade this one; nothing was changed"
    );
    for (version, migration) in (1u32..).zip(MIGRATIONS).skip(applied as usize) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok(())
}

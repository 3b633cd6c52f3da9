//! The database of kept versions. It lies in a folder of its own, which the user may delete at any time.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gix::bstr::BStr;
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use rusqlite::{
    Connection, OpenFlags, OptionalExtension, Params, Transaction, TransactionBehavior,
};

use super::action::Action;
use super::news::{Fate, News};
use super::version::{State, Version};
use super::{MAX_AGE, MAX_PATH_BYTES, MAX_STORE_BYTES};

const FILE_NAME: &str = "versions.db";
/// Longer than any write takes, and shorter than a hook's patience.
const BUSY_TIMEOUT: Duration = Duration::from_secs(1);
const SCHEMA_VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE contents (id TEXT PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TABLE versions (
        number INTEGER PRIMARY KEY AUTOINCREMENT, root TEXT NOT NULL, path BLOB NOT NULL, body TEXT NOT NULL,
        state TEXT AS (body ->> 'state'), id TEXT AS (body ->> '$.object.id'), bytes INTEGER AS (body ->> 'kept_bytes'),
        successor TEXT AS (body ->> '$.successor.id'), left_at INTEGER AS (body ->> '$.successor.at'));
    CREATE INDEX versions_by_path ON versions (root, state, path);
    CREATE INDEX versions_by_id ON versions (id);
    CREATE INDEX versions_by_successor ON versions (successor);
    CREATE TABLE actions (root TEXT, session TEXT, key TEXT, body TEXT NOT NULL, PRIMARY KEY (root, session, key)) WITHOUT ROWID;
    CREATE TABLE news (
        number INTEGER PRIMARY KEY AUTOINCREMENT, root TEXT NOT NULL, version INTEGER NOT NULL,
        is_told INTEGER NOT NULL DEFAULT 0, body TEXT NOT NULL,
        session TEXT AS (body ->> 'session'), is_claim INTEGER AS (body ->> 'fate' IN ('written', 'removed')));
    CREATE INDEX news_by_version ON news (version);
    CREATE INDEX news_by_root ON news (root, is_claim) WHERE NOT is_told;
    CREATE INDEX news_by_session ON news (session) WHERE NOT is_told;
";

pub(super) fn identity(folder: &Path) -> Option<u64> {
    folder
        .join(FILE_NAME)
        .metadata()
        .ok()
        .map(|file| presence_system::file_identity(&file))
}

pub struct Store {
    connection: Connection,
    /// Tells this database from one that was made after it was deleted.
    pub(super) identity: Option<u64>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let open = || {
            presence_system::create_private_dir(folder)?;
            let connection = Connection::open(folder.join(FILE_NAME))?;
            let store = Self::on(connection, folder)?;
            if store.schema_version()? == 0 {
                store.create_schema()?;
            }
            anyhow::Ok(store)
        };
        open().with_context(|| format!("cannot open the kept versions in {}", folder.display()))
    }

    /// This also works in a sandbox, in which the state folder cannot be written.
    pub fn open_to_read(folder: &Path) -> Result<Self> {
        let connection =
            Connection::open_with_flags(folder.join(FILE_NAME), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        Self::on(connection, folder)
    }

    fn on(connection: Connection, folder: &Path) -> Result<Self> {
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256; PRAGMA journal_size_limit = 4194304;",
        )?;
        let store = Self {
            connection,
            identity: identity(folder),
        };
        ensure!(
            store.schema_version()? <= SCHEMA_VERSION,
            "a newer Presence wrote them. Upgrade this one"
        );
        Ok(store)
    }

    fn schema_version(&self) -> Result<u32> {
        Ok(self
            .connection
            .pragma_query_value(None, "user_version", |row| row.get(0))?)
    }

    fn create_schema(&self) -> Result<()> {
        self.connection
            .execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")?;
        self.transaction(|| {
            // Another process may have been quicker.
            if self.schema_version()? == 0 {
                self.connection.execute_batch(SCHEMA)?;
                self.connection
                    .pragma_update(None, "user_version", SCHEMA_VERSION)?;
            }
            Ok(())
        })
    }

    pub(super) fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    fn number(&self, sql: &str, params: impl Params) -> Result<u64> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_row(params, |row| row.get::<_, i64>(0))? as u64)
    }

    pub(super) fn content(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let mut statement = self
            .connection
            .prepare_cached("SELECT bytes FROM contents WHERE id = ?1")?;
        Ok(statement.query_row([id], |row| row.get(0)).optional()?)
    }

    pub(super) fn put_content(&self, id: &str, bytes: &[u8]) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO contents VALUES (?1, ?2)",
            (id, bytes),
        )
        .map(drop)
    }

    /// `rest` is the query from its `WHERE` on.
    fn versions(&self, rest: &str, params: impl Params) -> Result<Vec<Version>> {
        let mut statement = self
            .connection
            .prepare_cached(&format!("SELECT number, path, body FROM versions {rest}"))?;
        let rows = statement.query_and_then(params, |row| {
            let version = serde_json::from_str(row.get_ref(2)?.as_str()?)?;
            Ok(Version {
                number: row.get(0)?,
                path: row.get::<_, Vec<u8>>(1)?.into(),
                ..version
            })
        })?;
        rows.collect()
    }

    /// Returns the latest first.
    pub(super) fn versions_of(
        &self,
        root: &Path,
        path: &BStr,
        state: State,
        limit: u32,
    ) -> Result<Vec<Version>> {
        // SQLite compiles a statement again at every run if its limit is a parameter.
        let rest = format!(
            "WHERE root = ?1 AND state = ?2 ->> '$' AND path = ?3 ORDER BY number DESC LIMIT {limit}"
        );
        self.versions(
            &rest,
            (
                root.to_string_lossy(),
                serde_json::to_string(&state)?,
                &**path,
            ),
        )
    }

    pub(super) fn present(&self, root: &Path, path: &BStr) -> Result<Option<Version>> {
        Ok(self.versions_of(root, path, State::Present, 1)?.pop())
    }

    /// Returns the versions of one state that lie in `folder`, which is empty for the whole checkout.
    pub(super) fn versions_in(
        &self,
        root: &Path,
        folder: &BStr,
        state: State,
    ) -> Result<Vec<Version>> {
        // The paths in a folder sort between its name with a slash and its name with `0`, which is the next byte.
        let (from, to): (&[u8], &[u8]) = if folder.is_empty() {
            (b"", b"\xff\xff")
        } else {
            (b"/", b"0")
        };
        let rest = "WHERE root = ?1 AND state = ?2 ->> '$' AND path >= ?3 AND path < ?4 ORDER BY path, number DESC";
        let state = serde_json::to_string(&state)?;
        self.versions(
            rest,
            (
                root.to_string_lossy(),
                state,
                [folder, from].concat(),
                [folder, to].concat(),
            ),
        )
    }

    pub(super) fn version_of(&self, news: &News) -> Result<Option<Version>> {
        let rest = "WHERE number = (SELECT version FROM news WHERE number = ?1)";
        Ok(self.versions(rest, [news.number])?.pop())
    }

    pub(super) fn count_present(&self, root: &Path) -> Result<usize> {
        let sql = "SELECT count(*) FROM versions WHERE root = ?1 AND state = 'present'";
        Ok(self.number(sql, [root.to_string_lossy()])? as usize)
    }

    /// Whether it has any version from this checkout.
    pub fn knows(&self, root: &Path) -> Result<bool> {
        Ok(self.number(
            "SELECT EXISTS (SELECT 1 FROM versions WHERE root = ?1)",
            [root.to_string_lossy()],
        )? > 0)
    }

    pub(super) fn add(&self, root: &Path, version: &Version) -> Result<()> {
        let sql = "INSERT INTO versions (root, path, body) VALUES (?1, ?2, ?3)";
        self.execute(
            sql,
            (
                root.to_string_lossy(),
                version.path.as_slice(),
                serde_json::to_string(version)?,
            ),
        )?;
        Ok(())
    }

    pub(super) fn update(&self, version: &Version) -> Result<()> {
        let sql = "UPDATE versions SET body = ?2 WHERE number = ?1";
        self.execute(sql, (version.number, serde_json::to_string(version)?))
            .map(drop)
    }

    pub(super) fn remove(&self, version: &Version) -> Result<()> {
        self.execute("DELETE FROM versions WHERE number = ?1", [version.number])?;
        self.execute(
            "DELETE FROM news WHERE version = ?1 AND is_told",
            [version.number],
        )?;
        let successor = version
            .successor
            .as_ref()
            .and_then(|successor| successor.id.as_deref());
        for id in version.id().into_iter().chain(successor) {
            self.execute(
                "DELETE FROM contents WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM versions WHERE id = ?1)
                   AND NOT EXISTS (SELECT 1 FROM versions WHERE successor = ?1)",
                [id],
            )?;
        }
        Ok(())
    }

    pub(super) fn actions(&self, root: &Path) -> Result<Vec<Action>> {
        let mut statement = self
            .connection
            .prepare_cached("SELECT body FROM actions WHERE root = ?1")?;
        let rows = statement.query_and_then([root.to_string_lossy()], |row| {
            Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?)
        })?;
        rows.collect()
    }

    pub(super) fn begin(&self, root: &Path, action: &Action) -> Result<()> {
        let row = (
            root.to_string_lossy(),
            action.session().as_str(),
            &action.key,
            serde_json::to_string(action)?,
        );
        self.execute("REPLACE INTO actions VALUES (?1, ?2, ?3, ?4)", row)
            .map(drop)
    }

    pub(super) fn end(&self, root: &Path, action: &Action) -> Result<()> {
        let sql = "DELETE FROM actions WHERE root = ?1 AND session = ?2 AND key = ?3";
        self.execute(
            sql,
            (
                root.to_string_lossy(),
                action.session().as_str(),
                &action.key,
            ),
        )
        .map(drop)
    }

    pub(super) fn add_news(&self, root: &Path, version: i64, news: &News) -> Result<()> {
        let sql = "INSERT INTO news (root, version, body) VALUES (?1, ?2, ?3)";
        self.execute(
            sql,
            (
                root.to_string_lossy(),
                version,
                serde_json::to_string(news)?,
            ),
        )
        .map(drop)
    }

    fn news(&self, rest: &str, params: impl Params) -> Result<Vec<News>> {
        let mut statement = self
            .connection
            .prepare_cached(&format!("SELECT number, root, body FROM news {rest}"))?;
        let rows = statement.query_and_then(params, |row| {
            let news = serde_json::from_str(row.get_ref(2)?.as_str()?)?;
            Ok(News {
                number: row.get(0)?,
                root: row.get_ref(1)?.as_str()?.into(),
                ..news
            })
        })?;
        rows.collect()
    }

    pub(super) fn untold_claims(&self, root: &Path) -> Result<Vec<News>> {
        self.news(
            "WHERE NOT is_told AND root = ?1 AND is_claim = 1 ORDER BY number",
            [root.to_string_lossy()],
        )
    }

    /// Returns those for a session and for its subagents, whose ids start with its own and a slash.
    pub(super) fn untold_notices(&self, session: &Name) -> Result<Vec<News>> {
        let rest = "INDEXED BY news_by_session WHERE NOT is_told AND session >= ?1 AND session < ?1 || '0' AND NOT is_claim ORDER BY number";
        self.news(rest, [session.as_str()])
    }

    pub(super) fn delete_news(&self, news: &News) -> Result<()> {
        self.execute("DELETE FROM news WHERE number = ?1", [news.number])
            .map(drop)
    }

    /// Deletes the news that a version has left, and returns the part that was told already.
    pub(super) fn withdraw_news(&self, version: &Version) -> Result<Vec<News>> {
        let told = self.news("WHERE version = ?1 AND is_told", [version.number])?;
        self.execute("DELETE FROM news WHERE version = ?1", [version.number])?;
        Ok(told)
    }

    /// A notice of loss stays, so that it can be taken back.
    pub(super) fn mark_told(&self, news: &News) -> Result<()> {
        if !matches!(news.fate, Fate::Gone | Fate::Stashed) {
            return self.delete_news(news);
        }
        let sql =
            "UPDATE news SET is_told = 1, body = json_set(body, '$.session', ?2) WHERE number = ?1";
        self.execute(sql, (news.number, news.session.as_str()))
            .map(drop)
    }

    pub(super) fn used_bytes(&self) -> Result<u64> {
        let sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        self.number(sql, ())
    }

    /// Deletes what is past the limits. No version that is in a working tree goes, and lost ones go last.
    pub fn trim(&self, now: Timestamp) -> Result<()> {
        self.trim_to(now, MAX_PATH_BYTES, MAX_STORE_BYTES / 10 * 9)
    }

    pub(super) fn trim_to(&self, now: Timestamp, path_bytes: u64, store_bytes: u64) -> Result<()> {
        self.lose_removed_checkouts(now)?;
        let oldest = (now - MAX_AGE).0 as i64;
        let expired = self.versions(
            "WHERE left_at < ?1 OR number IN (SELECT number FROM (
               SELECT number, sum(bytes) OVER (PARTITION BY root, path ORDER BY state = 'lost' DESC, number DESC) AS total
               FROM versions WHERE state != 'present') WHERE total > ?2)",
            (oldest, path_bytes as i64),
        )?;
        expired
            .iter()
            .try_for_each(|version| self.transaction(|| self.remove(version)))?;
        if self.used_bytes()? > store_bytes {
            for version in self.versions(
                "WHERE state != 'present' ORDER BY state = 'lost', number",
                (),
            )? {
                self.transaction(|| self.remove(&version))?;
                if self.used_bytes()? <= store_bytes {
                    break;
                }
            }
        }
        self.execute("DELETE FROM news WHERE body ->> 'at' < ?1", [oldest])?;
        self.execute(
            "DELETE FROM actions WHERE body ->> 'began_at' < ?1",
            [oldest],
        )?;
        let mut vacuum = self.connection.prepare("PRAGMA incremental_vacuum")?;
        let mut steps = vacuum.query(())?;
        while steps.next()?.is_some() {}
        Ok(())
    }

    /// The files of a checkout that was removed count as lost from now on, and so begin to age.
    fn lose_removed_checkouts(&self, now: Timestamp) -> Result<()> {
        let mut statement = self
            .connection
            .prepare("SELECT DISTINCT root FROM versions")?;
        let roots: Vec<String> = statement
            .query_map((), |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        for root in roots.iter().filter(|root| !Path::new(root).exists()) {
            self.execute(
                "UPDATE versions SET body = json_set(body, '$.state', 'lost', '$.successor', json_object('at', ?2))
                 WHERE root = ?1 AND state = 'present'",
                (root, now.0 as i64),
            )?;
        }
        Ok(())
    }

    /// The files of a checkout whose present version is not kept.
    pub fn left_out(&self, root: &Path) -> Result<Vec<RepoPath>> {
        let present = self
            .versions_in(root, "".into(), State::Present)?
            .into_iter();
        Ok(present
            .filter(Version::is_left_out)
            .map(|version| version.path.to_string().into())
            .collect())
    }
}

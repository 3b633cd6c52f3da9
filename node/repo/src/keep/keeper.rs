//! Keeps the versions of one checkout. Every method reads the disk, so none is for the daemon's main thread.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_system::{now, real_path};

use super::action::{Action, Running, Tool, work_as_one};
use super::news::{Fate, News};
use super::restore::is_back;
use super::staged::keep_staged;
use super::store::Store;
use super::stores::Stores;
use super::succession::Succession;
use super::survey::{Files, Paths, Reason, survey};
use super::texts::Repository;
use super::version::{Author, State};
use super::{MAX_FILE_BYTES, MAX_FILES, left_out_warning};
use crate::checkout::disk::{Disk, RawFile, Stamp};
use crate::checkout::{Snapshot, folders};
use crate::paths::lies_in;
use crate::watch::Touched;

/// A command may set work aside and put it back, as a pre-commit hook does. News of a loss waits this
/// long for the command to end.
const GRACE: Duration = Duration::from_secs(30);
/// An action whose end was never reported stops explaining changes after this long.
const MAX_ACTION: Duration = Duration::from_secs(3600);
const MAX_READ_AHEAD: usize = 8;
/// Taking in more changed files than this would use up a hook's time.
const MAX_QUICK_PATHS: usize = 100;

pub struct Keeper {
    root: PathBuf,
    stores: Arc<Stores>,
    /// The identity of the database in which the last look succeeded. If there was no such look, or the
    /// database has been replaced since, the next look reads the whole checkout.
    caught_up_in: Option<Option<u64>>,
    last_look: Option<Timestamp>,
    stash: Option<Option<Stamp>>,
    index: Option<Stamp>,
    snapshot: Option<Arc<Snapshot>>,
    /// Touched paths that are left for the next look.
    postponed: BTreeSet<BString>,
    /// Whether untracked files are being passed over, because there are too many.
    is_crowded: bool,
    /// Why the last look failed.
    failure: Option<String>,
}

/// What to do in one look, besides taking in the changes.
#[derive(Default)]
pub struct Look {
    pub touched: Touched,
    /// Whether to read the whole checkout if events may have been missed.
    pub must_be_sure: bool,
    /// The files that matter to the caller. During a sweeping change, such as a formatter's run, the
    /// others are left for a later look. `None` if all of them matter.
    pub needs: Option<BTreeSet<RepoPath>>,
    /// The scan that has set off this look.
    pub snapshot: Option<Arc<Snapshot>>,
    pub begins: Option<Action>,
    /// A session, and those of its actions that are over once the changes are taken in.
    pub ends: Option<(Name, Ending)>,
    /// The session that can be told of its losses now.
    pub listener: Option<Name>,
    /// The live sessions. `None` if they are not known.
    pub live: Option<BTreeSet<Name>>,
    /// Whether more than one agent works in the checkout.
    pub has_company: bool,
    /// Who holds each file. Only the first look needs it.
    pub holders: BTreeMap<RepoPath, Author>,
    /// Filled by [`Self::read_touched_files`].
    pub read_ahead: BTreeMap<PathBuf, RawFile>,
}

impl Look {
    /// Reads the touched files into memory, after which they are safe although the look has yet to run.
    /// Returns false, and reads nothing, unless they are few and all that has changed.
    pub fn read_touched_files(&mut self, root: &Path) -> bool {
        let paths = Vec::from_iter(
            self.touched
                .paths
                .iter()
                .map(|path| root.join(path.to_path_lossy())),
        );
        if !self.touched.is_complete
            || paths.len() > MAX_READ_AHEAD
            || paths.iter().any(|path| path.is_dir())
        {
            return false;
        }
        for path in paths {
            if let Ok(file) = RawFile::read(&path, MAX_FILE_BYTES) {
                self.read_ahead.insert(path, file);
            }
        }
        true
    }
}

#[derive(Clone)]
pub enum Ending {
    /// The session's edits end. Each of the other cases ends them too, since no edit takes long.
    Edits,
    /// The command with this key ends, or else the session's oldest command.
    Command(String),
    Everything,
}

#[derive(Default)]
pub struct Report {
    /// Hand it back to [`Keeper::acknowledge`] once it is stored elsewhere.
    pub news: Vec<News>,
    /// When the command that has ended began.
    pub command_began_at: Option<Timestamp>,
}

impl Keeper {
    pub fn new(root: PathBuf, stores: Arc<Stores>) -> Self {
        Self {
            root,
            stores,
            caught_up_in: None,
            last_look: None,
            stash: None,
            index: None,
            snapshot: None,
            postponed: BTreeSet::new(),
            is_crowded: false,
            failure: None,
        }
    }

    pub fn has_looked(&self) -> bool {
        self.last_look.is_some()
    }

    /// A failure, such as a full disk, is noted and holds up nobody.
    pub fn look(&mut self, look: Look) -> Report {
        let report = self
            .stores
            .clone()
            .with(|store| self.look_with(store, look));
        self.failure = report.as_ref().err().map(|error| format!("{error:#}"));
        report.unwrap_or_default()
    }

    /// Keeps the versions that an edit of `files` would replace, and looks at nothing else if they are few.
    pub fn look_before_edit(mut self, files: &[PathBuf]) {
        let real = files.iter().filter_map(|file| real_path(file));
        let paths = real.filter_map(|file| folders::relative(&self.root, &file));
        let touched = Touched {
            paths: paths.collect(),
            is_complete: true,
        };
        let are_few = (1..=MAX_QUICK_PATHS).contains(&files.len());
        _ = self.stores.clone().with(|store| {
            self.caught_up_in = are_few.then_some(store.identity);
            let look = Look {
                touched,
                ..Look::default()
            };
            self.look_with(store, look)
        });
    }

    fn look_with(&mut self, store: &Store, mut look: Look) -> Result<Report> {
        let began_at = now();
        // Halfway through a switch of branch, thousands of files would look like work.
        if look.snapshot.is_some() && Disk::is_locked(&self.root) {
            self.postponed.extend(look.touched.paths);
            return Ok(Report::default());
        }
        let is_caught_up = self.caught_up_in.take() == Some(store.identity);
        if let Some(action) = &look.begins {
            store.begin(&self.root, action)?;
        }
        let running = Running {
            actions: self.running(store, look.live.as_ref())?,
            last_look: self.last_look,
            has_company: look.has_company,
            holders: std::mem::take(&mut look.holders),
        };
        let mut succession = Succession::new(store, &self.root, &running, began_at);
        let mut paths = everything();
        let mut postponed = BTreeSet::new();
        if is_caught_up {
            paths = self.paths(store, &look)?;
            if let Some(needed) = self.fewer_paths(store, &look, &paths)? {
                postponed.extend(std::mem::replace(&mut paths, needed).into_keys());
            }
        }
        let is_everything = paths.contains_key(b"".as_bstr());
        if !paths.is_empty() {
            let state_folder = self
                .stores
                .folder()
                .parent()
                .and_then(real_path)
                .unwrap_or_default();
            let mut files = Files {
                read_ahead: std::mem::take(&mut look.read_ahead),
                state_folder,
            };
            survey(
                &Repository::of_checkout(&self.root)?,
                paths,
                &mut files,
                &mut succession,
            )?;
            succession.follow_moves()?;
        }
        let index = Disk::index_stamp(&self.root);
        if index != self.index && !Disk::is_locked(&self.root) {
            succession.added_bytes += keep_staged(store, &self.root)?;
            self.index = index;
        }
        let stash = Some(Disk::stash_stamp(&self.root));
        if stash != self.stash {
            succession.check_stashed()?;
        }
        self.is_crowded = succession.is_crowded || (self.is_crowded && !is_everything);
        self.stores.count_added(succession.added_bytes);
        self.stash = stash;
        self.postponed = postponed;
        self.snapshot = look.snapshot.clone().or(self.snapshot.take());
        self.last_look = Some(began_at);
        self.caught_up_in = Some(store.identity);

        let mut running = running.actions;
        let command_began_at = match &look.ends {
            Some((session, ending)) => self.end_actions(store, &mut running, session, ending)?,
            None => None,
        };
        Ok(Report {
            news: self.due_news(store, &look, &running)?,
            command_began_at,
        })
    }

    /// Ends the actions that cannot be running any more, and returns the others.
    fn running(&self, store: &Store, live: Option<&BTreeSet<Name>>) -> Result<Vec<Action>> {
        let (running, over): (Vec<_>, Vec<_>) =
            store.actions(&self.root)?.into_iter().partition(|action| {
                now() < action.began_at + MAX_ACTION
                    && live.is_none_or(|live| live.contains(action.session()))
            });
        over.iter()
            .try_for_each(|action| store.end(&self.root, action))?;
        Ok(running)
    }

    fn paths(&self, store: &Store, look: &Look) -> Result<Paths> {
        if look.must_be_sure && !look.touched.is_complete {
            return Ok(everything());
        }
        let mut paths: Paths = look
            .touched
            .paths
            .iter()
            .chain(&self.postponed)
            .map(|path| (path.clone(), Reason::Touched))
            .collect();
        let Some(snapshot) = &look.snapshot else {
            return Ok(paths);
        };
        if !look.touched.is_complete {
            paths.extend(
                snapshot
                    .uncommitted
                    .iter()
                    .map(|path| (path.as_str().into(), Reason::Touched)),
            );
        }
        // A commit or a reset changes what is uncommitted, and writes no file.
        let none = BTreeSet::new();
        let earlier = self
            .snapshot
            .as_ref()
            .map_or(&none, |earlier| &earlier.uncommitted);
        for path in earlier.symmetric_difference(&snapshot.uncommitted) {
            let path = BString::from(path.as_str());
            if store.present(&self.root, path.as_bstr())?.is_some()
                != snapshot.uncommitted.contains(&path.to_string())
            {
                paths.insert(path, Reason::Restaged);
            }
        }
        if self
            .snapshot
            .as_ref()
            .is_some_and(|earlier| earlier.head != snapshot.head)
        {
            let present = store.versions_in(&self.root, "".into(), State::Present)?;
            paths.extend(
                present
                    .into_iter()
                    .map(|version| (version.path, Reason::Restaged)),
            );
        }
        Ok(paths)
    }

    /// The paths that the caller needs, if `paths` are so many that the rest should wait.
    fn fewer_paths(&self, store: &Store, look: &Look, paths: &Paths) -> Result<Option<Paths>> {
        let Some(needs) = look.needs.as_ref().filter(|_| look.touched.is_complete) else {
            return Ok(None);
        };
        let on_disk = |path: &BString| self.root.join(path.to_path_lossy()).symlink_metadata();
        let is_folder = |path| on_disk(path).is_ok_and(|found| found.is_dir());
        if paths.len() <= MAX_QUICK_PATHS && !paths.keys().any(is_folder) {
            return Ok(None);
        }
        let mut needed = Paths::new();
        for path in needs.iter().map(|path| BString::from(path.as_str())) {
            // A file that has gone may have been moved, which only a look at the rest can tell.
            if on_disk(&path).is_err()
                && let Some(known) = store.present(&self.root, path.as_bstr())?
                && known.object.is_some()
            {
                return Ok(None);
            }
            needed.insert(path, Reason::Touched);
        }
        Ok(Some(needed))
    }

    /// Returns when the command that has ended began.
    fn end_actions(
        &self,
        store: &Store,
        running: &mut Vec<Action>,
        session: &Name,
        ending: &Ending,
    ) -> Result<Option<Timestamp>> {
        let mut ended_command = None;
        if let Ending::Command(key) = ending {
            // Another hook of the client may have rewritten the line, which changes its key.
            ended_command = running
                .iter()
                .filter(|action| action.session() == session && action.tool == Tool::Shell)
                .min_by_key(|command| (command.key != *key, command.began_at))
                .cloned();
        }
        let is_over = |action: &mut Action| match ending {
            _ if action.session() != session => false,
            Ending::Everything => true,
            _ if action.tool == Tool::Edit => true,
            _ => ended_command
                .as_ref()
                .is_some_and(|command| command.key == action.key),
        };
        for action in running.extract_if(.., is_over) {
            store.end(&self.root, &action)?;
        }
        Ok(ended_command.map(|command| command.began_at))
    }

    /// Returns the claims in this checkout, and the notices for the listener from any checkout.
    fn due_news(&self, store: &Store, look: &Look, running: &[Action]) -> Result<Vec<News>> {
        let Some(live) = &look.live else {
            return Ok(Vec::new());
        };
        // What a subagent has left behind is its parent's work.
        let heir_of = |news: &News| live.iter().rfind(|session| lies_in(&news.session, session));
        let mut due = Vec::new();
        for news in store.untold_claims(&self.root)? {
            let session = heir_of(&news).unwrap_or(&news.session).clone();
            due.push(News { session, ..news });
        }
        let Some(listener) = &look.listener else {
            return Ok(due);
        };
        for news in store.untold_notices(listener)? {
            if heir_of(&news) != Some(listener) || may_be_undone(&news, running) {
                continue;
            }
            let is_inherited = news.session != *listener;
            let is_own_doing = news
                .cause
                .as_ref()
                .is_some_and(|cause| work_as_one(listener, cause));
            if (is_inherited && is_own_doing) || is_outdated(store, &news)? {
                store.delete_news(&news)?;
            } else {
                due.push(News {
                    session: listener.clone(),
                    ..news
                });
            }
        }
        Ok(due)
    }

    /// Call it once the sessions have the news, so that a crash in between loses none.
    pub fn acknowledge(&mut self, news: &[News]) {
        let done = self.stores.with(|store| {
            store.transaction(|| news.iter().try_for_each(|news| store.mark_told(news)))
        });
        if let Err(error) = done {
            self.failure = Some(format!("{error:#}"));
        }
    }

    /// Forgets an action that was refused, and so will never run.
    pub fn cancel(&self, action: &Action) {
        _ = self.stores.with(|store| store.end(&self.root, action));
    }

    /// The size of the whole store in bytes, or what is not being kept and how to mend that.
    pub fn health(&self) -> Result<u64, String> {
        let found = self
            .stores
            .with(|store| Ok((store.left_out(&self.root)?, store.used_bytes()?)));
        let failure = self
            .failure
            .clone()
            .or_else(|| Some(format!("{:#}", found.as_ref().err()?)));
        if let Some(failure) = failure {
            return Err(format!(
                "new versions are not being kept, and commands claim no files: {failure}. Free some disk space, or delete {}.",
                self.stores.folder().display()
            ));
        } else if self.is_crowded {
            return Err(format!(
                "some untracked files are not being kept, because this checkout has more than {MAX_FILES} uncommitted ones. Add build output to .gitignore."
            ));
        }
        let (left_out, bytes) = found.unwrap_or_default();
        left_out_warning(&left_out).map_or(Ok(bytes), Err)
    }
}

/// Whether the command that removed some work is still running, and so may yet put it back.
fn may_be_undone(news: &News, running: &[Action]) -> bool {
    let is_cause = |action: &Action| {
        action.tool == Tool::Shell
            && action.began_at <= news.at
            && Some(action.session()) == news.cause.as_ref()
    };
    now() < news.at + GRACE && running.iter().any(is_cause)
}

/// Whether work that had left is in its file again. No look shows that if it came back in a commit.
fn is_outdated(store: &Store, news: &News) -> Result<bool> {
    match store.version_of(news)? {
        Some(version) if news.fate != Fate::Back => {
            Ok(is_back(store, &news.root, &version).unwrap_or(false))
        }
        _ => Ok(false),
    }
}

fn everything() -> Paths {
    [(BString::default(), Reason::Touched)].into()
}

//! One watched checkout: which changes matter to it, and when it is scanned next.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use gix::bstr::{BString, ByteSlice};

use super::folders::{self, Found, real};
use super::scan::{Scanner, Stale};
use super::status::Scope;
use super::watches::Watches;
use super::{Event, Snapshot, repo};

/// A save is several writes, and a scan between them would report an emptied file.
const SETTLE: Duration = Duration::from_millis(20);
/// After a scan, rest as long as it took, within these bounds: a burst gets half a core at most.
const MIN_REST: Duration = Duration::from_millis(100);
const MAX_REST: Duration = Duration::from_secs(1);
/// How often a checkout that cannot be watched or read is scanned all the same.
const RETRY: Duration = Duration::from_secs(10);

/// Few ignored files outside ignored folders are written again and again.
const MAX_IGNORED_FILES: usize = 256;

/// What a change in a watched folder means.
#[derive(Clone, PartialEq)]
enum Role {
    WorkingTree,
    Metadata,
    Submodule(BString),
}

pub struct Watched {
    pub scanner: Scanner,
    git_dir: PathBuf,
    common_dir: PathBuf,
    folders: BTreeMap<PathBuf, Role>,
    /// Remembered so that a log that is written all day causes one scan.
    ignored_files: BTreeSet<BString>,
    stale: Stale,
    due: Option<Instant>,
    rested_at: Instant,
    /// Why some folder has no watch.
    blind: Option<String>,
    reported: Option<Snapshot>,
    reported_failure: Option<String>,
}

impl Watched {
    pub fn new(scanner: Scanner) -> Self {
        let (git_dir, common_dir, folders, ignored_files, blind, reported, reported_failure) =
            Default::default();
        let (stale, now) = (Stale::EVERYTHING, Instant::now());
        let (due, rested_at) = (Some(now), now);
        Self {
            scanner,
            git_dir,
            common_dir,
            folders,
            ignored_files,
            stale,
            due,
            rested_at,
            blind,
            reported,
            reported_failure,
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Scans everything now, and reports even if nothing changed.
    pub fn refresh(&mut self) {
        self.reported = None;
        self.stale = Stale::EVERYTHING;
        self.due = Some(Instant::now());
    }

    pub fn follow(&mut self, path: String) {
        self.scanner.followed.insert(path);
        self.reported = None;
        self.schedule();
    }

    pub fn suspect_everything(&mut self) {
        self.stale = Stale::EVERYTHING;
        self.schedule();
    }

    pub fn suspect_refs(&mut self) {
        self.stale.refs = true;
        self.schedule();
    }

    pub fn suspects_refs(&self) -> bool {
        self.stale.refs
    }

    pub fn notice(&mut self, path: &Path) {
        if path == self.scanner.root {
            return self.suspect_everything();
        }
        let Some(role) = path.parent().and_then(|folder| self.folders.get(folder)) else { return };
        match role {
            Role::Submodule(submodule) => self.stale.files.add(submodule.clone()),
            Role::Metadata if path.extension().is_some_and(|extension| extension == "lock") => return,
            Role::Metadata => {
                let within =
                    |dir: &Path, names: &[&str]| names.iter().any(|name| path.starts_with(dir.join(name)));
                if within(&self.git_dir, &["index", "config.worktree"])
                    || within(&self.common_dir, &["info", "config"])
                {
                    self.stale = Stale::EVERYTHING;
                } else if within(&self.git_dir, &["HEAD", "reftable"])
                    || within(&self.common_dir, &["refs", "packed-refs", "reftable", "shallow"])
                    || path.ancestors().take(2).any(|folder| folder == self.common_dir.join("worktrees"))
                {
                    self.stale.refs = true;
                } else {
                    return;
                }
            }
            Role::WorkingTree => {
                let Some(relative) = folders::relative(&self.scanner.root, path) else { return };
                if [".git", ".gitignore", ".gitattributes"].iter().any(|name| path.ends_with(name)) {
                    self.stale = Stale::EVERYTHING;
                } else if self.ignored_files.contains(&relative) {
                    return;
                } else {
                    self.stale.files.add(relative);
                }
            }
        }
        self.schedule();
    }

    fn schedule(&mut self) {
        let soonest = self.rested_at.max(Instant::now() + SETTLE);
        self.due = Some(self.due.map_or(soonest, |due| due.min(soonest)));
    }

    pub fn scan(&mut self, watches: &mut Watches, notify: &impl Fn(Event)) {
        let started = Instant::now();
        let stale = mem::replace(&mut self.stale, Stale::NOTHING);
        let root = self.scanner.root.clone();
        tracing::debug!(root = %root.display(), "scanning");
        // One damaged repository must not end the watching of all.
        let scanned = catch_unwind(AssertUnwindSafe(|| self.watch_and_scan(watches, stale)));
        let failure = match scanned.unwrap_or_else(|_| Err(anyhow!("the reader crashed"))) {
            Ok(snapshot) => {
                let is_known = self.reported.as_mut().is_some_and(|reported| {
                    reported.scanned_at = snapshot.scanned_at;
                    *reported == snapshot
                });
                if !is_known || self.reported_failure != self.blind {
                    self.reported = Some(snapshot.clone());
                    self.reported_failure = None;
                    notify(Event::Scanned(snapshot));
                }
                self.blind.clone()
            }
            Err(error) => Some(format!("The checkout could not be read: {error:#}. Run `git status` there.")),
        };

        let now = Instant::now();
        self.rested_at = now + (now - started).clamp(MIN_REST, MAX_REST);
        self.due = None;
        if let Some(reason) = failure {
            self.stale = Stale::EVERYTHING;
            self.due = Some(now + RETRY);
            if self.reported_failure.replace(reason.clone()).as_ref() != Some(&reason) {
                notify(Event::Failed { root, reason });
            }
        }
    }

    /// Watches come first, so that no change falls between a scan and its watch.
    fn watch_and_scan(&mut self, watches: &mut Watches, stale: Stale) -> Result<Snapshot> {
        let root = self.scanner.root.clone();
        let mut repo = repo::open(&root)?;
        (self.git_dir, self.common_dir) = (real(repo.git_dir()), real(repo.common_dir()));

        let changed = match &stale.files {
            Scope::Paths(paths) => {
                if self.ignored_files.len() > MAX_IGNORED_FILES {
                    self.ignored_files.clear();
                }
                self.ignored_files.extend(folders::ignored_files(&repo, &root, paths)?.into_iter().cloned());
                paths.iter().map(|path| root.join(path.to_path_lossy())).collect()
            }
            Scope::Everything => {
                self.blind = None;
                self.ignored_files.clear();
                vec![root.clone()]
            }
        };
        let is_in_doubt = |folder: &Path, role: &Role| match role {
            Role::WorkingTree => changed.iter().any(|path| folder.starts_with(path)),
            Role::Metadata => stale.refs,
            Role::Submodule(path) => stale.files.covers(path.as_ref()),
        };
        let in_doubt = self.folders.iter().filter(|(folder, role)| is_in_doubt(folder, role));
        let mut unwanted: BTreeSet<_> = in_doubt.map(|(folder, _)| folder.clone()).collect();

        let common_dir = self.common_dir.clone();
        let mut keep = |folder: &Path, role| {
            unwanted.remove(folder);
            self.watch(watches, folder, role);
        };
        if stale.refs {
            folders::walk_common_dir(&common_dir, |folder| keep(folder, Role::Metadata));
        }
        let starts =
            changed.into_iter().filter(|path| path.is_dir() && (*path == root || !path.is_symlink()));
        folders::walk_working_tree(&repo, &root, starts.collect(), |found| match found {
            Found::Folder(folder) => keep(folder, Role::WorkingTree),
            Found::Submodule { git_dir, path } => keep(git_dir, Role::Submodule(path)),
        })?;
        for folder in unwanted {
            self.folders.remove(&folder);
            watches.release(&folder);
        }
        self.scanner.scan(&mut repo, stale)
    }

    fn watch(&mut self, watches: &mut Watches, folder: &Path, role: Role) {
        if self.folders.insert(folder.to_owned(), role).is_none() {
            watches.hold(folder);
        }
        if self.blind.is_none() {
            self.blind = watches.arm(folder).err().map(|error| blind_reason(&error));
        }
    }

    pub fn stop(self, watches: &mut Watches) {
        self.folders.keys().for_each(|folder| watches.release(folder));
    }
}

fn blind_reason(error: &notify::Error) -> String {
    let (cause, remedy) = match error.kind {
        notify::ErrorKind::MaxFilesWatch => {
            ("The system is out of file watches".to_owned(), "Raise fs.inotify.max_user_watches with sysctl")
        }
        _ => (format!("A folder cannot be watched ({error})"), "Move the checkout to a local disk"),
    };
    format!("{cause}, so changes show up to {} s late. {remedy}.", RETRY.as_secs())
}

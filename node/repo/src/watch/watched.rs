//! One watched checkout: which changes matter to it, and when it is scanned next.

use std::collections::BTreeSet;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow};
use gix::bstr::{BString, ByteSlice};

use super::Event;
use super::audit::Audit;
use super::pace::Pace;
use super::settling::{self, Settling};
use super::watches::Folders;
use crate::checkout::folders::{Visited, real};
use crate::checkout::operation::STATE_FILES;
use crate::checkout::scan::{Scanner, Stale};
use crate::checkout::status::Scope;
use crate::checkout::{Snapshot, folders};
use crate::git::{Spelling, odb};
use crate::paths::is_inside;
use crate::symbols::Backlog;

/// Few ignored files outside ignored folders are written again and again.
const MAX_IGNORED_FILES: usize = 256;

/// What a change in a watched folder means.
pub enum Role {
    WorkingTree,
    Submodule(BString),
}

pub struct Watched {
    pub scanner: Scanner,
    /// Someone waits for the next scan, so it goes before all other work.
    pub is_awaited: bool,
    /// The parses that the last scan has put off, until a thread takes them.
    pub backlog: Backlog,
    /// This is empty until the first scan. The clone watches the folder for us.
    git_dir: PathBuf,
    folders: Folders<Role>,
    /// We remember ignored files, so that a log that is written all day causes only one scan.
    ignored_files: BTreeSet<BString>,
    stale: Stale,
    pace: Pace,
    audit: Audit,
    settling: Settling,
    /// Nothing but an audit has asked for the next scan.
    is_audited: bool,
    reported: Option<Snapshot>,
    reported_failure: Option<String>,
}

impl Watched {
    pub fn new(scanner: Scanner, folders: Folders<Role>) -> Self {
        Self {
            scanner,
            is_awaited: false,
            backlog: Backlog::default(),
            git_dir: PathBuf::new(),
            folders,
            ignored_files: BTreeSet::new(),
            stale: Stale::EVERYTHING,
            pace: Pace::due_now(),
            audit: Audit::default(),
            settling: Settling::default(),
            is_audited: false,
            reported: None,
            reported_failure: None,
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.pace.due()
    }

    pub fn gets_events(&self) -> bool {
        self.folders.watch_failure.is_none() && !self.audit.misses_events
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Scans everything now, and reports even if nothing changed.
    pub fn refresh(&mut self) {
        self.reported = None;
        self.stale = Stale::EVERYTHING;
        self.pace.hurry();
    }

    pub fn look_at(&mut self, paths: Vec<String>) {
        for path in paths {
            if !path.is_empty() && is_inside(&path) {
                self.stale.files.add(path.into());
            }
        }
        self.reported = None;
        self.is_awaited = true;
        self.pace.hurry();
    }

    /// Has the next scan take in the names that were parsed since the last.
    pub fn take_in_names(&mut self) {
        self.pace.hurry();
    }

    pub fn follow(&mut self, path: String) {
        self.scanner.followed.insert(path);
        self.reported = None;
        self.pace.after_change();
    }

    /// Schedules an audit of those checkouts of one clone whose turn it is. A checkout that is about to be
    /// scanned anyway needs none.
    pub fn audit<'a>(all: impl Iterator<Item = &'a mut Self>) {
        let now = Instant::now();
        let mut all: Vec<_> = all.collect();
        for checkout in &mut all {
            if checkout.audit.take_miss(now) {
                checkout.folders.distrust(&checkout.scanner.root);
            }
        }
        all.retain(|checkout| checkout.due().is_none());
        let audits: Vec<_> = all.iter().map(|checkout| &checkout.audit).collect();
        for index in Audit::chosen(&audits, now) {
            let checkout = &mut all[index];
            checkout.stale = Stale::EVERYTHING;
            checkout.is_audited = true;
            checkout.pace.hurry();
        }
    }

    pub fn invalidate_everything(&mut self) {
        self.stale = Stale::EVERYTHING;
        self.after_event();
    }

    pub fn invalidate_refs(&mut self) {
        self.stale.refs = true;
        self.after_event();
    }

    fn after_event(&mut self) {
        self.is_audited = false;
        self.audit.hear_event(Instant::now());
        self.pace.after_change();
    }

    pub fn has_stale_files(&self) -> bool {
        self.stale.files != Scope::NOTHING && !self.is_audited
    }

    pub fn notice(&mut self, path: &Path) {
        if path == self.scanner.root || self.git_dir.starts_with(path) {
            return self.invalidate_everything();
        }
        match path.parent().and_then(|folder| self.folders.role(folder)) {
            None => return self.notice_in_git_dir(path),
            Some(Role::Submodule(submodule)) => self.stale.files.add(submodule.clone()),
            Some(Role::WorkingTree) => {
                let Some(relative) = folders::relative(&self.scanner.root, path) else {
                    return;
                };
                if [".git", ".gitignore", ".gitattributes"]
                    .iter()
                    .any(|name| path.ends_with(name))
                {
                    self.stale = Stale::EVERYTHING;
                } else if self.ignored_files.contains(&relative) {
                    return;
                } else {
                    self.stale.files.add(relative);
                }
            }
        }
        self.after_event();
    }

    fn notice_in_git_dir(&mut self, path: &Path) {
        if folders::is_lock(path) {
            return;
        }
        let inside = path.strip_prefix(&self.git_dir).ok();
        match inside.and_then(|inside| inside.iter().next()?.to_str()) {
            Some("index" | "config.worktree") => self.invalidate_everything(),
            Some("HEAD" | "reftable") => self.invalidate_refs(),
            Some(name) if STATE_FILES.contains(&name) => self.invalidate_everything(),
            _ => {}
        }
    }

    /// `clone_failure` says why the clone's git folder is not fully watched, if it is not.
    pub fn scan(&mut self, clone_failure: Option<&str>) -> Vec<Event> {
        let started = Instant::now();
        if settling::is_writing_files(&self.scanner.root) {
            self.try_again_soon(started);
            return Vec::new();
        }
        let mut events = Vec::new();
        let stale = mem::replace(&mut self.stale, Stale::NOTHING);
        let is_audit = mem::take(&mut self.is_audited);
        self.is_awaited = false;
        let root = self.scanner.root.clone();
        tracing::debug!(root = %root.display(), "scanning");
        // One damaged repository must not end the watching of all.
        let has_only_new_names = stale == Stale::NOTHING;
        let scan = || catch_unwind(AssertUnwindSafe(|| self.watch_and_scan(stale)));
        let (scanned, backlog) = Backlog::collect(scan);
        self.backlog = backlog;
        let failure = match scanned.unwrap_or_else(|_| Err(anyhow!("the reader crashed"))) {
            Ok(None) => {
                self.stale = Stale::EVERYTHING;
                self.try_again_soon(started);
                return events;
            }
            Ok(Some(mut snapshot)) => {
                let mut awaited_names = false;
                if let Some(reported) = &self.reported {
                    awaited_names = reported.is_parsing;
                    // Such a scan looks at no file, so it must not pass for one that was asked for.
                    if awaited_names && has_only_new_names {
                        snapshot.scanned_at = reported.scanned_at;
                    }
                }
                let watch_failure = self
                    .folders
                    .watch_failure
                    .as_deref()
                    .or(clone_failure)
                    .map(str::to_owned);
                let is_known = self.reported.as_mut().is_some_and(|reported| {
                    reported.scanned_at = snapshot.scanned_at;
                    *reported == snapshot
                });
                if is_audit {
                    let found_change = !is_known && self.reported.is_some() && !awaited_names;
                    self.audit.finish(started, Instant::now(), found_change);
                }
                if !is_known || self.reported_failure != watch_failure {
                    self.reported = Some(snapshot.clone());
                    self.reported_failure = None;
                    events.push(Event::Scanned(Box::new(snapshot)));
                }
                watch_failure
            }
            Err(error) => Some(format!(
                "The checkout could not be read: {error:#}. Run `git status` there."
            )),
        };

        self.pace.rest(started);
        if let Some(reason) = failure {
            self.stale = Stale::EVERYTHING;
            self.pace.after_failure();
            if self.reported_failure.as_ref() != Some(&reason) {
                self.reported_failure = Some(reason.clone());
                events.push(Event::Failed { root, reason });
            }
        }
        events
    }

    /// The last snapshot stands until git has finished.
    fn try_again_soon(&mut self, started: Instant) {
        self.is_awaited = false;
        self.pace.rest(started);
        self.pace.after_change();
    }

    /// Watches come first, so that no change falls between a scan and its watch. Returns `None` if git
    /// was rewriting the files during the scan.
    fn watch_and_scan(&mut self, mut stale: Stale) -> Result<Option<Snapshot>> {
        let root = self.scanner.root.clone();
        let mut repo = odb::open(&root)?;
        self.git_dir = real(repo.git_dir());

        let changed: Vec<_> = match &stale.files {
            Scope::Paths(paths) => {
                if self.ignored_files.len() > MAX_IGNORED_FILES {
                    self.ignored_files.clear();
                }
                let ignored = folders::ignored_files(&repo, &root, paths)?;
                self.ignored_files.extend(ignored.into_iter().cloned());
                paths
                    .iter()
                    .map(|path| root.join(path.to_path_lossy()))
                    .collect()
            }
            Scope::Everything => {
                self.folders.watch_failure = None;
                self.ignored_files.clear();
                vec![root.clone()]
            }
        };
        let is_in_doubt = |folder: &Path, role: &Role| match role {
            Role::WorkingTree => changed.iter().any(|path| folder.starts_with(path)),
            Role::Submodule(path) => stale.files.covers(path.as_ref()),
        };
        let starts = changed
            .iter()
            .filter(|path| path.is_dir() && (**path == root || !path.is_symlink()));
        self.folders.renew(is_in_doubt, |keep| {
            folders::walk_working_tree(&repo, &root, starts.cloned().collect(), &mut |found| {
                match found {
                    Visited::Folder(folder) => keep(folder, Role::WorkingTree),
                    Visited::Submodule { folder, path } => keep(folder, Role::Submodule(path)),
                }
            })
        })?;
        // An event spells a name as the disk does, so we add git's spelling.
        if let Scope::Paths(paths) = &mut stale.files {
            let spelling = Spelling::of(&repo, &root)?;
            let names = paths
                .iter()
                .filter_map(|path| Some(spelling.name(path.to_str().ok()?).into()));
            paths.extend(names.collect::<Vec<BString>>());
        }
        let snapshot = self.scanner.scan(&mut repo, stale)?;
        if self.scanner.has_operation_changed() || !self.settling.accepts(&repo, &snapshot) {
            return Ok(None);
        }
        Ok(Some(snapshot))
    }
}

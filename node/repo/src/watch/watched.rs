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
use super::watches::Folders;
use crate::checkout::folders::{Found, real};
use crate::checkout::scan::{Scanner, Stale};
use crate::checkout::status::Scope;
use crate::checkout::{Snapshot, folders};
use crate::git::{Spelling, odb};
use crate::paths::is_inside;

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
    /// Empty until the first scan. The clone watches it.
    git_dir: PathBuf,
    folders: Folders<Role>,
    /// Remembered so that a log that is written all day causes one scan.
    ignored_files: BTreeSet<BString>,
    stale: Stale,
    pace: Pace,
    audit: Audit,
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
            git_dir: PathBuf::new(),
            folders,
            ignored_files: BTreeSet::new(),
            stale: Stale::EVERYTHING,
            pace: Pace::due_now(),
            audit: Audit::default(),
            is_audited: false,
            reported: None,
            reported_failure: None,
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.pace.due()
    }

    pub fn gets_events(&self) -> bool {
        self.folders.blind.is_none() && !self.audit.misses_events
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
        let inside = paths
            .into_iter()
            .filter(|path| !path.is_empty() && is_inside(path));
        inside.for_each(|path| self.stale.files.add(path.into()));
        (self.reported, self.is_awaited) = (None, true);
        self.pace.hurry();
    }

    pub fn follow(&mut self, path: String) {
        self.scanner.followed.insert(path);
        self.reported = None;
        self.pace.after_change();
    }

    /// `all` are of one clone. One that is about to be scanned anyway needs no audit.
    pub fn audit<'a>(all: impl Iterator<Item = &'a mut Self>) {
        let (now, mut all) = (Instant::now(), Vec::from_iter(all));
        for checkout in &mut all {
            if checkout.audit.take_miss(now) {
                checkout.folders.distrust(&checkout.scanner.root);
            }
        }
        all.retain(|checkout| checkout.due().is_none());
        for index in Audit::chosen(
            &Vec::from_iter(all.iter().map(|checkout| &checkout.audit)),
            now,
        ) {
            (all[index].stale, all[index].is_audited) = (Stale::EVERYTHING, true);
            all[index].pace.hurry();
        }
    }

    pub fn suspect_everything(&mut self) {
        self.stale = Stale::EVERYTHING;
        self.after_event();
    }

    pub fn suspect_refs(&mut self) {
        self.stale.refs = true;
        self.after_event();
    }

    fn after_event(&mut self) {
        self.is_audited = false;
        self.audit.hear_event(Instant::now());
        self.pace.after_change();
    }

    pub fn suspects_files(&self) -> bool {
        self.stale.files != Scope::NOTHING && !self.is_audited
    }

    pub fn notice(&mut self, path: &Path) {
        if path == self.scanner.root || self.git_dir.starts_with(path) {
            return self.suspect_everything();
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
        let inside = path
            .strip_prefix(&self.git_dir)
            .ok()
            .filter(|_| !folders::is_lock(path));
        match inside.and_then(|inside| inside.iter().next()?.to_str()) {
            Some("index" | "config.worktree") => self.suspect_everything(),
            Some("HEAD" | "reftable") => self.suspect_refs(),
            _ => {}
        }
    }

    /// `clone_blind` says why the clone's git folder is not fully watched, if it is not.
    pub fn scan(&mut self, clone_blind: Option<&str>) -> Vec<Event> {
        let (started, mut events) = (Instant::now(), Vec::new());
        let stale = mem::replace(&mut self.stale, Stale::NOTHING);
        let is_audit = mem::take(&mut self.is_audited);
        self.is_awaited = false;
        let root = self.scanner.root.clone();
        tracing::debug!(root = %root.display(), "scanning");
        // One damaged repository must not end the watching of all.
        let scanned = catch_unwind(AssertUnwindSafe(|| self.watch_and_scan(stale)));
        let failure = match scanned.unwrap_or_else(|_| Err(anyhow!("the reader crashed"))) {
            Ok(snapshot) => {
                let blind = self
                    .folders
                    .blind
                    .as_deref()
                    .or(clone_blind)
                    .map(str::to_owned);
                let is_known = self.reported.as_mut().is_some_and(|reported| {
                    reported.scanned_at = snapshot.scanned_at;
                    *reported == snapshot
                });
                if is_audit {
                    self.audit.finish(
                        started,
                        Instant::now(),
                        !is_known && self.reported.is_some(),
                    );
                }
                if !is_known || self.reported_failure != blind {
                    self.reported = Some(snapshot.clone());
                    self.reported_failure = None;
                    events.push(Event::Scanned(Box::new(snapshot)));
                }
                blind
            }
            Err(error) => Some(format!(
                "The checkout could not be read: {error:#}. Run `git status` there."
            )),
        };

        self.pace.rest(started);
        if let Some(reason) = failure {
            self.stale = Stale::EVERYTHING;
            self.pace.after_failure();
            if self.reported_failure.replace(reason.clone()).as_ref() != Some(&reason) {
                events.push(Event::Failed { root, reason });
            }
        }
        events
    }

    /// Watches come first, so that no change falls between a scan and its watch.
    fn watch_and_scan(&mut self, mut stale: Stale) -> Result<Snapshot> {
        let root = self.scanner.root.clone();
        let mut repo = odb::open(&root)?;
        self.git_dir = real(repo.git_dir());

        let changed: Vec<_> = match &stale.files {
            Scope::Paths(paths) => {
                if self.ignored_files.len() > MAX_IGNORED_FILES {
                    self.ignored_files.clear();
                }
                self.ignored_files.extend(
                    folders::ignored_files(&repo, &root, paths)?
                        .into_iter()
                        .cloned(),
                );
                paths
                    .iter()
                    .map(|path| root.join(path.to_path_lossy()))
                    .collect()
            }
            Scope::Everything => {
                self.folders.blind = None;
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
                    Found::Folder(folder) => keep(folder, Role::WorkingTree),
                    Found::Submodule { folder, path } => keep(folder, Role::Submodule(path)),
                }
            })
        })?;
        // An event spells a name as the disk does.
        if let Scope::Paths(paths) = &mut stale.files {
            let spelling = Spelling::of(&repo, &root)?;
            let names = paths
                .iter()
                .filter_map(|path| Some(spelling.name(path.to_str().ok()?).into()));
            paths.extend(names.collect::<Vec<BString>>());
        }
        self.scanner.scan(&mut repo, stale)
    }
}

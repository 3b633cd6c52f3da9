//! One watched clone: which worktrees it has, and which of them a change in its git folder concerns.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::Event;
use super::pace::Pace;
use super::watched::Watched;
use super::watches::{CloneId, Folders, Watches};
use crate::checkout::scan::Scanner;
use crate::checkout::shared::Refs;
use crate::checkout::{Options, folders, shared, worktrees};
use crate::git::RefStore;
use crate::symbols::Backlog;

#[derive(Clone)]
pub enum Input {
    Watch(PathBuf, Options),
    Unwatch(PathBuf),
    Refresh(PathBuf),
    LookAt(PathBuf, Vec<String>),
    Follow(PathBuf, String),
    Audit(Arc<BTreeSet<PathBuf>>),
    Changed(PathBuf),
    /// The backlog of this checkout has been run.
    Parsed(PathBuf),
    /// Anything may have changed.
    Overflow,
}

/// What a change means in a watched folder under the common git folder.
enum Role {
    Refs,
    Worktrees,
}

/// Which of the things that all worktrees share must be read again.
#[derive(Default)]
struct StaleShared {
    worktrees: bool,
    refs: bool,
    config: bool,
}

impl StaleShared {
    const ALL: Self = Self {
        worktrees: true,
        refs: true,
        config: true,
    };
}

pub struct WatchedClone {
    common_dir: PathBuf,
    /// This is `common_dir`, unless the clone keeps its refs elsewhere.
    refs_dir: PathBuf,
    folders: Folders<Role>,
    /// The checkouts that were asked for. One that is gone stays, so that the other worktrees outlive it.
    roots: BTreeMap<PathBuf, Options>,
    checkouts: BTreeMap<PathBuf, Watched>,
    stale: StaleShared,
    /// When to read the stale things again.
    pace: Pace,
    remotes_digest: Option<u64>,
    config_digest: Option<u64>,
    /// The checkout whose backlog is being run.
    parsing: Option<PathBuf>,
}

impl WatchedClone {
    pub fn new(id: CloneId, watches: Arc<Watches>) -> Self {
        Self {
            common_dir: id.to_path_buf(),
            refs_dir: id.to_path_buf(),
            folders: Folders::new(watches, id),
            roots: BTreeMap::new(),
            checkouts: BTreeMap::new(),
            stale: StaleShared::ALL,
            pace: Pace::due_now(),
            remotes_digest: None,
            config_digest: None,
            parsing: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.roots.is_empty() && self.checkouts.is_empty()
    }

    /// When [`Self::work`] next has something to do.
    pub fn due(&self) -> Option<Instant> {
        self.checkouts
            .values()
            .filter_map(Watched::due)
            .chain(self.pace.due())
            .min()
    }

    /// This is false once a folder could not be watched, or a change has come without its event.
    pub fn gets_events(&self) -> bool {
        self.checkouts.values().all(Watched::gets_events)
    }

    pub fn is_awaited(&self) -> bool {
        self.checkouts.values().any(|checkout| checkout.is_awaited)
    }

    /// Hands out one checkout's backlog, unless another is being run. [`Input::Parsed`] must follow.
    pub fn take_backlog(&mut self) -> Option<(PathBuf, Backlog)> {
        if self.parsing.is_some() {
            return None;
        }
        let mut checkouts = self.checkouts.iter_mut();
        let (root, checkout) = checkouts.find(|(_, checkout)| !checkout.backlog.is_empty())?;
        self.parsing = Some(root.clone());
        Some((root.clone(), mem::take(&mut checkout.backlog)))
    }

    /// Notes the input for the next [`Self::work`], and never waits for the disk.
    pub fn handle(&mut self, input: Input) {
        match input {
            Input::Watch(root, options) => self.watch(root, options),
            Input::Unwatch(root) => self.unwatch(&root),
            Input::Refresh(root) => {
                if let Some(checkout) = self.checkouts.get_mut(&root) {
                    checkout.refresh();
                }
            }
            Input::LookAt(root, paths) => {
                if let Some(checkout) = self.checkouts.get_mut(&root) {
                    checkout.look_at(paths);
                }
            }
            Input::Follow(root, path) => {
                if let Some(checkout) = self.checkouts.get_mut(&root) {
                    checkout.follow(path);
                }
            }
            Input::Audit(roots) => {
                let named = self
                    .checkouts
                    .iter_mut()
                    .filter(|(root, _)| roots.contains(*root));
                Watched::audit(named.map(|(_, checkout)| checkout));
            }
            Input::Parsed(root) => {
                self.parsing.take_if(|parsing| *parsing == root);
                if let Some(checkout) = self.checkouts.get_mut(&root) {
                    checkout.take_in_names();
                }
            }
            Input::Changed(path) => {
                self.notice(&path);
                // The folder of the refs is laid out like the git folder.
                if self.refs_dir != self.common_dir
                    && let Ok(inside) = path.strip_prefix(&self.refs_dir)
                {
                    self.notice(&self.common_dir.join(inside));
                }
            }
            Input::Overflow => self.invalidate_everything(),
        }
    }

    fn watch(&mut self, root: PathBuf, options: Options) {
        self.checkouts.entry(root.clone()).or_insert_with(|| {
            Watched::new(
                Scanner::new(root.clone(), root.clone(), options.clone()),
                self.folders.sibling(),
            )
        });
        for (path, checkout) in &mut self.checkouts {
            if *path == root || checkout.scanner.found_from == root {
                checkout.scanner.found_from.clone_from(&root);
                checkout.scanner.options = options.clone();
                checkout.invalidate_refs();
            }
        }
        self.roots.insert(root, options);
        self.stale.worktrees = true;
        self.pace.hurry();
    }

    fn unwatch(&mut self, root: &Path) {
        if self.roots.remove(root).is_some() {
            // If these checkouts are watched again before they have been dropped, they are reported like new ones.
            for checkout in self.checkouts.values_mut() {
                if checkout.scanner.found_from == root {
                    checkout.refresh();
                }
            }
            self.stale.worktrees = true;
            self.pace.hurry();
        }
    }

    fn invalidate_checkouts(&mut self) {
        for checkout in self.checkouts.values_mut() {
            checkout.invalidate_everything();
        }
    }

    fn invalidate_everything(&mut self) {
        self.invalidate_checkouts();
        self.stale = StaleShared::ALL;
        self.pace.after_change();
    }

    fn notice(&mut self, path: &Path) {
        if self.common_dir.starts_with(path) {
            return self.invalidate_everything();
        }
        for checkout in self.checkouts.values_mut() {
            checkout.notice(path);
        }
        if folders::is_lock(path) {
            return;
        }
        let Some(inside) = folders::relative(&self.common_dir, path) else {
            return;
        };
        let is_new_worktree = || {
            !self
                .checkouts
                .values()
                .any(|known| path.parent() == Some(known.git_dir()))
        };
        match inside.to_string().split('/').collect::<Vec<_>>()[..] {
            ["refs" | "packed-refs" | "reftable", ..] => self.stale.refs = true,
            ["config"] => self.stale.config = true,
            ["worktrees"] | ["worktrees", _] | ["worktrees", _, "gitdir" | "reftable"] => {
                self.stale.worktrees = true;
            }
            ["worktrees", _, "index" | "HEAD"] if is_new_worktree() => self.stale.worktrees = true,
            ["shallow"] => {
                for checkout in self.checkouts.values_mut() {
                    checkout.invalidate_refs();
                }
                return;
            }
            ["info"] | ["info", "exclude" | "attributes" | "sparse-checkout"] => {
                self.invalidate_everything()
            }
            _ => return,
        }
        self.pace.after_change();
    }

    /// Reads what the worktrees share, if it is stale, and then scans one checkout, if one is due.
    pub fn work(&mut self) -> Vec<Event> {
        let has_time = self.pace.due().is_some() && !self.is_awaited();
        let mut events = if has_time {
            self.read_shared()
        } else {
            Vec::new()
        };
        let now = Instant::now();
        let due = self
            .checkouts
            .values_mut()
            .filter(|checkout| checkout.due().is_some_and(|due| due <= now));
        // A fetch makes every worktree due, and a save should not queue behind them.
        if let Some(checkout) = due.min_by_key(|checkout| {
            (
                !checkout.is_awaited,
                !checkout.has_stale_files(),
                checkout.due(),
            )
        }) {
            if worktrees::exists(&checkout.scanner.root) {
                events.extend(checkout.scan(self.folders.watch_failure.as_deref()));
            } else {
                checkout.is_awaited = false;
                events.extend(self.find_checkouts());
            }
        }
        events
    }

    /// Watches come first, so that no change falls between a reading and its watch.
    fn read_shared(&mut self) -> Vec<Event> {
        let started = Instant::now();
        self.locate();
        let stale = mem::take(&mut self.stale);
        self.renew_watches(&stale);
        let gone = if stale.worktrees {
            self.find_checkouts()
        } else {
            Vec::new()
        };
        if let Some(root) = self.checkouts.keys().next().cloned() {
            if stale.config
                && has_changed(&mut self.config_digest, shared::config_digest(&root).ok())
            {
                self.invalidate_checkouts();
            }
            if stale.refs {
                self.compare_refs(Refs::read(&root).ok());
            }
        }
        self.pace.rest(started);
        if self.folders.watch_failure.is_some() {
            self.stale = StaleShared::ALL;
            self.pace.after_failure();
        }
        gone
    }

    /// The git folder can move, as with `git init --separate-git-dir`, and so can the refs.
    fn locate(&mut self) {
        if self.stale.worktrees
            && let Some(root) = self.roots.keys().find(|root| worktrees::exists(root))
        {
            self.common_dir = worktrees::common_dir(root);
        }
        if self.stale.worktrees || self.stale.config {
            let refs_dir = RefStore::of(&self.common_dir).common;
            if refs_dir != self.refs_dir {
                self.refs_dir = refs_dir;
                self.stale = StaleShared::ALL;
            }
        }
    }

    fn renew_watches(&mut self, stale: &StaleShared) {
        let had_failed = self.folders.watch_failure.take().is_some();
        let is_in_doubt = |_: &Path, role: &Role| match role {
            Role::Refs => stale.refs,
            Role::Worktrees => stale.worktrees,
        };
        let Ok(()) = self.folders.renew::<Infallible>(is_in_doubt, |keep| {
            for top in BTreeSet::from([&self.common_dir, &self.refs_dir]) {
                if stale.refs {
                    folders::walk_refs(top, |folder| keep(folder, Role::Refs));
                }
                if stale.worktrees {
                    folders::walk_worktree_list(top, |folder| keep(folder, Role::Worktrees));
                }
            }
            Ok(())
        });
        if self.folders.watch_failure.is_some() && !had_failed {
            self.invalidate_checkouts();
        }
    }

    /// If the refs cannot be read, the scans say why.
    fn compare_refs(&mut self, refs: Option<Refs>) {
        let remotes_moved = has_changed(
            &mut self.remotes_digest,
            refs.as_ref().map(|refs| refs.remotes),
        );
        for checkout in self.checkouts.values_mut() {
            if remotes_moved
                || refs
                    .as_ref()
                    .is_some_and(|refs| checkout.scanner.has_branch_moved(refs))
            {
                checkout.invalidate_refs();
            }
        }
    }

    /// Returns an event for each checkout that is gone.
    fn find_checkouts(&mut self) -> Vec<Event> {
        let all = worktrees::of_clone(&self.common_dir);
        let asked_for = self.roots.keys().filter(|root| worktrees::exists(root));
        let mut wanted: BTreeMap<_, _> =
            asked_for.map(|root| (root.clone(), root.clone())).collect();
        self.roots
            .retain(|root, _| wanted.contains_key(root) || !all.is_empty());
        if let Some(first) = self.roots.keys().next() {
            for root in all {
                wanted.entry(root).or_insert_with(|| first.clone());
            }
        }

        let dropped = self
            .checkouts
            .extract_if(.., |root, _| !wanted.contains_key(root));
        let mut gone = Vec::new();
        for (root, checkout) in dropped {
            let was_unwatched =
                !self.roots.contains_key(&checkout.scanner.found_from) && worktrees::exists(&root);
            if !was_unwatched {
                gone.push(Event::Gone(root));
            }
        }
        for (root, found_from) in wanted {
            let scanner = || {
                Scanner::new(
                    root.clone(),
                    found_from.clone(),
                    self.roots[&found_from].clone(),
                )
            };
            let new = || Watched::new(scanner(), self.folders.sibling());
            let checkout = self.checkouts.entry(root.clone()).or_insert_with(new);
            if !self.roots.contains_key(&checkout.scanner.found_from) {
                checkout.scanner = scanner();
                checkout.invalidate_everything();
            }
        }
        gone
    }
}

/// Stores `current`, and returns whether it differs. A digest that could not be read counts as changed.
fn has_changed(digest: &mut Option<u64>, current: Option<u64>) -> bool {
    mem::replace(digest, current) != current || current.is_none()
}

//! Which folders have a watch of the operating system. All clones share one set, in which no folder
//! is watched twice.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result};
use notify::event::ModifyKind;
use notify::{ErrorKind, EventKind};
use presence_system::System;

use super::backends::{Backends, Open, watches_trees};
use super::pace::RETRY;

/// A clone is identified by the common git folder that it had when it was first watched.
pub type CloneId = Arc<Path>;

pub enum Notice {
    Changed(Vec<PathBuf>),
    /// The system dropped events.
    Overflow,
}

/// Tells a folder from another that has taken its name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Identity(u64, Option<SystemTime>);

impl Identity {
    fn of(folder: &Path) -> Option<Self> {
        folder
            .metadata()
            .ok()
            .map(|found| Self(presence_system::file_identity(&found), found.created().ok()))
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Watch {
    on: Identity,
    /// The system may have ended the watch.
    is_lost: bool,
}

/// A folder that at least one clone wants watched. Such a clone is said to hold it.
#[derive(Default)]
struct Held {
    /// A clone is listed once for each of its [`Folders`] that has the folder.
    clones: Vec<CloneId>,
    watch: Option<Watch>,
}

#[derive(Default)]
struct Holdings(BTreeMap<PathBuf, Held>);

impl Holdings {
    /// `top` and the folders in it, each before its own subfolders.
    fn tree<'a>(&'a mut self, top: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a mut Held)> {
        self.0
            .range_mut(top.to_owned()..)
            .take_while(move |(folder, _)| folder.starts_with(top))
    }

    fn lose_tree(&mut self, top: &Path) {
        for (_, held) in self.tree(top) {
            if let Some(watch) = &mut held.watch {
                watch.is_lost = true;
            }
        }
    }

    /// Returns `folder`, or else its nearest ancestor, that has a watch which is not lost.
    fn nearest_watched<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        folder.ancestors().find(|ancestor| {
            let watch = self.0.get(*ancestor).and_then(|held| held.watch);
            watch.is_some_and(|watch| !watch.is_lost)
        })
    }

    fn replace_watch(&mut self, folder: &Path, watch: Option<Watch>) -> Option<Watch> {
        mem::replace(&mut self.0.get_mut(folder)?.watch, watch)
    }
}

pub struct Watches {
    system: System,
    backends: Mutex<Backends>,
    /// A backend's thread takes this lock, so we never hold it while we call a backend.
    holdings: Arc<Mutex<Holdings>>,
    notify: Arc<dyn Fn(Notice) + Send + Sync>,
    has_cookie_watch: AtomicBool,
}

impl Watches {
    pub fn new(
        system: System,
        open: Open,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self> {
        let holdings = Arc::<Mutex<Holdings>>::default();
        let notify = Arc::new(notify);
        let known = holdings.clone();
        let tell = notify.clone();
        // Inotify's watch ends when its folder is moved or deleted, even if that comes back.
        let lose = move |top: &Path| {
            if system == System::Linux {
                lock(&known).lose_tree(top);
            }
        };
        let handler = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if !event.need_rescan() => {
                if matches!(
                    event.kind,
                    EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
                ) {
                    for path in &event.paths {
                        lose(path);
                    }
                }
                tell(Notice::Changed(event.paths));
            }
            _ => {
                lose(Path::new(""));
                tell(Notice::Overflow);
            }
        };
        let backends = Backends::new(system, open, Arc::new(handler)).context(
            "Files cannot be watched. On Linux, raise fs.inotify.max_user_instances with sysctl.",
        )?;
        Ok(Self {
            system,
            backends: backends.into(),
            holdings,
            notify,
            has_cookie_watch: false.into(),
        })
    }

    /// The clones that watch `path` or the folder that it is in.
    pub fn concerned_with(&self, path: &Path) -> BTreeSet<CloneId> {
        let holdings = lock(&self.holdings);
        let held = path
            .ancestors()
            .take(2)
            .filter_map(|folder| holdings.0.get(folder));
        held.flat_map(|held| &held.clones).cloned().collect()
    }

    pub fn has_cookie_watch(&self) -> bool {
        self.has_cookie_watch.load(Ordering::Relaxed)
    }

    /// Makes and watches the folder for [cookies](super::touches). Only on Linux does a cookie's event prove
    /// that all earlier events have arrived.
    pub fn watch_cookies(&self, folder: &Path) -> bool {
        let is_watched = self.system == System::Linux
            && presence_system::create_private_dir(folder).is_ok()
            && lock(&self.backends).watch(folder).is_ok();
        self.has_cookie_watch.store(is_watched, Ordering::Relaxed);
        is_watched
    }

    fn hold(&self, folder: &Path, clone: &CloneId) {
        let mut holdings = lock(&self.holdings);
        let clones = &mut holdings.0.entry(folder.to_owned()).or_default().clones;
        clones.reserve_exact(1);
        clones.push(clone.clone());
    }

    /// Reports `folders` as changed, so that their holders read them again and renew their watches.
    fn report_changed(&self, folders: Vec<PathBuf>) {
        if !folders.is_empty() {
            (self.notify)(Notice::Changed(folders));
        }
    }

    /// Starts a watch on a held folder, unless a working one covers it.
    fn ensure_watch(&self, folder: &Path) -> notify::Result<()> {
        let Some(on) = Identity::of(folder) else {
            return Ok(());
        };
        let mut backends = lock(&self.backends);
        let mut holdings = lock(&self.holdings);
        if watches_trees(self.system)
            && let Some(parent) = folder.parent()
            && holdings.nearest_watched(parent).is_some()
        {
            return Ok(());
        }
        // The watch is noted before it starts, so that an event that ends the watch at once is not overwritten.
        let wanted = Some(Watch { on, is_lost: false });
        let earlier = holdings.replace_watch(folder, wanted);
        drop(holdings);
        if earlier == wanted {
            return Ok(());
        }
        if earlier.is_some() {
            backends.unwatch(folder);
        }
        if let Err(error) = backends.watch(folder) {
            lock(&self.holdings).replace_watch(folder, None);
            // A folder that is gone or closed to us holds nothing that we could read.
            let is_harmless =
                matches!(error.kind, ErrorKind::PathNotFound) || folder.read_dir().is_err();
            return if is_harmless { Ok(()) } else { Err(error) };
        }
        if watches_trees(self.system) {
            // The new watch covers the whole tree, so the watches inside it can end.
            let mut covered = Vec::new();
            for (inner, held) in lock(&self.holdings).tree(folder).skip(1) {
                if held.watch.take().is_some() {
                    covered.push(inner.clone());
                }
            }
            for inner in &covered {
                backends.unwatch(inner);
            }
            // Their last events may not have been delivered.
            self.report_changed(covered);
        }
        Ok(())
    }

    /// Ends the clone's hold on `folders`, and the watch of each that no other clone holds.
    fn release<'a>(&self, folders: impl Iterator<Item = &'a PathBuf>, clone: &CloneId) {
        let mut backends = lock(&self.backends);
        let mut holdings = lock(&self.holdings);
        let mut ended = Vec::new();
        for folder in folders {
            let Some(Held { clones, .. }) = holdings.0.get_mut(folder) else {
                continue;
            };
            if let Some(index) = clones.iter().position(|holder| holder == clone) {
                clones.swap_remove(index);
            }
            if clones.is_empty()
                && let Some(held) = holdings.0.remove(folder)
                && let Some(watch) = held.watch
            {
                ended.push((folder, watch.on));
            }
        }
        // These folders are still held, but relied on a watch that now ends.
        let mut uncovered = Vec::<PathBuf>::new();
        if watches_trees(self.system) {
            for (top, _) in &ended {
                uncovered.extend(holdings.tree(top).map(|(inner, _)| inner.clone()));
            }
            uncovered.dedup_by(|inner, outer| inner.starts_with(outer));
        } else if !ended.is_empty() {
            // Inotify has one watch for a folder, which may be held under a new name too after a move.
            let ended: BTreeSet<_> = ended.iter().map(|(_, on)| on).collect();
            for (folder, held) in &mut holdings.0 {
                if let Some(watch) = held
                    .watch
                    .as_mut()
                    .filter(|watch| ended.contains(&watch.on))
                {
                    watch.is_lost = true;
                    uncovered.push(folder.clone());
                }
            }
        }
        drop(holdings);
        for (folder, _) in &ended {
            backends.unwatch(folder);
        }
        self.report_changed(uncovered);
    }

    /// Has the watch that covers `folder` renewed. Only Windows needs this, where a watch ends after a
    /// failed read.
    fn distrust(&self, folder: &Path) {
        let mut holdings = lock(&self.holdings);
        if self.system == System::Windows
            && let Some(top) = holdings.nearest_watched(folder)
        {
            holdings.lose_tree(top);
            self.report_changed(holdings.tree(top).map(|(inner, _)| inner.clone()).collect());
        }
    }
}

/// A scan that crashed must not end the watching of all.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Folders that are watched for one clone until this is dropped, each with the reason why.
pub struct Folders<Role> {
    watches: Arc<Watches>,
    clone: CloneId,
    roles: BTreeMap<PathBuf, Role>,
    /// Why some folder has no watch. No further one is tried while this is set.
    pub watch_failure: Option<String>,
}

impl<Role> Folders<Role> {
    pub fn new(watches: Arc<Watches>, clone: CloneId) -> Self {
        Self {
            watches,
            clone,
            roles: BTreeMap::new(),
            watch_failure: None,
        }
    }

    /// An empty set for the same clone.
    pub fn sibling<Other>(&self) -> Folders<Other> {
        Folders::new(self.watches.clone(), self.clone.clone())
    }

    pub fn role(&self, folder: &Path) -> Option<&Role> {
        self.roles.get(folder)
    }

    /// Watches each folder as soon as `walk` names it. If the walk succeeds, each folder that is in doubt and
    /// that it did not name is released.
    pub fn renew<E>(
        &mut self,
        is_in_doubt: impl Fn(&Path, &Role) -> bool,
        walk: impl FnOnce(&mut dyn FnMut(&Path, Role)) -> Result<(), E>,
    ) -> Result<(), E> {
        let in_doubt = self
            .roles
            .iter()
            .filter(|(folder, role)| is_in_doubt(folder, role));
        let mut unwanted: BTreeSet<_> = in_doubt.map(|(folder, _)| folder.clone()).collect();
        walk(&mut |folder, role| {
            unwanted.remove(folder);
            if self.roles.insert(folder.to_owned(), role).is_none() {
                self.watches.hold(folder, &self.clone);
            }
            if self.watch_failure.is_none() {
                self.watch_failure = self
                    .watches
                    .ensure_watch(folder)
                    .err()
                    .map(|error| explain_failure(&error));
            }
        })?;
        for folder in &unwanted {
            self.roles.remove(folder);
        }
        self.watches.release(unwanted.iter(), &self.clone);
        Ok(())
    }

    /// Call this when something has changed under `folder`, and its watch did not say so.
    pub fn distrust(&self, folder: &Path) {
        self.watches.distrust(folder);
    }
}

impl<Role> Drop for Folders<Role> {
    fn drop(&mut self) {
        self.watches.release(self.roles.keys(), &self.clone);
    }
}

fn explain_failure(error: &notify::Error) -> String {
    let (cause, remedy) = match error.kind {
        ErrorKind::MaxFilesWatch => (
            "The system is out of file watches".to_owned(),
            "Raise fs.inotify.max_user_watches with sysctl",
        ),
        _ => (
            format!("A folder cannot be watched ({error})"),
            "Move the checkout to a local disk",
        ),
    };
    format!(
        "{cause}, so changes show up to {} s late. {remedy}.",
        RETRY.as_secs()
    )
}

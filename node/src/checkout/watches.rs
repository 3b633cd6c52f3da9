//! The operating system's watches. All clones share one set, since a user may have only a few.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use notify::{ErrorKind, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::pace::RETRY;

/// Inotify needs a watch for each folder, so ignored ones are left out. Elsewhere one watch covers
/// a tree at no cost, and many small ones are slow or lock their folders.
const WATCH_EACH_FOLDER: bool = cfg!(target_os = "linux");

/// Stands for a clone: the common git folder that it had when it was first watched.
pub type CloneId = Arc<Path>;

pub enum Notice {
    Changed(Vec<PathBuf>),
    /// The system dropped events.
    Overflow,
}

pub struct Watches {
    /// Locked before `holders`, where both are needed.
    system: Mutex<RecommendedWatcher>,
    /// A clone is listed once for each of its [`Folders`] that has the folder.
    holders: Mutex<HashMap<PathBuf, Vec<CloneId>>>,
}

impl Watches {
    pub fn new(notify: impl Fn(Notice) + Send + 'static) -> Result<Self> {
        let handler = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if matches!(event.kind, EventKind::Access(_)) => {}
            Ok(event) if !event.need_rescan() => notify(Notice::Changed(event.paths)),
            _ => notify(Notice::Overflow),
        };
        let system = notify::recommended_watcher(handler)
            .context("Files cannot be watched. On Linux, raise fs.inotify.max_user_instances with sysctl.")?;
        Ok(Self { system: system.into(), holders: Mutex::default() })
    }

    /// The clones that watch `path` or the folder that it is in.
    pub fn concerned_with(&self, path: &Path) -> BTreeSet<CloneId> {
        let holders = lock(&self.holders);
        path.ancestors().take(2).filter_map(|folder| holders.get(folder)).flatten().cloned().collect()
    }

    fn hold(&self, folder: &Path, clone: &CloneId) {
        let mut holders = lock(&self.holders);
        holders.entry(folder.to_owned()).or_insert_with(|| Vec::with_capacity(1)).push(clone.clone());
    }

    /// Starts the watch on a held folder, or renews it: it ends when the folder is replaced.
    fn arm(&self, folder: &Path) -> notify::Result<()> {
        let mode = if WATCH_EACH_FOLDER {
            RecursiveMode::NonRecursive
        } else if folder.parent().is_some_and(|parent| lock(&self.holders).contains_key(parent)) {
            return Ok(());
        } else {
            RecursiveMode::Recursive
        };
        let result = lock(&self.system).watch(folder, mode);
        match result {
            // A folder that is gone or closed to us holds nothing that we could read.
            Err(error) if matches!(error.kind, ErrorKind::PathNotFound) || folder.read_dir().is_err() => {
                Ok(())
            }
            result => result,
        }
    }

    fn release(&self, folder: &Path, clone: &CloneId) {
        let mut system = lock(&self.system);
        let mut holders = lock(&self.holders);
        let Some(clones) = holders.get_mut(folder) else { return };
        if let Some(index) = clones.iter().position(|holder| holder == clone) {
            clones.swap_remove(index);
        }
        if clones.is_empty() {
            holders.remove(folder);
            drop(holders);
            // The watch on a deleted folder has ended already.
            _ = system.unwatch(folder);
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
    pub blind: Option<String>,
}

impl<Role> Folders<Role> {
    pub fn new(watches: Arc<Watches>, clone: CloneId) -> Self {
        Self { watches, clone, roles: BTreeMap::new(), blind: None }
    }

    /// An empty set for the same clone.
    pub fn sibling<Other>(&self) -> Folders<Other> {
        Folders::new(self.watches.clone(), self.clone.clone())
    }

    pub fn role(&self, folder: &Path) -> Option<&Role> {
        self.roles.get(folder)
    }

    /// Watches each folder that `walk` names, as it names it. Unless it fails, those in doubt that it
    /// leaves out are released.
    pub fn renew<E>(
        &mut self,
        is_in_doubt: impl Fn(&Path, &Role) -> bool,
        walk: impl FnOnce(&mut dyn FnMut(&Path, Role)) -> Result<(), E>,
    ) -> Result<(), E> {
        let in_doubt = self.roles.iter().filter(|(folder, role)| is_in_doubt(folder, role));
        let mut unwanted: BTreeSet<_> = in_doubt.map(|(folder, _)| folder.clone()).collect();
        walk(&mut |folder, role| {
            unwanted.remove(folder);
            if self.roles.insert(folder.to_owned(), role).is_none() {
                self.watches.hold(folder, &self.clone);
            }
            if self.blind.is_none() {
                self.blind = self.watches.arm(folder).err().map(|error| blind_reason(&error));
            }
        })?;
        for folder in unwanted {
            self.roles.remove(&folder);
            self.watches.release(&folder, &self.clone);
        }
        Ok(())
    }
}

impl<Role> Drop for Folders<Role> {
    fn drop(&mut self) {
        self.roles.keys().for_each(|folder| self.watches.release(folder, &self.clone));
    }
}

fn blind_reason(error: &notify::Error) -> String {
    let (cause, remedy) = match error.kind {
        ErrorKind::MaxFilesWatch => {
            ("The system is out of file watches".to_owned(), "Raise fs.inotify.max_user_watches with sysctl")
        }
        _ => (format!("A folder cannot be watched ({error})"), "Move the checkout to a local disk"),
    };
    format!("{cause}, so changes show up to {} s late. {remedy}.", RETRY.as_secs())
}

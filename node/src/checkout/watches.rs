//! The operating system's watches, shared by checkouts that need the same folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use notify::{ErrorKind, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

/// Inotify needs a watch for each folder, so ignored ones are left out. Elsewhere one watch covers
/// a tree at no cost, and many small ones are slow or lock their folders.
const WATCH_EACH_FOLDER: bool = cfg!(target_os = "linux");

pub enum Notice {
    Changed(Vec<PathBuf>),
    /// The system dropped events.
    Overflow,
}

pub struct Watches {
    system: RecommendedWatcher,
    holders: HashMap<PathBuf, usize>,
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
        Ok(Self { system, holders: HashMap::new() })
    }

    pub fn hold(&mut self, folder: &Path) {
        *self.holders.entry(folder.to_owned()).or_default() += 1;
    }

    /// Starts the watch on a held folder, or renews it: it ends when the folder is replaced.
    pub fn arm(&mut self, folder: &Path) -> notify::Result<()> {
        let mode = if WATCH_EACH_FOLDER {
            RecursiveMode::NonRecursive
        } else if folder.parent().is_some_and(|parent| self.holders.contains_key(parent)) {
            return Ok(());
        } else {
            RecursiveMode::Recursive
        };
        match self.system.watch(folder, mode) {
            // A folder that is gone or closed to us holds nothing that we could read.
            Err(error) if matches!(error.kind, ErrorKind::PathNotFound) || folder.read_dir().is_err() => {
                Ok(())
            }
            result => result,
        }
    }

    pub fn release(&mut self, folder: &Path) {
        let Some(holders) = self.holders.get_mut(folder) else { return };
        *holders -= 1;
        if *holders == 0 {
            self.holders.remove(folder);
            // The watch on a deleted folder has ended already.
            _ = self.system.unwatch(folder);
        }
    }
}

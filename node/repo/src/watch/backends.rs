//! How each system's watcher is best asked to watch a folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Result, Watcher};
use presence_system::System;

pub type Backend = Box<dyn Watcher + Send>;
pub type Handler = Arc<dyn Fn(Result<notify::Event>) + Send + Sync>;
/// Starts a watcher that tells its events to the handler.
pub type Open = Box<dyn Fn(Handler) -> Result<Backend> + Send>;

pub fn native(handler: Handler) -> Result<Backend> {
    // By default, each file that any program opens would wake us.
    let changes = Config::default().with_event_kinds(EventKindMask::CORE);
    let tell = move |event| handler(event);
    Ok(Box::new(RecommendedWatcher::new(tell, changes)?))
}

/// Inotify needs a watch for each folder, so ignored ones are left out. Elsewhere one watch covers
/// a tree at no cost, and many small ones are slow or lock their folders.
pub fn watches_trees(system: System) -> bool {
    system != System::Linux
}

pub enum Backends {
    /// One watcher serves all folders, since the system allows a user only a few.
    Shared(Backend, RecursiveMode),
    /// On macOS a watcher stops whenever its folders change, and drops the events meanwhile. With
    /// many folders it also runs out of descriptors. So each tree has one of its own.
    Separate {
        open: Open,
        handler: Handler,
        running: HashMap<PathBuf, Backend>,
    },
}

impl Backends {
    pub fn new(system: System, open: Open, handler: Handler) -> Result<Self> {
        Ok(match system {
            System::Linux => Self::Shared(open(handler)?, RecursiveMode::NonRecursive),
            System::Windows => Self::Shared(open(handler)?, RecursiveMode::Recursive),
            System::MacOs => Self::Separate {
                open,
                handler,
                running: HashMap::new(),
            },
        })
    }

    pub fn watch(&mut self, folder: &Path) -> Result<()> {
        match self {
            Self::Shared(backend, mode) => backend.watch(folder, *mode),
            Self::Separate {
                open,
                handler,
                running,
            } => {
                let mut backend = open(handler.clone())?;
                backend.watch(folder, RecursiveMode::Recursive)?;
                running.insert(folder.to_owned(), backend);
                Ok(())
            }
        }
    }

    pub fn unwatch(&mut self, folder: &Path) {
        match self {
            // The watch on a deleted folder has ended already.
            Self::Shared(backend, _) => _ = backend.unwatch(folder),
            Self::Separate { running, .. } => drop(running.remove(folder)),
        }
    }
}

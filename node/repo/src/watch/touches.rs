//! The paths that the system's events have named, for a reader that cannot wait for a scan.
//!
//! Events arrive a little late. So a reader makes a *cookie*, which is a file in a folder of our own,
//! and is answered when the cookie's event arrives. Inotify has one queue, so all earlier events have
//! then arrived too. The other systems give no such order, and their answers count as incomplete.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::mpsc::Sender;

use gix::bstr::{BString, ByteSlice};

use super::watches::CloneId;
use crate::checkout::folders;

/// Past this many paths, one look at the whole checkout is cheaper.
const MAX_PATHS: usize = 2000;

/// The files and folders of one checkout that may have changed since it was last asked about.
#[derive(Debug, Default)]
pub struct Touched {
    /// The empty path stands for the whole checkout.
    pub paths: Vec<BString>,
    /// Whether every change has had its event.
    pub is_complete: bool,
}

/// Whether the folder at a path has its watch yet. Until then, changes inside it send no events.
#[derive(Clone, Copy, PartialEq)]
enum Watch {
    Pending,
    Started,
}

struct Checkout {
    clone: CloneId,
    paths: BTreeMap<BString, Watch>,
    gets_events: bool,
}

impl Checkout {
    fn touch(&mut self, path: BString) {
        self.paths.insert(path, Watch::Pending);
        if self.paths.len() > MAX_PATHS {
            self.paths = [(BString::default(), Watch::Pending)].into();
        }
    }
}

#[derive(Default)]
pub struct Touches {
    /// By their roots.
    checkouts: BTreeMap<PathBuf, Checkout>,
    /// Who waits for each cookie, and for which root.
    readers: BTreeMap<PathBuf, (PathBuf, Sender<Touched>)>,
}

impl Touches {
    pub fn watch(&mut self, root: PathBuf, clone: CloneId) {
        let mut checkout = Checkout {
            clone,
            paths: BTreeMap::new(),
            gets_events: true,
        };
        checkout.touch(BString::default());
        self.checkouts.insert(root, checkout);
    }

    pub fn unwatch(&mut self, root: &Path) {
        self.checkouts.remove(root);
    }

    /// The system has dropped events, perhaps those of cookies too.
    pub fn overflow(&mut self) {
        for checkout in self.checkouts.values_mut() {
            checkout.touch(BString::default());
        }
        for (root, reader) in std::mem::take(&mut self.readers).into_values() {
            self.answer(&root, &reader, false);
        }
    }

    /// Takes in one event. `is_concerned` tells the clones that watch its folder.
    pub fn notice(&mut self, path: &Path, is_concerned: impl Fn(&CloneId) -> bool) {
        if let Some((root, reader)) = self.readers.remove(path) {
            return self.answer(&root, &reader, true);
        }
        let is_dot_git = |part: &Component| part.as_os_str() == ".git";
        let outside_git: PathBuf = path
            .components()
            .take_while(|part| !is_dot_git(part))
            .collect();
        let owner = outside_git
            .ancestors()
            .find(|folder| self.checkouts.contains_key(*folder));
        let relative = owner.and_then(|root| Some((root, folders::relative(root, &outside_git)?)));
        match relative {
            Some((root, relative)) if !relative.is_empty() || root == path => {
                self.checkouts
                    .entry(root.into())
                    .and_modify(|checkout| checkout.touch(relative));
            }
            // Git keeps a submodule's `HEAD` under `modules`, far from the path of its pointer.
            _ if path.iter().any(|part| part == "modules") => {
                for checkout in self
                    .checkouts
                    .values_mut()
                    .filter(|it| is_concerned(&it.clone))
                {
                    checkout.touch(BString::default());
                }
            }
            _ => {}
        }
    }

    /// The clone has been scanned. If it `is_idle`, each folder that was named has its watch by now.
    pub fn after_scan(&mut self, clone: &CloneId, is_idle: bool, gets_events: bool) {
        for checkout in self
            .checkouts
            .values_mut()
            .filter(|checkout| checkout.clone == *clone)
        {
            if gets_events && !checkout.gets_events {
                checkout.touch(BString::default());
            }
            checkout.gets_events = gets_events;
            if is_idle {
                checkout
                    .paths
                    .values_mut()
                    .for_each(|watch| *watch = Watch::Started);
            }
        }
    }

    pub fn await_cookie(&mut self, cookie: PathBuf, root: PathBuf, reader: Sender<Touched>) {
        // An earlier reader of this checkout has given up.
        self.readers.retain(|_, (earlier, _)| *earlier != root);
        self.readers.insert(cookie, (root, reader));
    }

    /// A folder without a watch is named again the next time.
    pub fn answer(&mut self, root: &Path, reader: &Sender<Touched>, has_caught_up: bool) {
        let Some(checkout) = self.checkouts.get_mut(root) else {
            return;
        };
        let paths = checkout.paths.keys().cloned().collect();
        if reader
            .send(Touched {
                paths,
                is_complete: has_caught_up && checkout.gets_events,
            })
            .is_ok()
        {
            checkout.paths.retain(|path, watch| {
                *watch == Watch::Pending && root.join(path.to_path_lossy()).is_dir()
            });
        }
    }
}

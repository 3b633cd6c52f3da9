//! The thread that watches and scans every checkout of this machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};

use super::scan::Scanner;
use super::watched::Watched;
use super::watches::{Notice, Watches};
use super::{Event, Options, folders, repo, worktrees};
use crate::platform::memory;

/// Messages taken between two scans, so that a flood of changes cannot put them off for ever.
const MAX_BATCH: usize = 100_000;

enum Message {
    Watch(PathBuf, Options),
    Unwatch(PathBuf),
    Refresh(PathBuf),
    Follow(PathBuf, String),
    Notice(Notice),
    Stop,
}

/// No method waits for the disk. Dropping it ends the thread.
pub struct Watcher {
    inbox: Sender<Message>,
}

impl Watcher {
    pub fn start(notify: impl Fn(Event) + Send + 'static) -> Result<Self> {
        memory::keep_little();
        let (inbox, messages) = mpsc::channel();
        let notices = inbox.clone();
        let watches = Watches::new(move |notice| _ = notices.send(Message::Notice(notice)))?;
        let (roots, checkouts) = Default::default();
        let worker = Worker { notify, watches, roots, checkouts, worktrees_changed: false };
        thread::Builder::new()
            .name("checkouts".into())
            .spawn(move || worker.run(&messages))
            .context("No thread could be started to watch checkouts. Raise the limit on processes.")?;
        Ok(Self { inbox })
    }

    /// Watches the checkout at the canonical path `root`, and the other worktrees of its clone as
    /// they come and go. Calling it again replaces the options.
    pub fn watch(&self, root: PathBuf, options: Options) {
        self.send(Message::Watch(root, options));
    }

    /// Also ends the worktrees found from `root`, without an event.
    pub fn unwatch(&self, root: &Path) {
        self.send(Message::Unwatch(root.to_owned()));
    }

    /// Scans the checkout at `root` now, and reports the result even if it is the same.
    pub fn refresh(&self, root: &Path) {
        self.send(Message::Refresh(root.to_owned()));
    }

    /// Has scans of `root` report on a file in a submodule, where they otherwise do not look.
    pub fn follow(&self, root: &Path, path: &str) {
        self.send(Message::Follow(root.to_owned(), path.to_owned()));
    }

    fn send(&self, message: Message) {
        if self.inbox.send(message).is_err() {
            tracing::error!("the thread that watches checkouts has ended");
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.send(Message::Stop);
    }
}

struct Root {
    options: Options,
    /// Remembered, so that the clone's other worktrees outlive this one.
    common_dir: Option<PathBuf>,
}

struct Worker<F> {
    notify: F,
    watches: Watches,
    roots: BTreeMap<PathBuf, Root>,
    checkouts: BTreeMap<PathBuf, Watched>,
    worktrees_changed: bool,
}

impl<F: Fn(Event)> Worker<F> {
    fn run(mut self, messages: &Receiver<Message>) {
        loop {
            let first = match self.next_due() {
                Some((due, _)) => messages.recv_timeout(due.saturating_duration_since(Instant::now())).ok(),
                None => messages.recv().ok(),
            };
            for message in first.into_iter().chain(messages.try_iter().take(MAX_BATCH)) {
                match message {
                    Message::Watch(root, options) => self.watch(root, options),
                    Message::Unwatch(root) => {
                        self.roots.remove(&root);
                        self.find_checkouts();
                    }
                    Message::Refresh(root) => {
                        self.checkouts.get_mut(&root).into_iter().for_each(Watched::refresh)
                    }
                    Message::Follow(root, path) => {
                        self.checkouts.entry(root).and_modify(|checkout| checkout.follow(path));
                    }
                    Message::Notice(notice) => self.notice(notice),
                    Message::Stop => return,
                }
            }
            if self.worktrees_changed {
                self.find_checkouts();
            }
            if let Some((_, root)) = self.next_due().filter(|(due, _)| *due <= Instant::now()) {
                self.scan(&root);
            }
        }
    }

    fn next_due(&self) -> Option<(Instant, PathBuf)> {
        let due = self.checkouts.iter().filter_map(|(root, checkout)| Some((checkout.due()?, root)));
        due.min().map(|(due, root)| (due, root.clone()))
    }

    fn watch(&mut self, root: PathBuf, options: Options) {
        if !worktrees::exists(&root) && !self.checkouts.contains_key(&root) {
            return (self.notify)(Event::Gone(root));
        }
        for (path, checkout) in &mut self.checkouts {
            if *path == root || checkout.scanner.found_from == root {
                checkout.scanner.found_from.clone_from(&root);
                checkout.scanner.options = options.clone();
                checkout.suspect_refs();
            }
        }
        self.roots.insert(root, Root { options, common_dir: None });
        self.find_checkouts();
    }

    fn notice(&mut self, notice: Notice) {
        let Notice::Changed(paths) = notice else {
            self.worktrees_changed = true;
            return self.checkouts.values_mut().for_each(Watched::suspect_everything);
        };
        for path in paths {
            self.checkouts.values_mut().for_each(|checkout| checkout.notice(&path));
            let mut common_dirs = self.roots.values().filter_map(|root| root.common_dir.as_ref());
            self.worktrees_changed |= common_dirs.any(|dir| path.starts_with(dir.join("worktrees")));
        }
    }

    fn scan(&mut self, root: &Path) {
        let Some(checkout) = self.checkouts.get_mut(root) else { return };
        let exists = worktrees::exists(root);
        // A worktree may have appeared before this scan renews the watches that would tell of it.
        let may_have_missed_one = checkout.suspects_refs();
        if exists {
            checkout.scan(&mut self.watches, &self.notify);
            memory::trim();
        }
        if !exists || may_have_missed_one {
            self.find_checkouts();
        }
    }

    fn find_checkouts(&mut self) {
        self.worktrees_changed = false;
        let mut wanted = BTreeMap::new();
        self.roots.retain(|path, root| {
            if root.common_dir.is_none() {
                root.common_dir = repo::open(path).ok().map(|repo| folders::real(repo.common_dir()));
            }
            let others = root.common_dir.as_deref().map(worktrees::of_clone).unwrap_or_default();
            let exists = worktrees::exists(path);
            for other in &others {
                wanted.entry(other.clone()).or_insert_with(|| path.clone());
            }
            if exists {
                wanted.insert(path.clone(), path.clone());
            }
            exists || !others.is_empty()
        });

        for (root, checkout) in self.checkouts.extract_if(.., |root, _| !wanted.contains_key(root)) {
            let was_unwatched =
                !self.roots.contains_key(&checkout.scanner.found_from) && worktrees::exists(&root);
            checkout.stop(&mut self.watches);
            if !was_unwatched {
                (self.notify)(Event::Gone(root));
            }
        }
        for (root, found_from) in wanted {
            let scanner =
                || Scanner::new(root.clone(), found_from.clone(), self.roots[&found_from].options.clone());
            let checkout = self.checkouts.entry(root.clone()).or_insert_with(|| Watched::new(scanner()));
            if checkout.scanner.found_from != found_from {
                checkout.scanner = scanner();
                checkout.suspect_everything();
            }
        }
    }
}

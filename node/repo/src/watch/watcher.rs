//! Hands each change to the clone that it concerns, and gives a clone a thread while it has work.
//!
//! A clone scans one of its worktrees at a time. Clones never wait for each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SendError, Sender};
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, Result};
use presence_system::{System, memory};

use super::backends::Open;
use super::touches::{Touched, Touches};
use super::watched_clone::{Input, WatchedClone};
use super::watches::{CloneId, Notice, Watches};
use super::{Event, backends};
use crate::checkout::{Options, worktrees};

/// We take at most this many messages before we start due work, so that a flood of changes cannot put it off for ever.
const MAX_BATCH: usize = 1000;
/// We remember this many changes for a clone that is being scanned. Past that, its next scan is a full one.
const MAX_BACKLOG: usize = 50_000;
/// Further threads run at a low priority, or the scans of many rooms at a start would hold up hooks.
const FULL_SPEED_THREADS: usize = 2;
/// A cookie's event takes microseconds, so one that takes this long has been lost.
const COOKIE_TIMEOUT: Duration = Duration::from_millis(500);

enum Message {
    Watch(PathBuf, Options),
    /// Every clone gets the input, and the one that has the checkout acts on it.
    Broadcast(Input),
    Notice(Notice),
    /// Asks what has been touched in the checkout at `root`.
    Touched {
        root: PathBuf,
        cookies: PathBuf,
        reader: Sender<Touched>,
    },
    /// A clone's thread has finished, and hands the clone back with its events.
    Worked(CloneId, Box<WatchedClone>, Vec<Event>),
    Stop,
}

/// The handle of the thread that watches checkouts. No method waits for the disk, and dropping the handle
/// ends the thread.
pub struct Watcher {
    inbox: Sender<Message>,
}

impl Watcher {
    pub fn start(notify: impl Fn(Event) + Send + 'static) -> Result<Self> {
        Self::start_on(System::NATIVE, Box::new(backends::native), notify)
    }

    pub(crate) fn start_on(
        system: System,
        open: Open,
        notify: impl Fn(Event) + Send + 'static,
    ) -> Result<Self> {
        memory::keep_little();
        let (inbox, messages) = mpsc::channel();
        let notices = inbox.clone();
        let watches = Watches::new(system, open, move |notice| {
            _ = notices.send(Message::Notice(notice))
        })?;
        let dispatcher = Dispatcher {
            notify,
            inbox: inbox.clone(),
            watches: Arc::new(watches),
            clones: BTreeMap::new(),
            touches: Touches::default(),
            cookies_made: 0,
        };
        thread::Builder::new()
            .name("checkouts".into())
            .spawn(move || dispatcher.run(&messages))
            .context(
                "No thread could be started to watch checkouts. Raise the limit on processes.",
            )?;
        Ok(Self { inbox })
    }

    /// Watches the checkout at the canonical path `root`, and the other worktrees of its clone as
    /// they come and go. Calling it again replaces the options.
    pub fn watch(&self, root: PathBuf, options: Options) {
        self.send(Message::Watch(root, options));
    }

    /// Stops watching `root` and the worktrees that were found from it, without an event.
    pub fn unwatch(&self, root: &Path) {
        self.send(Message::Broadcast(Input::Unwatch(root.to_owned())));
    }

    /// Scans the checkout at `root` now, and reports the result even if it is the same.
    pub fn refresh(&self, root: &Path) {
        self.send(Message::Broadcast(Input::Refresh(root.to_owned())));
    }

    /// Scans these files of the checkout at `root` without the usual delay, and reports a snapshot that
    /// was begun after this call, even if it is the same. The paths count from `root`.
    pub fn look_at(&self, root: &Path, paths: Vec<String>) {
        self.send(Message::Broadcast(Input::LookAt(root.to_owned(), paths)));
    }

    /// Scans the checkouts among `roots` whose turn it is, in case their mount sends no events. Call it often.
    pub fn audit(&self, roots: BTreeSet<PathBuf>) {
        if !roots.is_empty() {
            self.send(Message::Broadcast(Input::Audit(Arc::new(roots))));
        }
    }

    /// Has scans of `root` report on a file in a submodule, where they otherwise do not look.
    pub fn follow(&self, root: &Path, path: &str) {
        self.send(Message::Broadcast(Input::Follow(
            root.to_owned(),
            path.to_owned(),
        )));
    }

    /// `cookies` is a folder of our own, in which files may be made and deleted.
    pub fn touches(&self, cookies: PathBuf) -> TouchReader {
        TouchReader {
            inbox: self.inbox.clone(),
            cookies,
        }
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

/// Asks the watcher which files were touched. It waits for the answer, so use it on a thread that may block.
pub struct TouchReader {
    inbox: Sender<Message>,
    cookies: PathBuf,
}

impl TouchReader {
    /// What may have changed in a checkout between the last call and this one.
    pub fn take(self, root: &Path) -> Touched {
        let (reader, answer) = mpsc::channel();
        _ = self.inbox.send(Message::Touched {
            root: root.into(),
            cookies: self.cookies,
            reader,
        });
        answer.recv_timeout(COOKIE_TIMEOUT).unwrap_or_default()
    }
}

enum Slot {
    Resting(Box<WatchedClone>),
    /// The clone is on a thread of its own, and takes these inputs when it is back.
    Working(Vec<Input>),
}

impl Slot {
    fn due(&self) -> Option<Instant> {
        match self {
            Self::Resting(clone) => clone.due(),
            Self::Working(_) => None,
        }
    }

    fn handle(&mut self, input: Input) {
        match self {
            Self::Resting(clone) => clone.handle(input),
            Self::Working(backlog) => {
                if backlog.len() >= MAX_BACKLOG {
                    backlog.retain(|input| !matches!(input, Input::Changed(_) | Input::Overflow));
                    backlog.push(Input::Overflow);
                }
                backlog.push(input);
            }
        }
    }
}

struct Dispatcher<F> {
    notify: F,
    inbox: Sender<Message>,
    watches: Arc<Watches>,
    clones: BTreeMap<CloneId, Slot>,
    touches: Touches,
    cookies_made: u64,
}

impl<F: Fn(Event)> Dispatcher<F> {
    fn run(mut self, messages: &Receiver<Message>) {
        loop {
            let first = match self.clones.values().filter_map(Slot::due).min() {
                Some(due) => messages
                    .recv_timeout(due.saturating_duration_since(Instant::now()))
                    .ok(),
                None => messages.recv().ok(),
            };
            for message in first.into_iter().chain(messages.try_iter().take(MAX_BATCH)) {
                match message {
                    Message::Watch(root, options) => self.watch(root, options),
                    Message::Broadcast(input) => self.broadcast(&input),
                    Message::Notice(Notice::Overflow) => self.broadcast(&Input::Overflow),
                    Message::Notice(Notice::Changed(paths)) => {
                        for path in &paths {
                            self.route(path);
                        }
                    }
                    Message::Touched {
                        root,
                        cookies,
                        reader,
                    } => self.ask_touches(root, &cookies, reader),
                    Message::Worked(id, clone, events) => {
                        for event in events {
                            (self.notify)(event);
                        }
                        self.take_back(id, clone);
                    }
                    Message::Stop => return,
                }
            }
            self.start_backlogs();
            self.start_due_work();
        }
    }

    fn watch(&mut self, root: PathBuf, options: Options) {
        if !worktrees::exists(&root) {
            return (self.notify)(Event::Gone(root));
        }
        let id = CloneId::from(worktrees::common_dir(&root));
        // The folder may have belonged to another clone before.
        for (other, slot) in &mut self.clones {
            if *other != id {
                slot.handle(Input::Unwatch(root.clone()));
            }
        }
        self.touches.watch(root.clone(), id.clone());
        let new = || {
            Slot::Resting(Box::new(WatchedClone::new(
                id.clone(),
                self.watches.clone(),
            )))
        };
        self.clones
            .entry(id.clone())
            .or_insert_with(new)
            .handle(Input::Watch(root, options));
    }

    /// A cookie is an empty file that we make. When its event arrives, all earlier events have arrived too.
    fn ask_touches(&mut self, root: PathBuf, cookies: &Path, reader: Sender<Touched>) {
        self.cookies_made += 1;
        let cookie = cookies.join(self.cookies_made.to_string());
        // The folder gets its watch at the first cookie, and again after it has been deleted.
        let is_made = (self.watches.has_cookie_watch() && File::create(&cookie).is_ok())
            || (self.watches.watch_cookies(cookies) && File::create(&cookie).is_ok());
        if is_made {
            _ = fs::remove_file(&cookie);
            self.touches.await_cookie(cookie, root, reader);
        } else {
            self.touches.answer(&root, &reader, false);
        }
    }

    fn broadcast(&mut self, input: &Input) {
        match input {
            Input::Overflow => self.touches.overflow(),
            Input::Unwatch(root) => self.touches.unwatch(root),
            _ => {}
        }
        for slot in self.clones.values_mut() {
            slot.handle(input.clone());
        }
    }

    fn route(&mut self, changed: &Path) {
        let concerned = self.watches.concerned_with(changed);
        self.touches
            .notice(changed, |clone| concerned.contains(clone));
        for id in concerned {
            if let Some(slot) = self.clones.get_mut(&id) {
                slot.handle(Input::Changed(changed.to_owned()));
            }
        }
    }

    fn take_back(&mut self, id: CloneId, mut clone: Box<WatchedClone>) {
        if let Some(Slot::Working(backlog)) = self.clones.remove(&id) {
            for input in backlog {
                clone.handle(input);
            }
        }
        self.touches
            .after_scan(&id, clone.due().is_none(), clone.gets_events());
        if !clone.is_empty() {
            self.clones.insert(id, Slot::Resting(clone));
        }
        memory::trim();
    }

    /// Parsing has a thread of its own, so that the scan of the next edit does not wait for it.
    fn start_backlogs(&mut self) {
        for slot in self.clones.values_mut() {
            if let Slot::Resting(clone) = slot
                && let Some((root, backlog)) = clone.take_backlog()
            {
                let inbox = self.inbox.clone();
                in_background(false, move || {
                    backlog.run();
                    _ = inbox.send(Message::Broadcast(Input::Parsed(root)));
                });
            }
        }
    }

    /// The clone that has been due for longest goes first.
    fn start_due_work(&mut self) {
        let mut working = self
            .clones
            .values()
            .filter(|slot| matches!(slot, Slot::Working(_)))
            .count();
        let now = Instant::now();
        let mut due: Vec<_> = self
            .clones
            .iter_mut()
            .filter(|(_, slot)| slot.due().is_some_and(|due| due <= now))
            .collect();
        due.sort_by_cached_key(|(_, slot)| slot.due());
        for (id, slot) in due {
            let Slot::Resting(mut clone) = mem::replace(slot, Slot::Working(Vec::new())) else {
                continue;
            };
            let id = id.clone();
            let inbox = self.inbox.clone();
            working += 1;
            let gives_way = working > FULL_SPEED_THREADS && !clone.is_awaited();
            in_background(gives_way, move || {
                let events = catch_unwind(AssertUnwindSafe(|| clone.work())).unwrap_or_default();
                _ = inbox.send(Message::Worked(id, clone, events));
            });
        }
    }
}

/// The thread ends with the job, so that a resting clone keeps no stack. If no thread can be started,
/// the job runs here.
fn in_background<Job: FnOnce() + Send + 'static>(gives_way: bool, job: Job) {
    let (hand_over, handed) = mpsc::channel::<Job>();
    _ = thread::Builder::new().name("scan".into()).spawn(move || {
        if gives_way {
            presence_system::lower_thread_priority();
        }
        if let Ok(job) = handed.recv() {
            job();
        }
    });
    if let Err(SendError(job)) = hand_over.send(job) {
        job();
    }
}

//! Gets a hook's request to the daemon, without ever waiting past a deadline.

use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use presence_system::error::Kind;
use serde::de::DeserializeOwned;

use crate::api::client::{Connection, Query, START_POLL};
use crate::api::{HookCall, client, spool};
use crate::settings::home::Home;

/// A daemon that fails this often in a row will not start.
const MAX_STARTS: u32 = 3;

/// What to do when no daemon listens.
#[derive(Clone, Copy)]
pub enum IfAbsent<'a> {
    GiveUp,
    Start,
    /// The event is also left on disk, so that it counts although the hook may give up.
    SpoolAndStart(&'a HookCall),
}

enum Progress<T> {
    /// The daemon has the request, or will have when it wakes.
    Sent,
    Answered(T),
    Undelivered,
    Failed,
}

pub struct Delivery<'a, T> {
    home: &'a Home,
    query: &'a dyn Fn() -> Query<T>,
    if_absent: IfAbsent<'a>,
    /// Of the attempt that is under way.
    progress: Option<Receiver<Progress<T>>>,
    is_sent: bool,
    daemon: Option<Child>,
    starts: u32,
}

impl<'a, T: DeserializeOwned + Send + 'static> Delivery<'a, T> {
    pub fn new(home: &'a Home, query: &'a dyn Fn() -> Query<T>, if_absent: IfAbsent<'a>) -> Self {
        Self {
            home,
            query,
            if_absent,
            progress: None,
            is_sent: false,
            daemon: None,
            starts: 0,
        }
    }

    /// `None` at the deadline, or earlier if no answer can come. It may be called again with a later one.
    pub fn answer_by(&mut self, deadline: Instant) -> Option<T> {
        loop {
            let progress = self
                .progress
                .get_or_insert_with(|| attempt(self.home.clone(), (self.query)()));
            match progress
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
                .ok()?
            {
                Progress::Sent => self.is_sent = true,
                Progress::Answered(answer) => return Some(answer),
                Progress::Failed => return None,
                Progress::Undelivered => {
                    self.progress = None;
                    self.is_sent = false;
                    self.start_daemon()?;
                    if Instant::now() >= deadline {
                        return None;
                    }
                    thread::sleep(START_POLL);
                }
            }
        }
    }

    /// Leaves the event for a later daemon, unless this one has it.
    pub fn give_up(mut self) {
        if !self.is_sent && self.starts == 0 {
            self.start_daemon();
        }
    }

    /// `None` if there is no point in waiting for one.
    fn start_daemon(&mut self) -> Option<()> {
        // One that exits with success has lost the race to another, which will do as well.
        let has_failed = |daemon: &mut Child| {
            daemon
                .try_wait()
                .is_ok_and(|it| it.is_some_and(|exit| !exit.success()))
        };
        if !self.daemon.as_mut().is_none_or(has_failed) {
            return Some(());
        }
        match self.if_absent {
            IfAbsent::GiveUp => return None,
            _ if self.starts == MAX_STARTS => return None,
            IfAbsent::SpoolAndStart(call) if self.starts == 0 => _ = spool::put(self.home, call),
            IfAbsent::SpoolAndStart(_) | IfAbsent::Start => {}
        }
        self.starts += 1;
        self.daemon = Some(client::start_daemon(self.home).ok()?);
        Some(())
    }
}

/// On a thread of its own, since even connecting can block on a daemon that hangs.
fn attempt<T: DeserializeOwned + Send + 'static>(
    home: Home,
    query: Query<T>,
) -> Receiver<Progress<T>> {
    let (progress, reports) = mpsc::channel();
    thread::spawn(move || {
        let connection = Connection::open(&home).ok().flatten();
        let sent = connection
            .and_then(|mut connection| connection.send(&query).is_ok().then_some(connection));
        let Some(mut connection) = sent else {
            return progress.send(Progress::Undelivered).ok();
        };
        progress.send(Progress::Sent).ok()?;
        let outcome = match connection.receive(&query).and_then(|answer| answer.parse()) {
            Ok(answer) => Progress::Answered(answer),
            Err(error) if Kind::of(&error) == Kind::Departed => Progress::Undelivered,
            Err(_) => Progress::Failed,
        };
        progress.send(outcome).ok()
    });
    reports
}

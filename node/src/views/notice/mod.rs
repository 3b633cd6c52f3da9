//! `watch --notify`: the terminal's bell and title, and a notice on the desktop.

mod desktop;
mod queue;

use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use anyhow::Result;
use tokio::sync::watch;

use self::queue::AlertQueue;
use crate::views::scene::{Alert, Showing};

const BELL: &str = "\x07";
const KEEP_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";

pub struct Notifier {
    feed: watch::Receiver<Showing>,
    queue: AlertQueue,
    title: String,
    has_failed: bool,
}

impl Notifier {
    pub fn new(mut feed: watch::Receiver<Showing>) -> Self {
        let queue = AlertQueue::new(alerts(&feed.borrow()), Instant::now());
        feed.mark_changed();
        to_terminal(KEEP_TITLE);
        Self {
            feed,
            queue,
            title: String::new(),
            has_failed: false,
        }
    }

    /// Waits for the next change or notice, and acts on it. It may be cancelled at any time, and fails
    /// at most once.
    pub async fn step(&mut self) -> Result<()> {
        let due = self.queue.due();
        tokio::select! {
            Ok(()) = self.feed.changed() => self.take_in(),
            () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => {
                to_terminal(BELL);
                let raised = desktop::raise(&self.queue.take(Instant::now()));
                if raised.is_err() && !self.has_failed {
                    self.has_failed = true;
                    return raised;
                }
            }
            else => std::future::pending().await,
        }
        Ok(())
    }

    fn take_in(&mut self) {
        let showing = self.feed.borrow_and_update();
        self.queue.take_in(alerts(&showing), Instant::now());
        if self.title != showing.title() {
            self.title = showing.title();
            to_terminal(&format!("\x1b]2;{}\x1b\\", self.title));
        }
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        to_terminal(RESTORE_TITLE);
    }
}

fn alerts(showing: &Showing) -> Vec<Alert> {
    showing
        .scenes
        .iter()
        .flat_map(|scene| scene.alerts.clone())
        .collect()
}

/// Writes a control sequence to stdout or stderr, whichever is a terminal, so that a pipe gets none.
fn to_terminal(sequence: &str) {
    let write = |terminal: &mut dyn Write| {
        terminal
            .write_all(sequence.as_bytes())
            .and_then(|()| terminal.flush())
    };
    if io::stdout().is_terminal() {
        _ = write(&mut io::stdout());
    } else if io::stderr().is_terminal() {
        _ = write(&mut io::stderr());
    }
}

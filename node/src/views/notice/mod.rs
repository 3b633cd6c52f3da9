//! `watch --notify`: the terminal's bell and title, and a notice on the desktop.

mod desktop;
mod gathering;

use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use anyhow::Result;
use tokio::sync::watch;

use self::gathering::Gathering;
use crate::views::scene::{Alert, Showing};

const BELL: &str = "\x07";
const KEEP_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";

pub struct Notifier {
    feed: watch::Receiver<Showing>,
    gathering: Gathering,
    title: String,
    has_failed: bool,
}

impl Notifier {
    pub fn new(mut feed: watch::Receiver<Showing>) -> Self {
        let gathering = Gathering::new(alerts(&feed.borrow()), Instant::now());
        feed.mark_changed();
        to_terminal(KEEP_TITLE);
        Self {
            feed,
            gathering,
            title: String::new(),
            has_failed: false,
        }
    }

    /// Waits for the next change or notice, and acts on it. It may be cancelled at any time, and fails
    /// at most once.
    pub async fn step(&mut self) -> Result<()> {
        let due = self.gathering.due();
        tokio::select! {
            Ok(()) = self.feed.changed() => self.take_in(),
            () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => {
                to_terminal(BELL);
                let raised = desktop::raise(&self.gathering.take(Instant::now()));
                if raised.is_err() && !std::mem::replace(&mut self.has_failed, true) {
                    return raised;
                }
            }
            else => std::future::pending().await,
        }
        Ok(())
    }

    fn take_in(&mut self) {
        let showing = self.feed.borrow_and_update();
        self.gathering.take_in(alerts(&showing), Instant::now());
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

/// Output that goes to a pipe stays clean.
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

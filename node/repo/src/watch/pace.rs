//! Decides when the next scan is due, so that a burst of changes causes few scans.

use std::time::{Duration, Instant};

/// A save is several writes, and a scan between them would report an emptied file.
const SETTLE: Duration = Duration::from_millis(20);
/// After a scan we rest for as long as it took, within these bounds, so a burst gets half a core at most.
const MIN_REST: Duration = Duration::from_millis(100);
const MAX_REST: Duration = Duration::from_secs(1);
/// How often we scan a checkout that cannot be watched, or whose last scan failed.
pub const RETRY: Duration = Duration::from_secs(10);

pub struct Pace {
    due: Option<Instant>,
    rested_at: Instant,
}

impl Pace {
    pub fn due_now() -> Self {
        let now = Instant::now();
        Self {
            due: Some(now),
            rested_at: now,
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    pub fn hurry(&mut self) {
        self.no_later_than(Instant::now());
    }

    pub fn after_change(&mut self) {
        self.no_later_than(self.rested_at.max(Instant::now() + SETTLE));
    }

    pub fn after_failure(&mut self) {
        self.no_later_than(Instant::now() + RETRY);
    }

    /// Begins the rest after a scan that began at `started`.
    pub fn rest(&mut self, started: Instant) {
        self.rested_at = Instant::now() + started.elapsed().clamp(MIN_REST, MAX_REST);
        self.due = None;
    }

    fn no_later_than(&mut self, time: Instant) {
        self.due = Some(self.due.map_or(time, |due| due.min(time)));
    }
}

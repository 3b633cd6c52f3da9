//! Lets a scan or a comparison go on without the parses that it needs, so that a conflict over lines
//! never waits for one.
//!
//! Inside [`Backlog::collect`], a [`Parsed`] value that is not ready is put off. The caller publishes
//! what it has, runs the backlog on another thread, and then does its work again. Anywhere else, a
//! value is parsed when it is asked for.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// This much source takes a few milliseconds, which is less than doing the work twice would.
const MAX_BYTES_AT_ONCE: usize = 16 * 1024;
/// A backlog holds about this much source. The rest is asked for again in the next round.
const MAX_HELD_BYTES: usize = 2 << 20;
/// A parse that was given up is tried again after this long, since the machine may have been busy.
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// Backlogs take turns, so that they hold one syntax tree and leave the other cores to the rest.
static TURN: Mutex<()> = Mutex::new(());

thread_local! {
    static COLLECTING: RefCell<Option<Backlog>> = const { RefCell::new(None) };
}

/// The parses that were put off.
#[derive(Default)]
pub struct Backlog {
    parses: Vec<Box<dyn FnOnce() + Send>>,
    parsed_bytes: usize,
    held_bytes: usize,
}

impl Backlog {
    /// Runs `work`. Its result is final only if the backlog is empty.
    pub fn collect<T>(work: impl FnOnce() -> T) -> (T, Self) {
        /// A thread that has panicked may be used again.
        struct Reset;
        impl Drop for Reset {
            fn drop(&mut self) {
                COLLECTING.take();
            }
        }
        let _reset = Reset;
        COLLECTING.set(Some(Self::default()));
        let result = work();
        (result, COLLECTING.take().unwrap_or_default())
    }

    /// Whether this thread's backlog would drop a further parse, so that its source need not be read.
    pub(crate) fn is_full() -> bool {
        let is_full = |backlog: &Self| backlog.held_bytes >= MAX_HELD_BYTES;
        COLLECTING.with_borrow(|backlog| backlog.as_ref().is_some_and(is_full))
    }

    pub fn is_empty(&self) -> bool {
        self.parses.is_empty()
    }

    pub fn run(self) {
        for parse in self.parses {
            let _turn = TURN.lock();
            parse();
        }
    }
}

/// The result of a parse, which may not have been made yet. Its clones share that result.
pub struct Parsed<T>(Arc<OnceLock<Result<T, GaveUpAt>>>);

type GaveUpAt = Instant;

impl<T> Default for Parsed<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Parsed<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + Sync + 'static> Parsed<T> {
    /// Returns `None` while it is due, and if it was given up.
    pub fn get(&self) -> Option<&T> {
        self.0.get()?.as_ref().ok()
    }

    /// Whether the parse has yet to be made.
    pub fn is_due(&self) -> bool {
        self.0.get().is_none()
    }

    pub fn is_given_up(&self) -> bool {
        self.0.get().is_some_and(Result::is_err)
    }

    /// Whether it was given up so long ago that a new value should replace it.
    pub fn has_expired(&self) -> bool {
        matches!(self.0.get(), Some(Err(at)) if at.elapsed() > RETRY_AFTER)
    }

    /// Runs `parse`, which reads `bytes` of source and returns `None` to give up, or puts it off.
    pub fn request(&self, bytes: usize, parse: impl FnOnce() -> Option<T> + Send + 'static) {
        let wanted = Arc::downgrade(&self.0);
        let parse = move || {
            // Nobody waits for a version that has been edited again.
            if let Some(result) = wanted.upgrade() {
                result.get_or_init(|| {
                    let parsed = catch_unwind(AssertUnwindSafe(parse)).unwrap_or_default();
                    parsed.ok_or_else(Instant::now)
                });
            }
        };
        let at_once = COLLECTING.with_borrow_mut(|backlog| {
            let Some(backlog) = backlog else {
                return Some(parse);
            };
            if backlog.parsed_bytes + bytes <= MAX_BYTES_AT_ONCE {
                backlog.parsed_bytes += bytes;
                return Some(parse);
            }
            if backlog.held_bytes < MAX_HELD_BYTES {
                backlog.held_bytes += bytes;
                backlog.parses.push(Box::new(parse));
            }
            None
        });
        if let Some(parse) = at_once {
            parse();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_parse_is_put_off_and_only_while_a_backlog_is_collected() {
        let requested = |bytes| {
            let parsed = Parsed::default();
            parsed.request(bytes, || Some(1));
            parsed
        };
        let ([small, large], backlog) = Backlog::collect(|| [10, 1 << 20].map(requested));
        assert_eq!(small.get(), Some(&1));
        assert!(large.is_due());
        backlog.run();
        assert_eq!(large.get(), Some(&1));
        assert_eq!(requested(1 << 20).get(), Some(&1));
    }

    #[test]
    fn a_parse_that_panics_is_given_up() {
        let parsed = Parsed::<()>::default();
        parsed.request(1, || panic!("a fault in a grammar"));
        assert!(parsed.is_given_up());
    }
}

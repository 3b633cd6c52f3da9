//! Shares connections to the store among threads, and says when it is to be trimmed.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::store::{self, Store};

const IDLE_CONNECTIONS: usize = 2;
const TRIM_AFTER_BYTES: u64 = 32 << 20;
const TRIM_EVERY: Duration = Duration::from_secs(3600);

pub struct Stores {
    folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Vec<Store>,
    untrimmed_bytes: u64,
    trimmed_at: Option<Instant>,
}

impl Stores {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            state: Mutex::default(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes the store anew if it has been deleted.
    pub fn with<T>(&self, work: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let current = store::identity(&self.folder);
        self.state().idle.retain(|store| store.identity == current);
        let idle = self.state().idle.pop();
        let store = idle.map_or_else(|| Store::open(&self.folder), Ok)?;
        let result = work(&store);
        let mut state = self.state();
        if state.idle.len() < IDLE_CONNECTIONS {
            state.idle.push(store);
        }
        result
    }

    pub(super) fn count_added(&self, bytes: u64) {
        self.state().untrimmed_bytes += bytes;
    }

    /// True for one caller each time that trimming is due.
    pub fn take_turn_to_trim(&self) -> bool {
        let mut state = self.state();
        let is_due = state.untrimmed_bytes > TRIM_AFTER_BYTES
            || state.trimmed_at.is_none_or(|at| at.elapsed() >= TRIM_EVERY);
        if is_due {
            state.untrimmed_bytes = 0;
            state.trimmed_at = Some(Instant::now());
        }
        is_due
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! Watches working trees, and has each scanned when something in it changes.

mod audit;
pub(crate) mod backends;
mod pace;
mod touches;
mod watched;
mod watched_clone;
mod watcher;
mod watches;

use std::path::PathBuf;

pub use self::touches::Touched;
pub use self::watcher::{TouchReader, Watcher};
use crate::checkout::Snapshot;

#[derive(Clone, Debug)]
pub enum Event {
    /// At the start, when something changed, and in answer to [`Watcher::refresh`] and [`Watcher::look_at`].
    Scanned(Box<Snapshot>),
    /// The checkout was deleted or moved.
    Gone(PathBuf),
    /// The last snapshot may be out of date. Holds until the next [`Event::Scanned`].
    Failed { root: PathBuf, reason: String },
}

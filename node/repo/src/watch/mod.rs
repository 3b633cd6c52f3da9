//! Watches working trees, and has each scanned when something in it changes.
//!
//! The system's events arrive through `backends` and `watches`. `watcher` hands each to the `watched_clone`
//! that it concerns, which has one `watched` for each of its checkouts. `pace` and `audit` decide when to scan,
//! and `settling` holds a scan back while git is rewriting the files.

mod audit;
pub(crate) mod backends;
mod pace;
pub(crate) mod settling;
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
    /// This comes at the start, when something changed, and in answer to [`Watcher::refresh`] and [`Watcher::look_at`].
    Scanned(Box<Snapshot>),
    /// The checkout was deleted or moved.
    Gone(PathBuf),
    /// The last snapshot may be out of date. That holds until the next [`Event::Scanned`].
    Failed { root: PathBuf, reason: String },
}

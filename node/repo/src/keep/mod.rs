//! Keeps a private copy of each uncommitted version of a file, so that work which is destroyed can be
//! restored. The copies also tell whose work a change is, and when an agent's work has gone.
//!
//! A [`Keeper`] looks at a checkout before and after each action of an agent, and after each scan.
//! `survey` finds the paths that have changed, `action` says who changed them, `change` decides what has
//! become of the last version, and `succession` stores the result. `restore` brings a version back.
//!
//! All that matters is in the [`Store`]. So a hook can look by itself while the daemon is down.

mod action;
mod change;
mod keeper;
mod merge;
mod news;
mod remains;
pub mod restore;
mod staged;
mod store;
mod stores;
mod succession;
mod survey;
#[cfg(all(test, unix))]
mod tests;
mod texts;
mod version;

use std::time::Duration;

use presence_proto::text::RepoPath;

pub use self::action::{Action, Tool};
pub use self::keeper::{Ending, Keeper, Look};
pub use self::news::{Fate, News};
pub use self::store::Store;
pub use self::stores::Stores;
pub use self::version::Author;

/// How long a version is kept after it has left the working tree.
pub const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 3600);
/// Copying a larger file would take more time than a hook has.
pub const MAX_FILE_BYTES: u64 = 16 << 20;
/// Twenty agents that each write 400 versions of 25 KiB a day fill a third of this in a week.
pub const MAX_STORE_BYTES: u64 = 4 << 30;
/// This limits the earlier versions of one path, so that a database or a log cannot crowd out the rest.
const MAX_PATH_BYTES: u64 = 128 << 20;
/// Past this many uncommitted files in a checkout, untracked ones are taken for build output.
pub const MAX_FILES: usize = 10_000;

/// Words the files whose present version is not kept.
pub fn left_out_warning(paths: &[RepoPath]) -> Option<String> {
    let which = match paths {
        [] => return None,
        [only] => format!("{only} is"),
        [first, rest @ ..] => format!("{first} and {} more are", rest.len()),
    };
    Some(format!(
        "{which} not being kept, because a file may have {} MiB and the store {} GiB. Commit or ignore such files.",
        MAX_FILE_BYTES >> 20,
        MAX_STORE_BYTES >> 30
    ))
}

//! Reads working trees, and compares their footprints with those of peers.
//!
//! Nothing here writes to a repository or uses the network.

mod audit;
mod commits;
mod compare;
pub mod contents;
pub mod describe;
pub mod diff;
pub mod disk;
mod filters;
pub mod finding;
mod folders;
pub mod git;
mod history;
pub mod locate;
mod moves;
mod pace;
mod position;
pub mod quiet;
pub mod reflog;
pub mod renames;
pub mod repo;
mod scan;
mod shared;
mod spelling;
mod status;
pub mod symbols;
#[cfg(test)]
pub mod tests;
mod touches;
pub mod trunks;
mod untouched;
mod watch_backends;
mod watched;
mod watched_clone;
mod watcher;
mod watches;
pub mod worktrees;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use globset::GlobSet;
use presence_proto::footprint::Footprint;
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;

pub use commits::{Commit, commits_made};
pub use compare::{ChangedLines, Comparer, Liveness, Lookup, version_of};
use finding::Break;
pub use folders::{current_branch, work_among};
pub use spelling::Spelling;
pub use status::{Scope, Uncommitted, is_uncommitted, submodule_of, uncommitted_among, with_folders};
pub use touches::Touched;
pub use watcher::Watcher;

use crate::settings::{BranchGlobs, has_secret_name};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Paths that stay out of the footprint, as does everything in a folder that matches.
    pub exclude: GlobSet,
    /// The name of the room's remote in this clone.
    pub remote: Option<String>,
    /// Further branches that work is merged into, such as `release/*`.
    pub trunks: BranchGlobs,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// At the start, when something changed, and in answer to [`Watcher::refresh`] and [`Watcher::look_at`].
    Scanned(Box<Snapshot>),
    /// The checkout was deleted or moved.
    Gone(PathBuf),
    /// The last snapshot may be out of date. Holds until the next [`Event::Scanned`].
    Failed { root: PathBuf, reason: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    pub root: PathBuf,
    pub branch: Option<String>,
    pub head: Option<String>,
    /// The commit that the footprint counts from.
    pub base: Option<String>,
    /// The branch that this work will merge into, as in `origin/main`. A bare clone may have no ref
    /// by that name.
    pub target: Option<String>,
    /// Git's `user.name`.
    pub user: Option<String>,
    /// Staged, unstaged and untracked paths and submodule pointers. Complete, with excluded paths
    /// too, so it must not leave this machine.
    pub uncommitted: BTreeSet<String>,
    /// Those of `uncommitted` in which a merge, a rebase or a stash has left a conflict.
    pub unresolved: BTreeSet<RepoPath>,
    /// Files in submodules that [`Watcher::follow`] asked about, and whether each is uncommitted there.
    pub followed: BTreeMap<String, bool>,
    /// The footprint's paths that have a git `filter` attribute. Nothing was read from those files.
    pub filtered: BTreeSet<String>,
    /// The files that [have a secret's name](has_secret_name) but are tracked, and so are none.
    pub false_secrets: BTreeSet<String>,
    pub unpushed: bool,
    /// The latest change to an uncommitted file, or the last unpushed commit.
    pub last_activity: Option<Timestamp>,
    /// When the scan began. Unless it answers a refresh, it may lack a change made just before, of
    /// which the system had not yet told us. [`is_uncommitted`] has no such lag.
    pub scanned_at: Timestamp,
    pub footprint: Arc<Footprint>,
    /// Changed files for which the footprint has no room. Untracked ones are left out first.
    pub left_out: u32,
    /// What became of each definition that the footprint lists as broken.
    pub breaks: Arc<BTreeMap<(RepoPath, Name), Break>>,
}

impl Snapshot {
    /// Whether the file is untracked and has a secret's usual name. Nothing of it may leave the machine.
    pub fn is_secret(&self, path: &str) -> bool {
        has_secret_name(path) && !self.false_secrets.contains(path)
    }
}

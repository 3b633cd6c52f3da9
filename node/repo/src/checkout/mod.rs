//! Scans a working tree into a [`Snapshot`] of its work.
//!
//! A snapshot's *footprint* lists the changed files with their changed lines and symbols. It counts from the
//! *base*, the latest commit that the team shares. A *trunk* is a branch that work is merged into.
//!
//! Nothing here writes to a repository or uses the network.

mod commits;
pub(crate) mod contents;
pub(crate) mod describe;
pub(crate) mod disk;
mod filters;
pub(crate) mod folders;
mod moves;
mod names;
pub(crate) mod operation;
mod position;
pub(crate) mod scan;
mod secrets;
pub(crate) mod shared;
pub(crate) mod status;
mod taken;
mod target;
pub(crate) mod trunks;
mod untouched;
pub(crate) mod worktrees;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub use commits::{Commit, commits_made};
pub use folders::{current_branch, work_among};
use globset::GlobSet;
use presence_proto::footprint::Footprint;
use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;
pub use secrets::has_secret_name;
pub use status::{Scope, Uncommitted, is_uncommitted, submodule_of, uncommitted_among};
pub use worktrees::is_bare;

use crate::compare::work::Work;
use crate::git::BranchGlobs;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Paths that stay out of the footprint, as does everything in a folder that matches.
    pub exclude: GlobSet,
    /// The name of the room's remote in this clone.
    pub remote: Option<String>,
    /// Further branches that work is merged into, such as `release/*`.
    pub trunks: BranchGlobs,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    pub root: PathBuf,
    /// During a rebase or a merge, this and `head` are what was checked out before it began.
    pub branch: Option<String>,
    pub head: Option<String>,
    /// The commit that the footprint counts from.
    pub base: Option<String>,
    /// The branch that this work will merge into, as in `origin/main`. A bare clone may have no ref
    /// by that name.
    pub target: Option<String>,
    /// Git's `user.name`.
    pub user: Option<String>,
    /// Staged, unstaged, untracked and autostashed paths, and submodule pointers. The set has excluded
    /// paths too, so it must not leave this machine.
    pub uncommitted: BTreeSet<String>,
    /// The uncommitted files in which a merge, a rebase or a stash has left a conflict.
    pub unresolved: BTreeSet<RepoPath>,
    /// A rebase or a merge is under way.
    pub(crate) is_interrupted: bool,
    /// Files in submodules that [`crate::watch::Watcher::follow`] asked about, and whether each is uncommitted there.
    pub followed: BTreeMap<String, bool>,
    /// The footprint's paths that have a git `filter` attribute. Nothing was read from those files.
    pub filtered: BTreeSet<String>,
    /// The files that [have a secret's name](has_secret_name) but are tracked, and so are not secret.
    pub false_secrets: BTreeSet<String>,
    pub unpushed: bool,
    /// The time of the latest change to an uncommitted file, or of the last unpushed commit.
    pub last_activity: Option<Timestamp>,
    /// When the scan began. Unless it answers a refresh, the snapshot may lack a change made just before, of
    /// which the system had not yet told us. [`is_uncommitted`] has no such lag.
    pub scanned_at: Timestamp,
    /// Every changed file. It has excluded paths too, so it must not leave this machine.
    pub work: Arc<Work>,
    /// The part of `work` that may be published, with its symbols.
    pub footprint: Arc<Footprint>,
    /// The number of changed files for which the footprint has no room. Untracked ones are left out first.
    pub left_out: u32,
    /// Some of the footprint's symbols are those of an earlier version, and are marked as cut. Another snapshot will follow.
    pub is_parsing: bool,
    /// The source files that are too many, too large or too hard to parse, and so have no symbols.
    pub unparsed: Vec<String>,
    /// The stamps of the files of attributes, which decide how git merges the changed files.
    pub attributes: Vec<crate::git::Stamp>,
}

impl Snapshot {
    /// Whether the file is untracked and has a secret's usual name. Nothing of it may leave the machine.
    pub fn is_secret(&self, path: &str) -> bool {
        has_secret_name(path) && !self.false_secrets.contains(path)
    }
}

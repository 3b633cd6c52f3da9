//! What a patch is made from, and what it lacks. The last three types are printed by `--json`.

use std::path::PathBuf;

use presence_proto::text::{Name, RepoPath};
use serde::{Deserialize, Serialize};

/// The other side's work, and where to find the commits that it builds on.
#[derive(Serialize, Deserialize)]
pub struct Side {
    /// The side's name.
    pub with: String,
    pub work: Work,
    /// A repository that has the remote's branches.
    pub branches: Option<PathBuf>,
    /// The ids of the trunks' tips. What they contain is not the other side's own work.
    pub trunks: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// Another checkout on this machine.
    Checkout(PathBuf),
    /// The id of a branch's tip.
    Pushed(Name),
    Shared {
        /// The commit to which the patch applies.
        parent: Name,
        /// The patch's bytes, in hexadecimal.
        patch: String,
        /// The files that the sharing checkout has changed by now and may not have pushed, and whether each is committed.
        unpushed: Vec<(RepoPath, bool)>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct PatchedFile {
    pub path: RepoPath,
    pub renamed_from: Option<RepoPath>,
    /// The numbers of lines added and removed.
    pub added: usize,
    pub removed: usize,
    pub binary: bool,
}

/// A changed file that a patch or a trial lacks.
#[derive(Serialize, Deserialize)]
pub struct LeftOut {
    pub path: RepoPath,
    pub reason: Omission,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    Excluded,
    Secret,
    Filtered,
    Unreadable,
    Submodule,
    NotShared,
}

impl LeftOut {
    pub fn new(path: impl ToString, reason: Omission) -> Self {
        Self {
            path: path.to_string().into(),
            reason,
        }
    }
}

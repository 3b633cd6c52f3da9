//! What `diff`, `share` and `try` get.

use std::path::PathBuf;

use presence_proto::text::{Name, RepoPath};
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Where the other side's work is. The command reads it from there, so the daemon holds no source for long.
#[derive(Serialize, Deserialize)]
pub struct Located {
    /// The side's name.
    pub with: String,
    pub work: Work,
    /// A repository that has the remote's branches.
    pub branches: Option<PathBuf>,
    /// What these commits have is not the other side's own work.
    pub trunks: Vec<String>,
    pub share: Option<ListedShare>,
    /// For a checkout on another machine, how to ask for its work.
    pub asking: Option<Error>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// Another checkout on this machine.
    Checkout(PathBuf),
    /// A commit.
    Pushed(Name),
    Shared {
        /// The commit to which it applies.
        parent: Name,
        /// In hex.
        patch: String,
        /// The files that its checkout has changed by now and may not have pushed, and whether each is committed.
        unpushed: Vec<(RepoPath, bool)>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedShare {
    /// What `diff` takes for it.
    pub with: String,
    pub local: bool,
    pub branch: Option<Name>,
    pub files_total: u32,
    pub age_secs: u64,
    /// Its checkout has changed since.
    pub behind: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Diff {
    pub schema: u32,
    pub with: String,
    /// `None` unless the work is a share.
    pub share: Option<ListedShare>,
    pub files: Vec<PatchedFile>,
    pub left_out: Vec<LeftOut>,
    /// For reading: bytes that are not UTF-8, and characters that could hide text, are spelt out.
    pub patch: String,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct PatchedFile {
    pub path: RepoPath,
    pub renamed_from: Option<RepoPath>,
    /// Lines.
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
        Self { path: path.to_string().into(), reason }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Shared {
    pub schema: u32,
    /// What members give to `diff`.
    pub with: String,
    pub files: Vec<PatchedFile>,
    pub left_out: Vec<LeftOut>,
    /// Of the patch.
    pub bytes: usize,
    /// It takes the place of an earlier share of this checkout.
    pub replaced: bool,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Withdrawn {
    pub schema: u32,
    /// How many shares were withdrawn.
    pub withdrawn: usize,
}

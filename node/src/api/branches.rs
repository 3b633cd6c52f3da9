//! What `branches` answers.

use presence_proto::text::{Line, Name, RepoPath};
use serde::{Deserialize, Serialize};

use super::Coverage;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branches {
    pub schema: u32,
    /// These are in the order of landing. Work that is in no wave comes last.
    pub branches: Vec<ListedBranch>,
    pub compared: Coverage,
    pub warnings: Vec<String>,
}

/// One piece of unmerged work. A checkout and its pushed branch are one piece.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedBranch {
    /// `origin/topic`, or `Wren@laptop` or `@laptop` for work that is not pushed. No two pieces have
    /// the same name, and the lists below use these names.
    pub with: String,
    pub user: Option<Name>,
    /// A session's task, or else the subject of the latest commit.
    pub task: Option<Line>,
    /// The checkouts in which the work goes on.
    pub checkouts: Vec<String>,
    /// Some of the work is only in a checkout.
    pub unpushed: bool,
    pub age_secs: u64,
    pub target: Option<String>,
    pub standing: BranchStanding,
    /// The other work with which git would stop.
    pub conflicts_with: Vec<String>,
    /// The other work with which it merges cleanly, and breaks.
    pub breaks_with: Vec<String>,
    /// Its files that conflict or break, with the target or with other work.
    pub paths: Vec<RepoPath>,
    pub stacked_on: Option<String>,
    /// This counts from 1. It is `None` unless the standing is clean.
    pub wave: Option<u32>,
}

/// How a piece of work stands against its own target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BranchStanding {
    Clean,
    Breaks,
    Conflicts,
    /// It could not be fully compared, and the gaps say why.
    Unknown,
    /// The target has all its changes, as after a squash.
    Landed,
}

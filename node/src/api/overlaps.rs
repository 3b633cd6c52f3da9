//! What `overlap` answers.

use std::path::PathBuf;

use presence_proto::text::{Line, Name, RepoPath};
use presence_repo::compare::clash::ClashKind;
use serde::{Deserialize, Serialize};

use super::{Completeness, Duplicate, ListedOverlap, Verdict};

#[derive(Serialize, Deserialize)]
pub struct Overlaps {
    pub schema: u32,
    /// The worst overlap comes first.
    pub overlaps: Vec<OverlapRow>,
    /// This is advice, and has no part in the verdict.
    pub duplicates: Vec<Duplicate>,
    pub compared: Coverage,
    pub warnings: Vec<String>,
}

/// One piece of another side's work, in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverlapRow {
    #[serde(flatten)]
    pub overlap: ListedOverlap,
    pub source: Source,
    /// The other side's name, such as `Wren@laptop`, `@laptop` or `origin/topic`.
    pub with: String,
    pub user: Option<Name>,
    pub branch: Option<Name>,
    pub task: Option<Line>,
    pub work: WorkState,
    /// `None` for uncommitted work.
    pub commit: Option<String>,
    /// The age of the other side's change.
    pub age_secs: u64,
    /// The first of `clashes`.
    pub clash: Option<SymbolClash>,
    /// Every break in the file. Only an overlap at the level `symbol` has any.
    pub clashes: Vec<SymbolClash>,
    /// Git would stop at this file, whatever the level.
    pub conflicts: bool,
    pub muted: bool,
    pub advisory: bool,
    /// Which of our checkouts the row is about. It is given when an answer covers several.
    #[serde(flatten)]
    pub our_side: Option<OurSide>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OurSide {
    /// `Wren@desk`, or `@desk` for a checkout with no session.
    pub ours: String,
    pub our_checkout: PathBuf,
    /// An id for the two sides, which stays the same while their sessions and branches change.
    pub pair: String,
}

/// Where the other side's work is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A checkout in which a listed session works.
    Session,
    /// A checkout's unshared work that has no session, or is on a machine that is offline.
    Parked,
    /// An unmerged branch on the remote.
    Branch,
    /// New commits on the branch that we will merge into.
    Trunk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkState {
    /// A session has named the file, and has not changed it yet.
    Planned,
    Uncommitted,
    /// The work is committed, and not known to be pushed.
    Committed,
    Pushed,
    Landed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymbolClash {
    pub symbol: Name,
    /// The type or scope that has the name.
    pub owner: Option<Name>,
    /// Whose change breaks the definition. The other side adds code that relies on it.
    pub defined_by: Party,
    pub their_path: RepoPath,
    /// `None` where the defining machine does not say.
    pub change: Option<ClashKind>,
    pub new_name: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    Us,
    Them,
}

/// What a checkout was compared with, and how fresh that was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub trunk: Option<Name>,
    pub branches: usize,
    /// Branches that were left out because their tips are too old.
    pub older_branches: usize,
    /// Other checkouts in which a session works.
    pub sessions: usize,
    pub parked: usize,
    /// `None` where only the clone's own tracking refs serve, or nothing has been fetched.
    pub branches_secs_ago: Option<u64>,
    /// Zero while links reach every machine that is present.
    pub machines_secs_ago: Option<u64>,
    #[serde(flatten)]
    pub completeness: Completeness,
}

impl Overlaps {
    pub fn verdict(&self) -> Verdict<'_> {
        let has_overlap = self.overlaps.iter().any(OverlapRow::is_loud);
        self.compared.completeness.verdict(has_overlap)
    }
}

impl OverlapRow {
    /// Whether the overlap is worth an interruption.
    pub fn is_loud(&self) -> bool {
        !self.muted && !self.overlap.quiet
    }
}

impl WorkState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Planned => "planned",
            Self::Uncommitted => "uncommitted",
            Self::Committed => "committed",
            Self::Pushed => "pushed",
            Self::Landed => "landed",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Muted {
    pub schema: u32,
    /// The rows that were just muted or unmuted.
    pub overlaps: Vec<OverlapRow>,
}

//! An overlap: one place where both a checkout's work and another side's touch the same code.

use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;

use crate::compare::Level;
use crate::compare::clash::Clash;
use crate::git::diff::Lines;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap {
    pub level: Level,
    /// The file's path in this checkout.
    pub path: RepoPath,
    /// The lines in this checkout's working file. A conflict over a deletion, a rename or a binary
    /// has none.
    pub lines: Vec<Lines>,
    /// The definition around the first of those lines.
    pub within: Option<Name>,
    /// The other checkout's file, where one side has renamed it.
    pub their_name: Option<RepoPath>,
    /// Every break in the file. The level is `symbol` if there is any.
    pub clashes: Vec<Clash>,
    /// Git would stop at this file, whatever the level.
    pub conflicts: bool,
    /// Git's attributes, or the file's name, say that it is not worth an interruption.
    pub is_quiet: bool,
    /// This number changes when the other side changes its file again. It is stored, so it must be
    /// the same in every run of the program.
    pub their_version: u64,
    /// The other side's latest commit to its file, where we can read its history.
    pub commit: Option<LatestCommit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LatestCommit {
    pub id: String,
    pub author: Name,
    pub at: Timestamp,
}

impl Overlap {
    pub fn new(level: Level, path: RepoPath) -> Self {
        Self {
            level,
            path,
            lines: Vec::new(),
            within: None,
            their_name: None,
            clashes: Vec::new(),
            conflicts: level == Level::Lines,
            is_quiet: false,
            their_version: 0,
            commit: None,
        }
    }
}

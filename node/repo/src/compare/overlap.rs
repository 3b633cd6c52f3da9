//! An overlap: one place where both a checkout's work and another side's touch the same code.

use std::collections::BTreeMap;

use presence_proto::text::{Line, Name, RepoPath};
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::compare::Doubt;
use crate::compare::clash::Clash;
use crate::git::diff::Lines;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Both sides change the file.
    File,
    /// Git would stop at the file.
    Lines,
    /// The two changes do not work together, whether or not git merges them.
    Symbol,
}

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
    /// The other side's file, where one side has renamed it.
    pub their_name: Option<RepoPath>,
    /// Every break in the file. The level is `symbol` if there is any.
    pub clashes: Vec<Clash>,
    /// Git would stop at this file, whatever the level.
    pub conflicts: bool,
    /// Why it is unknown whether git would.
    pub doubt: Option<Doubt>,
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
    pub subject: Line,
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
            doubt: None,
            is_quiet: false,
            their_version: 0,
            commit: None,
        }
    }
}

/// Joins the overlaps of a merge with the clashes of the same two sides, into one for each path.
pub fn combine(merged: Vec<Overlap>, clashes: Vec<Overlap>) -> Vec<Overlap> {
    let mut by_path: BTreeMap<_, _> = merged
        .into_iter()
        .map(|overlap| (overlap.path.clone(), overlap))
        .collect();
    for mut clash in clashes {
        if let Some(merged) = by_path.get(&clash.path) {
            clash.conflicts = merged.conflicts;
            clash.doubt = merged.doubt;
        }
        by_path.insert(clash.path.clone(), clash);
    }
    by_path.into_values().collect()
}

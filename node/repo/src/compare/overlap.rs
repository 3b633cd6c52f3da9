//! One place where a checkout's work meets another side's.

use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_proto::unmerged::Break;

use crate::compare::Level;
use crate::git::diff::Lines;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap {
    pub level: Level,
    /// In this checkout.
    pub path: RepoPath,
    /// In this checkout's working file. None for a conflict over a deletion, a rename or a binary.
    pub lines: Vec<Lines>,
    /// The definition around the first of those lines.
    pub within: Option<Name>,
    /// The other checkout's file, where one side has renamed it.
    pub their_name: Option<RepoPath>,
    /// At the level `symbol`.
    pub clash: Option<Clash>,
    /// Git's attributes, or the file's name, say that it is not worth an interruption.
    pub is_quiet: bool,
    /// Differs once the other side has changed its file again. It is stored, so no run may salt it.
    pub their_version: u64,
    /// The other side's latest commit to its file, where we can read its history.
    pub commit: Option<LatestCommit>,
}

/// One side breaks a definition that the other starts to use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clash {
    pub name: Name,
    /// Otherwise we add the use.
    pub we_define: bool,
    pub their_path: RepoPath,
    /// `None` where the defining side has not said.
    pub how: Option<Break>,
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
            clash: None,
            is_quiet: false,
            their_version: 0,
            commit: None,
        }
    }
}

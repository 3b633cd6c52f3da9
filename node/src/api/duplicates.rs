//! Work that someone else is doing too.

use presence_proto::text::{Line, Name, RepoPath};
use serde::{Deserialize, Serialize};

use super::Source;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Duplicate {
    pub source: Source,
    /// The other session or branch, such as `Wren@laptop` or `origin/topic`.
    pub with: String,
    pub user: Option<Name>,
    /// Its task, or the subject of its latest commit.
    pub task: Option<Line>,
    #[serde(flatten)]
    pub same: Same,
}

/// What the two pieces of work have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "same", rename_all = "snake_case")]
pub enum Same {
    /// Both name this issue, as in `#12` or `SHOP-12`.
    Issue {
        issue: Name,
    },
    Title,
    /// Both have made one substantial edit in these files.
    Edit {
        paths: Vec<RepoPath>,
    },
}

//! What an editor is sent about its open files.

use std::collections::BTreeMap;

use presence_proto::text::RepoPath;
use serde::{Deserialize, Serialize};

use super::{Glance, OverlapRow};

#[derive(Serialize, Deserialize)]
pub struct Marks {
    pub counts: Glance,
    /// The marks of each file. None is quiet or muted, and their lines are those of the saved file.
    pub files: BTreeMap<RepoPath, Vec<Mark>>,
}

/// A place in an open file that another side has changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub row: OverlapRow,
    /// Both sides have changed these lines. If false, only the other side has so far.
    pub is_overlap: bool,
    /// Someone on the other side reads messages.
    pub can_ask: bool,
}

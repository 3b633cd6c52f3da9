//! What an editor is sent about its open files.

use std::collections::BTreeMap;

use presence_proto::text::RepoPath;
use serde::{Deserialize, Serialize};

use super::{Glance, OverlapRow};

#[derive(Serialize, Deserialize)]
pub struct Marks {
    pub counts: Glance,
    /// By path. Nothing in them is quiet or muted, and their lines are those of the saved file.
    pub files: BTreeMap<RepoPath, Vec<Mark>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub row: OverlapRow,
    /// Otherwise only the other side has changed these lines so far.
    pub is_overlap: bool,
    /// Someone there reads messages.
    pub can_ask: bool,
}

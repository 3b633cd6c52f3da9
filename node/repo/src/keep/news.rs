//! What a session has yet to be given or told. It waits in the store until the daemon has taken it.

use std::path::PathBuf;

use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct News {
    /// Its row in the store.
    #[serde(skip)]
    pub number: i64,
    #[serde(skip)]
    pub root: PathBuf,
    pub session: Name,
    pub path: RepoPath,
    pub fate: Fate,
    pub at: Timestamp,
    /// The session whose action brought it about, if that is known.
    pub cause: Option<Name>,
}

/// What has happened to a session's work in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It is in the working tree, so the session holds the file.
    Written,
    /// The file was never committed, and is not there any more. Nobody needs to hold it.
    Removed,
    Gone,
    Stashed,
    /// It has returned, after the session was told that it had left.
    Back,
}

impl Fate {
    /// The others are for the agent to hear.
    pub fn is_about_claim(self) -> bool {
        matches!(self, Self::Written | Self::Removed)
    }
}

//! A session as it travels: one agent, person or process at work in a checkout.

use serde::{Deserialize, Serialize};

use crate::text::{Line, Name, RepoPath};
use crate::time::Timestamp;

/// Files listed for one session. `files_total` counts the rest.
pub const MAX_FILES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub id: Name,
    pub name: Name,
    pub kind: Kind,
    pub platform: Option<Name>,
    pub user: Option<Name>,
    /// The id of the session that started this subagent.
    pub parent: Option<Name>,
    /// The id of the session whose conversation this one was copied from.
    pub forked_from: Option<Name>,
    pub task: Option<Line>,
    pub activity: Activity,
    pub state: TaskState,
    pub branch: Option<Name>,
    pub head: Option<Name>,
    /// Tells a machine's checkouts apart without giving their paths.
    pub checkout: Option<Name>,
    pub files: Vec<RepoPath>,
    pub files_total: u32,
    /// This time and `updated_at` are by the author's clock.
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Agent,
    Subagent,
    Process,
    #[default]
    Manual,
    Checkout,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Working,
    NeedsInput,
    Idle,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    #[default]
    Active,
    Blocked,
    Paused,
    Done,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Subagent => "subagent",
            Self::Process => "process",
            Self::Manual => "manual",
            Self::Checkout => "checkout",
        }
    }
}

impl Activity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::NeedsInput => "needs_input",
            Self::Idle => "idle",
            Self::Unknown => "unknown",
        }
    }
}

impl TaskState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Blocked => "blocked",
            Self::Paused => "paused",
            Self::Done => "done",
        }
    }
}

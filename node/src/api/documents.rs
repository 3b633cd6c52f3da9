//! The short answers, such as those of `up`, `announce`, `members`, `doctor` and `node status`.

use std::path::PathBuf;

use presence_proto::harnery::Agent;
use presence_proto::room::Status;
use presence_proto::state::Visibility;
use presence_proto::text::RepoPath;
use serde::{Deserialize, Serialize};

use super::{List, ListedSession, RelaySummary, RoomSummary, words};

#[derive(Serialize, Deserialize)]
pub struct Joined {
    pub list: List,
    pub sealed_because: Option<String>,
    /// The label that this machine wanted, if another machine was already using it.
    pub label_taken: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Announced {
    pub schema: u32,
    /// Whether other machines see the session, which they do not until `presence up`.
    pub shared: bool,
    #[serde(flatten)]
    pub session: ListedSession,
}

/// The answer of `publish` and `fetch`, in the same JSON as Harnery's commands of those names.
#[derive(Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Synced {
    Published {
        machine: String,
        agents: usize,
        sha: String,
    },
    Fetched,
    Skipped {
        reason: String,
    },
}

/// The answer of `peers`, in the same JSON as Harnery's command of that name.
#[derive(Serialize, Deserialize)]
pub struct Peers {
    pub machines: Vec<Peer>,
    pub relay_daemon: RelayDaemon,
}

#[derive(Serialize, Deserialize)]
pub struct Peer {
    pub machine: String,
    pub published_at: String,
    pub age_secs: u64,
    /// Harnery's own format, which is the same in its refs and in its `peers`.
    pub agents: Vec<Agent>,
}

#[derive(Serialize, Deserialize)]
pub struct RelayDaemon {
    pub running: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Members {
    pub schema: u32,
    pub members: Vec<Member>,
    #[serde(default)]
    pub relays: Vec<RelaySummary>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub machine: String,
    pub local: bool,
    pub standing: Standing,
    pub key: Option<String>,
    pub key_changed: bool,
    #[serde(default, with = "words")]
    pub visibility: Option<Visibility>,
    #[serde(with = "words")]
    pub status: Status,
    /// The time since its ref last changed.
    pub age_secs: u64,
    /// The version of Presence that it runs, which is known only for a member.
    #[serde(default)]
    pub version: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// The machine is granted the key to our state.
    Member,
    Lapsed,
    Harnery,
    Unreadable,
}

#[derive(Serialize, Deserialize)]
pub struct Pruned {
    pub schema: u32,
    pub deleted: bool,
    pub refs: Vec<Member>,
    /// Machines that are gone, and have left a share ref.
    #[serde(default)]
    pub orphaned_shares: Vec<String>,
    /// Each names a silent machine whose ref is kept because others may still need what it left.
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub outcome: Outcome,
    /// What was found, with the remedy if something is wrong.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    Warn,
    Fail,
    Skipped,
}

impl Check {
    pub fn new(name: &str, outcome: Outcome, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            outcome,
            detail: detail.into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Released {
    pub schema: u32,
    pub released: Vec<RepoPath>,
}

/// The pre-commit guard's answer. Only local claims can fill `refusal`.
#[derive(Default, Serialize, Deserialize)]
pub struct CommitVerdict {
    pub refusal: Option<String>,
    pub advice: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct NodeStatus {
    pub schema: u32,
    pub running: bool,
    pub pid: Option<u32>,
    pub version: Option<String>,
    pub log: PathBuf,
    pub rooms: Vec<RoomSummary>,
}

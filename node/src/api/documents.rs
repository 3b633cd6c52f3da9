//! The answers of the commands other than `list`.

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
    /// The label that another machine was already using.
    pub label_taken: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Announced {
    pub schema: u32,
    /// False until `presence up`.
    pub shared: bool,
    #[serde(flatten)]
    pub session: ListedSession,
}

/// Harnery's shape.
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

/// Harnery's shape.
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
    /// Since its ref last changed.
    pub age_secs: u64,
    /// Of Presence. `None` unless it is a member.
    #[serde(default)]
    pub version: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It is granted our key.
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
    /// One for each silent machine that is kept for what it has left.
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub outcome: Outcome,
    /// With the remedy, unless all is well.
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

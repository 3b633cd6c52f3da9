//! The events in the ledger, which is the stored history of this machine's sessions. They are
//! stored, so a variant or field may be added but not renamed.

use std::path::PathBuf;

use presence_proto::session::{Activity, Kind, TaskState};
use presence_proto::text::{Line, Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_system::Process;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Logged {
    pub at: Timestamp,
    pub session: Name,
    pub name: Name,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started {
        kind: Kind,
        platform: Option<Name>,
        parent: Option<Name>,
        checkout: PathBuf,
    },
    Moved {
        checkout: PathBuf,
    },
    /// From now on the session ends with this process.
    Tied {
        process: Process,
    },
    Forked {
        from: Name,
    },
    /// The title is shown in place of a task, while titles are shared and the session has no task.
    Titled {
        title: Line,
    },
    /// A field that is `None` stays as it was.
    Announced {
        task: Option<Line>,
        state: Option<TaskState>,
        files: Option<FileList>,
    },
    Activity {
        activity: Activity,
    },
    /// An edit is about to be made, unless the user declines it.
    Claimed {
        checkout: PathBuf,
        paths: Vec<RepoPath>,
    },
    Edited {
        checkout: PathBuf,
        paths: Vec<RepoPath>,
    },
    Released {
        checkout: PathBuf,
        paths: Vec<RepoPath>,
    },
    Ended {
        reason: EndReason,
    },
}

/// A list that may have been cut.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileList {
    pub paths: Vec<RepoPath>,
    pub omitted: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Asked,
    ProcessExited,
    Expired,
    /// A checkout has no recent unshared work any more.
    Settled,
    CheckoutGone,
    Down,
}

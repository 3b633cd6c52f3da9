//! What `log` prints. The ledger's stored events have their own types, and are free to change.

use std::path::PathBuf;

use presence_proto::session::{Activity, Kind, TaskState};
use presence_proto::text::{Line, Name, RepoPath};
use serde::{Deserialize, Serialize};

use super::words;
use crate::sessions::{EndReason, Event};

#[derive(Serialize, Deserialize)]
pub struct Log {
    pub schema: u32,
    pub events: Vec<LogLine>,
}

/// The daemon's log, together with the timeouts that the hooks count for themselves.
#[derive(Serialize)]
pub struct LogReport {
    #[serde(flatten)]
    pub log: Log,
    pub hook_timeouts: HookTimeouts,
}

/// The hooks on this machine, in any repository, that gave up waiting for the daemon.
#[derive(Clone, Copy, Serialize)]
pub struct HookTimeouts {
    pub last_day: u64,
    /// How many of them let an edit or a commit go ahead without the guard's verdict.
    pub unchecked: u64,
}

#[derive(Serialize, Deserialize)]
pub struct LogLine {
    pub at: String,
    pub session: Name,
    pub name: Name,
    #[serde(flatten)]
    pub event: LogEvent,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum LogEvent {
    Started {
        #[serde(with = "words")]
        kind: Kind,
        platform: Option<Name>,
        parent: Option<Name>,
        checkout: PathBuf,
    },
    Moved {
        checkout: PathBuf,
    },
    Tied {
        process: LoggedProcess,
    },
    Forked {
        from: Name,
    },
    Titled {
        title: Line,
    },
    Announced {
        task: Option<Line>,
        #[serde(default, with = "words")]
        state: Option<TaskState>,
        files: Option<LoggedFiles>,
    },
    Activity {
        #[serde(with = "words")]
        activity: Activity,
    },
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
        reason: LoggedEnd,
    },
}

#[derive(Serialize, Deserialize)]
pub struct LoggedProcess {
    pub pid: u32,
    pub started: u64,
}

#[derive(Serialize, Deserialize)]
pub struct LoggedFiles {
    pub paths: Vec<RepoPath>,
    pub omitted: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoggedEnd {
    Asked,
    ProcessExited,
    Expired,
    Settled,
    CheckoutGone,
    Down,
}

impl From<Event> for LogEvent {
    fn from(event: Event) -> Self {
        match event {
            Event::Started {
                kind,
                platform,
                parent,
                checkout,
            } => Self::Started {
                kind,
                platform,
                parent,
                checkout,
            },
            Event::Moved { checkout } => Self::Moved { checkout },
            Event::Tied { process } => Self::Tied {
                process: LoggedProcess {
                    pid: process.pid,
                    started: process.started,
                },
            },
            Event::Titled { title } => Self::Titled { title },
            Event::Forked { from } => Self::Forked { from },
            Event::Announced { task, state, files } => {
                let files = files.map(|files| LoggedFiles {
                    paths: files.paths,
                    omitted: files.omitted,
                });
                Self::Announced { task, state, files }
            }
            Event::Activity { activity } => Self::Activity { activity },
            Event::Claimed { checkout, paths } => Self::Claimed { checkout, paths },
            Event::Edited { checkout, paths } => Self::Edited { checkout, paths },
            Event::Released { checkout, paths } => Self::Released { checkout, paths },
            Event::Ended { reason } => Self::Ended {
                reason: reason.into(),
            },
        }
    }
}

impl From<EndReason> for LoggedEnd {
    fn from(reason: EndReason) -> Self {
        match reason {
            EndReason::Asked => Self::Asked,
            EndReason::ProcessExited => Self::ProcessExited,
            EndReason::Expired => Self::Expired,
            EndReason::Settled => Self::Settled,
            EndReason::CheckoutGone => Self::CheckoutGone,
            EndReason::Down => Self::Down,
        }
    }
}

//! What a command and the daemon say to each other: a line of JSON each way.
//!
//! The requests are private to this binary. The documents that answer them are what `--json`
//! prints, so their fields may be added to but not renamed or removed.

mod documents;
mod glance;
mod journal;
mod list;
mod repeats;
mod rooms;

use std::path::PathBuf;
use std::time::Duration;

use presence_proto::session::TaskState;
use presence_proto::text::{Line, RepoPath};
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::documents::*;
pub use self::glance::Glance;
pub use self::journal::*;
pub use self::list::*;
pub use self::rooms::Rooms;
use crate::agents::AgentEvent;
use crate::git::{Environment, Repository};
use crate::platform::Process;
use crate::sessions::Caller;
use crate::settings::Flags;

pub const SCHEMA: u32 = 1;

/// Orders binaries, so that a newer command can replace an older daemon and never the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Build {
    version: [u32; 3],
    installed_at: Timestamp,
}

impl Build {
    pub fn current() -> Self {
        let version = [
            env!("CARGO_PKG_VERSION_MAJOR"),
            env!("CARGO_PKG_VERSION_MINOR"),
            env!("CARGO_PKG_VERSION_PATCH"),
        ];
        let installed_at = std::env::current_exe().and_then(|path| path.metadata()?.modified());
        Self {
            version: version.map(|part| part.parse().unwrap_or(0)),
            installed_at: installed_at.map(Timestamp::from).unwrap_or_default(),
        }
    }
}

/// This shape, [`Response`], and the requests `Status`, `Stop` and `Glance` must hold across all versions.
#[derive(Serialize, Deserialize)]
pub struct Envelope<R> {
    pub build: Build,
    pub request: R,
}

#[derive(Serialize, Deserialize)]
pub enum Response<T> {
    Ok(T),
    Error(String),
    /// The daemon is older than the caller, and is leaving to make way.
    Outdated,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Status,
    Stop,
    /// For a prompt, about the checkout with this root. It changes nothing and waits for nothing.
    Glance(PathBuf),
    Hook(Box<HookCall>),
    Room(Box<RoomCall>),
    /// [`Command::Follow`] for every room that is up. `here` is the root of the caller's checkout.
    FollowAll {
        here: Option<PathBuf>,
        all: bool,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HookCall {
    pub event: AgentEvent,
    pub process: Option<Process>,
    pub ssh_agent: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct RoomCall {
    pub repository: Repository,
    pub environment: Environment,
    pub command: Command,
}

#[derive(Serialize, Deserialize)]
pub enum Command {
    Up {
        flags: Flags,
        remote: Option<String>,
        reset: bool,
    },
    Down,
    List {
        all: bool,
        refresh: bool,
    },
    /// Answered again at each change.
    Watch {
        all: bool,
    },
    /// Like `Watch`, with [`Rooms`], and also when an age reaches its next minute.
    Follow {
        all: bool,
    },
    Announce(Announcement),
    End {
        caller: Caller,
        force_ancestor: bool,
    },
    Run {
        process: Process,
        task: Line,
    },
    Publish {
        force: bool,
    },
    Fetch,
    Peers {
        stale: bool,
    },
    Members,
    Forget {
        machine: String,
    },
    Prune {
        older_than: Duration,
        delete: bool,
    },
    Log {
        limit: u32,
    },
    Doctor,
    Journal(JournalCommand),
    Overlap {
        paths: Vec<RepoPath>,
    },
    Release {
        caller: Caller,
        paths: Vec<RepoPath>,
        force: bool,
    },
    /// The pre-commit guard, with the paths that the commit would take.
    Commit {
        caller: Caller,
        staged: Vec<RepoPath>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Announcement {
    pub caller: Caller,
    pub task: Option<Line>,
    pub state: Option<TaskState>,
    pub files: Option<Vec<RepoPath>>,
    pub force_ancestor: bool,
}

impl Command {
    pub fn caller_mut(&mut self) -> Option<&mut Caller> {
        match self {
            Self::Announce(Announcement { caller, .. })
            | Self::End { caller, .. }
            | Self::Release { caller, .. }
            | Self::Journal(JournalCommand::Inbox { caller, .. } | JournalCommand::MarkRead { caller, .. }) => {
                Some(caller)
            }
            Self::Journal(JournalCommand::Post(posting)) => Some(&mut posting.caller),
            _ => None,
        }
    }
}

impl Request {
    /// How long silence lasts before the daemon counts as hung. `None` where git's own limit applies.
    pub fn patience(&self) -> Option<Duration> {
        use Command::*;
        match self {
            Self::FollowAll { .. } => None,
            Self::Room(call)
                if matches!(
                    call.command,
                    Up { .. }
                        | Down
                        | Watch { .. }
                        | Follow { .. }
                        | Publish { .. }
                        | Fetch
                        | Forget { .. }
                        | Prune { .. }
                        | Doctor
                        | Journal(JournalCommand::Inbox { .. })
                ) =>
            {
                None
            }
            _ => Some(Duration::from_secs(20)),
        }
    }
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

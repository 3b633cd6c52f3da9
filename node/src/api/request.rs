//! What can be asked of the daemon. The table at the end gives each request its answer.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use presence_proto::journal::{DefinitionRef, EntryKind, EntryText};
use presence_proto::session::TaskState;
use presence_proto::text::{Line, RepoPath};
use presence_proto::time::Timestamp;
use presence_system::Process;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::socket::{Call, Command, JournalCommand};
use crate::agents::{self, AgentEvent};
use crate::api;
use crate::sessions::Caller;
use crate::sessions::tmux::Pane;
use crate::settings::Flags;

/// Ties a request to its answer, so that neither end of the socket can use another type.
pub trait Request {
    type Answer: Serialize + DeserializeOwned;
}

pub struct Status;

pub struct Stop;

/// Asks for the counts of the checkout with this root. A shell's prompt sends it, so it changes
/// nothing and waits for nothing.
#[derive(Serialize, Deserialize)]
pub struct Glance(pub PathBuf);

/// The sum of [`Glance`] over every room that is up.
#[derive(Serialize, Deserialize)]
pub struct GlanceAll {
    /// The root of the caller's checkout.
    pub here: Option<PathBuf>,
}

/// What a list holds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Offline machines are included.
    pub all: bool,
    /// Only the user's own sessions are included.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mine: bool,
    /// The collisions of every checkout on this machine are included.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pairs: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plan: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HookCall {
    pub event: AgentEvent,
    /// When the hook began. The daemon may get the event much later.
    pub began_at: Timestamp,
    pub process: Option<Process>,
    pub ssh_agent: Option<String>,
    pub pane: Option<Pane>,
}

/// Like [`Follow`], but for every room that is up.
#[derive(Serialize, Deserialize)]
pub struct FollowAll {
    /// The root of the caller's checkout.
    pub here: Option<PathBuf>,
    #[serde(flatten)]
    pub selection: Selection,
}

#[derive(Serialize, Deserialize)]
pub struct Up {
    pub flags: Flags,
    pub remote: Option<String>,
    pub reset: bool,
}

pub struct Down;

#[derive(Default, Serialize, Deserialize)]
pub struct List {
    #[serde(flatten)]
    pub selection: Selection,
    pub refresh: bool,
}

/// Asks for the list, and is answered again at each change.
#[derive(Serialize, Deserialize)]
pub struct Watch(pub Selection);

/// Like [`Watch`], but it is also answered when an age reaches its next minute.
#[derive(Serialize, Deserialize)]
pub struct Follow(pub Selection);

/// Asks for the marks of an editor's open files. It is answered again at each change and every few
/// seconds. The answer is `None` while the room is not up.
#[derive(Serialize, Deserialize)]
pub struct Marks {
    pub paths: Vec<RepoPath>,
}

#[derive(Serialize, Deserialize)]
pub struct Announcement {
    pub caller: Caller,
    pub task: Option<Line>,
    pub state: Option<TaskState>,
    pub files: Option<Vec<RepoPath>>,
    pub force_ancestor: bool,
}

#[derive(Serialize, Deserialize)]
pub struct End {
    pub caller: Caller,
    pub force_ancestor: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub process: Process,
    pub task: Line,
    pub pane: Option<Pane>,
}

#[derive(Serialize, Deserialize)]
pub struct Publish {
    pub force: bool,
}

pub struct Fetch;

#[derive(Serialize, Deserialize)]
pub struct Peers {
    pub stale: bool,
}

pub struct Members;

#[derive(Serialize, Deserialize)]
pub struct Forget {
    pub machine: String,
    /// The machine is removed even if it has left a share or a message that has not lapsed.
    #[serde(default)]
    pub force: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Prune {
    pub older_than: Duration,
    pub delete: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Log {
    pub limit: u32,
}

pub struct Doctor;

/// Asks for the root of the checkout in which the caller's session works, if it has a session.
#[derive(Serialize, Deserialize)]
pub struct OwnCheckout {
    pub caller: Caller,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overlap {
    pub paths: Vec<RepoPath>,
    /// The paths that name no file, as they were typed. Each may have been meant as a side.
    pub missing_paths: Vec<String>,
    /// The answer is only about this side or source.
    pub with: Option<String>,
    pub refresh: bool,
    /// Everything is fetched first, and the answer waits for the whole comparison.
    pub check: bool,
    /// The answer covers every checkout on this machine.
    pub all: bool,
}

impl Overlap {
    /// Picks [`Self::missing_paths`] from `typed`, which are relative to `folder`.
    pub fn missing_among(typed: &[PathBuf], folder: &Path) -> Vec<String> {
        typed
            .iter()
            .filter(|path| folder.join(path).symlink_metadata().is_err())
            .map(|path| path.to_string_lossy().into_owned())
            .collect()
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Branches {
    /// The remote is fetched first. Otherwise it is only if that is due.
    pub refresh: bool,
    /// Branches of any age are included.
    pub all: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Mute {
    pub with: String,
    /// No paths means all paths.
    pub paths: Vec<RepoPath>,
    pub is_on: bool,
}

/// Asks where another side's work is, for `diff` and `try`.
#[derive(Serialize, Deserialize)]
pub struct Locate {
    pub with: String,
    /// The paths tell which of a machine's checkouts is meant.
    pub paths: Vec<RepoPath>,
    /// Fetch the other machines and the remote's branches first.
    #[serde(default)]
    pub refresh: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Share {
    pub caller: Caller,
    /// No paths means all paths.
    pub paths: Vec<RepoPath>,
}

pub struct Withdraw;

#[derive(Serialize, Deserialize)]
pub struct Release {
    pub caller: Caller,
    pub paths: Vec<RepoPath>,
    pub force: bool,
}

/// The pre-commit guard, with the paths that the commit would take.
#[derive(Serialize, Deserialize)]
pub struct Commit {
    pub caller: Caller,
    pub staged: Vec<RepoPath>,
}

#[derive(Serialize, Deserialize)]
pub struct Posting {
    pub caller: Caller,
    pub kind: EntryKind,
    pub text: EntryText,
    pub to: Option<String>,
    pub re: Option<String>,
    pub files: Vec<RepoPath>,
    pub definitions: Vec<DefinitionRef>,
    pub deadline: Option<Duration>,
    pub private: bool,
    /// This lets the daemon tell a retried request from a second post with the same words.
    pub asked_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub struct Inbox {
    pub caller: Caller,
    pub wait: Duration,
}

/// Asks how many open questions and blocks the caller has not read. It waits for nothing.
#[derive(Serialize, Deserialize)]
pub struct Waiting {
    pub caller: Caller,
}

/// This is separate from [`Inbox`], so that only what has been shown counts as read.
#[derive(Serialize, Deserialize)]
pub struct MarkRead {
    pub caller: Caller,
    pub ids: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Board {
    /// An entry's id, to get only that entry and its replies.
    pub thread: Option<String>,
}

/// Each line is `request => answer, how the request is put on the socket`.
macro_rules! requests {
    ($carrier:ty: $($request:ty => $answer:ty, $wrap:expr;)*) => {$(
        impl Request for $request {
            type Answer = $answer;
        }

        impl From<$request> for $carrier {
            fn from(request: $request) -> Self {
                $wrap(request)
            }
        }
    )*};
}

// These requests are about the daemon as a whole.
requests! { Call:
    Status => api::NodeStatus, |_| Call::Status;
    Stop => (), |_| Call::Stop;
    Glance => Option<api::Glance>, Call::Glance;
    GlanceAll => Option<api::Glance>, Call::GlanceAll;
    HookCall => agents::Reply, |call| Call::Hook(Box::new(call));
    FollowAll => api::Rooms, Call::FollowAll;
}

// These requests are about the room of one repository.
requests! { Command:
    Up => api::Joined, Command::Up;
    Down => api::RoomSummary, |_| Command::Down;
    List => api::List, Command::List;
    Watch => api::List, Command::Watch;
    Follow => api::Rooms, Command::Follow;
    Marks => Option<api::Marks>, Command::Marks;
    Announcement => api::Announced, Command::Announce;
    End => api::ListedSession, Command::End;
    Run => api::Announced, Command::Run;
    Publish => api::Synced, Command::Publish;
    Fetch => api::Synced, |_| Command::Fetch;
    Peers => api::Peers, Command::Peers;
    Members => api::Members, |_| Command::Members;
    Forget => api::Member, Command::Forget;
    Prune => api::Pruned, Command::Prune;
    Log => api::Log, Command::Log;
    Doctor => Vec<api::Check>, |_| Command::Doctor;
    Overlap => api::Overlaps, Command::Overlap;
    Branches => api::Branches, Command::Branches;
    OwnCheckout => Option<PathBuf>, Command::OwnCheckout;
    Mute => api::Muted, Command::Mute;
    Locate => api::Located, Command::Locate;
    Share => api::Shared, Command::Share;
    Withdraw => api::Withdrawn, |_| Command::Withdraw;
    Release => api::Released, Command::Release;
    Commit => api::CommitVerdict, Command::Commit;
    Posting => api::Posted, |posting| Command::Journal(JournalCommand::Post(Box::new(posting)));
    Inbox => api::Entries, |inbox| Command::Journal(JournalCommand::Inbox(inbox));
    Waiting => usize, |waiting| Command::Journal(JournalCommand::Waiting(waiting));
    MarkRead => (), |marks| Command::Journal(JournalCommand::MarkRead(marks));
    Board => api::Entries, |board| Command::Journal(JournalCommand::Board(board));
    api::ShowPlan => api::Plan, |show| Command::Plan(api::PlanCommand::Show(show));
    api::AddTask => api::OneTask, |add| Command::Plan(api::PlanCommand::Add(add));
    api::ImportTasks => api::Plan, |import| Command::Plan(api::PlanCommand::Import(import));
    api::MoveTask => api::OneTask, |task| Command::Plan(api::PlanCommand::Move(task));
}

//! Everything that can happen to a room, and everything that it can ask for.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use super::{Member, Own, RefEntry};
use crate::addition::{Added, Additions};
pub use crate::git_error::{GitError, GitErrorKind};
use crate::identity::MachineKey;
use crate::journal::{self, Entry, EntryContext, Held, JournalChanges, SessionRef, StoredJournal};
use crate::label::RefName;
use crate::link::{LinkEnd, LinkId, Message};
use crate::plan::{self, Draft, PlanChanges, StoredPlan, TaskId, Whereabouts};
use crate::publication::{CommitId, Publication};
use crate::record::RecordError;
use crate::state::{Visibility, Work};
use crate::text::Name;
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Whether this machine takes part. If it does not, the room only reads.
    pub up: bool,
    pub label: String,
    pub visibility: Visibility,
    pub direct: bool,
    pub has_relays: bool,
}

/// The state that the `Save…` outputs of earlier runs have left in the store.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub own: Option<Own>,
    pub refs: BTreeMap<RefName, RefEntry>,
    pub members: BTreeMap<MachineKey, Member>,
    pub journal: StoredJournal,
    pub plan: StoredPlan,
}

/// Ties an [`Output::Done`] to the user's command that asked for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub u64);

#[derive(Debug)]
pub enum Input {
    Tick,
    Settings(Settings),
    Addresses(Vec<SocketAddr>),
    /// Someone looked at the view, and may look again soon.
    Attention,
    /// A view that stays open has been opened, or the last one has been closed.
    Watched(bool),
    /// Fetch now, whatever the schedule says.
    Fetch(Ticket),
    /// Have the remote hold our present state now, whatever the budget says.
    Publish(Ticket),
    /// A fetch has ended. Its result lists every presence ref on the remote.
    Fetched(Result<Vec<RemoteRef>, GitError>),
    Pushed(Result<CommitId, GitError>),
    /// The user has deleted these refs, which ends their memberships without waiting for a fetch.
    Deleted(Vec<RefName>),
    LinkUp {
        link: LinkId,
        end: LinkEnd,
        dialled: bool,
    },
    LinkDown(LinkId),
    Received {
        link: LinkId,
        message: Message,
    },
    DialFailed(MachineKey),
    /// A key that is not on the roster has tried to link. It may be a newcomer, who will try again.
    StrangerDialled(MachineKey),
    /// Save what is waiting to be saved.
    Flush,
    /// While this is true, an open machine pushes nothing public. Its card still says that it is open.
    WithholdPublic(bool),
    /// The room answers with [`Answer::TaskMoved`].
    MoveTask(TaskId, TaskMove),
    /// A session has ended, so every task that it held is given back.
    SessionEnded(Name),
    /// A session has been told how its take of this task turned out.
    OutcomeTold(TaskId, Name),
}

/// An input that holds this machine's paths or text. It is a type of its own, so that a driver can
/// accept any [`Input`] and still have the compiler keep out what it has not cleared of private things.
#[derive(Debug)]
pub enum Content {
    /// Replaces this machine's sessions and footprints, and all that it adds to them. An addition that
    /// is past a limit counts in [`Room::additions_dropped`](super::Room::additions_dropped).
    Work(Work, Added),
    /// Prepares a journal entry, and changes nothing. The room answers with [`Answer::Drafted`].
    /// Store the entry, then send [`Content::PostEntry`] before any other input.
    DraftEntry(Box<NewEntry>),
    /// Publishes the entry that was just drafted, now that it is on disk.
    PostEntry(Box<Held>),
    /// Adds all of these tasks, or none. The room answers with [`Answer::TasksAdded`].
    AddTasks(Vec<Draft>),
    /// Marks a task as done. A session may not finish what another holds. A person, with no
    /// session, may cross off any task. The room answers with [`Answer::TaskMoved`].
    FinishTask(TaskId, Option<SessionRef>, Option<Box<Whereabouts>>),
}

/// All that [`Room::handle`](super::Room::handle) takes.
#[derive(Debug)]
pub enum AnyInput {
    Plain(Input),
    Content(Content),
}

impl From<Input> for AnyInput {
    fn from(input: Input) -> Self {
        Self::Plain(input)
    }
}

impl From<Content> for AnyInput {
    fn from(content: Content) -> Self {
        Self::Content(content)
    }
}

/// A journal entry that this machine wants to post.
#[derive(Debug, Default)]
pub struct NewEntry {
    pub entry: Entry,
    /// Only the machine to which it is addressed may read it.
    pub private: bool,
    pub additions: Additions,
}

impl NewEntry {
    pub fn new(entry: Entry, context: &EntryContext, private: bool) -> Self {
        Self {
            entry,
            private,
            additions: context.additions(),
        }
    }
}

/// What a session or a person does with a task.
#[derive(Debug)]
pub enum TaskMove {
    /// The take is provisional until [`Room::outcomes`](super::Room::outcomes) says otherwise.
    /// With `force`, it also takes a task that is waiting or taken.
    Take { session: SessionRef, force: bool },
    /// The session with this id gives the task back.
    Drop(Name),
}

/// The result of an input that may be refused.
#[derive(Debug)]
pub enum Answer {
    Drafted(Result<Box<Held>, journal::Refusal>),
    TasksAdded(Result<Vec<TaskId>, plan::Refusal>),
    TaskMoved(Result<(), plan::Refusal>),
}

#[derive(Debug)]
pub enum Output {
    /// This is the very next output after the input that it answers, so a caller can take it at once.
    /// The change that it reports is on disk only after the saves that follow.
    Answer(Answer),
    /// This must be on disk before any later output is carried out.
    SaveOwn(Box<Own>),
    /// These changes must be saved in one transaction.
    SaveRoster(RosterChanges),
    /// This must be on disk before any later output is carried out.
    SaveJournal(JournalChanges),
    /// This must be on disk before any later output is carried out.
    SavePlan(PlanChanges),
    /// Answer with [`Input::Fetched`]. Refs still at their `known` commit need not be read.
    Fetch {
        known: BTreeMap<RefName, CommitId>,
    },
    /// Answer with [`Input::Pushed`]. The ref must still be at `lease`, or absent for `None`.
    Push {
        name: RefName,
        lease: Option<CommitId>,
        publication: Publication,
        at: Timestamp,
    },
    /// Remove the ref of our former label. The room expects no answer.
    Delete {
        name: RefName,
        lease: CommitId,
    },
    /// Our key changed: link with the new one from now on.
    Rekeyed(MachineKey),
    Send {
        link: LinkId,
        message: Message,
    },
    /// Answer with [`Input::LinkUp`] or [`Input::DialFailed`].
    Dial {
        key: MachineKey,
        addresses: Vec<SocketAddr>,
    },
    /// Close this link, which the room has already forgotten.
    Close(LinkId),
    Done(Ticket, Result<(), GitError>),
}

/// The rows of the roster that have changed. `None` removes a row.
#[derive(Debug)]
pub struct RosterChanges {
    pub refs: Vec<(RefName, Option<RefEntry>)>,
    pub members: Vec<(MachineKey, Option<Member>)>,
}

#[derive(Clone, Debug)]
pub struct RemoteRef {
    pub name: RefName,
    pub commit: CommitId,
    /// This is `None` for a commit that the room already knows, or that is left for a later fetch.
    pub publication: Option<Result<Publication, RecordError>>,
}

//! What `plan` and its subcommands ask, and what they print.

use presence_proto::text::{Line, Name, RepoPath};
use serde::{Deserialize, Serialize};

use super::ListedEntry;
use crate::sessions::Caller;

#[derive(Serialize, Deserialize)]
pub enum PlanCommand {
    Show(ShowPlan),
    Add(AddTask),
    Import(ImportTasks),
    Move(MoveTask),
}

#[derive(Serialize, Deserialize)]
pub struct ShowPlan {
    pub caller: Caller,
}

#[derive(Serialize, Deserialize)]
pub struct AddTask(pub NewTask);

#[derive(Serialize, Deserialize)]
pub struct ImportTasks {
    pub tasks: Vec<NewTask>,
    /// These name the file's list items that add nothing to the plan. The answer repeats them.
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct NewTask {
    pub text: Line,
    pub after: Vec<After>,
    pub files: Vec<RepoPath>,
    /// The task's line in the file that it is imported from.
    pub line: Option<usize>,
    /// The file that has the rest of a text that was cut.
    pub rest_in: Option<RepoPath>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum After {
    /// The id of a task in the plan, or the start of it.
    Id(String),
    /// The task at this index of the same request.
    New(usize),
}

#[derive(Serialize, Deserialize)]
pub struct MoveTask {
    pub caller: Caller,
    pub verb: Verb,
    pub id: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Verb {
    Take { force: bool },
    Done,
    Drop,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub schema: u32,
    pub warnings: Vec<String>,
    /// Tasks are in the order in which they were added.
    pub tasks: Vec<ListedTask>,
}

#[derive(Serialize, Deserialize)]
pub struct OneTask {
    pub schema: u32,
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub task: ListedTask,
    #[serde(flatten)]
    pub inherited: Inherited,
}

/// What the taker of a task must know of others' work. It is empty but for a take.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inherited {
    /// The work that the task builds on, and that the taker's checkout lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prerequisites: Vec<Prerequisite>,
    /// The freezes, decisions and tensions that are in force for the task's files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<ListedEntry>,
}

/// The work of done tasks, which is all in one place.
#[derive(Serialize, Deserialize)]
pub struct Prerequisite {
    pub tasks: Vec<String>,
    #[serde(flatten)]
    pub work: ListedWork,
    /// The command that brings the work into this checkout, or asks for it.
    pub next: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedWork {
    pub place: WorkPlace,
    pub branch: Option<Name>,
    /// The checkout in which the task was done, as `diff` and `post --to` name it.
    pub checkout: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkPlace {
    Landed,
    Branch,
    Shared,
    Checkout,
    /// The work has left the place in which it was, and has not been found in another.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedTask {
    pub id: String,
    pub text: Line,
    pub after: Vec<String>,
    pub files: Vec<RepoPath>,
    pub standing: TaskStanding,
    /// Who holds it, or did it.
    pub by: Option<String>,
    pub provisional: bool,
    /// It is taken, and the taker's machine is offline.
    pub offline: bool,
    /// Who last held a task that is ready again.
    pub had: Option<String>,
    /// The tasks in `after` that are not done yet.
    pub waits_for: Vec<String>,
    pub added_by: String,
    /// When it was done, in RFC 3339.
    pub done_at: Option<String>,
    /// Where its work was when it was done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<ListedWork>,
}

/// The variants are in the order in which a short list shows tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStanding {
    Taken,
    Ready,
    Waiting,
    Done,
}

impl PlanCommand {
    pub fn caller_mut(&mut self) -> Option<&mut Caller> {
        match self {
            Self::Show(ShowPlan { caller }) | Self::Move(MoveTask { caller, .. }) => Some(caller),
            Self::Add(_) | Self::Import(_) => None,
        }
    }
}

impl TaskStanding {
    pub const ALL: [Self; 4] = [Self::Taken, Self::Ready, Self::Waiting, Self::Done];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Taken => "taken",
            Self::Ready => "ready",
            Self::Waiting => "waiting",
            Self::Done => "done",
        }
    }
}

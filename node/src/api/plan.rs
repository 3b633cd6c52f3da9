//! What `plan` and its subcommands ask, and what they print.

use presence_proto::text::{Line, RepoPath};
use serde::{Deserialize, Serialize};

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

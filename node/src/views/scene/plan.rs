//! The words for the plan's tasks.

use serde::Serialize;

use super::{Phrase, Tone, clean};
use crate::api::{ListedTask, TaskStanding};

/// For a view that stays open.
const MAX_SHOWN: usize = 200;
const MAX_DONE_SHOWN: usize = 10;

#[derive(Clone, Serialize)]
pub struct Panel {
    pub tally: String,
    /// Taken ones first, then ready, waiting and the last few that are done.
    pub tasks: Vec<TaskRow>,
    pub note: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct TaskRow {
    pub id: String,
    pub standing: Phrase,
    pub text: String,
    /// Who has it or had it, or what it waits for.
    pub detail: String,
    pub files: String,
    #[serde(skip)]
    pub is_open: bool,
}

impl Panel {
    pub fn of(tasks: &[ListedTask]) -> Option<Self> {
        let (done, mut shown): (Vec<_>, Vec<_>) = tasks
            .iter()
            .partition(|it| it.standing == TaskStanding::Done);
        shown.sort_by_key(|task| task.standing);
        shown.extend(&done[done.len().saturating_sub(MAX_DONE_SHOWN)..]);
        shown.truncate(MAX_SHOWN);
        let more = tasks.len() - shown.len();
        (!tasks.is_empty()).then(|| Self {
            tally: tally(tasks),
            tasks: shown.into_iter().map(TaskRow::of).collect(),
            note: (more > 0).then(|| format!("`presence plan` shows {more} more.")),
        })
    }
}

impl TaskRow {
    pub fn of(task: &ListedTask) -> Self {
        let tone = match task.standing {
            TaskStanding::Taken if task.provisional || task.offline => Tone::Warning,
            TaskStanding::Taken => Tone::Good,
            TaskStanding::Ready => Tone::Plain,
            TaskStanding::Waiting | TaskStanding::Done => Tone::Faint,
        };
        Self {
            id: clean(&task.id),
            standing: tone.says(task.standing.as_str()),
            text: task.text.to_string(),
            detail: clean(&detail(task)),
            files: clean(&Vec::from_iter(task.files.iter().map(|path| path.as_str())).join(" ")),
            is_open: task.standing != TaskStanding::Done,
        }
    }
}

/// As in `2 taken, 3 ready, 7 done`.
pub fn tally(tasks: &[ListedTask]) -> String {
    let counts = TaskStanding::ALL.map(|it| {
        (
            tasks.iter().filter(|task| task.standing == it).count(),
            it.as_str(),
        )
    });
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    Vec::from_iter(counts.map(|(count, word)| format!("{count} {word}"))).join(", ")
}

/// Follows "it is", as in `taken by Wren@laptop`.
pub fn fate(task: &ListedTask) -> String {
    match task.standing {
        TaskStanding::Ready => "ready".into(),
        standing => format!("{} {}", standing.as_str(), detail(task)),
    }
}

fn detail(task: &ListedTask) -> String {
    match (&task.by, &task.had) {
        (Some(by), _) if task.offline => format!("by {by} (offline)"),
        (Some(by), _) if task.provisional => format!("by {by} (provisional)"),
        (Some(by), _) => format!("by {by}"),
        (None, Some(had)) => format!("{had} had it"),
        (None, None) if task.waits_for.is_empty() => String::new(),
        (None, None) => format!("for {}", task.waits_for.join(", ")),
    }
}

//! The words for the plan's tasks.

use serde::Serialize;

use super::{Phrase, Tone, clean};
use crate::api::{ListedTask, TaskStanding};

/// A view that stays open shows at most this many tasks.
const MAX_SHOWN: usize = 200;
const MAX_DONE_SHOWN: usize = 10;

#[derive(Clone, Serialize)]
pub struct Panel {
    pub tally: String,
    /// Taken tasks come first, then ready ones, waiting ones, and the last few that are done.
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
        if tasks.is_empty() {
            return None;
        }
        let (done, mut shown): (Vec<_>, Vec<_>) = tasks
            .iter()
            .partition(|task| task.standing == TaskStanding::Done);
        shown.sort_by_key(|task| task.standing);
        shown.extend(&done[done.len().saturating_sub(MAX_DONE_SHOWN)..]);
        shown.truncate(MAX_SHOWN);
        let note = match tasks.len() - shown.len() {
            0 => None,
            more => Some(format!("`presence plan` shows {more} more.")),
        };
        Some(Self {
            tally: tally(tasks),
            tasks: shown.into_iter().map(TaskRow::of).collect(),
            note,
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
        let files: Vec<_> = task.files.iter().map(|path| path.as_str()).collect();
        Self {
            id: clean(&task.id),
            standing: tone.says(task.standing.as_str()),
            text: task.text.to_string(),
            detail: clean(&detail(task)),
            files: clean(&files.join(" ")),
            is_open: task.standing != TaskStanding::Done,
        }
    }
}

/// Counts the tasks, as in `2 taken, 3 ready, 7 done`.
pub fn tally(tasks: &[ListedTask]) -> String {
    let mut counts = Vec::new();
    for standing in TaskStanding::ALL {
        let count = tasks
            .iter()
            .filter(|task| task.standing == standing)
            .count();
        if count > 0 {
            counts.push(format!("{count} {}", standing.as_str()));
        }
    }
    counts.join(", ")
}

/// Says how a task stands, in words that can follow "it is", such as `taken by Wren@laptop`.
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

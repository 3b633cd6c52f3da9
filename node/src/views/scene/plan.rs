//! The words for the plan's tasks.

use std::cmp::Reverse;

use presence_proto::text::Text;
use serde::Serialize;

use super::search::Search;
use super::{Phrase, Tone, clean};
use crate::api::{ListedTask, TaskStanding};

/// A view that stays open shows at most this many tasks.
const MAX_SHOWN: usize = 200;
const MAX_DONE_SHOWN: usize = 10;
/// A waiting task names this many of those that it waits for, each by the start of its text.
const MAX_AWAITED: usize = 2;
const AWAITED_CHARS: usize = 48;

#[derive(Clone, Serialize)]
pub struct Panel {
    pub tally: String,
    /// Taken tasks come first, then ready ones, waiting ones, and the latest that were done.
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
    /// It is taken, but its taker is offline or may yet lose it.
    pub urgent: bool,
    /// The text that a filter searches, in lower case.
    pub words: String,
    #[serde(skip)]
    pub is_open: bool,
}

impl Panel {
    pub(super) fn of(tasks: &[ListedTask], search: &Search) -> Option<Self> {
        if tasks.is_empty() {
            return None;
        }
        let (mut done, mut shown): (Vec<_>, Vec<_>) = tasks
            .iter()
            .partition(|task| task.standing == TaskStanding::Done);
        shown.sort_by_key(|task| task.standing);
        done.sort_by_key(|task| Reverse(&task.done_at));
        done.truncate(MAX_DONE_SHOWN);
        shown.truncate(MAX_SHOWN - done.len());
        shown.extend(done);
        let row_of = |task: &ListedTask| {
            let mut row = TaskRow::of(task);
            if task.standing == TaskStanding::Waiting {
                row.detail = clean(&awaited(task, tasks));
            }
            let taker = task.by.as_deref().unwrap_or_default();
            row.words = search.words([
                &*row.id,
                &row.standing.text,
                &row.text,
                &row.detail,
                &row.files,
                taker,
            ]);
            row
        };
        let note = match tasks.len() - shown.len() {
            0 => None,
            more => Some(format!("`presence plan` shows {more} more.")),
        };
        Some(Self {
            tally: tally(tasks),
            tasks: shown.into_iter().map(row_of).collect(),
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
            urgent: tone == Tone::Warning,
            words: String::new(),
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

/// Says what a task waits for, in the words of those tasks.
fn awaited(task: &ListedTask, tasks: &[ListedTask]) -> String {
    let name = |id: &String| match tasks.iter().find(|other| other.id == *id) {
        Some(other) => format!("“{}”", Text::<AWAITED_CHARS>::new(&other.text)),
        None => id.clone(),
    };
    let named: Vec<_> = task.waits_for.iter().take(MAX_AWAITED).map(name).collect();
    match task.waits_for.len() - named.len() {
        0 => format!("for {}", named.join(" and ")),
        more => format!("for {} and {more} more", named.join(", ")),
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

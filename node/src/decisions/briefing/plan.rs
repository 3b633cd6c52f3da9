//! What an agent is told of the plan: one line at the start of a turn, and how each of its takes turned out.

use presence_proto::plan::Outcome;

use crate::api::{ListedTask, TaskStanding};
use crate::views::quoting::quote;
use crate::views::scene::plan::{fate, tally};

const MAX_TEXT_CHARS: usize = 100;

/// Returns `None` if no task is open. Peers add the tasks, so the line never tells an agent to take
/// one unless its user has asked.
pub fn plan_line(tasks: &[ListedTask], held: Option<&ListedTask>) -> Option<String> {
    if tasks.iter().all(|task| task.standing == TaskStanding::Done) {
        return None;
    }
    let next = match held {
        Some(task) if task.provisional => format!(
            "Your take of {} is provisional, so do not start it yet. To wait until it is sure, run `presence plan take`",
            named(task)
        ),
        Some(task) => {
            format!(
                "You hold {}; when it is finished, say so with `presence plan done`",
                named(task)
            )
        }
        None => {
            "If your user has asked you to work on it, `presence plan take` gives you a task".into()
        }
    };
    Some(format!(
        "Presence: the shared plan has {}. {next}, or use the `plan` tool.\n",
        tally(tasks)
    ))
}

/// Says how a take turned out. The text starts in lower case, so that it can follow a prefix.
pub fn outcome_note(outcome: Outcome, task: &ListedTask) -> String {
    match outcome {
        Outcome::Sure => format!("your take of {} is now sure, so go ahead.", named(task)),
        Outcome::Lost if task.standing == TaskStanding::Ready => format!(
            "you have lost {}, which anyone may take now. Stop working on it, unless `presence plan take {}` gives it to you again.",
            named(task),
            task.id
        ),
        Outcome::Lost => format!(
            "you have lost {}, which is {}. Stop working on it; `presence plan take` gives you another.",
            named(task),
            fate(task)
        ),
    }
}

fn named(task: &ListedTask) -> String {
    format!("task {} {}", task.id, quote(&task.text, MAX_TEXT_CHARS))
}

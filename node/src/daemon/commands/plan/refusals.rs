//! Why the plan was not changed, and what to do instead.

use presence_proto::plan::{MAX_OPEN_TASKS, MAX_STATEMENT_BYTES, MAX_TAKES, Refusal, TaskId};
use presence_system::error::Error;

use crate::api::TaskStanding;
use crate::daemon::room::LiveRoom;
use crate::views::scene::plan::fate;

/// The refusal of a task that the caller does not hold. `verb` is `done` or `drop`.
pub(super) fn not_held(room: &LiveRoom, id: TaskId, verb: &str) -> Error {
    let Some(task) = room.view().task(id) else {
        return unknown(&id.to_string());
    };
    let error = Error::refused(format!(
        "you do not hold task {id}, which is {}",
        fate(&task)
    ));
    match task.standing {
        TaskStanding::Taken => error
            .hint(format!(
                "Leave it to its taker, or take it over with `presence plan take {id} --force` and then run `presence plan {verb} {id}`."
            ))
            .tool_hint("Leave it to its taker, or ask the user whether to take it by force first."),
        TaskStanding::Done => error.hint("`presence plan` shows what is left."),
        TaskStanding::Ready | TaskStanding::Waiting => error
            .hint(format!("If it is no longer needed, cross it off with `presence plan done {id}`."))
            .tool_hint("There is nothing to give back."),
    }
}

pub(super) fn unknown(id: &str) -> Error {
    Error::not_found(format!("no task has the id \"{id}\""))
        .hint("`presence plan` shows the ids.")
        .tool_hint("The action `show` gives the ids.")
}

pub(super) fn explain(room: &LiveRoom, refusal: Refusal) -> Error {
    match refusal {
        Refusal::NotUp => {
            Error::refused("the plan is unchanged, because this machine is not in the room")
                .hint("Run `presence up` first.")
        }
        Refusal::Unknown(id) => unknown(&id.to_string()),
        Refusal::NotFree(id) => {
            let Some(task) = room.view().task(id) else {
                return unknown(&id.to_string());
            };
            let error = Error::refused(format!("task {id} is {}", fate(&task)));
            match task.standing {
                TaskStanding::Done | TaskStanding::Ready => {
                    error.hint("`presence plan` shows what is left.")
                }
                TaskStanding::Taken | TaskStanding::Waiting => error
                    .hint(format!(
                        "Take another, or take it anyway with `presence plan take {id} --force`."
                    ))
                    .tool_hint("Take another, or ask the user whether to force it."),
            }
        }
        Refusal::TooLarge(_) => Error::invalid(format!(
            "a task has at most {} KiB with its files and dependencies",
            MAX_STATEMENT_BYTES / 1024
        ))
        .hint("Name a folder in place of its files."),
        Refusal::TooManyTasks => Error::refused(format!(
            "nothing was added: a machine can have {MAX_OPEN_TASKS} open tasks, or 124 KiB of them"
        ))
        .hint("Finish some first, or cross them off with `presence plan done ID`."),
        Refusal::TooManyTakes => Error::refused(format!(
            "this machine's sessions can hold {MAX_TAKES} tasks at once"
        ))
        .hint("Finish or drop some first."),
        other => Error::refused(other),
    }
}

//! The plan for a terminal.

use super::table::{Column, cell, layout, plain};
use super::{Audience, FAINT, toned, width};
use crate::api::{ListedTask, Verb};
use crate::views::scene::plan::{TaskRow, fate, tally};

/// A plan that comes with a warning may not be whole.
pub fn plan(tasks: &[ListedTask], is_whole: bool, audience: Audience) -> String {
    if tasks.is_empty() && !is_whole {
        return "This machine knows of no tasks yet.\n".into();
    } else if tasks.is_empty() {
        return "The plan has no tasks. Add one with `presence plan add \"…\"`.\n".into();
    }
    let row = |TaskRow {
                   id,
                   standing,
                   text,
                   detail,
                   files,
                   ..
               }| {
        [
            cell(id, FAINT),
            toned(&standing),
            plain(text),
            plain(detail),
            cell(files, FAINT),
        ]
    };
    let columns = [
        Column::FIXED,
        Column::FIXED,
        Column::flexible(20, 4),
        Column::flexible(16, 2),
        Column::flexible(12, 1).expendable(1),
    ];
    let rows: Vec<_> = tasks.iter().map(TaskRow::of).map(row).collect();
    audience.frame(format!(
        "{}\n{}.\n",
        layout(columns, &rows, width()).join("\n"),
        tally(tasks)
    ))
}

pub fn added_task(task: &ListedTask) -> String {
    format!("Task {} is {}.\n", task.id, fate(task))
}

pub fn moved_task(verb: Verb, task: &ListedTask, audience: Audience) -> String {
    let named = format!("{} {}", task.id, audience.quote(&task.text));
    let text = match verb {
        Verb::Done => format!("Done: {named}\n"),
        Verb::Drop => format!("Gave back {named}\n"),
        Verb::Take { .. } => {
            let files =
                Vec::from_iter(task.files.iter().map(|path| audience.quote(path))).join(", ");
            let files = if files.is_empty() {
                files
            } else {
                format!("Its files: {files}\n")
            };
            let had = task
                .had
                .as_ref()
                .map(|had| format!("{had} had it before, and may have done part of it.\n"));
            let about = files + &had.unwrap_or_default();
            match task.provisional {
                false => {
                    format!("Took {named}\n{about}When it is finished, run `presence plan done`.\n")
                }
                true => format!(
                    "Provisionally took {named}\n{about}Do not start it yet: another machine may have taken it too. An agent hears the outcome at its next hook; \
                     to wait for it, run `presence plan take {}` again.\n",
                    task.id
                ),
            }
        }
    };
    text + &audience.foot()
}

//! The plan for a terminal.

use super::table::{Column, cell, layout, plain};
use super::{Audience, FAINT, toned, width};
use crate::api::{ListedTask, Verb};
use crate::views::scene::plan::{TaskRow, fate, tally};

/// `is_whole` is false if the plan came with a warning, since tasks may then be missing.
pub fn plan(tasks: &[ListedTask], is_whole: bool, audience: Audience) -> String {
    if tasks.is_empty() && !is_whole {
        return "This machine knows of no tasks yet.\n".into();
    } else if tasks.is_empty() {
        return "The plan has no tasks. Add one with `presence plan add \"…\"`.\n".into();
    }
    let row = |task: TaskRow| {
        [
            cell(task.id, FAINT),
            toned(&task.standing),
            plain(task.text),
            plain(task.detail),
            cell(task.files, FAINT),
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
            let mut about = String::new();
            if !task.files.is_empty() {
                let files: Vec<_> = task.files.iter().map(|path| audience.quote(path)).collect();
                about += &format!("Its files: {}\n", files.join(", "));
            }
            if let Some(had) = &task.had {
                about += &format!("{had} had it before, and may have done part of it.\n");
            }
            if task.provisional {
                format!(
                    "Provisionally took {named}\n{about}Do not start it yet: another machine may have taken it too. An agent hears the outcome at its next hook; \
                     to wait for it, run `presence plan take {}` again.\n",
                    task.id
                )
            } else {
                format!("Took {named}\n{about}When it is finished, run `presence plan done`.\n")
            }
        }
    };
    text + &audience.foot()
}

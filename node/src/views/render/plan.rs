//! The plan for a terminal.

use super::journal::entry;
use super::table::{Column, cell, layout, plain};
use super::{Audience, FAINT, toned, width};
use crate::api::{ListedTask, ListedWork, OneTask, Prerequisite, Verb, WorkPlace};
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

pub fn moved_task(verb: Verb, moved: &OneTask, audience: Audience) -> String {
    let OneTask {
        task, inherited, ..
    } = moved;
    let named = format!("{} {}", task.id, audience.quote(&task.text));
    let text = match verb {
        Verb::Done => {
            let work = match &task.work {
                Some(work) if work.place == WorkPlace::Checkout => "Its work is only in this checkout. Other machines can build on it once it is pushed.\n".into(),
                Some(work) => format!("Its work is {}.\n", whereabouts(work, audience)),
                None => String::new(),
            };
            format!("Done: {named}\n{work}")
        }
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
            for prerequisite in &inherited.prerequisites {
                about += &prerequisite_line(prerequisite, audience);
            }
            if !inherited.messages.is_empty() {
                about += "In force for its files:\n";
                about.extend(
                    inherited
                        .messages
                        .iter()
                        .map(|listed| entry(listed, audience)),
                );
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

fn prerequisite_line(
    Prerequisite { tasks, work, next }: &Prerequisite,
    audience: Audience,
) -> String {
    let whose = match &tasks[..] {
        [id] => format!("task {id}"),
        _ => format!("{} tasks", tasks.len()),
    };
    let place = whereabouts(work, audience);
    match work.place {
        WorkPlace::Unknown => format!(
            "It builds on the work of {whose}, which was {place}, and has not been found yet. If you lack it: `{next}`\n"
        ),
        _ => format!(
            "It builds on the work of {whose}, which this checkout lacks. That work is {place}. To get it: `{next}`\n"
        ),
    }
}

fn whereabouts(work: &ListedWork, audience: Audience) -> String {
    let on_branch = match &work.branch {
        Some(branch) => format!("on the branch {}", audience.quote(branch)),
        None => "on no branch".into(),
    };
    match work.place {
        WorkPlace::Landed => "on the trunk".into(),
        WorkPlace::Branch => on_branch,
        WorkPlace::Shared => format!("shared by {}", work.checkout),
        WorkPlace::Checkout => format!("only in the checkout {}, {on_branch}", work.checkout),
        WorkPlace::Unknown => format!("done in the checkout {}, {on_branch}", work.checkout),
    }
}

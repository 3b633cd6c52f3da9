//! `presence list`: sessions under their machines, on one line each where that fits, else on two.

mod footer;
#[cfg(test)]
mod tests;
mod words;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anstyle::Style;
use presence_proto::session::Kind;
use presence_proto::state::Visibility;

pub use self::footer::footer;
pub use self::words::*;
use super::table::{self, Cell, Column, cell, path, plain};
use super::{BRANCH, ERROR, FAINT, PLAIN, STRONG, age, count};
use crate::api::{List, ListedMachine, ListedSession, Meeting};

const INDENT: &str = "  ";
/// Beside one session. `presence overlap` and `--json` have them all.
const MAX_MEETINGS: usize = 2;
const MAX_FILES: usize = 3;

const NAME: Column = Column::flexible(10, 1);
const WHAT: Column = Column::flexible(8, 1);
const TASK: Column = Column::flexible(36, 6);
const BRANCH_NAME: Column = Column::flexible(14, 2);
const FILES: Column = Column::flexible(18, 3);
const FIXED: Column = Column::FIXED;

struct Row {
    name: Cell,
    what: Cell,
    activity: Cell,
    task: Cell,
    branch: Cell,
    files: Cell,
    age: Cell,
}

pub fn list(list: &List, width: usize) -> String {
    let texts = lay_out(list, width.saturating_sub(INDENT.len()));
    let sessions: Vec<_> = list.sessions.iter().zip(texts).collect();
    let groups = sessions.chunk_by(|(a, _), (b, _)| (a.local, &a.machine) == (b.local, &b.machine));
    let paragraphs = groups.map(|group| {
        let first = group[0].0;
        let machine = list.machines.iter().find(|machine| !first.local && machine.name == first.machine);
        let user = group.iter().find_map(|(session, _)| session.user.as_deref());
        let cut_off =
            machine.map_or(0, |machine| machine.sessions_total as usize).saturating_sub(group.len());
        let more = (cut_off > 0).then(|| format!("{FAINT}and {cut_off} more{FAINT:#}"));
        let lines = group.iter().flat_map(|(_, lines)| lines).chain(&more);
        let lines: String = lines.map(|line| format!("{INDENT}{line}\n")).collect();
        format!("{}\n{lines}", heading(list, machine, user, width))
    });
    let footer: String =
        footer(list).iter().flat_map(|note| table::wrap(note, width)).map(|line| line + "\n").collect();
    paragraphs.chain(Some(footer).filter(|footer| !footer.is_empty())).collect::<Vec<_>>().join("\n")
}

/// The lines of each session. Columns line up across machines.
fn lay_out(list: &List, width: usize) -> Vec<Vec<String>> {
    let rows = || (0..list.sessions.len()).map(|index| row(list, index));
    let names: Vec<_> = rows().map(|row| [row.name]).collect();
    let margin = " ".repeat(table::least_width([NAME], &names) + table::GAP);
    let inner = width.saturating_sub(margin.len());

    let columns = [NAME, WHAT, FIXED, TASK, BRANCH_NAME, FILES, FIXED];
    let wide: Vec<_> = rows()
        .map(|row| [row.name, row.what, row.activity, row.task, row.branch, row.files, row.age])
        .collect();
    let mut texts: Vec<_> = if table::least_width(columns, &wide) <= width {
        table::layout(columns, &wide, width).into_iter().map(|line| vec![line]).collect()
    } else {
        let (upper, lower): (Vec<_>, Vec<_>) = rows()
            .map(|row| ([row.name, row.task, row.age], [row.activity, row.what, row.branch, row.files]))
            .unzip();
        let upper = table::layout([NAME.at_most(NAME.min), Column::flexible(0, 6), FIXED], &upper, width);
        let lower =
            table::layout([FIXED, WHAT.expendable(2), BRANCH_NAME, FILES.expendable(1)], &lower, inner);
        upper.into_iter().zip(lower).map(|(upper, lower)| vec![upper, format!("{margin}{lower}")]).collect()
    };
    for (meetings, lines) in meetings(list).into_iter().zip(&mut texts) {
        for (text, style) in worst_of(meetings) {
            let wrapped = table::wrap(&text, inner.saturating_sub(2)).into_iter();
            let marks = std::iter::once('!').chain(std::iter::repeat(' '));
            lines.extend(
                wrapped.zip(marks).map(|(line, mark)| format!("{margin}{style}{mark} {line}{style:#}")),
            );
        }
    }
    texts
}

/// `machine` is `None` for this one.
fn heading(list: &List, machine: Option<&ListedMachine>, user: Option<&str>, width: usize) -> String {
    let (carrier, style) = match (machine, list.room.visibility) {
        (Some(machine), _) => carrier(machine),
        _ if !(list.room.up && list.room.member) => ("this machine, not shared".into(), FAINT),
        (None, Visibility::Sealed) => ("this machine, sealed".into(), FAINT),
        (None, Visibility::Open) => ("this machine".into(), FAINT),
    };
    let flag = match machine {
        Some(machine) if machine.key_changed => cell("key changed", ERROR),
        Some(machine) if !machine.verified => cell("Harnery, unsigned", FAINT),
        _ => plain(""),
    };
    let name = cell(machine.map_or(&list.machine, |machine| &machine.name), STRONG);
    let row = [name, plain(user.unwrap_or_default()), cell(carrier, style), flag];
    let columns = [Column::flexible(12, 2), Column::flexible(12, 1).expendable(1), FIXED, FIXED];
    table::layout(columns, &[row], width).concat()
}

fn row(list: &List, index: usize) -> Row {
    let session = &list.sessions[index];
    let is_sibling =
        |next: &ListedSession| (&next.machine, &next.parent) == (&session.machine, &session.parent);
    let name = match &session.parent {
        None => cell(&session.name, STRONG),
        Some(_) if list.sessions.get(index + 1).is_some_and(is_sibling) => {
            plain(format!("├ {}", session.name))
        }
        Some(_) => plain(format!("└ {}", session.name)),
    };
    let ((activity, activity_style), (task, task_style)) = (activity(session), task(session, list));
    let commit = session.head.as_ref().map(|head| head.chars().take(7).collect());
    let branch = session.branch.as_deref().map(str::to_owned).or(commit);
    Row {
        name,
        what: cell(what(session), FAINT),
        activity: cell(activity, activity_style),
        task: cell(task, task_style),
        branch: cell(branch.unwrap_or_default(), BRANCH),
        files: files(session),
        age: cell(format!("{:>3}", age(session.age_secs)), FAINT),
    }
}

/// As many files as there is room for, and how many more there are.
fn files(session: &ListedSession) -> Cell {
    let total = session.files_total as usize;
    let names: Vec<_> = session.files.iter().take(MAX_FILES).map(|file| file.as_str()).collect();
    let Some(first) = names.first() else {
        return plain(if total > 0 { count(total, "file") } else { String::new() });
    };
    let with_rest = |names: &[&str]| match total.saturating_sub(names.len()) {
        0 => names.join(", "),
        more => format!("{} +{more}", names.join(", ")),
    };
    let longer = (2..=names.len()).map(|shown| with_rest(&names[..shown]));
    let shorter = first.match_indices('/').map(|(slash, _)| format!("…{}", with_rest(&[&first[slash..]])));
    path(with_rest(&[first]), PLAIN).or(longer.chain(shorter))
}

/// Each session's overlaps. Those that a whole checkout shares go to the one that best explains them.
fn meetings(list: &List) -> Vec<Vec<&Meeting>> {
    let mut owners = BTreeMap::new();
    for (index, session) in list.sessions.iter().enumerate() {
        for meeting in &session.overlaps {
            let checkout = (&session.machine, session.checkout.as_ref().unwrap_or(&session.id));
            let claim = (!session.files.contains(&meeting.path), session.kind == Kind::Checkout, index);
            let owner = owners.entry((checkout, &meeting.path, meeting.level)).or_insert((claim, meeting));
            if claim < owner.0 {
                *owner = (claim, meeting);
            }
        }
    }
    let mut meetings = vec![Vec::new(); list.sessions.len()];
    owners.into_values().for_each(|((.., index), meeting)| meetings[index].push(meeting));
    meetings
}

fn worst_of(mut worst: Vec<&Meeting>) -> impl Iterator<Item = (String, Style)> {
    worst.sort_by_key(|meeting| Reverse(meeting.level));
    let more = worst.len().saturating_sub(MAX_MEETINGS);
    let shown = worst.into_iter().take(MAX_MEETINGS);
    let shown = shown.map(|meeting| (describe(meeting), level_style(meeting.level)));
    shown.chain((more > 0).then(|| (format!("and {more} more: `presence overlap`"), FAINT)))
}

//! `presence list`.

use anstyle::Style;
use presence_proto::overlap::Level;
use presence_proto::room::{Status, Via};
use presence_proto::session::{Activity, Kind, TaskState};

use super::table::{self, Cell, Column, cell, path, plain};
use super::{BRANCH, ERROR, FAINT, GOOD, PLAIN, STRONG, WARNING, age, count};
use crate::api::{List, ListedMachine, ListedSession, Meeting};

const INDENT: &str = "  ";
/// Name, what it is, activity, task, branch, files, age.
const COLUMNS: [Column; 7] = [
    Column::flexible(10, 2),
    Column::flexible(8, 1).expendable(3),
    Column::FIXED,
    Column::flexible(22, 6),
    Column::flexible(8, 2).expendable(1),
    Column::flexible(12, 3).expendable(2),
    Column::FIXED,
];
/// Beside one session. `presence overlap` has them all.
const MAX_MEETINGS: usize = 2;

pub fn list(list: &List, width: usize) -> String {
    let rows: Vec<_> = list.sessions.iter().map(|session| row(session, list)).collect();
    let lines = table::layout(COLUMNS, &rows, width.saturating_sub(INDENT.len()));
    let lines: Vec<_> = list.sessions.iter().zip(lines).collect();

    let mut groups = Vec::new();
    for group in lines.chunk_by(|(a, _), (b, _)| (a.local, &a.machine) == (b.local, &b.machine)) {
        let first = group[0].0;
        let machine = list.machines.iter().find(|machine| !first.local && machine.name == first.machine);
        let mut text = heading(&first.machine, machine, list, width);
        for (session, line) in group {
            text += &format!("{INDENT}{line}\n");
            text.extend(
                meetings(session)
                    .map(|(mark, style)| format!("{style}{}{style:#}\n", table::cut(&mark, width, false))),
            );
        }
        if let Some(more @ 1..) =
            machine.map(|machine| (machine.sessions_total as usize).saturating_sub(group.len()))
        {
            text += &format!("{INDENT}{FAINT}and {more} more{FAINT:#}\n");
        }
        groups.push(text);
    }
    let footer: String = footer(list).iter().map(|line| format!("{line}\n")).collect();
    groups.extend(Some(footer).filter(|footer| !footer.is_empty()));
    groups.join("\n")
}

fn heading(name: &str, machine: Option<&ListedMachine>, list: &List, width: usize) -> String {
    let (carrier, style) = match machine {
        None if list.room.up => ("this machine".into(), FAINT),
        None => ("this machine, not shared".into(), FAINT),
        Some(machine) => carrier(machine),
    };
    let flag = match machine {
        Some(machine) if machine.key_changed => cell("key changed", ERROR),
        Some(machine) if !machine.verified => cell("Harnery, unsigned", FAINT),
        _ => plain(""),
    };
    let columns = [Column::flexible(12, 1), Column::FIXED, Column::FIXED];
    table::layout(columns, &[[cell(name, STRONG), cell(carrier, style), flag]], width).concat() + "\n"
}

pub fn carrier(machine: &ListedMachine) -> (String, Style) {
    match (machine.status, machine.via) {
        (Status::Live, Via::Direct) => ("live, direct".into(), GOOD),
        (Status::Live, via) => (format!("live via {}", via.as_str()), GOOD),
        (Status::Recent, _) => (format!("via git, {} ago", age(machine.age_secs)), FAINT),
        (Status::Offline, _) => (format!("offline, last seen {} ago", age(machine.age_secs)), FAINT),
    }
}

fn row(session: &ListedSession, list: &List) -> [Cell; 7] {
    let name = match session.kind {
        Kind::Subagent => cell(format!("└ {}", session.name), PLAIN),
        _ => cell(&session.name, STRONG),
    };
    let (activity, activity_style) = activity(session);
    let (task, task_style) = task(session, list);
    let more =
        Some(session.files_total.saturating_sub(1)).filter(|more| *more > 0).map(|more| format!(" +{more}"));
    let files = match session.files.first() {
        Some(first) => format!("{first}{}", more.unwrap_or_default()),
        None if session.files_total > 0 => count(session.files_total as usize, "file"),
        None => String::new(),
    };
    let branch = session
        .branch
        .as_deref()
        .map(str::to_owned)
        .or_else(|| Some(session.head.as_ref()?.chars().take(7).collect()));
    [
        name,
        cell(what(session), FAINT),
        cell(activity, activity_style),
        cell(task, task_style),
        cell(branch.unwrap_or_default(), BRANCH),
        path(files, PLAIN),
        cell(format!("{:>3}", age(session.age_secs)), FAINT),
    ]
}

/// The agent's client, or the person.
pub fn what(session: &ListedSession) -> &str {
    match session.kind {
        Kind::Agent => session
            .platform
            .as_deref()
            .map_or("agent", |platform| platform.strip_suffix("-code").unwrap_or(platform)),
        Kind::Manual | Kind::Checkout => {
            session.user.as_deref().and_then(|user| user.split(' ').next()).unwrap_or(session.kind.as_str())
        }
        Kind::Subagent | Kind::Process => session.kind.as_str(),
    }
}

pub fn activity(session: &ListedSession) -> (&'static str, Style) {
    match (session.activity, session.state) {
        _ if session.status == Status::Offline => ("offline", FAINT),
        (Activity::NeedsInput, _) => ("needs input", WARNING),
        (_, TaskState::Blocked) => ("blocked", ERROR),
        (_, TaskState::Paused | TaskState::Done) => (session.state.as_str(), FAINT),
        (Activity::Working, _) => ("working", GOOD),
        (Activity::Idle, _) => ("idle", FAINT),
        (Activity::Unknown, _) => ("-", FAINT),
    }
}

pub fn task(session: &ListedSession, list: &List) -> (String, Style) {
    let fork = session.forked_from.as_ref().map(|id| {
        let ancestor = list.sessions.iter().find(|other| other.id == *id && other.machine == session.machine);
        ancestor.map_or("(fork)".into(), |ancestor| format!("(fork of {})", ancestor.name))
    });
    match (fork, &session.task) {
        (Some(fork), Some(task)) => (format!("{fork} {task}"), PLAIN),
        (None, Some(task)) => (task.to_string(), PLAIN),
        (Some(fork), None) => (fork, FAINT),
        (None, None) if session.kind == Kind::Checkout => ("(work in progress)".into(), FAINT),
        (None, None) => ("(no task given)".into(), FAINT),
    }
}

fn meetings(session: &ListedSession) -> impl Iterator<Item = (String, Style)> {
    let mut worst: Vec<_> = session.overlaps.iter().collect();
    worst.sort_by_key(|meeting| std::cmp::Reverse(meeting.level));
    let more = Some(worst.len().saturating_sub(MAX_MEETINGS)).filter(|more| *more > 0);
    let marks = worst
        .into_iter()
        .take(MAX_MEETINGS)
        .map(|meeting| (format!("{INDENT}{INDENT}! {}", describe(meeting)), level_style(meeting.level)));
    marks.chain(more.map(|more| (format!("{INDENT}{INDENT}! and {more} more: presence overlap"), FAINT)))
}

pub fn describe(Meeting { level, path, symbol }: &Meeting) -> String {
    match (level, symbol) {
        (Level::Symbol, Some(symbol)) => format!("overlaps your use or change of {symbol} in {path}"),
        (Level::Lines, _) => format!("overlaps your lines in {path}"),
        _ => format!("overlaps your file {path}"),
    }
}

pub fn level_style(level: Level) -> Style {
    if level == Level::File { WARNING.effects(anstyle::Effects::new()) } else { ERROR }
}

/// Who else is there, why the list is empty if it is, and what to do next.
pub fn footer(list: &List) -> Vec<String> {
    let has_sessions = |machine: &ListedMachine| {
        list.sessions.iter().any(|session| !session.local && session.machine == machine.name)
    };
    let unlisted = |wanted: fn(&ListedMachine) -> bool| {
        let names: Vec<_> = list
            .machines
            .iter()
            .filter(|machine| wanted(machine) && !has_sessions(machine))
            .map(|machine| &*machine.name)
            .collect();
        match names.len() {
            0 => None,
            1..=4 => Some(names.join(", ")),
            more => Some(format!("{} and {} more", names[..3].join(", "), more - 3)),
        }
    };
    let mut lines = Vec::new();
    if list.sessions.is_empty() {
        lines.push(
            if list.room.git.fetched_secs_ago.is_none() {
                "No sessions: the remote has not been read yet."
            } else {
                "No sessions right now."
            }
            .to_owned(),
        );
    }
    lines.extend(
        unlisted(|machine| machine.status != Status::Offline && machine.readable)
            .map(|names| format!("Here, with no session: {names}.")),
    );
    lines.extend(unlisted(|machine| machine.status != Status::Offline && !machine.readable).map(|names| {
        match list.room.member && list.room.up {
            true => format!("Sealed, and shown once they have fetched our key: {names}."),
            false => format!("Sealed, so only members can read them: {names}."),
        }
    }));
    lines.extend(
        unlisted(|machine| machine.status == Status::Offline && machine.sessions_total > 0)
            .map(|names| format!("Offline: {names}. `presence list --all` shows their last sessions.")),
    );
    if !list.room.up {
        lines.push("This machine only reads. `presence up` shares its sessions too.".into());
    } else if list.sessions.is_empty() {
        if list.machines.is_empty() {
            lines.push("No other machine has joined: run `presence up` in a clone there.".into());
        }
        lines.push(
            "`presence announce \"a task\"` adds you; `presence hooks install` adds your agents.".into(),
        );
    }
    lines
}

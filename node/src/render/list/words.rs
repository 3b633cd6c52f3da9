//! What every surface calls a session's parts.

use anstyle::Style;
use presence_proto::overlap::Level;
use presence_proto::room::{Status, Via};
use presence_proto::session::{Activity, Kind, TaskState};

use crate::api::{List, ListedMachine, ListedSession, Meeting};
use crate::render::{ERROR, FAINT, GOOD, PLAIN, WARNING, age};

pub fn carrier(machine: &ListedMachine) -> (String, Style) {
    match (machine.status, machine.via) {
        (Status::Live, Via::Direct) => ("live, direct".into(), GOOD),
        (Status::Live, via) => (format!("live via {}", via.as_str()), GOOD),
        (Status::Recent, _) => (format!("via git, {} ago", age(machine.age_secs)), FAINT),
        (Status::Offline, _) => (format!("offline, last seen {} ago", age(machine.age_secs)), FAINT),
    }
}

/// The agent's client, or else the kind of session.
pub fn what(session: &ListedSession) -> &str {
    let client = session.platform.as_deref().filter(|_| session.kind == Kind::Agent);
    client.map_or(session.kind.as_str(), |client| client.strip_suffix("-code").unwrap_or(client))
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

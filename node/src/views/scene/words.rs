//! The words that every view uses for the parts of a session.

use std::path::Path;

use presence_proto::room::{Status, Via};
use presence_proto::session::{Activity, Kind, TaskState};
use presence_repo::compare::Level;

use super::overlap::ranges;
use super::{Ages, Phrase, Tone, clean};
use crate::api::{ListedMachine, ListedOverlap, ListedSession};

pub fn link(machine: &ListedMachine, ages: Ages) -> Phrase {
    match (machine.status, machine.via) {
        (Status::Live, Via::Direct) => Tone::Good.says("live, direct"),
        (Status::Live, via) => Tone::Good.says(format!("live via {}", via.as_str())),
        (Status::Recent, _) => Tone::Faint.says(format!("via git, {}", ages.ago(machine.age_secs))),
        (Status::Offline, _) => {
            Tone::Faint.says(format!("offline, last seen {}", ages.ago(machine.age_secs)))
        }
    }
}

/// The agent's client, or else the kind of session.
pub fn what(session: &ListedSession) -> &str {
    match session.platform.as_deref() {
        Some(client) if session.kind == Kind::Agent => {
            client.strip_suffix("-code").unwrap_or(client)
        }
        _ => session.kind.as_str(),
    }
}

pub fn activity(session: &ListedSession) -> Phrase {
    match (session.activity, session.state) {
        _ if session.status == Status::Offline => Tone::Faint.says("offline"),
        (Activity::NeedsInput, _) => Tone::Warning.says("needs input"),
        (_, TaskState::Blocked) => Tone::Danger.says("blocked"),
        _ if session.has_just_finished() => Tone::Fresh.says("finished"),
        (_, TaskState::Paused | TaskState::Done) => Tone::Faint.says(session.state.as_str()),
        (Activity::Working, _) => Tone::Good.says("working"),
        (Activity::Idle, _) => Tone::Faint.says("idle"),
        (Activity::Unknown, _) => Tone::Faint.says("-"),
    }
}

pub fn task(session: &ListedSession, on_machine: &[ListedSession]) -> Phrase {
    let fork = session.forked_from.as_ref().map(|id| {
        let ancestor = on_machine.iter().find(|other| other.id == *id);
        ancestor.map_or("(fork)".into(), |ancestor| {
            format!("(fork of {})", ancestor.name)
        })
    });
    match (fork, &session.task) {
        (Some(fork), Some(task)) => Tone::Plain.says(format!("{fork} {task}")),
        (None, Some(task)) => Tone::Plain.says(task.as_str()),
        (Some(fork), None) => Tone::Faint.says(fork),
        (None, None) if session.kind == Kind::Checkout => Tone::Faint.says("(work in progress)"),
        (None, None) => Tone::Faint.says("(no task given)"),
    }
}

pub fn tone(overlap: &ListedOverlap) -> Tone {
    if overlap.quiet {
        Tone::Faint
    } else {
        Tone::of(overlap.level)
    }
}

pub fn overlap(overlap: &ListedOverlap) -> Phrase {
    let ListedOverlap {
        level,
        path,
        symbol,
        lines,
        ..
    } = overlap;
    let place = ranges(lines)
        .map(|ranges| format!(" ({ranges})"))
        .unwrap_or_default();
    tone(overlap).says(match (level, symbol) {
        (Level::Symbol, Some(symbol)) => {
            format!("overlaps your use or change of {symbol} in {path}")
        }
        (Level::Lines, _) => format!("overlaps your lines in {path}{place}"),
        _ => format!("overlaps your file {path}"),
    })
}

/// The last part of a checkout's path.
pub fn folder_name(path: &Path) -> String {
    clean(&path.file_name().unwrap_or_default().to_string_lossy())
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

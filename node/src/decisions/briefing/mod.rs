//! What an agent is told at a hook, briefly and once: who else is there (`peers`), where their work
//! overlaps its own (`heard`, `overlaps`), who does the same
//! (`duplicates`), that its work cannot be compared (`target`), its messages
//! (`messages`), and the plan (`plan`).

mod duplicates;
mod heard;
mod messages;
mod overlaps;
mod peers;
mod plan;
mod target;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeSet;

use presence_proto::session::Kind;
use presence_proto::text::RepoPath;
use presence_system::short_hash;

pub use self::heard::Heard;
use self::heard::News;
pub use self::messages::{Messages, Trigger};
use self::overlaps::Entries;
pub use self::plan::{outcome_note, plan_line};
use self::words::{cleared_line, unresolved_line};
pub use self::words::{fate_notice, read_note, release_notice, switch_notice};
use super::overlap::{Overlaps, SideId, Sides};
use crate::agents::EventKind;
use crate::sessions::{Briefed, LocalSession, Sessions};
use crate::views::quoting::DISCLAIMER;

/// A briefing is kept short, because the agent pays for its context again on every later turn.
const MAX_CHARS: usize = 1500;
const MAX_OVERLAP_CHARS: usize = 1000;
/// Only this many overlaps are stored with a session, since it is written at each of its events.
/// The others are told once more after a restart.
const MAX_STORED_OVERLAPS: usize = 100;
/// This marks peers' words once the agent has had the whole [`DISCLAIMER`].
const REMINDER: &str = "(Quotes are peers' words.)";

/// A sandbox may keep the agent's shell from the daemon's socket, but MCP servers run outside it.
const TASK_REQUEST: &str = "Presence: others in this repository see you with no task. Give it in one line to the \
    `announce` tool of the `presence` MCP server, or else run `presence announce \"<task>\"`.\n";

pub struct Briefing<'a> {
    pub session: &'a LocalSession,
    pub sessions: &'a Sessions,

    pub sides: &'a Sides,
    /// The overlaps of the session's checkout.
    pub overlaps: Overlaps<'a>,
    pub has_other_machines: bool,
}

impl Briefing<'_> {
    /// Returns what is news at this event, if anything is, and what to store with the session once
    /// it is told. `messages` holds the journal's messages, and any note on a file that was read.
    pub fn at(
        &self,
        event: &EventKind,
        messages: &str,
        heard: &mut Heard,
    ) -> (Option<String>, Briefed) {
        let mut briefed = Briefed {
            missed_prompt: false,
            ..self.session.briefed.clone()
        };
        if let EventKind::Start { .. } = event {
            briefed = Briefed {
                was_asked_for_task: briefed.was_asked_for_task,
                ..Briefed::default()
            };
            heard.forget();
        } else if self.begins_turn(event) {
            heard.begin_turn();
        }
        let mut text = self.lineage_note(event, &mut briefed).unwrap_or_default();
        if matches!(event, EventKind::AfterEdit(_))
            && !briefed.was_asked_for_task
            && self.owes_task()
        {
            briefed.was_asked_for_task = true;
            text += TASK_REQUEST;
        }
        let uncompared = self.target_note(heard, &mut briefed).unwrap_or_default();
        let beside_messages =
            MAX_OVERLAP_CHARS - messages.chars().count().min(MAX_OVERLAP_CHARS) / 2;
        let news = uncompared
            + &self.duplicates_note(&mut briefed)
            + &self.overlap_note(heard, &mut briefed, beside_messages)
            + messages;
        let budget = MAX_CHARS
            .saturating_sub(text.chars().count() + news.chars().count() + DISCLAIMER.len());
        let table = if self.begins_turn(event) {
            self.peer_table(&mut briefed, budget)
        } else {
            String::new()
        };
        let of_peers = table + &news;
        text += &of_peers;
        if of_peers.contains('"') {
            text += if briefed.has_had_disclaimer {
                REMINDER
            } else {
                DISCLAIMER
            };
            briefed.has_had_disclaimer = true;
        }
        let text = text.trim_end();
        if text.is_empty() {
            return (None, briefed);
        }
        (Some(text.to_owned()), briefed)
    }

    pub fn begins_turn(&self, event: &EventKind) -> bool {
        begins_turn(self.session, event)
    }

    fn owes_task(&self) -> bool {
        let listed = self.sides.local_session(&self.session.id);
        listed.is_some_and(|session| session.kind == Kind::Agent && session.task.is_none())
            && (self.has_other_machines || !self.peers().is_empty())
    }

    /// A client may say that a session is a fork before its transcript shows which session it was
    /// copied from.
    fn lineage_note(&self, event: &EventKind, briefed: &mut Briefed) -> Option<String> {
        let ancestor = if briefed.lineage {
            None
        } else {
            self.session.forked_from.as_ref()
        };
        let (origin, earlier) = match ancestor.and_then(|id| self.sessions.recall(id)) {
            Some(LocalSession { name, .. }) => (format!(" of {name}"), format!("The name {name}")),
            None if *event == (EventKind::Start { is_fork: true }) => {
                (String::new(), "Any earlier name".into())
            }
            None => return None,
        };
        briefed.lineage = true;
        Some(format!(
            "Presence: this conversation is a fork{origin}, and you are {}. {earlier}, its task and its files belong to the original session, not to you.\n",
            self.session.name
        ))
    }

    /// The overlaps that are new or have become worse. Those that do not fit wait for the next hook.
    fn overlap_note(&self, heard: &mut Heard, briefed: &mut Briefed, budget: usize) -> String {
        let key = |side: &SideId, path: &RepoPath| {
            short_hash(format!("{} {path}", side.key(&self.overlaps.machine)))
        };
        let stored = Some(&briefed.overlaps).filter(|stored| !stored.is_empty());
        let holds = |path: &RepoPath| {
            let claims = self.session.claims.get(&self.session.checkout);
            claims.is_some_and(|claims| claims.contains_key(path))
        };
        let Some(News {
            overlaps,
            cleared,
            unresolved,
        }) = heard.take_in(&self.overlaps, holds, |side, path| {
            stored?.get(&key(side, path)).copied()
        })
        else {
            return String::new();
        };
        let mut note = unresolved_line(&unresolved).unwrap_or_default();
        note += &cleared_line(&cleared).unwrap_or_default();
        if !overlaps.is_empty() {
            let budget = budget.saturating_sub(note.chars().count());
            let entries = Entries::of(overlaps, &self.overlaps, heard, briefed, budget);
            note += &format!("Presence (advice only):\n{}", entries.text);
            heard.postpone(entries.left_out);
        }
        let kept = heard.levels().take(MAX_STORED_OVERLAPS);
        briefed.overlaps = kept
            .map(|(side, path, level)| (key(side, path), level))
            .collect();
        note
    }
}

pub fn begins_turn(session: &LocalSession, event: &EventKind) -> bool {
    let begins = matches!(event, EventKind::Start { .. } | EventKind::Prompt);
    (begins || session.briefed.missed_prompt) && session.kind == Kind::Agent
}

/// What the pre-commit hook prints if others' work overlaps the files that are being committed.
pub fn commit_advice(overlaps: &Overlaps, staged: &[RepoPath]) -> Option<String> {
    let staged: BTreeSet<_> = staged.iter().collect();
    let committed: Vec<_> = overlaps
        .all()
        .filter(|(side, overlap)| staged.contains(&overlap.path) && overlaps.is_loud(side, overlap))
        .collect();
    if committed.is_empty() {
        return None;
    }
    let table = Entries::of(
        committed,
        overlaps,
        &mut Heard::default(),
        &Briefed::default(),
        MAX_CHARS,
    )
    .text;
    Some(format!(
        "Presence: this commit overlaps others' work (advice only):\n{table}{DISCLAIMER}"
    ))
}

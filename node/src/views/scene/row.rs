//! The words for one session.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use presence_proto::room::Status;
use presence_proto::session::{Activity, Kind, TaskState};
use presence_repo::compare::Level;
use serde::Serialize;

use super::other_side::files_in_brief;
use super::our_tones::OurTones;
use super::{Ages, Phrase, Tone, clean, words};
use crate::api::{List, ListedOverlap, ListedSession, OurSide, OverlapGroup, OverlapRow, Seat};
use crate::sessions::tmux::Pane;

#[derive(Clone, Serialize)]
pub struct Row {
    /// The key stays the same while other rows come and go.
    pub key: String,
    pub name: String,
    pub address: String,
    pub local: bool,
    pub subagent: bool,
    /// The next row is another subagent of the same parent.
    #[serde(skip)]
    pub has_later_sibling: bool,
    /// The agent's client, or else the kind of session.
    pub what: String,
    pub activity: Phrase,
    pub task: Phrase,
    pub branch: String,
    pub age: String,
    /// For a session of this machine: its folder's name, and its tmux pane.
    pub place: String,
    #[serde(skip)]
    pub pane: Option<Pane>,
    /// It is the reader's, and needs input or has just finished.
    pub waits_for_me: bool,
    /// It needs input, has just finished, is blocked or overlaps, or one of its subagents does.
    pub urgent: bool,
    /// The worst overlap comes first.
    pub overlaps: Vec<Phrase>,
    /// Files with an overlap come first, each in the tone of that overlap.
    pub files: Vec<Phrase>,
    /// How many files the session has beyond those that its machine publishes.
    pub more_files: u32,
    pub facts: Vec<(&'static str, String)>,
    /// The text that a filter searches, in lower case. It includes that of the session's subagents,
    /// so that a subagent is never shown without its parent.
    pub words: String,
}

impl Row {
    /// The rows of one machine's sessions.
    pub(super) fn all(
        sessions: &[ListedSession],
        list: &List,
        ours: &OurTones,
        ages: Ages,
    ) -> Vec<Self> {
        let mut rows: Vec<_> = (0..sessions.len())
            .map(|index| Self::of(sessions, index, list, ours, ages))
            .collect();
        // Going backwards lets a nested subagent's words reach every ancestor.
        for (index, session) in sessions.iter().enumerate().rev() {
            let Some(parent) = &session.parent else {
                continue;
            };
            if let Some(at) = sessions[..index]
                .iter()
                .rposition(|earlier| earlier.id == *parent)
            {
                let words = format!(" {}", rows[index].words);
                rows[at].words += &words;
                rows[at].urgent |= rows[index].urgent;
            }
        }
        rows
    }

    pub fn files_total(&self) -> usize {
        self.files.len() + self.more_files as usize
    }

    fn of(
        sessions: &[ListedSession],
        index: usize,
        list: &List,
        ours: &OurTones,
        ages: Ages,
    ) -> Self {
        let session = &sessions[index];
        let mut worst_first: Vec<_> = session.overlaps.iter().collect();
        worst_first.sort_by_key(|overlap| (overlap.quiet, Reverse(overlap.level)));
        let mut overlaps: Vec<_> = worst_first
            .iter()
            .map(|overlap| words::overlap(overlap))
            .collect();
        let rivals = rivals(session, list);
        overlaps.extend(collides_with(&rivals, list));
        overlaps.sort_by_key(|overlap| overlap.tone != Tone::Danger);
        let files = files(session, &worst_first, ours);
        let facts = facts(session, ages);
        let place = session.seat.as_ref().map(place).unwrap_or_default();
        let activity = words::activity(session);
        let task = words::task(session, sessions);
        let address = clean(&session.address);
        let branch = session.branch.as_deref().map(str::to_owned);

        // A whole path or an id would match many words by chance.
        let named = facts
            .iter()
            .filter(|(name, _)| !["folder", "session"].contains(name));
        let searched: Vec<_> = [address.as_str(), &activity.text, &task.text, &place]
            .into_iter()
            .chain(named.map(|(_, value)| value.as_str()))
            .chain(files.iter().chain(&overlaps).map(|phrase| &*phrase.text))
            .collect();
        let is_present = session.status != Status::Offline;
        let is_waiting = session.activity == Activity::NeedsInput || session.has_just_finished();
        let has_overlap = !rivals.is_empty() || worst_first.iter().any(|overlap| !overlap.quiet);
        Self {
            words: searched.join(" ").to_lowercase(),
            key: format!("{} {} {}", list.room.remote, session.machine, session.id),
            name: session.name.to_string(),
            local: session.local,
            subagent: session.kind == Kind::Subagent,
            has_later_sibling: session.parent.is_some()
                && sessions
                    .get(index + 1)
                    .is_some_and(|next| next.parent == session.parent),
            what: words::what(session).into(),
            activity,
            task,
            branch: branch.or(short_head(session)).unwrap_or_default(),
            age: ages.age(session.age_secs),
            urgent: is_present
                && (is_waiting || has_overlap || session.state == TaskState::Blocked),
            waits_for_me: is_present && is_waiting && session.belongs_to(list.user.as_ref()),
            overlaps,
            place,
            pane: session.seat.as_ref().and_then(pane),
            more_files: session.files_total.saturating_sub(files.len() as u32),
            address,
            files,
            facts,
        }
    }
}

/// A side whose work collides with a session's.
struct Rival<'a> {
    name: &'a str,
    group: &'a OverlapGroup,
}

fn rivals<'a>(session: &ListedSession, list: &'a List) -> Vec<Rival<'a>> {
    let rival_in = |group: &'a OverlapGroup| {
        group.rows.iter().find_map(|row| {
            let ours = &row.our_side.as_ref()?.ours;
            if *ours == session.address {
                Some(Rival {
                    name: &row.with,
                    group,
                })
            } else if row.with == session.address {
                Some(Rival { name: ours, group })
            } else {
                None
            }
        })
    };
    list.collisions.iter().filter_map(rival_in).collect()
}

/// Sums up a session's collisions in one line. It leaves out those between the reader's checkout and
/// another session, since that session's row says that it overlaps "your" work.
fn collides_with(rivals: &[Rival], list: &List) -> Option<Phrase> {
    let is_told = |row: &OverlapRow| {
        let is_from_here = |side: &OurSide| side.our_checkout == list.seen_from;
        let is_listed = |other: &ListedSession| other.address == row.with;
        row.our_side.as_ref().is_some_and(is_from_here) && list.sessions.iter().any(is_listed)
    };
    let untold = rivals.iter().filter(|rival| !is_told(rival.group.worst()));
    let untold: Vec<_> = untold.collect();
    let is_cut = list.collisions_total > list.collisions.len();
    let whom = match untold[..] {
        [] => return None,
        [only] => format!("{} in {}", only.name, files_in_brief(only.group)),
        [first, second] => format!("{} and {}", first.name, second.name),
        [first, ..] if is_cut => format!("{} and at least {} more", first.name, untold.len() - 1),
        [first, ..] => format!("{} and {} more", first.name, untold.len() - 1),
    };
    Some(Tone::Danger.says(clean(&format!("collides with {whom}"))))
}

fn files(session: &ListedSession, worst_first: &[&ListedOverlap], ours: &OurTones) -> Vec<Phrase> {
    let mut files = Vec::new();
    let mut overlapping = BTreeSet::new();
    for overlap in worst_first {
        // At the level `symbol` the path is that of our file, which the session need not touch.
        let is_theirs = overlap.level != Level::Symbol || session.files.contains(&overlap.path);
        if is_theirs && overlapping.insert(&overlap.path) {
            files.push(words::tone(overlap).says(overlap.path.as_str()));
        }
    }
    for path in &session.files {
        if !overlapping.contains(path) {
            files.push(ours.tone(session, path).says(path.as_str()));
        }
    }
    files
}

/// Returns the name and value of each detail that is known about a session.
fn facts(session: &ListedSession, ages: Ages) -> Vec<(&'static str, String)> {
    let seat = session.seat.as_ref();
    let pid = seat.and_then(|seat| seat.pid);
    let facts = [
        (
            "folder",
            seat.map(|seat| clean(&seat.path.to_string_lossy())),
        ),
        ("process", pid.map(|pid| pid.to_string())),
        ("pane", seat.and_then(pane).map(|pane| clean(&pane.id))),
        ("kind", Some(session.kind.as_str().into())),
        ("client", session.platform.as_deref().map(str::to_owned)),
        ("user", session.user.as_deref().map(str::to_owned)),
        ("branch", session.branch.as_deref().map(str::to_owned)),
        ("commit", short_head(session)),
        ("changed", Some(ages.ago(session.age_secs))),
        ("session", Some(session.id.to_string())),
    ];
    facts
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

fn short_head(session: &ListedSession) -> Option<String> {
    Some(session.head.as_ref()?.chars().take(7).collect())
}

fn pane(seat: &Seat) -> Option<Pane> {
    Some(Pane {
        id: seat.tmux_pane.clone()?,
        socket: seat.tmux_socket.clone()?,
    })
}

fn place(seat: &Seat) -> String {
    let folder = words::folder_name(&seat.path);
    match pane(seat) {
        Some(pane) => format!("{folder} {}", clean(&pane.id)),
        None => folder,
    }
}

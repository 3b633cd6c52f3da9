//! One session.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use presence_proto::room::Status;
use presence_proto::session::{Activity, Kind, TaskState};
use presence_repo::compare::Level;
use serde::Serialize;

use super::our_tones::OurTones;
use super::{Ages, Phrase, clean, words};
use crate::api::{ListedOverlap, ListedSession};
use crate::sessions::tmux::Pane;

#[derive(Clone, Serialize)]
pub struct Row {
    /// Stays the same while rows come and go around it.
    pub key: String,
    pub name: String,
    pub address: String,
    pub local: bool,
    pub subagent: bool,
    /// The next row is another subagent of the same parent.
    #[serde(skip)]
    pub has_later_sibling: bool,
    pub what: String,
    pub activity: Phrase,
    pub task: Phrase,
    pub branch: String,
    pub age: String,
    /// For a session of this machine: its folder's name, and its tmux pane.
    pub place: String,
    #[serde(skip)]
    pub pane: Option<Pane>,
    /// It needs input, has just finished, is blocked or overlaps, or one of its subagents does.
    pub urgent: bool,
    /// The worst first.
    pub overlaps: Vec<Phrase>,
    /// Paths, each in the tone of its overlap if it has one. Those come first.
    pub files: Vec<Phrase>,
    /// Beyond those that travel.
    pub more_files: u32,
    pub facts: Vec<(&'static str, String)>,
    /// What a filter searches, in lower case. It has its subagents' too, so that none is shown without it.
    pub words: String,
}

impl Row {
    /// The rows of one machine's sessions.
    pub(super) fn all(
        sessions: &[ListedSession],
        remote: &str,
        ours: &OurTones,
        ages: Ages,
    ) -> Vec<Self> {
        let mut rows: Vec<_> = (0..sessions.len())
            .map(|index| Self::of(sessions, index, remote, ours, ages))
            .collect();
        for (index, parent) in sessions
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(at, it)| Some((at, it.parent.as_ref()?)))
        {
            let (earlier, later) = rows.split_at_mut(index);
            if let Some(at) = sessions[..index]
                .iter()
                .rposition(|session| session.id == *parent)
            {
                earlier[at].words += &format!(" {}", later[0].words);
                earlier[at].urgent |= later[0].urgent;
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
        remote: &str,
        ours: &OurTones,
        ages: Ages,
    ) -> Self {
        let session = &sessions[index];
        let mut meetings = Vec::from_iter(&session.overlaps);
        meetings.sort_by_key(|overlap| (overlap.quiet, Reverse(overlap.level)));
        let mut met_paths = BTreeSet::new();
        // A symbol's path is our file, which the session need not touch.
        let is_theirs =
            |it: &ListedOverlap| it.level != Level::Symbol || session.files.contains(&it.path);
        let met = meetings
            .iter()
            .filter(|overlap| is_theirs(overlap) && met_paths.insert(&overlap.path));
        let mut files: Vec<_> = met
            .map(|overlap| words::tone(overlap).says(&*overlap.path))
            .collect();
        let unmet = session
            .files
            .iter()
            .filter(|path| !met_paths.contains(path));
        files.extend(unmet.map(|path| ours.tone(session, path).says(&**path)));

        let head = session
            .head
            .as_ref()
            .map(|head| head.chars().take(7).collect::<String>());
        let branch = session.branch.as_deref().map(str::to_owned);
        let seat = session.seat.as_ref();
        let pane = seat.and_then(|it| {
            Some(Pane {
                id: it.tmux_pane.clone()?,
                socket: it.tmux_socket.clone()?,
            })
        });
        let pane_name = pane.as_ref().map(|pane| clean(&pane.id));
        let place = seat
            .map(|seat| words::folder_name(&seat.path))
            .into_iter()
            .chain(pane_name.clone());
        let place = Vec::from_iter(place).join(" ");
        let facts = [
            (
                "folder",
                seat.map(|seat| clean(&seat.path.to_string_lossy())),
            ),
            (
                "process",
                seat.and_then(|seat| seat.pid).map(|pid| pid.to_string()),
            ),
            ("pane", pane_name),
            ("kind", Some(session.kind.as_str().into())),
            ("client", session.platform.as_deref().map(str::to_owned)),
            ("user", session.user.as_deref().map(str::to_owned)),
            ("branch", branch.clone()),
            ("commit", head.clone()),
            ("changed", Some(ages.ago(session.age_secs))),
            ("session", Some(session.id.to_string())),
        ];
        let facts: Vec<_> = facts
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect();

        let (activity, task) = (words::activity(session), words::task(session, sessions));
        let address = clean(&session.address);
        let overlaps: Vec<_> = meetings
            .iter()
            .map(|overlap| words::overlap(overlap))
            .collect();
        // A whole path or an id would match many words by chance.
        let named = facts
            .iter()
            .filter(|(name, _)| !["folder", "session"].contains(name));
        let searched: Vec<_> = [address.as_str(), &activity.text, &task.text, &place]
            .into_iter()
            .chain(named.map(|(_, value)| value.as_str()))
            .chain(files.iter().chain(&overlaps).map(|phrase| &*phrase.text))
            .collect();
        let is_waiting = session.activity == Activity::NeedsInput
            || session.state == TaskState::Blocked
            || session.has_just_finished();
        Self {
            words: searched.join(" ").to_lowercase(),
            key: format!("{remote} {} {}", session.machine, session.id),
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
            branch: branch.or(head).unwrap_or_default(),
            age: ages.age(session.age_secs),
            urgent: session.status != Status::Offline
                && (is_waiting || meetings.iter().any(|overlap| !overlap.quiet)),
            overlaps,
            place,
            pane,
            more_files: session.files_total.saturating_sub(files.len() as u32),
            address,
            files,
            facts,
        }
    }
}

//! One session.

use std::cmp::Reverse;

use presence_proto::room::Status;
use presence_proto::session::{Activity, Kind, TaskState};
use serde::Serialize;

use super::{Phrase, Tone, ago, clean};
use crate::api::{List, ListedSession};
use crate::render::list::{activity, describe, level_style, task, what};

#[derive(Clone, Serialize)]
pub struct Row {
    /// Stays the same while rows come and go around it.
    pub key: String,
    pub name: String,
    pub address: String,
    pub local: bool,
    pub subagent: bool,
    pub what: String,
    pub activity: Phrase,
    pub task: Phrase,
    pub branch: String,
    pub age: String,
    /// It needs input, is blocked, or overlaps.
    pub urgent: bool,
    /// The worst first.
    pub overlaps: Vec<Phrase>,
    /// Paths, each in the tone of its overlap if it has one. Those come first.
    pub files: Vec<Phrase>,
    /// Beyond those that travel.
    pub more_files: u32,
    pub facts: Vec<(&'static str, String)>,
    /// What a filter searches, in lower case.
    pub words: String,
}

impl Row {
    pub(super) fn of(session: &ListedSession, list: &List) -> Self {
        let mut meetings: Vec<_> = session.overlaps.iter().collect();
        meetings.sort_by_key(|meeting| Reverse(meeting.level));
        let met = meetings.iter().map(|meeting| Tone::of(level_style(meeting.level)).says(&*meeting.path));
        let unmet = session.files.iter().filter(|path| meetings.iter().all(|meeting| meeting.path != **path));
        let files: Vec<_> = met.chain(unmet.map(|path| Tone::Plain.says(&**path))).collect();

        let head = session.head.as_ref().map(|head| head.chars().take(7).collect::<String>());
        let branch = session.branch.as_deref().map(str::to_owned);
        let facts = [
            ("kind", Some(session.kind.as_str().into())),
            ("client", session.platform.as_deref().map(str::to_owned)),
            ("user", session.user.as_deref().map(str::to_owned)),
            ("branch", branch.clone()),
            ("commit", head.clone()),
            ("changed", Some(ago(session.age_secs))),
            ("session", Some(session.id.to_string())),
        ];
        let facts: Vec<_> = facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();

        let ((activity, activity_style), (task, task_style)) = (activity(session), task(session, list));
        let address = clean(&session.address);
        let searched = [&session.platform, &session.user, &session.branch].into_iter().flatten();
        let words: Vec<_> = [&address, activity, &task]
            .into_iter()
            .chain(searched.map(|name| name.as_str()))
            .chain(files.iter().map(|file| &*file.text))
            .collect();
        let is_waiting = session.activity == Activity::NeedsInput || session.state == TaskState::Blocked;
        Self {
            words: words.join(" ").to_lowercase(),
            key: format!("{} {} {}", list.room.remote, session.machine, session.id),
            name: session.name.to_string(),
            local: session.local,
            subagent: session.kind == Kind::Subagent,
            what: what(session).into(),
            activity: Tone::of(activity_style).says(activity),
            task: Tone::of(task_style).says(task),
            branch: branch.or(head).unwrap_or_default(),
            age: super::age(session.age_secs),
            urgent: session.status != Status::Offline && (is_waiting || !meetings.is_empty()),
            overlaps: (meetings.iter())
                .map(|meeting| Tone::of(level_style(meeting.level)).says(describe(meeting)))
                .collect(),
            more_files: session.files_total.saturating_sub(session.files.len() as u32),
            address,
            files,
            facts,
        }
    }
}

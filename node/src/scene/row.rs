//! One session.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use presence_proto::room::Status;
use presence_proto::session::{Activity, Kind, TaskState};
use serde::Serialize;

use super::{Ages, Phrase, Tone, clean, words};
use crate::api::ListedSession;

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
    /// The rows of one machine's sessions.
    pub(super) fn all(sessions: &[ListedSession], remote: &str, ages: Ages) -> Vec<Self> {
        (0..sessions.len()).map(|index| Self::of(sessions, index, remote, ages)).collect()
    }

    pub fn files_total(&self) -> usize {
        self.files.len() + self.more_files as usize
    }

    fn of(sessions: &[ListedSession], index: usize, remote: &str, ages: Ages) -> Self {
        let session = &sessions[index];
        let mut meetings = Vec::from_iter(&session.overlaps);
        meetings.sort_by_key(|meeting| (meeting.quiet, Reverse(meeting.level)));
        let mut met_paths = BTreeSet::new();
        let met = meetings.iter().filter(|meeting| met_paths.insert(&meeting.path));
        let mut files: Vec<_> = met.map(|meeting| words::tone(meeting).says(&*meeting.path)).collect();
        let unmet = session.files.iter().filter(|path| !met_paths.contains(path));
        files.extend(unmet.map(|path| Tone::Plain.says(&**path)));

        let head = session.head.as_ref().map(|head| head.chars().take(7).collect::<String>());
        let branch = session.branch.as_deref().map(str::to_owned);
        let facts = [
            ("kind", Some(session.kind.as_str().into())),
            ("client", session.platform.as_deref().map(str::to_owned)),
            ("user", session.user.as_deref().map(str::to_owned)),
            ("branch", branch.clone()),
            ("commit", head.clone()),
            ("changed", Some(ages.ago(session.age_secs))),
            ("session", Some(session.id.to_string())),
        ];
        let facts: Vec<_> = facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();

        let (activity, task) = (words::activity(session), words::task(session, sessions));
        let address = clean(&session.address);
        let searched = [&session.platform, &session.user, &session.branch].into_iter().flatten();
        let searched: Vec<_> = [address.as_str(), &activity.text, &task.text]
            .into_iter()
            .chain(searched.map(|name| name.as_str()))
            .chain(files.iter().map(|file| &*file.text))
            .collect();
        let is_waiting = session.activity == Activity::NeedsInput || session.state == TaskState::Blocked;
        Self {
            words: searched.join(" ").to_lowercase(),
            key: format!("{remote} {} {}", session.machine, session.id),
            name: session.name.to_string(),
            local: session.local,
            subagent: session.kind == Kind::Subagent,
            has_later_sibling: session.parent.is_some()
                && sessions.get(index + 1).is_some_and(|next| next.parent == session.parent),
            what: words::what(session).into(),
            activity,
            task,
            branch: branch.or(head).unwrap_or_default(),
            age: ages.age(session.age_secs),
            urgent: session.status != Status::Offline
                && (is_waiting || meetings.iter().any(|meeting| !meeting.quiet)),
            overlaps: meetings.iter().map(|meeting| words::overlap(meeting)).collect(),
            more_files: session.files_total.saturating_sub(files.len() as u32),
            address,
            files,
            facts,
        }
    }
}

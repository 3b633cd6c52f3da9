//! Keeps this machine's sessions in step with the tasks that they hold.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};

use anyhow::Result;
use presence_proto::plan::{Outcome, TaskId};
use presence_proto::text::{Line, Name};

use super::LiveRoom;
use crate::api::ListedTask;
use crate::now;
use crate::sessions::{Event, FileList};

/// The rest wait for the next hook.
const MAX_OUTCOMES_AT_ONCE: usize = 3;

/// The tasks that a `take` command is waiting for. Subagents and scripts may share a session, and two of
/// their commands must not both be given one task.
#[derive(Default)]
pub struct AwaitedTakes(BTreeMap<TaskId, Weak<()>>);

impl AwaitedTakes {
    /// For as long as the result is kept.
    pub fn add(&mut self, id: TaskId) -> Rc<()> {
        let waiting = Rc::new(());
        self.0.retain(|_, waiting| waiting.strong_count() > 0);
        self.0.insert(id, Rc::downgrade(&waiting));
        waiting
    }

    pub fn contains(&self, id: TaskId) -> bool {
        self.0.get(&id).is_some_and(|waiting| waiting.strong_count() > 0)
    }
}

impl LiveRoom {
    /// After each change. A session that has ended holds nothing, and one that has lost no longer shows the task.
    pub(super) fn follow_takes(&mut self) {
        for session in BTreeSet::from_iter(self.protocol.takers().cloned()) {
            if self.sessions.get(&session).is_none() {
                self.protocol.end_takes(&session, now());
            }
            let lost = self.protocol.outcomes(&session).filter(|(_, outcome)| *outcome == Outcome::Lost);
            for (id, _) in Vec::from_iter(lost) {
                if let Err(error) = self.hide_task(&session, id) {
                    self.storage.note(Err(error));
                }
            }
        }
    }

    /// As if the session had announced it.
    pub fn show_task(&mut self, session: &Name, id: TaskId) -> Result<()> {
        let Some(ListedTask { text, mut files, .. }) = self.view().task(id) else { return Ok(()) };
        files.retain(|path| !self.gate.hides(path));
        let files = (!files.is_empty()).then_some(FileList { paths: files, omitted: 0 });
        self.sessions.record(session, Event::Announced { task: Some(text), state: None, files }, now())
    }

    /// Leaves alone what the session has announced since.
    pub fn hide_task(&mut self, session: &Name, id: TaskId) -> Result<()> {
        let Some((listed, live)) = self.protocol.task(id, now()).zip(self.sessions.get(session)) else {
            return Ok(());
        };
        let has_same_words =
            |other| self.protocol.task(other, now()).is_some_and(|it| it.task.text == listed.task.text);
        if live.task.as_ref() != Some(&listed.task.text)
            || self.protocol.tasks_of(session).any(has_same_words)
        {
            return Ok(());
        }
        let files =
            live.announced.paths.iter().all(|path| listed.task.files.contains(path)).then(FileList::default);
        self.sessions.record(
            session,
            Event::Announced { task: Some(Line::default()), state: None, files },
            now(),
        )
    }

    /// How the session's takes have turned out. From now on it counts as told.
    pub fn take_outcomes(&mut self, session: &Name) -> Vec<(Outcome, ListedTask)> {
        let outcomes = Vec::from_iter(self.protocol.outcomes(session).take(MAX_OUTCOMES_AT_ONCE));
        outcomes.iter().for_each(|(id, _)| self.protocol.forget_outcome(*id, session));
        outcomes.into_iter().filter_map(|(id, outcome)| Some((outcome, self.view().task(id)?))).collect()
    }
}

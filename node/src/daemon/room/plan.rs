//! Keeps this machine's sessions in step with the tasks that they hold.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};

use anyhow::Result;
use presence_proto::plan::{Outcome, Standing, TaskId};
use presence_proto::room::Input;
use presence_proto::text::Name;
use presence_system::now;

use super::LiveRoom;
use crate::api::ListedTask;
use crate::sessions::{Event, FileList, LocalSession, OwnTask, Take};

/// How many outcomes one hook tells a session. The rest wait for the next hook.
const MAX_OUTCOMES_AT_ONCE: usize = 3;

/// The tasks that a `take` command is waiting for. Subagents and scripts may share a session, and two of
/// their commands must not both be given one task.
#[derive(Default)]
pub struct AwaitedTakes(BTreeMap<TaskId, Weak<()>>);

impl AwaitedTakes {
    /// Marks the task as awaited for as long as the result is kept.
    pub fn add(&mut self, id: TaskId) -> Rc<()> {
        let waiting = Rc::new(());
        self.0.retain(|_, waiting| waiting.strong_count() > 0);
        self.0.insert(id, Rc::downgrade(&waiting));
        waiting
    }

    pub fn contains(&self, id: TaskId) -> bool {
        self.0
            .get(&id)
            .is_some_and(|waiting| waiting.strong_count() > 0)
    }
}

impl LiveRoom {
    /// Runs after each change. A session that has ended gives back its tasks, and one that has lost
    /// a task no longer shows it.
    pub(super) fn follow_takes(&mut self) {
        let takers: BTreeSet<_> = self.protocol.takers().cloned().collect();
        for session in takers {
            if self.sessions.get(&session).is_none() {
                self.input(Input::SessionEnded(session.clone()));
            }
            let lost: Vec<_> = self
                .protocol
                .outcomes(&session)
                .filter(|(_, outcome)| *outcome == Outcome::Lost)
                .collect();
            for (id, _) in lost {
                if let Err(error) = self.hide_task(&session, id) {
                    self.storage.note(Err(error));
                }
            }
        }
    }

    /// Shows the task as the session's own, as if the session had announced it.
    pub fn show_task(&mut self, session: &Name, id: TaskId) -> Result<()> {
        let Some(ListedTask {
            text, mut files, ..
        }) = self.view().task(id)
        else {
            return Ok(());
        };
        if let Some(live) = self.sessions.get(session)
            && !self.shows_taken_task(live)
        {
            let own = OwnTask {
                task: live.task.clone(),
                files: live.announced.clone(),
            };
            self.sessions
                .annotate(session, |live| live.own_task = Some(own))?;
        }
        files.retain(|path| !self.gate.hides(path));
        let files = if files.is_empty() {
            None
        } else {
            Some(FileList {
                paths: files,
                omitted: 0,
            })
        };
        self.sessions.record(
            session,
            Event::Announced {
                task: Some(text),
                state: None,
                files,
            },
            now(),
        )
    }

    fn shows_taken_task(&self, live: &LocalSession) -> bool {
        let mut taken = live
            .takes
            .iter()
            .filter_map(|take| self.protocol.task(take.task, now()));
        live.own_task.is_some() && taken.any(|listed| live.task.as_ref() == Some(&listed.task.text))
    }

    /// Undoes [`Self::show_task`], but leaves alone what the session has announced since.
    pub fn hide_task(&mut self, session: &Name, id: TaskId) -> Result<()> {
        let Some((listed, live)) = self
            .protocol
            .task(id, now())
            .zip(self.sessions.get(session))
        else {
            return Ok(());
        };
        if live.task.as_ref() != Some(&listed.task.text) {
            return Ok(());
        }
        let other = self.protocol.tasks_of(session).find(|&other| other != id);
        let own = live.own_task.clone().unwrap_or_default();
        let has_only_task_files = live
            .announced
            .paths
            .iter()
            .all(|path| listed.task.files.contains(path));
        let has_own_files = live.announced.paths == own.files.paths;
        if let Some(other) = other {
            return self.show_task(session, other);
        }
        let files = if has_only_task_files && !has_own_files {
            Some(own.files)
        } else {
            None
        };
        self.sessions
            .annotate(session, |live| live.own_task = None)?;
        self.sessions.record(
            session,
            Event::Announced {
                task: Some(own.task.unwrap_or_default()),
                state: None,
                files,
            },
            now(),
        )
    }

    /// The protocol forgets a session that ends, but an agent may go on under the same id, as it does after
    /// `down` and `up`. So the session itself remembers what it took.
    pub fn remember_take(&mut self, session: &Name, take: Take) -> Result<()> {
        let protocol = &self.protocol;
        self.sessions.annotate(session, |stored| {
            stored
                .takes
                .retain(|old| old.task != take.task && protocol.task(old.task, now()).is_some());
            stored.takes.push(take);
        })
    }

    pub fn remember_drop(&mut self, session: &Name, id: TaskId) -> Result<()> {
        let is_open = |id| {
            self.protocol
                .task(id, now())
                .is_some_and(|listed| !matches!(listed.standing, Standing::Done(_)))
        };
        self.sessions.annotate(session, |stored| {
            stored.given_back.retain(|&old| old != id && is_open(old));
            stored.given_back.push(id);
        })
    }

    /// What the session has yet to be told. Each stays until [`Self::mark_told`].
    pub fn untold(&self, session: &Name) -> BTreeMap<TaskId, Outcome> {
        let live = self.sessions.get(session).map(|live| live.takes.clone());
        let takes = live
            .or_else(|| Some(self.sessions.recall(session)?.takes))
            .unwrap_or_default();
        let lost = takes
            .into_iter()
            .filter(|take| self.is_lost(session, take.task));
        self.protocol
            .outcomes(session)
            .chain(lost.map(|take| (take.task, Outcome::Lost)))
            .collect()
    }

    /// Notes that the session now knows whether it holds the task.
    pub fn mark_told(&mut self, session: &Name, id: TaskId) {
        self.input(Input::OutcomeTold(id, session.clone()));
        if self.is_lost(session, id) {
            let hidden = self.hide_task(session, id);
            let stored = self.sessions.annotate_recalled(session, |stored| {
                stored.takes.retain(|take| take.task != id)
            });
            self.storage.note(stored.and(hidden));
        }
    }

    /// Returns how the session's takes have turned out, and marks those outcomes as told.
    pub fn take_outcomes(&mut self, session: &Name) -> Vec<(Outcome, ListedTask)> {
        let untold = self.untold(session).into_iter();
        let outcomes: Vec<_> = untold.take(MAX_OUTCOMES_AT_ONCE).collect();
        for (id, _) in &outcomes {
            self.mark_told(session, *id);
        }
        outcomes
            .into_iter()
            .filter_map(|(id, outcome)| Some((outcome, self.view().task(id)?)))
            .collect()
    }

    fn is_lost(&self, session: &Name, id: TaskId) -> bool {
        self.protocol
            .task(id, now())
            .is_some_and(|listed| match listed.standing {
                Standing::Taken { by, .. } => {
                    by.machine.key != self.protocol.own().identity().key()
                        || by.session.is_none_or(|holder| holder.id != *session)
                }
                _ => true,
            })
    }
}

//! Read-only views of the plan.

use crate::journal::{MachineRef, SessionRef};
use crate::label::RefName;
use crate::plan::{Actor, Listed, Outcome, Signed, Stage, Standing, TaskId};
use crate::room::{Member, Room, Status};
use crate::text::Name;
use crate::time::Timestamp;

impl Room {
    /// Lists the tasks in the order in which they were added.
    pub fn tasks(&self, now: Timestamp) -> Vec<Listed<'_>> {
        let histories = self.planner.plan.histories().iter();
        let mut ids: Vec<_> = histories
            .filter_map(|(&id, history)| Some((history.task.as_ref()?.at, id)))
            .collect();
        ids.sort_unstable();
        ids.into_iter()
            .filter_map(|(_, id)| self.task(id, now))
            .collect()
    }

    pub fn task(&self, id: TaskId, now: Timestamp) -> Option<Listed<'_>> {
        let plan = &self.planner.plan;
        let history = plan.get(id).filter(|history| !history.has_expired(now))?;
        let task = history.task.as_ref()?;
        let awaited: Vec<_> = task
            .says
            .after
            .iter()
            .copied()
            .filter(|id| !plan.is_done(*id))
            .collect();
        let standing = if let Some(result) = &history.result {
            Standing::Done(self.actor(result, result.says.session.as_ref()))
        } else if let Some(take) = history.winner(|key| self.stays(key)) {
            let is_sure = take.says.stage == Stage::Sure;
            Standing::Taken {
                by: self.actor(take, Some(&take.says.session)),
                is_sure,
            }
        } else if awaited.is_empty() {
            Standing::Ready(
                history
                    .last_taker()
                    .map(|take| self.actor(take, Some(&take.says.session))),
            )
        } else {
            Standing::Waiting(awaited)
        };
        Some(Listed {
            id,
            task: &task.says,
            added_by: self.author_of(task),
            standing,
        })
    }

    /// The tasks that a session here holds.
    pub fn tasks_of(&self, session: &Name) -> impl Iterator<Item = TaskId> {
        self.planner
            .ours
            .iter()
            .copied()
            .filter(move |id| self.take_of(*id, session).is_some())
    }

    /// How a session's takes have turned out. Each outcome stays until
    /// [`Input::OutcomeTold`](crate::room::Input::OutcomeTold).
    pub fn outcomes(&self, session: &Name) -> impl Iterator<Item = (TaskId, Outcome)> {
        let outcome =
            move |&id: &TaskId| Some((id, *self.planner.plan.get(id)?.untold.get(session)?));
        self.planner.ours.iter().filter_map(outcome)
    }

    /// Whether this machine should prefer the task. Without links, losing a take costs a push, so
    /// the machines divide the tasks between them and each tries its own part first.
    pub fn should_try_first(&self, id: TaskId, now: Timestamp) -> bool {
        let members = self.roster.members().iter();
        let takers = members.filter(|(_, member)| member.has_sessions());
        let takers: Vec<_> = takers
            .filter(|(_, member)| member.status(now) != Status::Offline)
            .collect();
        let place = takers
            .iter()
            .filter(|(key, _)| **key < self.own.identity().key())
            .count();
        takers.iter().all(|(_, member)| member.is_linked())
            || id.bucket() % (takers.len() + 1) == place
    }

    /// The members that have not granted us their key, so that we may lack tasks or takes. An
    /// offline member does not count if we can read another that is present, which passes its
    /// statements on.
    pub fn unread_planners(&self, now: Timestamp) -> Vec<&RefName> {
        let is_read = |member: &&Member| {
            member.added.has_read_ref(member.card)
                || member.added.skipped() > 0
                || member.is_linked()
                    && member
                        .reading
                        .as_ref()
                        .is_some_and(|reading| reading.private)
        };
        let (read, unread): (Vec<_>, Vec<_>) = self.roster.members().values().partition(is_read);
        let is_present = |member: &&Member| member.status(now) != Status::Offline;
        let has_carrier = read.iter().any(is_present);
        unread
            .into_iter()
            .filter(|member| is_present(member) || !has_carrier)
            .map(|member| &member.name)
            .collect()
    }

    /// Whether this session, or with `None` a person here, is the one who did the task.
    pub fn was_done_here(&self, id: TaskId, session: Option<&SessionRef>) -> bool {
        let result = self
            .planner
            .plan
            .get(id)
            .and_then(|history| history.result.as_ref());
        result.is_some_and(|done| {
            done.author == self.own.identity().key() && done.says.session.as_ref() == session
        })
    }

    /// Whether an open task or a recent result of ours is in no member's records, so that it may go with our ref.
    pub fn is_sole_source_of_plan(&self) -> bool {
        let us = self.own.identity().key();
        let listings = &self.planner.listings;
        let is_ours_alone = |author, digest| {
            author == us && !listings.values().any(|listing| listing.lists(&digest))
        };
        self.planner.plan.histories().values().any(|history| {
            match (&history.task, &history.result) {
                (Some(_), Some(result)) => is_ours_alone(result.author, result.digest),
                (Some(task), None) => is_ours_alone(task.author, task.digest),
                (None, _) => false,
            }
        })
    }

    /// How many open tasks of absent machines do not fit our records, so that we cannot pass them
    /// on to newcomers.
    pub fn tasks_left_out(&self) -> usize {
        self.planner.left_out
    }

    fn actor<'a, T>(&self, signed: &Signed<T>, session: Option<&'a SessionRef>) -> Actor<'a> {
        Actor {
            machine: self.author_of(signed),
            session,
        }
    }

    /// The name of a machine that has left is only its own word, and must not pass for a member's.
    fn author_of<T>(&self, signed: &Signed<T>) -> MachineRef {
        let key = signed.author;
        let members = self.roster.members();
        let name = match members.get(&key) {
            Some(member) => member.name.clone(),
            None if key == self.own.identity().key() => self.name(),
            None if signed.machine == self.name()
                || members.values().any(|member| member.name == signed.machine) =>
            {
                signed.machine.suffixed(key, 0)
            }
            None => signed.machine.clone(),
        };
        MachineRef { key, name }
    }
}

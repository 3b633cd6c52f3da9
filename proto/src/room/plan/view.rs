//! Read-only views of the plan.

use std::collections::BTreeSet;

use crate::journal::{MachineRef, SessionRef};
use crate::label::RefName;
use crate::plan::{Actor, Listed, Outcome, Signed, Stage, Standing, TaskId};
use crate::room::{Member, RECENT_FOR, Room, Status};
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
            work: history
                .result
                .as_ref()
                .and_then(|result| result.says.work.as_deref()),
            done_at: history.result.as_ref().map(|_| history.done_at),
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

    /// The ready tasks that this machine should prefer. Without links, losing a take costs a push, so
    /// the machines divide the tasks between them and each tries its own part first.
    pub fn tasks_to_try_first(&self, now: Timestamp) -> BTreeSet<TaskId> {
        // The sessions of machines that start together with this one are not known here yet.
        let is_starting = !self.has_worked_lately(now);
        let mut takers: Vec<_> = self.roster.members().iter().collect();
        takers.retain(|(_, member)| {
            member.status(now) != Status::Offline && (is_starting || member.has_sessions())
        });
        if takers.iter().all(|(_, member)| member.is_linked()) {
            takers.clear();
        }
        let us = self.own.identity().key();
        let place = takers.iter().filter(|(key, _)| **key < us).count();
        let mut tasks = self.tasks(now);
        tasks.retain(|listed| {
            matches!(listed.standing, Standing::Ready(_) | Standing::Taken { .. })
        });
        let mut ours = BTreeSet::new();
        for (rank, listed) in tasks.iter().enumerate() {
            // Ranks divide evenly, but machines agree on them only until results are on their way.
            let lot = if is_starting {
                rank
            } else {
                listed.id.bucket()
            };
            if lot % (takers.len() + 1) == place {
                ours.insert(listed.id);
            }
        }
        ours
    }

    /// Whether a take of ours has lately got further than provisional, so that we have fetched since
    /// we began.
    fn has_worked_lately(&self, now: Timestamp) -> bool {
        let us = self.own.identity().key();
        self.planner.plan.histories().values().any(|history| {
            let take = history
                .takes
                .get(&us)
                .filter(|take| matches!(take.says.stage, Stage::Sure | Stage::GivenBack));
            let result = history.result.as_ref().filter(|result| result.author == us);
            let at = take.map(|take| take.at).or(result.map(|result| result.at));
            at.is_some_and(|at| now < at + RECENT_FOR)
        })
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

    fn author_of<T>(&self, signed: &Signed<T>) -> MachineRef {
        self.machine_called(signed.author, &signed.machine)
    }
}

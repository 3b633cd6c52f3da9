//! What sessions and people do to the plan.

use crate::journal::SessionRef;
use crate::plan::sheets::{MAX_MOVES_BYTES, MAX_TASKS_BYTES, holds, weight};
use crate::plan::{
    Done, Draft, MAX_OPEN_TASKS, MAX_TAKES, Outcome, Refusal, Says, Signed, Stage, Standing, Take,
    TaskHistory, TaskId, sign_drafts,
};
use crate::room::Room;
use crate::room::schedule::Urgency;
use crate::text::Name;
use crate::time::Timestamp;

/// Our own takes must always fit their record, and leave room for results.
const MAX_TAKES_BYTES: usize = MAX_MOVES_BYTES * 3 / 4;

impl Room {
    /// Adds all of them, or none.
    pub fn add_tasks(&mut self, drafts: &[Draft], now: Timestamp) -> Result<Vec<TaskId>, Refusal> {
        self.act_on_plan(now, |room| {
            let (us, name, plan) = (room.own.identity(), room.name(), &room.planner.plan);
            let open = plan.histories().values().filter_map(TaskHistory::open_task);
            let own: Vec<_> = open.filter(|task| task.author == us.key()).collect();
            if own.len() + drafts.len() > MAX_OPEN_TASKS {
                return Err(Refusal::TooManyTasks);
            }
            // Times order the list, and tell two tasks with the same words apart.
            let all = plan
                .histories()
                .values()
                .filter_map(|history| history.task.as_ref());
            let own_times = all
                .filter(|task| task.author == us.key())
                .map(|task| task.at.0.saturating_add(1));
            let first = own_times.fold(now.0, u64::max);
            let at = |index: usize| Timestamp(first.saturating_add(index as u64));
            let tasks = sign_drafts(drafts, plan, |index, says| {
                Signed::sign(us, &name, at(index), says)
            })?;
            let all = own
                .iter()
                .map(|task| &task.bytes)
                .chain(tasks.iter().map(|task| &task.bytes));
            if !holds(all.map(weight).sum(), MAX_TASKS_BYTES) {
                return Err(Refusal::TooManyTasks);
            }
            let ids = tasks.iter().map(Signed::task_id).collect();
            tasks
                .into_iter()
                .for_each(|task| room.state(task, Urgency::Awaited));
            Ok(ids)
        })
    }

    /// The take is provisional until [`Self::outcomes`] says otherwise. With `force`, it also takes a task
    /// that is waiting or taken.
    pub fn take_task(
        &mut self,
        id: TaskId,
        session: SessionRef,
        force: bool,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.act_on_plan(now, |room| {
            match room.task(id, now).ok_or(Refusal::Unknown(id))?.standing {
                Standing::Ready(_) => {}
                Standing::Waiting(_) | Standing::Taken { .. } if force => {}
                _ => return Err(Refusal::NotFree(id)),
            }
            let (us, history) = (
                room.own.identity().key(),
                &room.planner.plan.histories()[&id],
            );
            let round = history.round().saturating_add(force.into());
            let displaced = history.held_by(us).map(|take| take.says.session.id.clone());
            let take = room.sign_take(Take {
                task: id,
                session: session.clone(),
                round,
                stage: Stage::Provisional,
            });
            let held = room.own_takes();
            let bytes = held
                .iter()
                .map(|it| &it.bytes)
                .chain([&take.bytes])
                .map(weight)
                .sum();
            if held.len() >= MAX_TAKES || !holds(bytes, MAX_TAKES_BYTES) {
                return Err(Refusal::TooManyTakes);
            }
            let untold = &mut room.planner.plan.edit(id).untold;
            untold.extend(displaced.map(|session| (session, Outcome::Lost)));
            untold.remove(&session.id);
            room.state(take, Urgency::Awaited);
            Ok(())
        })
    }

    /// A session may not finish what another holds. A person, with `None`, may cross off any task.
    pub fn finish_task(
        &mut self,
        id: TaskId,
        session: Option<SessionRef>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.act_on_plan(now, |room| {
            let holds_it = session
                .as_ref()
                .is_some_and(|session| room.take_of(id, &session.id).is_some());
            match room.task(id, now).ok_or(Refusal::Unknown(id))?.standing {
                Standing::Done(_) => return Err(Refusal::NotFree(id)),
                Standing::Taken { .. } if session.is_some() && !holds_it => {
                    return Err(Refusal::NotFree(id));
                }
                _ => {}
            }
            let history = room.planner.plan.edit(id);
            if holds_it {
                history.takes.clear();
            }
            session
                .iter()
                .for_each(|session| _ = history.untold.remove(&session.id));
            room.state(
                room.sign_move(now, Says::Done(Done { task: id, session })),
                Urgency::Awaited,
            );
            Ok(())
        })
    }

    pub fn drop_task(&mut self, id: TaskId, session: &Name, now: Timestamp) -> Result<(), Refusal> {
        self.act_on_plan(now, |room| {
            let take = room
                .take_of(id, session)
                .ok_or(Refusal::NotFree(id))?
                .clone();
            room.planner.plan.edit(id).untold.remove(session);
            room.restate(&take, Stage::GivenBack, Urgency::Awaited);
            Ok(())
        })
    }

    /// The sessions that hold a task, or have an outcome to hear. Each that ends needs [`Self::end_takes`].
    pub fn takers(&self) -> impl Iterator<Item = &Name> {
        let us = self.own.identity().key();
        let histories = self
            .planner
            .ours
            .iter()
            .filter_map(|id| self.planner.plan.get(*id));
        histories.flat_map(move |it| {
            it.untold
                .keys()
                .chain(it.held_by(us).map(|take| &take.says.session.id))
        })
    }

    /// Gives back all that a session held.
    pub fn end_takes(&mut self, session: &Name, now: Timestamp) {
        self.act(now, |room| {
            for id in room.planner.ours.clone() {
                if let Some(take) = room.take_of(id, session).cloned() {
                    room.restate(&take, Stage::GivenBack, Urgency::Awaited);
                }
                room.forget_outcome(id, session);
            }
        });
    }

    /// When the machine leaves the room. The goodbye is its last push, so it has to say this too.
    pub(in crate::room) fn give_back_takes(&mut self) {
        for take in self.own_takes() {
            self.planner
                .plan
                .edit(take.says.task)
                .untold
                .insert(take.says.session.id.clone(), Outcome::Lost);
            self.restate(&take, Stage::GivenBack, Urgency::Awaited);
        }
    }

    /// Once the session has been told.
    pub fn forget_outcome(&mut self, id: TaskId, session: &Name) {
        if self
            .planner
            .plan
            .get(id)
            .is_some_and(|history| history.untold.contains_key(session))
        {
            self.planner.plan.edit(id).untold.remove(session);
        }
    }

    fn act_on_plan<T>(
        &mut self,
        now: Timestamp,
        change: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut result = Err(Refusal::NotUp);
        self.act(now, |room| {
            if room.settings.up {
                // Straight after a start, nothing has been judged yet.
                room.tend_plan();
                result = change(room);
            }
        });
        result
    }

    pub(super) fn own_takes(&self) -> Vec<Signed<Take>> {
        let histories = self.planner.plan.histories().values();
        histories
            .filter_map(|history| history.held_by(self.own.identity().key()).cloned())
            .collect()
    }

    pub(super) fn take_of(&self, id: TaskId, session: &Name) -> Option<&Signed<Take>> {
        let take = self
            .planner
            .plan
            .get(id)?
            .held_by(self.own.identity().key());
        take.filter(|take| take.says.session.id == *session)
    }

    pub(super) fn restate(&mut self, take: &Signed<Take>, stage: Stage, urgency: Urgency) {
        self.state(
            self.sign_take(Take {
                stage,
                ..take.says.clone()
            }),
            urgency,
        );
    }

    fn sign_take(&self, take: Take) -> Signed<Says> {
        let last = self
            .planner
            .plan
            .get(take.task)
            .and_then(|it| it.takes.get(&self.own.identity().key()));
        let after_last = Timestamp(last.map_or(0, |last| last.at.0.saturating_add(1)));
        self.sign_move(self.now.max(after_last), Says::Take(take))
    }

    fn sign_move(&self, at: Timestamp, says: Says) -> Signed<Says> {
        Signed::sign(self.own.identity(), &self.name(), at, says)
            .expect("three names fit a statement")
    }

    fn state(&mut self, signed: Signed<Says>, urgency: Urgency) {
        self.planner.plan.insert(signed, self.now);
        self.planner.reviewed_at = None;
        self.schedule.mark_unpushed(urgency);
    }
}

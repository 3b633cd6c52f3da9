//! What sessions and people do to the plan.

use crate::journal::SessionRef;
use crate::plan::records::{MAX_MOVES_BYTES, MAX_TASKS_BYTES, holds, weight};
use crate::plan::{
    Done, Draft, MAX_OPEN_TASKS, MAX_TAKES, Outcome, Refusal, Says, Signed, Stage, Standing, Take,
    TaskHistory, TaskId, Whereabouts, sign_drafts,
};
use crate::room::schedule::Urgency;
use crate::room::{Room, TaskMove};
use crate::text::Name;
use crate::time::Timestamp;

/// Our own takes must always fit their record, and leave room for results.
const MAX_TAKES_BYTES: usize = MAX_MOVES_BYTES * 3 / 4;

impl Room {
    pub(in crate::room) fn add_tasks(&mut self, drafts: &[Draft]) -> Result<Vec<TaskId>, Refusal> {
        self.prepare_plan()?;
        let us = self.own.identity();
        let plan = &self.planner.plan;
        let own_open: Vec<_> = plan
            .histories()
            .values()
            .filter_map(TaskHistory::open_task)
            .filter(|task| task.author == us.key())
            .collect();
        if own_open.len() + drafts.len() > MAX_OPEN_TASKS {
            return Err(Refusal::TooManyTasks);
        }

        // Each task gets a later time than any before it, since times order the list and tell two
        // tasks with the same words apart.
        let first = plan
            .histories()
            .values()
            .filter_map(|history| history.task.as_ref())
            .filter(|task| task.author == us.key())
            .map(|task| task.at.0.saturating_add(1))
            .fold(self.now.0, u64::max);
        let name = self.name();
        let tasks = sign_drafts(drafts, plan, |index, says| {
            let at = Timestamp(first.saturating_add(index as u64));
            Signed::sign(us, &name, at, says)
        })?;

        let old_bytes = own_open.iter().map(|task| &task.bytes);
        let new_bytes = tasks.iter().map(|task| &task.bytes);
        if !holds(
            old_bytes.chain(new_bytes).map(weight).sum(),
            MAX_TASKS_BYTES,
        ) {
            return Err(Refusal::TooManyTasks);
        }
        let ids = tasks.iter().map(Signed::task_id).collect();
        for task in tasks {
            self.add_statement(task, Urgency::Awaited);
        }
        Ok(ids)
    }

    pub(in crate::room) fn move_task(&mut self, id: TaskId, how: TaskMove) -> Result<(), Refusal> {
        self.prepare_plan()?;
        match how {
            TaskMove::Take { session, force } => self.take_task(id, session, force),
            TaskMove::Drop(session) => self.drop_task(id, &session),
        }
    }

    fn take_task(&mut self, id: TaskId, session: SessionRef, force: bool) -> Result<(), Refusal> {
        match self
            .task(id, self.now)
            .ok_or(Refusal::Unknown(id))?
            .standing
        {
            Standing::Ready(_) => {}
            Standing::Waiting(_) | Standing::Taken { .. } if force => {}
            _ => return Err(Refusal::NotFree(id)),
        }
        let us = self.own.identity().key();
        let history = &self.planner.plan.histories()[&id];
        let round = history.round().saturating_add(force.into());
        let displaced = history.held_by(us).map(|take| take.says.session.id.clone());
        let take = self.sign_take(Take {
            task: id,
            session: session.clone(),
            round,
            stage: Stage::Provisional,
        });
        let held = self.own_takes();
        let bytes = held
            .iter()
            .map(|earlier| &earlier.bytes)
            .chain([&take.bytes])
            .map(weight)
            .sum();
        if held.len() >= MAX_TAKES || !holds(bytes, MAX_TAKES_BYTES) {
            return Err(Refusal::TooManyTakes);
        }
        let untold = &mut self.planner.plan.edit(id).untold;
        if let Some(loser) = displaced {
            untold.insert(loser, Outcome::Lost);
        }
        untold.remove(&session.id);
        self.add_statement(take, Urgency::Awaited);
        Ok(())
    }

    pub(in crate::room) fn finish_task(
        &mut self,
        id: TaskId,
        session: Option<SessionRef>,
        work: Option<Box<Whereabouts>>,
    ) -> Result<(), Refusal> {
        self.prepare_plan()?;
        let holds_it = session
            .as_ref()
            .is_some_and(|session| self.take_of(id, &session.id).is_some());
        match self
            .task(id, self.now)
            .ok_or(Refusal::Unknown(id))?
            .standing
        {
            Standing::Done(_) => return Err(Refusal::NotFree(id)),
            Standing::Taken { .. } if session.is_some() && !holds_it => {
                return Err(Refusal::NotFree(id));
            }
            _ => {}
        }
        let history = self.planner.plan.edit(id);
        if holds_it {
            history.takes.clear();
        }
        if let Some(session) = &session {
            history.untold.remove(&session.id);
        }
        let done = self.sign_move(
            self.now,
            Says::Done(Done {
                task: id,
                session,
                work,
            }),
        );
        self.add_statement(done, Urgency::Awaited);
        Ok(())
    }

    fn drop_task(&mut self, id: TaskId, session: &Name) -> Result<(), Refusal> {
        let take = self
            .take_of(id, session)
            .ok_or(Refusal::NotFree(id))?
            .clone();
        self.planner.plan.edit(id).untold.remove(session);
        self.restate(&take, Stage::GivenBack, Urgency::Awaited);
        Ok(())
    }

    /// The sessions that hold a task, or have an outcome to hear. When one of them ends, send
    /// [`Input::SessionEnded`](crate::room::Input::SessionEnded).
    pub fn takers(&self) -> impl Iterator<Item = &Name> {
        let us = self.own.identity().key();
        let histories = self
            .planner
            .ours
            .iter()
            .filter_map(|id| self.planner.plan.get(*id));
        histories.flat_map(move |history| {
            history
                .untold
                .keys()
                .chain(history.held_by(us).map(|take| &take.says.session.id))
        })
    }

    /// Gives back all that a session held.
    pub(in crate::room) fn end_takes(&mut self, session: &Name) {
        for id in self.planner.ours.clone() {
            if let Some(take) = self.take_of(id, session).cloned() {
                self.restate(&take, Stage::GivenBack, Urgency::Awaited);
            }
            self.forget_outcome(id, session);
        }
    }

    /// Gives back every take when the machine leaves the room. The goodbye is its last push, so it
    /// has to say this too.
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

    pub(in crate::room) fn forget_outcome(&mut self, id: TaskId, session: &Name) {
        if self
            .planner
            .plan
            .get(id)
            .is_some_and(|history| history.untold.contains_key(session))
        {
            self.planner.plan.edit(id).untold.remove(session);
        }
    }

    /// Brings the plan up to date before a change, since straight after a start no take has been judged.
    fn prepare_plan(&mut self) -> Result<(), Refusal> {
        if !self.settings.up {
            return Err(Refusal::NotUp);
        }
        self.tend_plan();
        Ok(())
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
        let restated = self.sign_take(Take {
            stage,
            ..take.says.clone()
        });
        self.add_statement(restated, urgency);
    }

    fn sign_take(&self, take: Take) -> Signed<Says> {
        let last = self
            .planner
            .plan
            .get(take.task)
            .and_then(|history| history.takes.get(&self.own.identity().key()));
        let after_last = Timestamp(last.map_or(0, |last| last.at.0.saturating_add(1)));
        self.sign_move(self.now.max(after_last), Says::Take(take))
    }

    fn sign_move(&self, at: Timestamp, says: Says) -> Signed<Says> {
        Signed::sign(self.own.identity(), &self.name(), at, says)
            .expect("a few names and paths fit a statement")
    }

    fn add_statement(&mut self, signed: Signed<Says>, urgency: Urgency) {
        self.planner.plan.insert(signed, self.now);
        self.planner.reviewed_at = None;
        self.schedule.mark_unpushed(urgency);
    }
}

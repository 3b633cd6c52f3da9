//! A room's plan: a checklist whose tasks are taken by one session each.
//!
//! A *take* is a session's claim on a task, and a *result* says that a task is done. Tasks, takes
//! and results are signed statements (`statement`). A machine keeps all that it has heard of one
//! task in a `history`, and the same statements give the same standing in whatever order they came.
//!
//! A machine publishes its own statements, and those whose authors no longer do (`records`), so the
//! plan outlasts any machine. `drafts` turns a list into tasks. `room::plan` decides when a take is
//! sure.
//!
//! Two unforced takes of one task are never both sure. The exceptions are a machine whose state was restored
//! or copied, one that another has dropped from its members meanwhile, one whose ref was deleted before the
//! other had met it, a remote that was rolled back, and a machine that joins while a member still runs 0.2.0.
//! Every machine then picks the later take, and the loser's session is told.

mod drafts;
mod history;
pub(crate) mod records;
mod statement;
mod whereabouts;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub(crate) use self::drafts::sign_drafts;
pub use self::drafts::{Dependency, Draft};
pub use self::history::{Outcome, TaskHistory};
pub(crate) use self::statement::{Digest, Done, Says, Signed, Stage, Take};
pub use self::statement::{MAX_STATEMENT_BYTES, Task, TaskId};
pub use self::whereabouts::*;
use crate::journal::{MachineRef, SessionRef};
use crate::time::Timestamp;

/// The limit on the open tasks that one machine has added. This many of the longest texts fit its
/// record.
pub const MAX_OPEN_TASKS: usize = 200;
/// The sessions of one machine may hold this many tasks at once.
pub const MAX_TAKES: usize = 100;
/// How long a done task stays on the list.
pub const DONE_SHOWN_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
/// A result is remembered for much longer, so that a machine that was away cannot bring its task back.
const MAX_RESULTS: usize = 5_000;
/// This limits what a hostile member can make us store.
const MAX_STATEMENTS: usize = 20_000;

/// What earlier [`PlanChanges`] added up to.
pub type StoredPlan = BTreeMap<TaskId, TaskHistory>;
/// Changes that must be saved as one transaction. `None` removes a row.
pub type PlanChanges = BTreeMap<TaskId, Option<TaskHistory>>;

/// A task as it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed<'a> {
    pub id: TaskId,
    pub task: &'a Task,
    pub added_by: MachineRef,
    pub standing: Standing<'a>,
    pub done_at: Option<Timestamp>,
    /// Where the work of a done task was then, if its result says.
    pub work: Option<&'a Whereabouts>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing<'a> {
    /// The task waits for these others, which are not done.
    Waiting(Vec<TaskId>),
    /// The task can be taken. The actor is whoever had it last.
    Ready(Option<Actor<'a>>),
    Taken {
        by: Actor<'a>,
        is_sure: bool,
    },
    Done(Actor<'a>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Actor<'a> {
    /// The machine is verified by the signature, unlike the session.
    pub machine: MachineRef,
    /// This is `None` for a person outside any session.
    pub session: Option<&'a SessionRef>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("this machine is not in the room")]
    NotUp,
    #[error("there is no task {0}")]
    Unknown(TaskId),
    /// The draft at this index waits, through others, for itself.
    #[error("tasks wait for each other")]
    Cycle(usize),
    /// The draft at this index is too large.
    #[error("a task is too large")]
    TooLarge(usize),
    #[error("this machine would have too many open tasks")]
    TooManyTasks,
    #[error("this machine's sessions hold too many tasks")]
    TooManyTakes,
    /// The task's [`Standing`] says why it cannot be had.
    #[error("task {0} is not free")]
    NotFree(TaskId),
}

#[derive(Default)]
pub(crate) struct Plan {
    histories: StoredPlan,
    unsaved: BTreeSet<TaskId>,
    statements: usize,
}

impl Plan {
    pub(crate) fn restore(histories: StoredPlan) -> Self {
        let statements = histories.values().map(TaskHistory::len).sum();
        Self {
            histories,
            unsaved: BTreeSet::new(),
            statements,
        }
    }

    pub(crate) fn histories(&self) -> &StoredPlan {
        &self.histories
    }

    pub(crate) fn get(&self, id: TaskId) -> Option<&TaskHistory> {
        self.histories.get(&id)
    }

    pub(crate) fn edit(&mut self, id: TaskId) -> &mut TaskHistory {
        self.unsaved.insert(id);
        self.histories.entry(id).or_default()
    }

    pub(crate) fn is_done(&self, id: TaskId) -> bool {
        self.get(id).is_some_and(|history| history.result.is_some())
    }

    /// Stores a statement from a member's record. Returns false if it is forged, or if there is no
    /// room for it.
    pub(crate) fn hear(&mut self, signed: Signed<Says>, now: Timestamp) -> bool {
        if self
            .get(signed.task_id())
            .is_some_and(|history| !history.wants(&signed, now))
        {
            return true;
        }
        let is_taken = self.statements < MAX_STATEMENTS && signed.is_genuine();
        if is_taken {
            self.insert(signed, now);
        }
        is_taken
    }

    pub(crate) fn insert(&mut self, signed: Signed<Says>, now: Timestamp) {
        self.statements += 1;
        self.edit(signed.task_id()).insert(signed, now);
    }

    /// Drops the text of tasks that have expired, and the oldest results that nothing waits for.
    pub(crate) fn prune(&mut self, now: Timestamp) {
        for (&id, history) in &mut self.histories {
            if history.has_expired(now) && history.task.take().is_some() {
                self.unsaved.insert(id);
            }
        }
        let results = self
            .histories
            .iter()
            .filter(|(_, history)| history.result.is_some());
        let mut results: Vec<_> = results
            .map(|(&id, history)| (history.done_at, id))
            .collect();
        if results.len() > MAX_RESULTS {
            let open = self.histories.values().filter_map(TaskHistory::open_task);
            let awaited: BTreeSet<_> = open.flat_map(|task| task.says.after.clone()).collect();
            results.sort_unstable();
            results.truncate(results.len() - MAX_RESULTS);
            for (_, id) in results.into_iter().filter(|(_, id)| !awaited.contains(id)) {
                self.histories.remove(&id);
                self.unsaved.insert(id);
            }
        }
        self.statements = self.histories.values().map(TaskHistory::len).sum();
    }

    pub(crate) fn take_unsaved(&mut self) -> PlanChanges {
        std::mem::take(&mut self.unsaved)
            .into_iter()
            .map(|id| (id, self.get(id).cloned()))
            .collect()
    }
}

//! All that a machine has heard of one task, and who holds the task by that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DONE_SHOWN_FOR, Done, Says, Signed, Stage, Take, Task};
use crate::identity::MachineKey;
use crate::text::Name;
use crate::time::Timestamp;

/// How a take has turned out, which its session has yet to be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Sure,
    /// To a rival, to a forced take, to whoever did the task, or by leaving the room.
    Lost,
}

/// One row of the stored plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "StoredHistory", from = "StoredHistory")]
pub struct TaskHistory {
    /// `None` before it has arrived, and after it has expired.
    pub(crate) task: Option<Signed<Task>>,
    pub(crate) takes: BTreeMap<MachineKey, Signed<Take>>,
    /// The earliest, if there are several.
    pub(crate) result: Option<Signed<Done>>,
    /// By its author's clock, but no later than we heard of it.
    pub(crate) done_at: Timestamp,
    /// By the id of a session here.
    pub(crate) untold: BTreeMap<Name, Outcome>,
}

impl TaskHistory {
    pub(super) fn len(&self) -> usize {
        usize::from(self.task.is_some()) + self.takes.len() + usize::from(self.result.is_some())
    }

    pub(crate) fn open_task(&self) -> Option<&Signed<Task>> {
        self.task.as_ref().filter(|_| self.result.is_none())
    }

    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.result.is_some() && now >= self.done_at + DONE_SHOWN_FOR
    }

    /// Whether it is news.
    pub(super) fn wants(&self, signed: &Signed<Says>, now: Timestamp) -> bool {
        match signed.says {
            Says::Task(_) => self.task.is_none() && !self.has_expired(now),
            Says::Take(_) => {
                let held = self.takes.get(&signed.author);
                self.result.is_none() && held.is_none_or(|held| signed.order() > held.order())
            }
            Says::Done(_) => self
                .result
                .as_ref()
                .is_none_or(|held| signed.order() < held.order()),
        }
    }

    pub(super) fn insert(&mut self, signed: Signed<Says>, now: Timestamp) {
        match signed.says.clone() {
            Says::Task(task) => self.task = Some(signed.saying(task)),
            Says::Take(take) => _ = self.takes.insert(signed.author, signed.saying(take)),
            Says::Done(done) => {
                (self.done_at, self.result) = (signed.at.min(now), Some(signed.saying(done)))
            }
        }
    }

    pub(crate) fn round(&self) -> u32 {
        self.takes
            .values()
            .map(|take| take.says.round)
            .max()
            .unwrap_or(0)
    }

    /// The take that a machine has not given up, whether or not it still counts.
    pub(crate) fn held_by(&self, machine: MachineKey) -> Option<&Signed<Take>> {
        self.takes.get(&machine).filter(|take| take.says.is_held())
    }

    /// The takes that count: those of the last round, by machines that have not left the room.
    pub(crate) fn contenders(
        &self,
        stays: impl Fn(MachineKey) -> bool,
    ) -> impl Iterator<Item = &Signed<Take>> {
        let (round, is_open) = (self.round(), self.result.is_none());
        let held = self
            .takes
            .values()
            .filter(move |take| is_open && take.says.is_held());
        held.filter(move |take| take.says.round == round && stays(take.author))
    }

    /// A sure take, or else the earliest. Two are sure only if one machine thought the other gone, and
    /// then the later one knew more.
    pub(crate) fn winner(&self, stays: impl Fn(MachineKey) -> bool) -> Option<&Signed<Take>> {
        let (sure, provisional): (Vec<_>, Vec<_>) = self
            .contenders(stays)
            .partition(|take| take.says.stage == Stage::Sure);
        let earliest = provisional.into_iter().min_by_key(|take| take.order());
        sure.into_iter()
            .max_by_key(|take| take.order())
            .or(earliest)
    }

    /// For a task that nobody holds.
    pub(crate) fn last_taker(&self) -> Option<&Signed<Take>> {
        let takers = self
            .takes
            .values()
            .filter(|take| take.says.stage != Stage::Yielded);
        takers.max_by_key(|take| (take.says.round, take.order()))
    }
}

/// With the statements in hex, since JSON would spell each byte as a number.
#[derive(Serialize, Deserialize)]
struct StoredHistory {
    statements: Vec<String>,
    done_at: Timestamp,
    untold: BTreeMap<Name, Outcome>,
}

impl From<TaskHistory> for StoredHistory {
    fn from(
        TaskHistory {
            task,
            takes,
            result,
            done_at,
            untold,
        }: TaskHistory,
    ) -> Self {
        let takes = takes.into_values().map(|take| take.bytes);
        let all = task
            .map(|task| task.bytes)
            .into_iter()
            .chain(takes)
            .chain(result.map(|done| done.bytes));
        Self {
            statements: all.map(hex::encode).collect(),
            done_at,
            untold,
        }
    }
}

impl From<StoredHistory> for TaskHistory {
    fn from(
        StoredHistory {
            statements,
            done_at,
            untold,
        }: StoredHistory,
    ) -> Self {
        let mut history = Self {
            untold,
            ..Self::default()
        };
        let statements = statements
            .iter()
            .filter_map(|bytes| Signed::parse(&hex::decode(bytes).ok()?));
        statements.for_each(|signed| history.insert(signed, done_at));
        history
    }
}

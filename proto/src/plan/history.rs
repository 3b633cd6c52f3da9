//! All the statements that a machine has heard about one task, and who holds the task according to
//! them.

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
    /// The task went to a rival or to a forced take, someone else did it, or this machine left the
    /// room.
    Lost,
}

/// One row of the stored plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "StoredHistory", from = "StoredHistory")]
pub struct TaskHistory {
    /// This is `None` before the task has arrived, and after it has expired.
    pub(crate) task: Option<Signed<Task>>,
    pub(crate) takes: BTreeMap<MachineKey, Signed<Take>>,
    /// The earliest statement that the task is done.
    pub(crate) result: Option<Signed<Done>>,
    /// When the task was done, by its author's clock but no later than we heard of it.
    pub(crate) done_at: Timestamp,
    /// The outcomes that sessions on this machine have yet to be told, by session id.
    pub(crate) untold: BTreeMap<Name, Outcome>,
}

impl TaskHistory {
    pub(super) fn len(&self) -> usize {
        usize::from(self.task.is_some()) + self.takes.len() + usize::from(self.result.is_some())
    }

    pub(crate) fn open_task(&self) -> Option<&Signed<Task>> {
        if self.result.is_some() {
            return None;
        }
        self.task.as_ref()
    }

    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.result.is_some() && now >= self.done_at + DONE_SHOWN_FOR
    }

    /// Whether `signed` would change this history.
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
            Says::Take(take) => {
                self.takes.insert(signed.author, signed.saying(take));
            }
            Says::Done(done) => {
                self.done_at = signed.at.min(now);
                self.result = Some(signed.saying(done));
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
        let round = self.round();
        let is_open = self.result.is_none();
        let held = self
            .takes
            .values()
            .filter(move |take| is_open && take.says.is_held());
        held.filter(move |take| take.says.round == round && stays(take.author))
    }

    /// The winning take is the latest sure one, or else the earliest provisional one. Two are sure
    /// only if one machine thought that the other had gone, and then the later one knew more.
    pub(crate) fn winner(&self, stays: impl Fn(MachineKey) -> bool) -> Option<&Signed<Take>> {
        let (sure, provisional): (Vec<_>, Vec<_>) = self
            .contenders(stays)
            .partition(|take| take.says.stage == Stage::Sure);
        let earliest = provisional.into_iter().min_by_key(|take| take.order());
        sure.into_iter()
            .max_by_key(|take| take.order())
            .or(earliest)
    }

    /// The take of whoever had the task last, for a task that nobody holds now.
    pub(crate) fn last_taker(&self) -> Option<&Signed<Take>> {
        let takers = self
            .takes
            .values()
            .filter(|take| take.says.stage != Stage::Yielded);
        takers.max_by_key(|take| (take.says.round, take.order()))
    }
}

/// A history as it is stored. The statements are in hex, since JSON would spell each byte as a
/// number.
#[derive(Serialize, Deserialize)]
struct StoredHistory {
    statements: Vec<String>,
    done_at: Timestamp,
    untold: BTreeMap<Name, Outcome>,
}

impl From<TaskHistory> for StoredHistory {
    fn from(history: TaskHistory) -> Self {
        let TaskHistory {
            task,
            takes,
            result,
            done_at,
            untold,
        } = history;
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
    fn from(stored: StoredHistory) -> Self {
        let mut history = Self {
            untold: stored.untold,
            ..Self::default()
        };
        for statement in &stored.statements {
            if let Ok(bytes) = hex::decode(statement)
                && let Some(signed) = Signed::parse(&bytes)
            {
                history.insert(signed, stored.done_at);
            }
        }
        history
    }
}

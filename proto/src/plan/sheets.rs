//! What a machine publishes of the plan: two added records, each a sequence of statements.
//!
//! The record of tasks is large and seldom changes, and that of moves changes with each take and result.
//! Beside its own statements, a machine *carries* those that no active author publishes. It goes on
//! carrying them if the author returns, since idle machines would otherwise keep each other pushing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::{Digest, Plan, Says, Signed, TaskHistory, TaskId};
use crate::identity::MachineKey;
use crate::record::encode;
use crate::time::Timestamp;

pub(crate) const MAX_TASKS_BYTES: usize = 124 * 1024;
pub(crate) const MAX_MOVES_BYTES: usize = 44 * 1024;
pub(crate) const MAX_CONSENTS_BYTES: usize = 4 * 1024;
/// Done tasks of others only complete a newcomer's list, which is not worth a large ref on every machine.
const CARRY_DONE_UP_TO_BYTES: usize = 32 * 1024;
/// The varint before a statement, or before a sequence of them.
const LENGTH_BYTES: usize = 2;

/// What a member's two records hold.
#[derive(Default)]
pub(crate) struct Listing {
    /// It is not offline, so it will grant a newcomer the key to them.
    pub is_active: bool,
    digests: BTreeSet<Digest>,
    /// The tasks that it shows without a result.
    open: BTreeSet<TaskId>,
    /// Statements that are of a later version, forged or past a limit.
    pub skipped: usize,
}

impl Listing {
    pub(crate) fn lists(&self, digest: &Digest) -> bool {
        self.digests.contains(digest)
    }

    /// Takes the statements of these records into `plan`.
    pub(crate) fn read<'a>(
        records: impl Iterator<Item = &'a Bytes>,
        plan: &mut Plan,
        now: Timestamp,
    ) -> Self {
        let (mut listing, mut done) = (Self::default(), BTreeSet::new());
        for record in records {
            let statements = postcard::from_bytes::<Vec<&[u8]>>(record);
            listing.skipped += usize::from(statements.is_err());
            for bytes in statements.unwrap_or_default() {
                let Some(signed) = Signed::parse(bytes) else {
                    listing.skipped += 1;
                    continue;
                };
                listing.digests.insert(signed.digest);
                match signed.says {
                    Says::Done(_) => done.insert(signed.task_id()),
                    _ => listing.open.insert(signed.task_id()),
                };
                listing.skipped += usize::from(!plan.hear(signed, now));
            }
        }
        listing.open.retain(|id| !done.contains(id));
        listing
    }
}

#[derive(Default)]
pub(crate) struct Sheets {
    pub tasks: Bytes,
    pub moves: Bytes,
    /// The tasks that we hold, or have done while a member still shows them as open.
    pub stakes: BTreeSet<TaskId>,
    /// Open tasks that we should carry, and have no room for.
    pub left_out: usize,
}

/// One record as it fills up, the most needed statements first.
#[derive(Default)]
struct Sheet<'a> {
    statements: BTreeSet<&'a Bytes>,
    bytes: usize,
}

impl<'a> Sheet<'a> {
    /// All of them or, if they would pass `limit`, none.
    fn add(&mut self, statements: &[&'a Bytes], limit: usize) -> bool {
        let new = statements
            .iter()
            .filter(|statement| !self.statements.contains(**statement));
        let bytes = self.bytes + new.map(|statement| weight(statement)).sum::<usize>();
        let fits = holds(bytes, limit);
        if fits {
            self.statements.extend(statements);
            self.bytes = bytes;
        }
        fits
    }

    fn encode(&self) -> Bytes {
        if self.statements.is_empty() {
            Bytes::new()
        } else {
            encode(&self.statements).into()
        }
    }
}

pub(crate) fn weight(statement: &Bytes) -> usize {
    LENGTH_BYTES + statement.len()
}

/// Whether statements of this weight fit a record of `limit` bytes.
pub(crate) fn holds(weight: usize, limit: usize) -> bool {
    LENGTH_BYTES + weight <= limit
}

impl<T> Signed<T> {
    fn is_published_by(&self, us: MachineKey) -> bool {
        self.author == us || self.is_carried
    }

    fn carry_unless_listed(&mut self, by: &[MachineKey], listings: &BTreeMap<MachineKey, Listing>) {
        let mut listings = by
            .iter()
            .chain([&self.author])
            .filter_map(|key| listings.get(key));
        self.is_carried |=
            !listings.any(|listing| listing.is_active && listing.lists(&self.digest));
    }
}

impl Plan {
    pub(crate) fn sheets(
        &mut self,
        us: MachineKey,
        listings: &BTreeMap<MachineKey, Listing>,
        now: Timestamp,
    ) -> Sheets {
        for TaskHistory {
            task,
            takes,
            result,
            ..
        } in self.histories.values_mut()
        {
            let adder = Vec::from_iter(task.iter().map(|task| task.author));
            task.iter_mut()
                .for_each(|task| task.carry_unless_listed(&[], listings));
            takes
                .values_mut()
                .for_each(|take| take.carry_unless_listed(&[], listings));
            result
                .iter_mut()
                .for_each(|result| result.carry_unless_listed(&adder, listings));
        }
        let shown_open: BTreeSet<_> = listings
            .values()
            .flat_map(|listing| &listing.open)
            .collect();
        let (mut tasks, mut moves, mut sheets) =
            (Sheet::default(), Sheet::default(), Sheets::default());
        let mut add_move = |statement| _ = moves.add(&[statement], MAX_MOVES_BYTES);

        let takes = self
            .histories
            .values()
            .flat_map(|history| history.takes.values());
        let (held, other_takes): (Vec<_>, Vec<_>) = takes
            .filter(|take| take.is_published_by(us))
            .partition(|it| it.author == us && it.says.is_held());
        sheets.stakes.extend(held.iter().map(|take| take.says.task));
        held.iter().for_each(|take| add_move(&take.bytes));

        let mut done: Vec<_> = self
            .histories
            .values()
            .filter_map(|it| Some((it, it.result.as_ref()?)))
            .collect();
        done.sort_by_key(|(history, result)| (result.author != us, Reverse(history.done_at)));
        for (_, result) in &done {
            if result.is_published_by(us) && shown_open.contains(&result.says.task) {
                sheets
                    .stakes
                    .extend((result.author == us).then_some(result.says.task));
                add_move(&result.bytes);
            }
        }
        other_takes.iter().for_each(|take| add_move(&take.bytes));

        let open = self.histories.values().filter_map(TaskHistory::open_task);
        let mut open: Vec<_> = open.filter(|task| task.is_published_by(us)).collect();
        // If they do not all fit, each machine leaves out others.
        open.sort_by_key(|task| (task.author != us, task.digest[0] ^ us.0[0]));
        for task in open {
            sheets.left_out += usize::from(!tasks.add(&[&task.bytes], MAX_TASKS_BYTES));
            let results = task
                .says
                .after
                .iter()
                .filter_map(|id| self.get(*id)?.result.as_ref());
            results.for_each(|result| add_move(&result.bytes));
        }

        for (history, result) in done
            .into_iter()
            .filter(|(history, _)| !history.has_expired(now))
        {
            if result.author == us {
                add_move(&result.bytes);
            }
            // Never the task alone, which a newcomer would take to be open.
            if let Some(task) = history
                .task
                .as_ref()
                .filter(|task| task.is_published_by(us) || result.is_carried && result.author != us)
            {
                let limit = if task.author == us {
                    MAX_TASKS_BYTES
                } else {
                    CARRY_DONE_UP_TO_BYTES
                };
                tasks.add(&[&task.bytes, &result.bytes], limit);
            }
        }
        Sheets {
            tasks: tasks.encode(),
            moves: moves.encode(),
            ..sheets
        }
    }
}

//! What a machine publishes of the plan: two added records, each a sequence of statements.
//!
//! The record of tasks is large and seldom changes. The record of *moves*, which are takes and
//! results, is small and changes often. Beside its own statements, a machine *carries* those that
//! no active author publishes. It goes on carrying them if the author returns, since idle machines
//! would otherwise keep each other pushing.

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
/// The size of the varint before a statement, or before a sequence of them.
const LENGTH_BYTES: usize = 2;

/// What a member's two records hold.
#[derive(Default)]
pub(crate) struct Listing {
    /// The member is not offline, so it will grant a newcomer the key to its records.
    pub is_active: bool,
    digests: BTreeSet<Digest>,
    /// The tasks that the member shows without a result.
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
        let mut listing = Self::default();
        let mut done = BTreeSet::new();
        for record in records {
            let Ok(statements) = postcard::from_bytes::<Vec<&[u8]>>(record) else {
                listing.skipped += 1;
                continue;
            };
            for bytes in statements {
                let Some(signed) = Signed::parse(bytes) else {
                    listing.skipped += 1;
                    continue;
                };
                listing.digests.insert(signed.digest);
                match signed.says {
                    Says::Done(_) => done.insert(signed.task_id()),
                    _ => listing.open.insert(signed.task_id()),
                };
                if !plan.hear(signed, now) {
                    listing.skipped += 1;
                }
            }
        }
        listing.open.retain(|id| !done.contains(id));
        listing
    }
}

/// The two records that this machine publishes.
#[derive(Default)]
pub(crate) struct PlanRecords {
    pub tasks: Bytes,
    pub moves: Bytes,
    /// The tasks that we hold, or have done while a member still shows them as open.
    pub held_tasks: BTreeSet<TaskId>,
    /// Open tasks that we should carry, and have no room for.
    pub left_out: usize,
}

/// One record as it fills up, the most needed statements first.
#[derive(Default)]
struct RecordBuilder<'a> {
    statements: BTreeSet<&'a Bytes>,
    bytes: usize,
}

impl<'a> RecordBuilder<'a> {
    /// Adds all of `statements`, or returns false and adds none if they would pass `limit`.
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

/// The bytes that a statement takes in a record.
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

    /// Starts to carry this statement unless its author or one of `by` is active and publishes it.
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
    /// Marks the statements that we must publish because nobody else does.
    fn carry_unlisted(&mut self, listings: &BTreeMap<MachineKey, Listing>) {
        for history in self.histories.values_mut() {
            if let Some(task) = &mut history.task {
                task.carry_unless_listed(&[], listings);
            }
            for take in history.takes.values_mut() {
                take.carry_unless_listed(&[], listings);
            }
            if let Some(result) = &mut history.result {
                let adder = history.task.as_ref().map(|task| task.author);
                result.carry_unless_listed(adder.as_slice(), listings);
            }
        }
    }

    /// Starts to carry every take that is held. A newcomer cannot read a take until its author has
    /// heard of that newcomer, and must not be sure of the same task meanwhile.
    pub(crate) fn carry_held_takes(&mut self) {
        let takes = self
            .histories
            .values_mut()
            .flat_map(|history| history.takes.values_mut());
        for take in takes {
            take.is_carried |= take.says.is_held();
        }
    }

    /// Fills our two records, with the most needed statements first.
    pub(crate) fn records(
        &mut self,
        us: MachineKey,
        listings: &BTreeMap<MachineKey, Listing>,
        now: Timestamp,
    ) -> PlanRecords {
        self.carry_unlisted(listings);
        let shown_open: BTreeSet<_> = listings
            .values()
            .flat_map(|listing| &listing.open)
            .collect();
        let mut tasks = RecordBuilder::default();
        let mut moves = RecordBuilder::default();
        let mut records = PlanRecords::default();
        let mut add_move = |statement| moves.add(&[statement], MAX_MOVES_BYTES);
        // Results that someone waits for, and that do not fit the moves, go with the tasks.
        let mut spilled = Vec::new();

        let takes = self
            .histories
            .values()
            .flat_map(|history| history.takes.values());
        let (held, other_takes): (Vec<_>, Vec<_>) = takes
            .filter(|take| take.is_published_by(us))
            .partition(|take| take.author == us && take.says.is_held());
        for take in held {
            records.held_tasks.insert(take.says.task);
            add_move(&take.bytes);
        }

        let mut done: Vec<_> = self
            .histories
            .values()
            .filter_map(|history| Some((history, history.result.as_ref()?)))
            .collect();
        done.sort_by_key(|(history, result)| (result.author != us, Reverse(history.done_at)));
        for (_, result) in &done {
            if result.is_published_by(us) && shown_open.contains(&result.says.task) {
                if result.author == us {
                    records.held_tasks.insert(result.says.task);
                }
                if !add_move(&result.bytes) {
                    spilled.push(&result.bytes);
                }
            }
        }
        for take in other_takes {
            add_move(&take.bytes);
        }

        let open = self.histories.values().filter_map(TaskHistory::open_task);
        let mut open: Vec<_> = open.filter(|task| task.is_published_by(us)).collect();
        // The order differs between machines, so that if the tasks do not all fit, each machine
        // leaves out different ones.
        open.sort_by_key(|task| (task.author != us, task.digest[0] ^ us.0[0]));
        for task in open {
            if !tasks.add(&[&task.bytes], MAX_TASKS_BYTES) {
                records.left_out += 1;
            }
            let results = task
                .says
                .after
                .iter()
                .filter_map(|id| self.get(*id)?.result.as_ref());
            for result in results {
                if !add_move(&result.bytes) {
                    spilled.push(&result.bytes);
                }
            }
        }
        for result in spilled {
            tasks.add(&[result], MAX_TASKS_BYTES);
        }

        for (history, result) in done {
            if history.has_expired(now) {
                continue;
            }
            if result.author == us {
                add_move(&result.bytes);
            }
            let carries_result = result.is_carried && result.author != us;
            // A done task always goes with its result, or a newcomer would take it to be open.
            if let Some(task) = &history.task
                && (task.is_published_by(us) || carries_result)
            {
                let limit = if task.author == us {
                    MAX_TASKS_BYTES
                } else {
                    CARRY_DONE_UP_TO_BYTES
                };
                tasks.add(&[&task.bytes, &result.bytes], limit);
            }
        }
        PlanRecords {
            tasks: tasks.encode(),
            moves: moves.encode(),
            ..records
        }
    }
}

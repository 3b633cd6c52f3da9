//! The counts that `presence status` prints for a prompt. They hold no peer's text, since shells
//! and tmux expand what a prompt prints.

use std::collections::BTreeMap;

use presence_proto::room::Status;
use presence_proto::session::{Activity, TaskState};
use presence_repo::compare::Level;
use serde::{Deserialize, Serialize};

use super::{List, ListedSession, SCHEMA};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Glance {
    pub schema: u32,
    /// Sessions on this machine.
    pub here: usize,
    pub elsewhere: usize,
    pub needs_input: usize,
    /// This machine's agents that have just ended their turn.
    pub finished: usize,
    pub blocked: usize,
    /// Files in which this checkout's work overlaps another side's, other than quiet and muted ones.
    pub overlaps: usize,
    /// Those of the files in which nothing conflicts or breaks.
    pub mild_overlaps: usize,
    /// Pairs of a checkout on this machine and another side, whose work conflicts or breaks.
    pub collisions: usize,
    /// Checkouts with no overlap whose work, as it is now, has not been compared with its target.
    pub uncompared: usize,
    /// Journal entries that are not settled, other than handoffs.
    pub open_entries: usize,
    /// Those of the entries that are for this machine's user.
    pub for_me: usize,
    pub warnings: usize,
}

impl Glance {
    pub fn of(list: &List) -> Self {
        let present = || {
            list.sessions
                .iter()
                .filter(|session| session.status != Status::Offline)
        };
        let count =
            |holds: fn(&ListedSession) -> bool| present().filter(|session| holds(session)).count();
        let unlisted = list.unlisted_overlaps.iter().map(|row| &row.overlap);
        let overlaps = present()
            .flat_map(|session| &session.overlaps)
            .chain(unlisted);
        let mut worst_in_file = BTreeMap::new();
        for overlap in overlaps.filter(|overlap| !overlap.quiet) {
            let worst = worst_in_file.entry(&overlap.path).or_insert(overlap.level);
            *worst = overlap.level.max(*worst);
        }
        let mild = worst_in_file
            .values()
            .filter(|worst| **worst == Level::File);
        Self {
            schema: SCHEMA,
            here: count(|session| session.local),
            elsewhere: count(|session| !session.local),
            needs_input: count(|session| session.activity == Activity::NeedsInput),
            finished: count(ListedSession::has_just_finished),
            blocked: count(|session| session.state == TaskState::Blocked),
            overlaps: worst_in_file.len(),
            mild_overlaps: mild.count(),
            collisions: list.collisions_total,
            uncompared: usize::from(list.uncompared && worst_in_file.is_empty()),
            open_entries: list.open_entries_total,
            for_me: list.open_entries_for_me,
            warnings: list.warnings.len(),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            schema: SCHEMA,
            here: self.here + other.here,
            elsewhere: self.elsewhere + other.elsewhere,
            needs_input: self.needs_input + other.needs_input,
            finished: self.finished + other.finished,
            blocked: self.blocked + other.blocked,
            overlaps: self.overlaps + other.overlaps,
            mild_overlaps: self.mild_overlaps + other.mild_overlaps,
            collisions: self.collisions + other.collisions,
            uncompared: self.uncompared + other.uncompared,
            open_entries: self.open_entries + other.open_entries,
            for_me: self.for_me + other.for_me,
            warnings: self.warnings + other.warnings,
        }
    }
}

//! The counts that `presence status` prints for a prompt. They hold no peer's text, since shells
//! and tmux expand what a prompt prints.

use std::collections::BTreeSet;

use presence_proto::room::Status;
use presence_proto::session::{Activity, TaskState};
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
    /// Checkouts with no overlap whose work, as it is now, has not been compared with its target.
    pub uncompared: usize,
    /// Journal entries that are not settled, other than handoffs.
    pub open_entries: usize,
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
        let paths = overlaps
            .filter(|overlap| !overlap.quiet)
            .map(|overlap| &overlap.path);
        Self {
            schema: SCHEMA,
            here: count(|session| session.local),
            elsewhere: count(|session| !session.local),
            needs_input: count(|session| session.activity == Activity::NeedsInput),
            finished: count(ListedSession::has_just_finished),
            blocked: count(|session| session.state == TaskState::Blocked),
            overlaps: paths.collect::<BTreeSet<_>>().len(),
            uncompared: 0,
            open_entries: list.open_entries_total,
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
            uncompared: self.uncompared + other.uncompared,
            open_entries: self.open_entries + other.open_entries,
            warnings: self.warnings + other.warnings,
        }
    }
}

//! Recognises work that its author has moved to another machine. The copy that was left behind is
//! the same piece of work, so the two do not overlap, however the later one is revised.

use std::collections::BTreeMap;
use std::sync::Arc;

use presence_proto::footprint::{Change, Footprint};
use presence_proto::session::{Activity, Kind, Session, TaskState};
use presence_proto::time::Timestamp;

use super::{Side, SideId, Sides};

/// For each side that is a copy of our work, or we of its, the footprint of the copy that was left
/// behind. While that stays the same, no further evidence is needed.
#[derive(Default)]
pub struct Moves(BTreeMap<SideId, Arc<Footprint>>);

impl Moves {
    pub fn find(ours: &Side, sides: &Sides, earlier: &Self, now: Timestamp) -> Self {
        let mut moves = BTreeMap::new();
        for theirs in sides.counted() {
            let user = &theirs.about.user;
            if theirs.id.machine().is_none() || user.is_none() || *user != ours.about.user {
                continue;
            }
            for [left, later] in [[ours, theirs], [theirs, ours]] {
                let share = sides.shared.of(&left.id, now);
                let is_shared = share.is_some_and(|share| !share.is_behind);
                let is_known = earlier.0.get(&theirs.id) == Some(&left.footprint);
                if is_at_rest(left, is_shared) && (is_known || has_moved(left, later)) {
                    moves.insert(theirs.id.clone(), left.footprint.clone());
                }
            }
        }
        Self(moves)
    }

    pub fn contains(&self, side: &SideId) -> bool {
        self.0.contains_key(side)
    }
}

/// An idle agent may go on at any time, so its work counts as left only once it is shared.
pub(super) fn is_at_rest(side: &Side, is_shared: bool) -> bool {
    let has_stopped = |session: &Session| {
        session.kind == Kind::Checkout
            || matches!(session.state, TaskState::Paused | TaskState::Done)
            || (is_shared && session.activity == Activity::Idle)
    };
    side.sessions.iter().all(has_stopped)
}

/// Whether `later` has every change of `left`, as it is or revised. Two unrelated edits of the same
/// lines look like that too, so either most changes are identical, or `left` is pushed to
/// `later`'s own branch, with which `later` is compared anyway.
fn has_moved(left: &Side, later: &Side) -> bool {
    let Some(Kept { identical, total }) = kept(&left.footprint, &later.footprint) else {
        return false;
    };
    let is_pushed = left.about.has_unpushed == Some(false)
        && left.footprint.files().iter().all(|file| file.committed);
    let branch = &left.about.branch;
    let is_same_branch = branch.is_some() && *branch == later.about.branch;
    let is_later = left.about.changed_at <= later.about.changed_at;
    is_later && (2 * identical > total || (is_pushed && is_same_branch))
}

/// Counts hunks, and files that have none.
struct Kept {
    identical: usize,
    total: usize,
}

/// Returns `None` if `later` has left the place of any change of `left` untouched.
fn kept(left: &Footprint, later: &Footprint) -> Option<Kept> {
    if left.is_empty() || left.files().len() < left.files_total() as usize {
        return None;
    }
    let mut kept = Kept {
        identical: 0,
        total: 0,
    };
    for file in left.files() {
        match (&file.change, &later.file(&file.path)?.change) {
            (
                Change::Edited { base, hunks },
                Change::Edited {
                    base: its_base,
                    hunks: its_hunks,
                },
            ) if base == its_base => {
                for hunk in hunks {
                    let next = its_hunks.partition_point(|other| other.end() < hunk.start);
                    its_hunks
                        .get(next)
                        .filter(|other| other.start <= hunk.end())?;
                    kept.identical += usize::from(its_hunks.binary_search(hunk).is_ok());
                    kept.total += 1;
                }
            }
            (change, its_change) => {
                kept.identical += usize::from(change == its_change && *change != Change::Unknown);
                kept.total += 1;
            }
        }
    }
    Some(kept)
}

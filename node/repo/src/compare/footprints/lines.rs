//! Predicts git's three-way merge of one file from ranges alone.

use presence_proto::footprint::{Change, Hunk, ObjectId};

use super::History;
use crate::compare::Level;
use crate::git::diff::Edit;

/// Compares two changes to one path, and returns the level of their overlap with their hunks that
/// conflict. Returns `None` if one change includes all of the other. `shared` is the file's blob in
/// the merge base.
pub(super) fn compare(
    ours: &Change,
    theirs: &Change,
    shared: Option<ObjectId>,
    history: &mut impl History,
) -> Option<(Level, Vec<Hunk>)> {
    let level = match (ours, theirs) {
        (
            Change::Edited { base, hunks },
            Change::Edited {
                base: their_base,
                hunks: their_hunks,
            },
        ) => {
            let between = if base == their_base {
                Some([].into())
            } else {
                history.edits(*their_base, *base)
            };
            let Some(between) = between else {
                return Some((Level::File, Vec::new()));
            };
            let ours = not_shared(*base, hunks, shared, history);
            let mut theirs = not_shared(*their_base, their_hunks, shared, history);
            theirs.retain(|hunk| !includes(&between, hunk));
            return compare_on_our_base(&ours, &theirs, &between);
        }
        (Change::Unknown, _) => Level::File,
        _ if ours == theirs => return None,
        // If the merge base already has the file, there are no ranges to compare the later changes
        // by.
        (Change::Added(_), Change::Added(_)) if shared.is_none() => Level::Lines,
        _ => Level::File,
    };
    Some((level, Vec::new()))
}

/// Leaves out the hunks that the merge base's blob, `shared`, already has.
fn not_shared(
    base: ObjectId,
    hunks: &[Hunk],
    shared: Option<ObjectId>,
    history: &mut impl History,
) -> Vec<Hunk> {
    let edits = shared
        .filter(|shared| *shared != base)
        .and_then(|shared| history.edits(base, shared));
    hunks
        .iter()
        .filter(|hunk| !edits.as_ref().is_some_and(|edits| includes(edits, hunk)))
        .copied()
        .collect()
}

/// Compares hunks after moving theirs through `between`, the edits from their base to ours.
fn compare_on_our_base(
    ours: &[Hunk],
    theirs: &[Hunk],
    between: &[Edit],
) -> Option<(Level, Vec<Hunk>)> {
    let carried: Vec<_> = theirs.iter().map(|hunk| carry(hunk, between)).collect();
    let only_ours: Vec<_> = ours.iter().filter(|hunk| !carried.contains(hunk)).collect();
    let only_theirs: Vec<_> = theirs
        .iter()
        .zip(&carried)
        .filter(|(_, here)| !ours.contains(here))
        .collect();
    if only_ours.is_empty() || only_theirs.is_empty() {
        return None;
    }
    let conflicts = only_theirs
        .into_iter()
        .filter(|(_, here)| only_ours.iter().any(|ours| touch(ours, here)));
    let conflicts: Vec<_> = conflicts.map(|(hunk, _)| *hunk).collect();
    let level = if conflicts.is_empty() {
        Level::File
    } else {
        Level::Lines
    };
    Some((level, conflicts))
}

/// Whether two hunks overlap or are adjacent. Git needs an unchanged line between two edits.
pub fn touch(a: &Hunk, b: &Hunk) -> bool {
    a.start <= b.end() && b.start <= a.end()
}

/// Where `hunks` fall after `edits` to the same base, without those that are among the edits.
pub fn place<'a>(hunks: &'a [Hunk], edits: &'a [Edit]) -> impl Iterator<Item = Hunk> + 'a {
    hunks
        .iter()
        .filter(|hunk| !includes(edits, hunk))
        .map(|hunk| carry(hunk, edits))
}

pub(super) fn includes(edits: &[Edit], hunk: &Hunk) -> bool {
    edits.binary_search_by(|edit| edit.hunk.cmp(hunk)).is_ok()
}

/// Finds where a hunk is once `edits` are applied. The hunk grows to cover any edit that it
/// touches, because git would make one conflict of them.
pub fn carry(hunk: &Hunk, edits: &[Edit]) -> Hunk {
    let growth = |edit: &Edit| i64::from(edit.new_len) - i64::from(edit.hunk.len);
    let (before, rest) = edits.split_at(edits.partition_point(|edit| edit.hunk.end() < hunk.start));
    let touched = &rest[..rest.partition_point(|edit| edit.hunk.start <= hunk.end())];
    let start = touched
        .first()
        .map_or(hunk.start, |edit| edit.hunk.start.min(hunk.start));
    let end = touched
        .last()
        .map_or(hunk.end(), |edit| edit.hunk.end().max(hunk.end()));
    let shifted = |line: u32, edits: &[Edit]| {
        u32::try_from(i64::from(line) + edits.iter().map(growth).sum::<i64>()).unwrap_or(u32::MAX)
    };
    Hunk {
        start: shifted(start, before),
        len: shifted(end - start, touched),
        digest: hunk.digest,
    }
}

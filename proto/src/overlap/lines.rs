//! Predicts git's three-way merge of one file from ranges alone.

use super::{Edit, History, Level};
use crate::footprint::{Change, Hunk};

/// How two changes to one path meet. `None` when one of them holds all of the other.
pub(super) fn level(ours: &Change, theirs: &Change, history: &mut impl History) -> Option<Level> {
    match (ours, theirs) {
        (Change::Edited { base, hunks }, Change::Edited { base: their_base, hunks: their_hunks }) => {
            if base == their_base {
                return level_on_one_base(hunks, their_hunks);
            }
            let Some(edits) = history.edits(*their_base, *base) else { return Some(Level::File) };
            let pending = their_hunks.iter().filter(|hunk| !includes(&edits, hunk));
            level_on_one_base(hunks, &pending.map(|hunk| carry(hunk, &edits)).collect::<Vec<_>>())
        }
        (Change::Unknown, _) => Some(Level::File),
        _ if ours == theirs => None,
        (Change::Added(_), Change::Added(_)) => Some(Level::Lines),
        _ => Some(Level::File),
    }
}

fn level_on_one_base(ours: &[Hunk], theirs: &[Hunk]) -> Option<Level> {
    let only_ours: Vec<_> = ours.iter().filter(|hunk| !theirs.contains(hunk)).collect();
    let only_theirs: Vec<_> = theirs.iter().filter(|hunk| !ours.contains(hunk)).collect();
    if only_ours.is_empty() || only_theirs.is_empty() {
        return None;
    }
    // Git wants an unchanged line between two edits, so ranges that merely touch conflict too.
    let touch = |a: &Hunk, b: &Hunk| a.start <= b.end() && b.start <= a.end();
    let conflict = only_ours.iter().any(|a| only_theirs.iter().any(|b| touch(a, b)));
    Some(if conflict { Level::Lines } else { Level::File })
}

pub(super) fn includes(edits: &[Edit], hunk: &Hunk) -> bool {
    edits.binary_search_by(|edit| edit.hunk.cmp(hunk)).is_ok()
}

/// Moves a hunk to the other side of `edits`. It grows over any edit that it touches, because
/// git would make one conflict of them.
fn carry(hunk: &Hunk, edits: &[Edit]) -> Hunk {
    let growth = |edit: &Edit| i64::from(edit.new_len) - i64::from(edit.hunk.len);
    let (before, rest) = edits.split_at(edits.partition_point(|edit| edit.hunk.end() < hunk.start));
    let touched = &rest[..rest.partition_point(|edit| edit.hunk.start <= hunk.end())];
    let start = touched.first().map_or(hunk.start, |edit| edit.hunk.start.min(hunk.start));
    let end = touched.last().map_or(hunk.end(), |edit| edit.hunk.end().max(hunk.end()));
    let shifted = |line: u32, edits: &[Edit]| {
        u32::try_from(i64::from(line) + edits.iter().map(growth).sum::<i64>()).unwrap_or(u32::MAX)
    };
    Hunk { start: shifted(start, before), len: shifted(end - start, touched), digest: hunk.digest }
}

//! Predicts git's three-way merge of one text from ranges alone.

use presence_proto::footprint::Hunk;

use crate::git::diff::Edit;

/// The differences between the versions of a file that two sides start from.
#[derive(Default)]
pub struct Between<'a> {
    pub to_ours: &'a [Edit],
    pub to_theirs: &'a [Edit],
}

/// Returns their hunks that conflict with ours, or `None` if one side has all of the other's change.
pub fn conflicts(ours: &[Hunk], theirs: &[Hunk], between: &Between) -> Option<Vec<Hunk>> {
    let mut ours = without(ours, between.to_theirs);
    let theirs = without(theirs, between.to_ours);
    let carried = carry(&theirs, between.to_ours);
    let mut theirs: Vec<_> = carried.into_iter().zip(theirs).collect();
    let mut same = Vec::new();
    theirs.retain(|(here, _)| {
        let is_ours_too = ours.binary_search(here).is_ok();
        if is_ours_too {
            same.push(*here);
        }
        !is_ours_too
    });
    same.sort();
    ours.retain(|hunk| same.binary_search(hunk).is_err());
    if ours.is_empty() || theirs.is_empty() {
        return None;
    }
    theirs.retain(|(here, _)| {
        let next = ours.partition_point(|hunk| hunk.end() < here.start);
        ours.get(next).is_some_and(|hunk| touch(hunk, here))
    });
    Some(theirs.into_iter().map(|(_, hunk)| hunk).collect())
}

/// Whether two hunks overlap or are adjacent. Git needs an unchanged line between two edits.
pub fn touch(a: &Hunk, b: &Hunk) -> bool {
    a.start <= b.end() && b.start <= a.end()
}

/// The `hunks` that are not among `edits` to the same base.
pub fn without(hunks: &[Hunk], edits: &[Edit]) -> Vec<Hunk> {
    let is_new = |hunk: &Hunk| edits.binary_search_by(|edit| edit.hunk.cmp(hunk)).is_err();
    hunks.iter().copied().filter(is_new).collect()
}

/// Finds where each hunk is once `edits` are applied. A hunk grows to cover any edit that it
/// touches, because git would make one conflict of them.
pub fn carry(hunks: &[Hunk], edits: &[Edit]) -> Vec<Hunk> {
    // This has the number of lines that the edits before each index have added.
    let mut growth = vec![0];
    for (index, edit) in edits.iter().enumerate() {
        growth.push(growth[index] + i64::from(edit.new_len) - i64::from(edit.hunk.len));
    }
    let shifted = |lines: u32, by: i64| u32::try_from(i64::from(lines) + by).unwrap_or(u32::MAX);
    let carried = |hunk: &Hunk| {
        let first = edits.partition_point(|edit| edit.hunk.end() < hunk.start);
        let past = edits.partition_point(|edit| edit.hunk.start <= hunk.end());
        let mut start = hunk.start;
        let mut end = hunk.end();
        if first < past {
            start = start.min(edits[first].hunk.start);
            end = end.max(edits[past - 1].hunk.end());
        }
        Hunk {
            start: shifted(start, growth[first]),
            len: shifted(end - start, growth[past] - growth[first]),
            digest: hunk.digest,
        }
    };
    hunks.iter().map(carried).collect()
}

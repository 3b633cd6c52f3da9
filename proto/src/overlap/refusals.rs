//! Conflicts that are not about lines: over a deletion, a rename or a binary.

use super::{Entry, History};
use crate::footprint::{Change, ChangedFile, Digest, Footprint, ObjectId};
use crate::text::RepoPath;

/// A changed file, and the footprint that it is in.
pub(super) type Side<'a> = (&'a ChangedFile, &'a Footprint);

/// Whether git would stop at these two changes to one path. `shared` is a commit from before both.
pub(super) fn is_refused(
    ours: Side,
    theirs: Side,
    shared: Option<ObjectId>,
    history: &mut impl History,
) -> bool {
    use Change::{Added, Deleted, Edited, Replaced, Unknown};
    let mut original = || match history.entry(shared?, &ours.0.path)? {
        Entry::Object(id) => Some(id),
        Entry::Absent => None,
    };
    match [(&ours.0.change, ours.1), (&theirs.0.change, theirs.1)] {
        [(Unknown, _), _] | [_, (Unknown, _)] => false,
        [(Deleted, one), (Deleted, other)] => {
            original().is_some_and(|id| moved_to(one, id) != moved_to(other, id))
        }
        // Git takes a change along to the file's new name.
        [(Deleted, deleter), (Edited { base, .. }, _)] | [(Edited { base, .. }, _), (Deleted, deleter)] => {
            moved_to(deleter, *base).is_none()
        }
        [(Deleted, deleter), (Replaced(_), _)] | [(Replaced(_), _), (Deleted, deleter)] => {
            original().is_none_or(|id| moved_to(deleter, id).is_none())
        }
        [(Replaced(one), _), (Replaced(other) | Added(other), _)]
        | [(Added(one), _), (Replaced(other), _)] => one != other,
        [(Replaced(_), _), (Edited { .. }, _)] | [(Edited { .. }, _), (Replaced(_), _)] => true,
        _ => false,
    }
}

/// The path at which a footprint adds this blob unchanged.
fn moved_to(footprint: &Footprint, blob: ObjectId) -> Option<&RepoPath> {
    let same = [Change::Added(blob.into()), Change::Replaced(Digest::from(blob))];
    footprint.files().iter().find(|file| same.contains(&file.change)).map(|file| &file.path)
}

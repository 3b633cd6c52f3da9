//! Finds conflicts over a whole file: a deletion, a rename or a binary.

use presence_proto::footprint::{Change, Digest, ObjectId};

use super::renames::{FileInFootprint, successor};
use super::{Entry, History};

/// Whether git would stop at these two changes to one path. `shared` is a commit from before both.
pub(super) fn is_refused(
    ours: FileInFootprint,
    theirs: FileInFootprint,
    shared: Option<ObjectId>,
    history: &mut impl History,
) -> bool {
    use Change::{Added, Deleted, Edited, Replaced, Unknown};
    match [(&ours.0.change, ours), (&theirs.0.change, theirs)] {
        [(Unknown, _), _] | [_, (Unknown, _)] => false,
        [(Deleted, one), (Deleted, other)] => {
            let [one, other] = [one, other].map(|side| successor(side, &Deleted, shared, history));
            one.map(|file| &file.path) != other.map(|file| &file.path)
        }
        // Git takes a change along to the file's new name.
        [(Deleted, deleter), (edit @ Edited { .. }, _)]
        | [(edit @ Edited { .. }, _), (Deleted, deleter)] => {
            successor(deleter, edit, shared, history).is_none()
        }
        [(Deleted, deleter), (new @ Replaced(_), _)]
        | [(new @ Replaced(_), _), (Deleted, deleter)] => successor(deleter, new, shared, history)
            .is_none_or(|file| matches!(file.change, Edited { .. })),
        // One side renames a file to where the other adds a different one.
        [(Added(digest), _), (Edited { base, .. }, _)]
        | [(Edited { base, .. }, _), (Added(digest), _)] => {
            *digest != Digest::from(*base)
                && shared.and_then(|commit| history.entry(commit, &ours.0.path))
                    == Some(Entry::Absent)
        }
        [(Replaced(one), _), (Replaced(other) | Added(other), _)]
        | [(Added(one), _), (Replaced(other), _)] => one != other,
        [(Replaced(_), _), (Edited { .. }, _)] | [(Edited { .. }, _), (Replaced(_), _)] => true,
        _ => false,
    }
}

//! Follows a file that a footprint deletes to the name under which it adds it.

use presence_proto::footprint::{Change, ChangedFile, Digest, Footprint, ObjectId};

use super::{Entry, History};

/// A changed file, and the footprint that it is in.
pub(super) type FileInFootprint<'a> = (&'a ChangedFile, &'a Footprint);

/// Finds the file that a deleted one was renamed to, with or without edits. `other` is the other
/// side's change to the old path, and `shared` is a commit from before both.
pub(super) fn successor<'a>(
    (deleted, footprint): FileInFootprint<'a>,
    other: &Change,
    shared: Option<ObjectId>,
    history: &mut impl History,
) -> Option<&'a ChangedFile> {
    // A deletion does not name its blob, and the two sides may have started from different ones.
    let commits = [shared, footprint.tips().head, footprint.tips().trunk]
        .into_iter()
        .flatten();
    let mut blobs = Vec::new();
    for commit in commits {
        if let Some(Entry::Object(blob)) = history.entry(commit, &deleted.path) {
            blobs.push(blob);
        }
    }
    if let Change::Edited { base, .. } = other {
        blobs.push(*base);
    }
    footprint.files().iter().find(|file| match &file.change {
        Change::Added(digest) | Change::Replaced(digest) => {
            blobs.iter().any(|blob| Digest::from(*blob) == *digest)
        }
        // A copy that existed before has the same base, but is not the renamed file.
        Change::Edited { base, .. } if blobs.contains(base) => {
            shared.and_then(|commit| history.entry(commit, &file.path))
                != Some(Entry::Object(*base))
        }
        _ => false,
    })
}

/// The two files that git would merge, if one side has renamed and edited a file that the other edits.
pub(super) fn follow<'a>(
    ours: FileInFootprint<'a>,
    theirs: FileInFootprint<'a>,
    shared: Option<ObjectId>,
    history: &mut impl History,
) -> Option<(&'a ChangedFile, &'a ChangedFile)> {
    match (&ours.0.change, &theirs.0.change) {
        (Change::Deleted, edit @ Change::Edited { .. }) => {
            Some((successor(ours, edit, shared, history)?, theirs.0))
        }
        (edit @ Change::Edited { .. }, Change::Deleted) => {
            Some((ours.0, successor(theirs, edit, shared, history)?))
        }
        _ => None,
    }
}

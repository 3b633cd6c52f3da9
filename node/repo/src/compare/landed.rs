//! Recognises a checkout's change in a history that has it already.

use presence_proto::footprint::{Change, ChangedFile, Digest, ObjectId, Tips};

use super::history::History;
use super::merge::{Meeting, lines};
use super::work::{File, Item, Work};

/// Whether two checkouts meet in a file only because one has built on the other's change to it.
pub fn is_settled(meeting: &Meeting, ours: &Work, theirs: &Work, history: &mut History) -> bool {
    let path = &meeting.our_path;
    let (Some(our_file), Some(their_file)) = (ours.files.get(path), theirs.files.get(path)) else {
        return false;
    };
    let modes = our_file.after.zip(their_file.after);
    *path == meeting.their_path
        && modes.is_some_and(|(ours, theirs)| ours.mode == theirs.mode)
        && (builds_on(ours, theirs, their_file, history)
            || builds_on(theirs, ours, our_file, history))
}

/// Whether `work` starts from the change to `file` in `other`. The same content in a commit of its own
/// does not count, since git merges from the commit that both have.
fn builds_on(work: &Work, other: &Work, file: &File, history: &mut History) -> bool {
    let heads = work.tips.head.zip(other.tips.head);
    let start = heads.and_then(|(head, other)| history.common_ancestor(head, other));
    let tips = Tips {
        head: start,
        ..work.tips
    };
    has_change(tips, &file.told(), other.tips.head, history)
}

/// Whether either of two checkouts, each given by its tips and a change, has the other's change.
pub fn is_merged(
    (our_tips, our_file): (Tips, &ChangedFile),
    (their_tips, their_file): (Tips, &ChangedFile),
    history: &mut History,
) -> bool {
    has_change(our_tips, their_file, their_tips.head, history)
        || has_change(their_tips, our_file, our_tips.head, history)
}

/// Whether a checkout at `tips` already has the change to `file` that another has made at
/// `author_head`: as commits, or as content after a squash or rebase.
pub fn has_change(
    tips: Tips,
    file: &ChangedFile,
    author_head: Option<ObjectId>,
    history: &mut History,
) -> bool {
    let commit = author_head.filter(|_| file.committed);
    let shared = commit
        .zip(tips.head)
        .and_then(|(commit, head)| history.common_ancestor(commit, head));
    for tip in [tips.head, tips.trunk, shared].into_iter().flatten() {
        if let Some(commit) = commit
            && (commit == tip || history.contains(tip, commit))
        {
            return true;
        }
        if let Some(item) = history.entry(tip, &file.path)
            && holds(item, &file.change, history)
        {
            return true;
        }
    }
    false
}

/// Whether the content of `item` includes all of `change`.
fn holds(item: Option<Item>, change: &Change, history: &mut History) -> bool {
    match (change, item.and_then(|item| item.id.whole())) {
        (Change::Deleted, None) => true,
        (Change::Added(digest) | Change::Replaced(digest), Some(id)) => *digest == Digest::from(id),
        (Change::Edited { base, hunks }, Some(id)) if *base != id => history
            .edits(*base, id)
            .is_some_and(|edits| lines::without(hunks, &edits).is_empty()),
        _ => false,
    }
}

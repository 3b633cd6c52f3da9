//! Where two footprints meet. What only a repository knows comes in through [`History`].

mod lines;
mod symbols;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::footprint::{Change, ChangedFile, Digest, Footprint, Hunk, ObjectId};
use crate::text::{Name, RepoPath};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Both touch the path.
    File,
    /// Git would report a conflict in its text.
    Lines,
    /// One side breaks a definition that the other starts to use.
    Symbol,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Overlap {
    pub level: Level,
    /// Always a path of our own footprint.
    pub path: RepoPath,
    pub symbol: Option<Name>,
}

/// One hunk of the difference between two blobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    pub hunk: Hunk,
    /// The number of lines that replace the hunk's.
    pub new_len: u32,
}

/// What a commit holds at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Absent,
    Object(ObjectId),
}

/// The reader's repository, which may lack any object that a peer names.
pub trait History {
    /// In order of position. `None` unless both blobs are here and are text.
    fn edits(&mut self, from: ObjectId, to: ObjectId) -> Option<Arc<[Edit]>>;
    /// Whether `commit` is known to be `tip` or one of its ancestors.
    fn contains(&mut self, tip: ObjectId, commit: ObjectId) -> bool;
    /// `None` when the commit is not here.
    fn entry(&mut self, commit: ObjectId, path: &RepoPath) -> Option<Entry>;
}

/// One row for each path of `ours` that meets `theirs`, at its highest level, in order of path.
///
/// Footprints that share no path and no name ask nothing of `history`.
pub fn overlaps(ours: &Footprint, theirs: &Footprint, history: &mut impl History) -> Vec<Overlap> {
    let mut rows = BTreeMap::new();
    for our_file in ours.files() {
        if let Some(their_file) = theirs.file(&our_file.path)
            && let Some(level) = lines::level(&our_file.change, &their_file.change, history)
            && !is_merged(their_file, theirs, ours, history)
            && !is_merged(our_file, ours, theirs, history)
        {
            rows.insert(&our_file.path, (level, None));
        }
    }
    let we_break = symbols::breaks(ours, theirs).map(|found| (found.definer, found.user, found.name));
    let they_break = symbols::breaks(theirs, ours).map(|found| (found.user, found.definer, found.name));
    for (our_file, their_file, name) in we_break.chain(they_break) {
        if !matches!(rows.get(&our_file.path), Some((Level::Symbol, _)))
            && !is_merged(their_file, theirs, ours, history)
            && !is_merged(our_file, ours, theirs, history)
        {
            rows.insert(&our_file.path, (Level::Symbol, Some(name.clone())));
        }
    }
    rows.into_iter().map(|(path, (level, symbol))| Overlap { level, path: path.clone(), symbol }).collect()
}

/// Whether `other` already has the change to `file`: as commits, or as content after a squash or rebase.
fn is_merged(file: &ChangedFile, author: &Footprint, other: &Footprint, history: &mut impl History) -> bool {
    let commit = author.tips().head.filter(|_| file.committed);
    [other.tips().head, other.tips().trunk].into_iter().flatten().any(|tip| {
        commit.is_some_and(|commit| commit == tip || history.contains(tip, commit))
            || history.entry(tip, &file.path).is_some_and(|entry| holds(entry, &file.change, history))
    })
}

fn holds(entry: Entry, change: &Change, history: &mut impl History) -> bool {
    match (change, entry) {
        (Change::Deleted, Entry::Absent) => true,
        (Change::Added(digest) | Change::Replaced(digest), Entry::Object(id)) => *digest == Digest::from(id),
        (Change::Edited { base, hunks }, Entry::Object(id)) if *base != id => history
            .edits(*base, id)
            .is_some_and(|edits| hunks.iter().all(|hunk| lines::includes(&edits, hunk))),
        _ => false,
    }
}

//! The rules that say where two footprints overlap. They read no repository themselves, and ask a
//! [`History`] for what only a repository knows.

mod clashes;
#[cfg(test)]
mod hostile;
mod lines;
mod refusals;
mod renames;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use lines::{carry, place, touch};
use presence_proto::footprint::{Change, ChangedFile, Digest, Footprint, Hunk, ObjectId, Tips};
use presence_proto::text::RepoPath;
use serde::{Deserialize, Serialize};

use crate::compare::clash::Clash;
use crate::git::diff::Edit;
use crate::symbols::Suspect;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Both sides change the file.
    File,
    /// Git would report a conflict in its text.
    Lines,
    /// The two changes do not work together, whether or not git merges them.
    Symbol,
}

/// An overlap of two footprints in one file, with the evidence for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FootprintOverlap<'a> {
    pub level: Level,
    pub ours: &'a ChangedFile,
    /// Their file may have another path than ours, in a clash or after one side has renamed it.
    pub theirs: &'a ChangedFile,
    /// Their hunks that conflict with ours.
    pub hunks: Vec<Hunk>,
    pub clashes: Vec<Clash>,
    /// Git would stop at this file, whatever the level.
    pub conflicts: bool,
}

/// What a commit holds at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Absent,
    Object(ObjectId),
}

/// The reader's repository, which may lack any object that a peer names.
pub trait History {
    /// Diffs two blobs, in order of position. Returns `None` unless both are here and are text.
    fn edits(&mut self, from: ObjectId, to: ObjectId) -> Option<Arc<[Edit]>>;
    /// Whether `commit` is known to be `tip` or one of its ancestors.
    fn contains(&mut self, tip: ObjectId, commit: ObjectId) -> bool;
    /// What `commit` has at `path`, or `None` if the commit is not here.
    fn entry(&mut self, commit: ObjectId, path: &RepoPath) -> Option<Entry>;
    /// The merge base of two commits, if it is known.
    fn common_ancestor(&mut self, _one: ObjectId, _other: ObjectId) -> Option<ObjectId> {
        None
    }
    /// Whether the suspect's use really refers to its definition. The reader's own work is at
    /// `tips`.
    fn confirms(&mut self, suspect: &Suspect, _tips: Tips) -> bool {
        suspect.is_likely_by_name
    }
}

/// Returns one overlap for each path of `ours` that has any, at its highest level, in order of
/// path.
///
/// Footprints that share no path and no name ask nothing of `history`.
pub fn overlaps<'a>(
    ours: &'a Footprint,
    theirs: &'a Footprint,
    history: &mut impl History,
) -> Vec<FootprintOverlap<'a>> {
    let mut rows = BTreeMap::new();
    for (our_file, their_file) in same_paths(ours, theirs) {
        let commit = shared_commit(ours, theirs, history);
        let shared = match commit.and_then(|commit| history.entry(commit, &our_file.path)) {
            Some(Entry::Object(blob)) => Some(blob),
            _ => None,
        };
        let renamed = renames::follow(
            (our_file, ours),
            (their_file, theirs),
            commit.or(ours.tips().trunk),
            history,
        );
        let mut compare = |(ours, theirs): (&'a ChangedFile, &'a ChangedFile)| {
            let (level, hunks) = lines::compare(&ours.change, &theirs.change, shared, history)?;
            Some(FootprintOverlap {
                level,
                ours,
                theirs,
                hunks,
                clashes: Vec::new(),
                conflicts: level == Level::Lines,
            })
        };
        let conflict = renamed
            .and_then(&mut compare)
            .filter(|row| row.level == Level::Lines);
        if let Some(row) = conflict.or_else(|| compare((our_file, their_file)))
            && !is_merged(their_file, theirs, ours, history)
            && !is_merged(our_file, ours, theirs, history)
        {
            rows.insert(&row.ours.path, row);
        }
    }
    for found in clashes::find(ours, theirs, history) {
        let row = rows.entry(&found.ours.path).or_insert(FootprintOverlap {
            level: Level::Symbol,
            ours: found.ours,
            theirs: found.theirs,
            hunks: Vec::new(),
            clashes: Vec::new(),
            conflicts: false,
        });
        if row.clashes.is_empty() {
            row.level = Level::Symbol;
            row.theirs = found.theirs;
        }
        row.clashes.push(found.clash);
    }
    rows.into_values().collect()
}

/// The [`overlaps`] that would stop a merge or break its result. A conflict over a deletion, a rename
/// or a binary is at the level `lines`, without hunks, and no row is at the level `file`.
pub fn conflicts<'a>(
    ours: &'a Footprint,
    theirs: &'a Footprint,
    history: &mut impl History,
) -> Vec<FootprintOverlap<'a>> {
    let mut rows: BTreeMap<_, _> = overlaps(ours, theirs, history)
        .into_iter()
        .map(|row| (&row.ours.path, row))
        .collect();
    for (our_file, their_file) in same_paths(ours, theirs) {
        let is_in_doubt = match rows.get(&our_file.path) {
            Some(row) => row.level == Level::File,
            // Two deletions may be renames to two different names.
            None => our_file.change == Change::Deleted && their_file.change == Change::Deleted,
        };
        if is_in_doubt {
            let before = shared_commit(ours, theirs, history).or(ours.tips().trunk);
            if refusals::is_refused((our_file, ours), (their_file, theirs), before, history) {
                let row = FootprintOverlap {
                    level: Level::Lines,
                    ours: our_file,
                    theirs: their_file,
                    hunks: Vec::new(),
                    clashes: Vec::new(),
                    conflicts: true,
                };
                rows.insert(&our_file.path, row);
            }
        }
    }
    rows.into_values()
        .filter(|row| row.level != Level::File)
        .collect()
}

fn same_paths<'a>(
    ours: &'a Footprint,
    theirs: &'a Footprint,
) -> impl Iterator<Item = (&'a ChangedFile, &'a ChangedFile)> {
    ours.files()
        .iter()
        .filter_map(|file| Some((file, theirs.file(&file.path)?)))
}

fn shared_commit(
    one: &Footprint,
    other: &Footprint,
    history: &mut impl History,
) -> Option<ObjectId> {
    history.common_ancestor(one.tips().head?, other.tips().head?)
}

fn is_merged(
    file: &ChangedFile,
    author: &Footprint,
    other: &Footprint,
    history: &mut impl History,
) -> bool {
    has_change(other.tips(), file, author, history)
}

/// Whether a checkout at `tips` already has `author`'s change to `file`: as commits, or as content after
/// a squash or rebase.
pub fn has_change(
    tips: Tips,
    file: &ChangedFile,
    author: &Footprint,
    history: &mut impl History,
) -> bool {
    let commit = if file.committed {
        author.tips().head
    } else {
        None
    };
    let shared = commit
        .zip(tips.head)
        .and_then(|(commit, head)| history.common_ancestor(commit, head));
    for tip in [tips.head, tips.trunk, shared].into_iter().flatten() {
        if let Some(commit) = commit
            && (commit == tip || history.contains(tip, commit))
        {
            return true;
        }
        if let Some(entry) = history.entry(tip, &file.path)
            && holds(entry, &file.change, history)
        {
            return true;
        }
    }
    false
}

/// Whether the content of `entry` includes all of `change`.
fn holds(entry: Entry, change: &Change, history: &mut impl History) -> bool {
    match (change, entry) {
        (Change::Deleted, Entry::Absent) => true,
        (Change::Added(digest) | Change::Replaced(digest), Entry::Object(id)) => {
            *digest == Digest::from(id)
        }
        (Change::Edited { base, hunks }, Entry::Object(id)) if *base != id => history
            .edits(*base, id)
            .is_some_and(|edits| hunks.iter().all(|hunk| lines::includes(&edits, hunk))),
        _ => false,
    }
}

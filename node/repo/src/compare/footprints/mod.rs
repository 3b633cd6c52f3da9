//! Where two footprints meet. What only a repository knows comes in through [`History`].

#[cfg(test)]
mod hostile;
mod lines;
mod refusals;
mod renames;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use lines::{carry, place};
use presence_proto::footprint::{
    Change, ChangedFile, Definition, Digest, Footprint, Hunk, ObjectId, Tips,
};
use presence_proto::text::RepoPath;
use serde::{Deserialize, Serialize};

use crate::git::diff::Edit;
use crate::symbols::{Suspect, suspects};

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

/// Where two footprints meet in one file, with the evidence for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FootprintOverlap<'a> {
    pub level: Level,
    pub ours: &'a ChangedFile,
    /// It may have another path than ours at the level `symbol`, and if one side has renamed it.
    pub theirs: &'a ChangedFile,
    /// Those of their hunks that conflict with ours.
    pub hunks: Vec<Hunk>,
    pub symbol: Option<Symbol<'a>>,
}

/// A definition that one side breaks and the other starts to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    pub definition: &'a Definition,
    pub we_define: bool,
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
    /// The latest commit that both have, if it is known.
    fn common_ancestor(&mut self, _one: ObjectId, _other: ObjectId) -> Option<ObjectId> {
        None
    }
    /// Whether the use means the definition. The reader's own work is at `tips`.
    fn confirms(&mut self, suspect: &Suspect, _tips: Tips) -> bool {
        suspect.is_likely_by_name
    }
}

/// One row for each path of `ours` that meets `theirs`, at its highest level, in order of path.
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
        let mut meet = |(ours, theirs): (&'a ChangedFile, &'a ChangedFile)| {
            let (level, hunks) = lines::meet(&ours.change, &theirs.change, shared, history)?;
            Some(FootprintOverlap {
                level,
                ours,
                theirs,
                hunks,
                symbol: None,
            })
        };
        let conflict = renamed
            .and_then(&mut meet)
            .filter(|row| row.level == Level::Lines);
        if let Some(row) = conflict.or_else(|| meet((our_file, their_file)))
            && !is_merged(their_file, theirs, ours, history)
            && !is_merged(our_file, ours, theirs, history)
        {
            rows.insert(&row.ours.path, row);
        }
    }
    let we_break = suspects(ours, theirs).map(|it| (it.definer, it.user, it, true));
    let they_break = suspects(theirs, ours).map(|it| (it.user, it.definer, it, false));
    for (our_file, their_file, suspect, we_define) in we_break.chain(they_break) {
        if rows
            .get(&our_file.path)
            .is_none_or(|row| row.level != Level::Symbol)
            && !is_merged(their_file, theirs, ours, history)
            && !is_merged(our_file, ours, theirs, history)
            && history.confirms(&suspect, ours.tips())
        {
            let (level, symbol) = (
                Level::Symbol,
                Some(Symbol {
                    definition: suspect.definition,
                    we_define,
                }),
            );
            let row = FootprintOverlap {
                level,
                ours: our_file,
                theirs: their_file,
                hunks: Vec::new(),
                symbol,
            };
            rows.insert(&our_file.path, row);
        }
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
            // They may be two different renames.
            None => our_file.change == Change::Deleted && their_file.change == Change::Deleted,
        };
        if is_in_doubt {
            let before = shared_commit(ours, theirs, history).or(ours.tips().trunk);
            if refusals::is_refused((our_file, ours), (their_file, theirs), before, history) {
                let (level, hunks) = (Level::Lines, Vec::new());
                rows.insert(
                    &our_file.path,
                    FootprintOverlap {
                        level,
                        ours: our_file,
                        theirs: their_file,
                        hunks,
                        symbol: None,
                    },
                );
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
    let commit = author.tips().head.filter(|_| file.committed);
    let shared = commit
        .zip(tips.head)
        .and_then(|(commit, head)| history.common_ancestor(commit, head));
    [tips.head, tips.trunk, shared]
        .into_iter()
        .flatten()
        .any(|tip| {
            commit.is_some_and(|commit| commit == tip || history.contains(tip, commit))
                || history
                    .entry(tip, &file.path)
                    .is_some_and(|entry| holds(entry, &file.change, history))
        })
}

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

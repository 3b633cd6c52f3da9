//! The one comparison: what git's merge would make of two sides' work.
//!
//! This file follows each file through deletions and renames. `contents` merges two versions of one
//! file, with the help of `lines`, and `folders` finds the conflicts between different paths.

mod contents;
mod folders;
#[cfg(test)]
mod hostile;
pub mod lines;

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::text::RepoPath;

use self::contents::Version;
use super::history::History;
use super::renames::Renames;
use super::work::{Edits, File, Ranges, Work};

/// Two changes that a merge would have to bring together.
#[derive(Clone, Debug, PartialEq)]
pub struct Meeting {
    pub our_path: RepoPath,
    pub their_path: RepoPath,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Clean,
    /// Git would stop.
    Conflict(Conflict),
    Unknown(Doubt),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Conflict {
    /// These hunks of theirs meet ours.
    Lines(Ranges),
    /// Both sides have added a text.
    Added,
    /// The conflict is over a deletion, a name, a mode, or content that is not merged by lines.
    WholeFile,
}

/// Why git's verdict on a file is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// An object is not here. A fetch may bring it.
    Missing,
    /// A file is filtered or too large, or a record has no room for its details.
    Untold,
}

const WHOLE_FILE: Outcome = Outcome::Conflict(Conflict::WholeFile);

impl Outcome {
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Conflict(_))
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Clean => 0,
            Self::Unknown(_) => 1,
            Self::Conflict(_) => 2,
        }
    }
}

/// Returns the worst meeting for each of our paths, in order of path. A change that both sides have
/// made is no meeting. Nothing is read unless the sides share a path, or one adds to a folder from
/// which the other deletes.
pub fn merge(ours: &Work, theirs: &Work, history: &mut History) -> Vec<Meeting> {
    let mut common = ours.common(theirs);
    common.retain(|(_, ours, theirs)| !ours.is_unchanged() && !theirs.is_unchanged());
    let ours = Party::new(ours, theirs, history);
    let theirs = Party::new(theirs, ours.work, history);
    let mut merge = Merge {
        history,
        meetings: BTreeMap::new(),
    };
    // Deletions come first, since a file that both sides gave one new name is not added twice.
    common.sort_by_key(|(_, ours, theirs)| ours.after.is_some() && theirs.after.is_some());
    let mut followed = BTreeSet::new();
    for (name, our_file, their_file) in common {
        if followed.contains(name) {
            continue;
        }
        let our_next = ours.successor(our_file);
        let their_next = theirs.successor(their_file);
        if let (Some(our_next), Some(their_next)) = (our_next, their_next)
            && our_next.path == their_next.path
        {
            followed.insert(&our_next.path);
        }
        if let Some(outcome) = merge.file([&ours, &theirs], [our_file, their_file]) {
            let our_path = &our_next.unwrap_or(our_file).path;
            merge.note(our_path, &their_next.unwrap_or(their_file).path, outcome);
        }
    }
    merge.folders(&ours, &theirs, &followed);
    merge.meetings.into_values().collect()
}

/// One side of a merge, with what only the other side makes worth finding out.
struct Party<'a> {
    work: &'a Work,
    /// The folders that this side has removed, and to which the other adds a file.
    removed_folders: BTreeMap<&'a str, Result<(), Doubt>>,
    renames: Renames,
}

impl<'a> Party<'a> {
    fn new(work: &'a Work, other: &'a Work, history: &mut History) -> Self {
        let removed_folders = folders::removed(work, other, history);
        let mut wanted = BTreeSet::new();
        for (_, file, _) in work.common(other) {
            if file.is_deleted() {
                wanted.insert(&file.path);
            }
        }
        for folder in removed_folders.keys() {
            wanted.extend(work.files_in(folder).map(|file| &file.path));
        }
        Self {
            work,
            renames: history.renames(work, &wanted),
            removed_folders,
        }
    }

    /// The change that says what has become of the base's file, or `None` if it is gone.
    fn successor(&self, file: &'a File) -> Option<&'a File> {
        if file.after.is_some() {
            return Some(file);
        }
        self.work.files.get(self.renames.new_paths.get(&file.path)?)
    }
}

struct Merge<'h, 'o> {
    history: &'h mut History<'o>,
    meetings: BTreeMap<RepoPath, Meeting>,
}

impl Merge<'_, '_> {
    fn note(&mut self, our_path: &RepoPath, their_path: &RepoPath, outcome: Outcome) {
        let known = self.meetings.get(our_path);
        if known.is_none_or(|known| known.outcome.rank() < outcome.rank()) {
            let meeting = Meeting {
                our_path: our_path.clone(),
                their_path: their_path.clone(),
                outcome,
            };
            self.meetings.insert(our_path.clone(), meeting);
        }
    }

    /// Merges two changes to one path, ours first. Returns `None` if nothing is left to merge.
    fn file(&mut self, parties: [&Party; 2], files: [&File; 2]) -> Option<Outcome> {
        let exact = [0, 1].map(|side| self.history.exact(parties[side].work, files[side]));
        if exact.iter().any(File::is_unchanged) {
            return None;
        }
        if exact.iter().any(|file| file.edits == Edits::Unknown) {
            return Some(Outcome::Unknown(Doubt::Untold));
        }
        if has_landed(&exact[0], &exact[1]) || has_landed(&exact[1], &exact[0]) {
            return None;
        }
        let mut versions = Vec::new();
        for (party, file) in parties.into_iter().zip(&exact) {
            match party.successor(file) {
                Some(next) => versions.push(Version {
                    work: party.work,
                    before: file.before,
                    file: self.history.exact(party.work, next),
                }),
                None if party.renames.is_incomplete => {
                    return Some(Outcome::Unknown(party.work.doubt()));
                }
                None => {}
            }
        }
        let are_both_deleted = exact.iter().all(File::is_deleted);
        match &versions[..] {
            [] => None,
            [ours, theirs] if !are_both_deleted || ours.file.path == theirs.file.path => {
                contents::merge(ours, theirs, self.history)
            }
            // Only one side has kept the file, or the two have given it different names.
            _ => Some(WHOLE_FILE),
        }
    }
}

/// Whether the base of `other` has the change `file` already, as it can where two bases differ.
fn has_landed(file: &File, other: &File) -> bool {
    match (file.after, other.before) {
        (Some(after), Some(before)) => after.mode == before.mode && after.id.is_surely(before.id),
        (after, before) => after.is_none() && before.is_none(),
    }
}

impl Work {
    /// Why something about this work is unknown. Only commits can be completed by a fetch.
    fn doubt(&self) -> Doubt {
        if self.root.is_none() && self.tips.trunk.is_none() {
            Doubt::Missing
        } else {
            Doubt::Untold
        }
    }
}

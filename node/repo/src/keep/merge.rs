//! Merges a version that is being restored with what has happened to its file since.

use std::collections::HashSet;

use gix::bstr::ByteSlice;
use gix::diff::blob::{Algorithm, InternedInput};
use gix::merge::blob::Resolution;
use gix::merge::blob::builtin_driver::{self, text};

use crate::git::diff::{Edit, edits, is_text};

/// The texts that one file has had, in the order of time.
pub struct History<'a> {
    /// What was committed when the version was written. Empty for an untracked file.
    pub base: &'a [u8],
    pub version: &'a [u8],
    /// What took the version's place.
    pub successor: &'a [u8],
    /// What was committed by then.
    pub committed: &'a [u8],
    pub present: &'a [u8],
}

pub struct Merged {
    pub text: Vec<u8>,
    pub has_conflicts: bool,
    /// Whether uncommitted lines have given way to the version's.
    pub has_replaced: bool,
}

impl History<'_> {
    /// First undoes the loss, and then adds what the file has gained since.
    pub fn merge(&self) -> Merged {
        let texts = [self.base, self.version, self.successor, self.present];
        if !texts.into_iter().all(is_text) {
            return Merged {
                has_replaced: self.present != self.committed,
                ..Merged::cleanly(self.version.into())
            };
        }
        let undone = self.undo_loss();
        // An emptied file has gained nothing, and merging it would delete the version's lines again.
        if self.present.is_empty() {
            return undone;
        }
        let merged = Merged::of(self.successor, self.present, &undone.text);
        Merged {
            text: merged.text,
            has_conflicts: merged.has_conflicts || undone.has_conflicts,
            has_replaced: undone.has_replaced,
        }
    }

    /// Whatever overwrote the version gives way to it, unless that is committed.
    fn undo_loss(&self) -> Merged {
        let merged = Merged::of(self.base, self.successor, self.version);
        if !merged.has_conflicts || self.successor == self.committed {
            return merged;
        }
        let committed = if self.committed.is_empty() {
            self.base
        } else {
            self.committed
        };
        let mut rebased = Merged::of(self.base, committed, self.version);
        // A file that was replaced by something else has no part worth merging.
        if !rebased.has_conflicts && has_most_of(self.successor, committed) {
            let favour_version = text::Conflict::ResolveWithTheirs;
            rebased.text = merge_lines(committed, self.successor, &rebased.text, favour_version).0;
        }
        rebased.has_replaced = !self.successor.is_empty();
        rebased
    }
}

impl Merged {
    pub fn cleanly(text: Vec<u8>) -> Self {
        Self {
            text,
            has_conflicts: false,
            has_replaced: false,
        }
    }

    /// Where both sides have only added lines at one place, as at the end of a file, both are kept.
    fn of(base: &[u8], present: &[u8], restored: &[u8]) -> Self {
        let (text, resolution) = merge_lines(base, present, restored, text::Conflict::default());
        if resolution != Resolution::Conflict {
            Self::cleanly(text)
        } else if !base.is_empty()
            && meet_only_at_insertions(&edits(base, present), &edits(base, restored))
        {
            Self::cleanly(merge_lines(base, present, restored, text::Conflict::ResolveWithUnion).0)
        } else {
            Self {
                has_conflicts: true,
                ..Self::cleanly(text)
            }
        }
    }
}

fn merge_lines(
    base: &[u8],
    present: &[u8],
    restored: &[u8],
    conflict: text::Conflict,
) -> (Vec<u8>, Resolution) {
    let labels = text::Labels {
        ancestor: None,
        current: Some("present".into()),
        other: Some("restored".into()),
    };
    let options = text::Options {
        diff_algorithm: Algorithm::Histogram,
        conflict,
    };
    let mut merged = Vec::new();
    let mut input = InternedInput::default();
    let resolution = builtin_driver::text(
        &mut merged,
        &mut input,
        labels,
        present,
        base,
        restored,
        options,
    );
    (merged, resolution)
}

/// Whether an earlier restore has left a conflict in this text.
pub fn has_conflict_markers(text: &[u8]) -> bool {
    text.lines().any(|line| line == b"<<<<<<< present")
}

/// Both lists are in the order of their lines.
fn meet_only_at_insertions(ours: &[Edit], theirs: &[Edit]) -> bool {
    ours.iter().all(|our| {
        let first = theirs.partition_point(|their| their.hunk.end() < our.hunk.start);
        let mut touching = theirs[first..]
            .iter()
            .take_while(|their| their.hunk.start <= our.hunk.end());
        touching.all(|their| our.hunk.len == 0 && their.hunk.len == 0)
    })
}

fn has_most_of(text: &[u8], earlier: &[u8]) -> bool {
    let lines: HashSet<_> = text.lines().collect();
    let earlier: HashSet<_> = earlier.lines().collect();
    earlier.intersection(&lines).count() * 2 > earlier.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_comes_back_into_a_file_that_was_emptied_later() {
        let history = History {
            base: b"title\n",
            version: b"title\nwork\n",
            successor: b"title\n",
            committed: b"title\n",
            present: b"",
        };
        let merged = history.merge();
        assert_eq!(merged.text, history.version);
        assert!(!merged.has_conflicts);
    }
}

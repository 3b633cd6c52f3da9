//! Merges our working tree with one branch in memory, as far as is needed to find git's conflicts.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use presence_proto::footprint::Hunk;

use super::attribution::{BranchWork, File};
use super::objects::{self, Objects};
use super::ours::Ours;
use crate::checkout::describe::Version;
use crate::compare::footprints::{self, touch};
use crate::compare::locate::{joined, lines_of};
use crate::compare::quiet::Merging;
use crate::git::diff;
use crate::git::diff::{Edit, Lines};
use crate::git::odb::Entry;

pub struct Conflict {
    pub our_path: String,
    pub their_path: String,
    /// This is empty for a conflict over a whole file.
    pub lines: Vec<Lines>,
}

/// The three-way merge of our working tree with one branch. `folders` has the rest of its methods.
pub struct Merge<'m, 'o, 'w> {
    pub objects: &'m mut Objects<'o>,
    pub ours: &'m mut Ours<'w>,
    pub conflicts: Vec<Conflict>,
    /// An object was missing, so there may be more conflicts.
    pub is_incomplete: bool,
}

impl Merge<'_, '_, '_> {
    pub fn run(&mut self, side: &mut BranchWork) {
        let commits = (side.start, side.branch.tip);
        let mut both: Vec<_> = side
            .files
            .iter_mut()
            .filter(|(here, _)| self.ours.touched.contains(here.as_str()))
            .collect();
        // Deletions come first, since a file that both sides gave one new name is not added twice.
        both.sort_by_key(|(_, file)| file.delta.after.is_some());
        let mut renamed_alike = BTreeSet::new();
        for (here, file) in both {
            if !renamed_alike.contains(here) {
                let merged = self.file(commits, here, file, &mut renamed_alike);
                self.is_incomplete |= merged.is_err();
            }
        }
        self.is_incomplete |= self.folders(side).is_err();
    }

    pub(super) fn refuse(&mut self, our_path: &str, their_path: &str, lines: Vec<Lines>) {
        self.conflicts.push(Conflict {
            our_path: our_path.into(),
            their_path: their_path.into(),
            lines,
        });
    }

    /// Merges one file that both sides have changed. `here` is its path in our base, and
    /// `renamed_alike` collects the new names that both sides have given to a file.
    fn file(
        &mut self,
        (start, tip): (ObjectId, ObjectId),
        here: &str,
        file: &mut File,
        renamed_alike: &mut BTreeSet<String>,
    ) -> Result<()> {
        let was = self.ours.before(self.objects, here)?;
        let mut now = self.ours.now(self.objects, here)?;
        if is_same(&now, was) || is_same(&now, file.delta.before) {
            return Ok(());
        }
        let our_rename = if matches!(*now, Version::Absent) {
            self.ours.renamed(self.objects, here)?
        } else {
            None
        };
        if let Some(path) = &our_rename {
            now = self.ours.now(self.objects, path)?;
        }
        let (their_rename, after) = match file.delta.after {
            Some(after) => (None, Some(after)),
            None => self.objects.renamed(start, tip, &file.path)?.unzip(),
        };
        let are_renamed_apart =
            our_rename.is_some() && their_rename.is_some() && our_rename != their_rename;
        if let Some(path) = &our_rename
            && our_rename == their_rename
        {
            renamed_alike.insert(path.clone());
        }
        let our_path = our_rename.as_deref().unwrap_or(here);

        let is_deleted_here = matches!(*now, Version::Absent);
        let lines = match after {
            None if is_deleted_here => None,
            Some(after) if !is_deleted_here && !are_renamed_apart => {
                self.both_kept(our_path, file, after, was, &now)?
            }
            // Only one side has deleted the file, or the two have given it different names.
            _ => Some(Vec::new()),
        };
        if let Some(lines) = lines {
            self.refuse(our_path, their_rename.as_ref().unwrap_or(&file.path), lines);
        }
        Ok(())
    }

    /// Merges a file that neither side has deleted. Returns the lines in conflict, or `None` if the
    /// changes merge cleanly.
    fn both_kept(
        &mut self,
        our_path: &str,
        file: &mut File,
        after: Entry,
        was: Option<Entry>,
        now: &Version,
    ) -> Result<Option<Vec<Lines>>> {
        let merging = self.ours.merging(our_path);
        if merging == Merging::Union && now.text().is_some() {
            return Ok(None);
        }
        let before = file.delta.before;
        if is_same(now, Some(after)) || is_same(now, before) || before == Some(after) {
            return Ok(None);
        }
        if merging == Merging::Never {
            return Ok(Some(Vec::new()));
        }
        if let Some((merged, lines)) = &file.merged
            && now.id() == Some(*merged)
        {
            return Ok(lines.clone());
        }
        let lines = self.content(file, after, was, now)?;
        file.merged = now.id().map(|id| (id, lines.clone()));
        Ok(lines)
    }

    /// Merges the two texts line by line, and returns `None` if there is no conflict. `after` is
    /// their version, `was` is the version in our base, and `now` is our working file.
    fn content(
        &mut self,
        file: &File,
        after: Entry,
        was: Option<Entry>,
        now: &Version,
    ) -> Result<Option<Vec<Lines>>> {
        let before = objects::version(self.objects.repo, file.delta.before)?;
        let (Some(theirs), Some(before), Some(now)) = (
            self.objects.edits(file.delta.before, after)?,
            before.text(),
            now.text(),
        ) else {
            return Ok(Some(Vec::new()));
        };
        let ours = diff::edits(before, now);
        let mut hunks = unmerged(file, &theirs);
        hunks.retain(|hunk| ours.iter().any(|edit| touch(&edit.hunk, hunk)));
        let mut places: Vec<_> = footprints::place(&hunks, &ours).collect();
        // Where the two sides start from different commits, `ours` has the trunk's changes too.
        if was != file.delta.before
            && !places.is_empty()
            && let Some(was) = objects::version(self.objects.repo, was)?.text()
        {
            let own = diff::edits(was, now);
            let own: Vec<_> = own
                .iter()
                .map(|edit| footprints::carry(&edit.hunk, &own))
                .collect();
            places.retain(|place| own.iter().any(|own| touch(own, place)));
        }
        if places.is_empty() {
            return Ok(None);
        }
        Ok(Some(as_lines(places, now)))
    }
}

/// The hunks of `edits` that have not landed.
pub fn unmerged(file: &File, edits: &[Edit]) -> Vec<Hunk> {
    edits
        .iter()
        .map(|edit| edit.hunk)
        .filter(|hunk| !file.landed.contains(hunk))
        .collect()
}

pub fn as_lines(places: impl IntoIterator<Item = Hunk>, text: &[u8]) -> Vec<Lines> {
    let count = text.lines().count() as u32;
    joined(places.into_iter().map(|place| lines_of(place, count)))
}

fn is_same(version: &Version, entry: Option<Entry>) -> bool {
    !matches!(version, Version::Unreadable) && version.id() == entry.map(|entry| entry.id)
}

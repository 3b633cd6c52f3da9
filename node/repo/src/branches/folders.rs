//! Finds conflicts between different paths: a file where the other side has a folder, and a new
//! file in a folder that the other side has renamed. Git accepts a new subfolder in a renamed
//! folder.

use std::collections::BTreeSet;

use anyhow::Result;

use super::attribution::BranchWork;
use super::conflicts::Merge;

impl Merge<'_, '_, '_> {
    pub(super) fn folders(&mut self, side: &BranchWork) -> Result<()> {
        let mut added = Vec::new();
        let mut emptied = BTreeSet::new();
        for file in side.files.values() {
            if file.delta.before.is_none() {
                added.push(file.path.as_str());
            }
            if file.delta.after.is_none()
                && let Some(folder) = folders_of(&file.path).next()
            {
                emptied.insert(folder);
            }
        }
        for path in added {
            let mut in_the_way = self
                .ours
                .touched_in(path)
                .into_iter()
                .chain(folders_of(path));
            if let Some(ours) = in_the_way.find(|ours| self.ours.adds(self.objects, ours)) {
                self.refuse(ours, path, Vec::new());
            } else if let Some(ours) = self.moved_away_from(path)? {
                self.refuse(&ours, path, Vec::new());
            }
        }
        for folder in emptied {
            let mut new = self.ours.touched_in(folder);
            new.retain(|path| {
                folders_of(path).next() == Some(folder) && self.ours.adds(self.objects, path)
            });
            if !new.is_empty()
                && let Some(theirs) = self.renamed_by(side, folder)?
            {
                for ours in new {
                    self.refuse(ours, &theirs, Vec::new());
                }
            }
        }
        Ok(())
    }

    /// If we have renamed the folder of `path`, returns the new path of one of its files.
    fn moved_away_from(&mut self, path: &str) -> Result<Option<String>> {
        let Some(folder) = folders_of(path).next() else {
            return Ok(None);
        };
        let touched = self.ours.touched_in(folder);
        if !touched.is_empty() && !self.ours.exists(folder) {
            for old in touched
                .into_iter()
                .filter(|old| folders_of(old).next() == Some(folder))
            {
                if let Some(new) = self.ours.renamed(self.objects, old)? {
                    return Ok(Some(new));
                }
            }
        }
        Ok(None)
    }

    /// If `side` has renamed `folder`, returns the new path of one of its files.
    fn renamed_by(&mut self, side: &BranchWork, folder: &str) -> Result<Option<String>> {
        let tree = self.objects.repo.find_commit(side.branch.tip)?.tree()?;
        if tree.lookup_entry(folder.split('/'))?.is_none() {
            for file in side
                .files
                .values()
                .filter(|file| folders_of(&file.path).next() == Some(folder))
            {
                if let Some((new, _)) =
                    self.objects
                        .renamed(side.start, side.branch.tip, &file.path)?
                {
                    return Ok(Some(new));
                }
            }
        }
        Ok(None)
    }
}

/// The folders that contain `path`, from the innermost outwards.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}

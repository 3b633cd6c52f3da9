//! Conflicts between different paths: a file where the other side has a folder, and a new file in a
//! folder that the other side has renamed. Git does not object to a new subfolder there.

use std::collections::BTreeSet;

use anyhow::Result;

use super::conflicts::Merge;
use super::plan::Side;

impl Merge<'_, '_, '_> {
    pub(super) fn folders(&mut self, side: &Side) -> Result<()> {
        let (mut added, mut emptied) = (Vec::new(), BTreeSet::new());
        for file in side.files.values() {
            added.extend(file.delta.before.is_none().then_some(file.path.as_str()));
            emptied.extend(
                folders_of(&file.path)
                    .next()
                    .filter(|_| file.delta.after.is_none()),
            );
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
                new.into_iter()
                    .for_each(|ours| self.refuse(ours, &theirs, Vec::new()));
            }
        }
        Ok(())
    }

    /// A file that we have moved, with all others, out of the folder of `path`.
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

    /// A file that `side` has moved, with all others, out of `folder`.
    fn renamed_by(&mut self, side: &Side, folder: &str) -> Result<Option<String>> {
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

/// The innermost first.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}

//! Reads what a merge needs to know of one side's files, and the side does not say itself.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use presence_proto::text::RepoPath;

use super::history::History;
use super::merge::{Doubt, lines};
use super::renames::{self, Candidate, Pieces, Renames};
use super::work::{Edits, File, Item, Ranges, Work};
use crate::git::diff;

/// A checkout can have any number of generated files, so only this many that its scan has left
/// unread are searched for a renamed one.
const MAX_UNREAD_CANDIDATES: usize = 1000;

impl History<'_> {
    /// The file with the whole ids of its two versions, where they can be found here.
    pub(super) fn exact(&mut self, work: &Work, file: &File) -> File {
        let mut file = file.clone();
        let is_vague = |item: Option<Item>| item.is_some_and(|item| item.id.whole().is_none());
        if is_vague(file.before)
            && let Some(Some(item)) = work.base.and_then(|base| self.entry(base, &file.path))
        {
            file.before = Some(item);
        }
        if !is_vague(file.after) {
            return file;
        }
        if file.is_committed
            && let Some(item) = work.tips.head.and_then(|head| self.entry(head, &file.path))
        {
            file.after = item;
            if file.edits == Edits::Unknown {
                file.edits = Edits::Unread;
            }
        } else if file.edits == Edits::Unread
            && let Some(root) = &work.root
            && let Some(item) = self.objects.working_item(root, &file.path)
        {
            file.after = Some(item);
        }
        file
    }

    /// The hunks by which `file` differs from `before`, or `None` if one of them is not text.
    pub(super) fn ranges(
        &mut self,
        work: &Work,
        before: Option<Item>,
        file: &File,
    ) -> Result<Option<Ranges>, Doubt> {
        let old = before.and_then(|item| item.id.whole());
        let new = file.after.and_then(|item| item.id.whole());
        let mut ranges = match (&file.edits, old.zip(new)) {
            (Edits::Binary, _) => return Ok(None),
            (Edits::Lines(told), _) if old.is_none_or(|old| old == told.base) => told.clone(),
            (_, Some((old, new))) => {
                let Some(edits) = self.diff(old, new, Some((work, &file.path)))? else {
                    return Ok(None);
                };
                Ranges {
                    base: old,
                    hunks: edits.iter().map(|edit| edit.hunk).collect(),
                }
            }
            // The ranges count from an older version than `before`, which has some of them.
            (Edits::Lines(told), None) => {
                let shared = old.and_then(|old| self.edits(told.base, old));
                Ranges {
                    base: told.base,
                    hunks: lines::without(&told.hunks, &shared.ok_or(Doubt::Missing)?).into(),
                }
            }
            (_, None) => return Err(Doubt::Untold),
        };
        if !file.landed.is_empty() {
            let is_open = |hunk: &_| !file.landed.contains(hunk);
            ranges.hunks = ranges.hunks.iter().copied().filter(is_open).collect();
        }
        Ok(Some(ranges))
    }

    /// The hunks of a change to a text, which are those of its successor if it is renamed.
    pub(super) fn ranges_of(&mut self, work: &Work, file: &File) -> Option<Ranges> {
        let before = self.exact(work, file).before;
        let mut next = file;
        if file.is_deleted() {
            let renames = self.renames(work, &[&file.path].into());
            next = work.files.get(renames.new_paths.get(&file.path)?)?;
        }
        let next = self.exact(work, next);
        self.ranges(work, before, &next).ok()?
    }

    /// Whether the new content of `file` is known not to be text.
    pub(super) fn is_binary(&mut self, work: &Work, file: &File) -> bool {
        if file.edits == Edits::Binary {
            return true;
        }
        let Some(id) = file.after.and_then(|item| item.id.whole()) else {
            return false;
        };
        self.diff(id, id, Some((work, &file.path))) == Ok(None)
    }

    /// Whether any two different changes to this file conflict, as for a binary or a pointer of Git LFS.
    pub(super) fn is_opaque(&mut self, item: Item) -> bool {
        let content = item.id.whole().map(|id| self.objects.blob(id, None));
        matches!(content, Some(Ok(content))
            if !diff::is_text(&content) || content.starts_with(diff::LFS_POINTER_START))
    }

    /// The renames of `work`. They include any of the `wanted` paths that it has renamed.
    pub(super) fn renames(&mut self, work: &Work, wanted: &BTreeSet<&RepoPath>) -> Renames {
        let mut found = Renames::default();
        if wanted.is_empty() {
            return found;
        }
        let mut unpaired = Vec::new();
        for file in work.files.values().filter(|file| file.is_added()) {
            match &file.origin {
                Some(origin) => _ = found.new_paths.insert(origin.clone(), file.path.clone()),
                None => unpaired.push(file),
            }
        }
        let is_open = |file: &&File| file.is_deleted() && !found.new_paths.contains_key(&file.path);
        let gone: Vec<_> = work.files.values().filter(is_open).collect();
        let is_unread = |file: &&File| file.edits == Edits::Unread;
        let is_searched = work.has_all_renames && !gone.iter().chain(&unpaired).any(is_unread);
        if is_searched
            || unpaired.is_empty()
            || !gone.iter().any(|file| wanted.contains(&file.path))
        {
            return found;
        }

        let mut unread = 0;
        unpaired.retain(|file| {
            let is_on_disk = is_unread(file) && !file.is_committed;
            unread += usize::from(is_on_disk);
            !is_on_disk || unread <= MAX_UNREAD_CANDIDATES
        });
        let [deleted, added] = [gone, unpaired].map(|files| {
            let mut candidates = Vec::new();
            for file in files {
                match Candidate::of(&self.exact(work, file)) {
                    Some(candidate) => candidates.push(candidate),
                    None => found.is_incomplete |= !work.has_all_renames,
                }
            }
            candidates
        });
        let searched = self.search(work, &deleted, &added, wanted);
        found.new_paths.extend(searched.new_paths.clone());
        found.is_incomplete |= searched.is_incomplete;
        found
    }

    fn search(
        &mut self,
        work: &Work,
        deleted: &[Candidate],
        added: &[Candidate],
        wanted: &BTreeSet<&RepoPath>,
    ) -> Arc<Renames> {
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((deleted, added, wanted));
        if let Some(known) = self.answers.renames.known(&key) {
            return known;
        }
        let mut missed = false;
        let read = |file: &Candidate| match self.objects.blob(file.id, Some((work, &file.path))) {
            Ok(content) => Some(Arc::new(Pieces::of(&content))),
            Err(Doubt::Untold) => Some(Arc::default()),
            Err(Doubt::Missing) => {
                missed = true;
                None
            }
        };
        let is_wanted = |path: &RepoPath| wanted.contains(path);
        let found = Arc::new(renames::find(deleted, added, is_wanted, read));
        if missed {
            self.missed = true;
        } else {
            self.answers.renames.get(key, || Some(found.clone()));
        }
        found
    }
}

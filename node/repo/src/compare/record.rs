//! Turns work into the footprint and the shapes that a machine publishes, and those back into work.

use presence_proto::footprint::{
    Change, ChangedFile, Content, Digest, Footprint, MAX_HUNKS, Mode, Shape, Shapes, Symbols,
};

use super::history::History;
use super::work::{Edits, File, Id, Item, Ranges, Work};

impl File {
    /// The file as a footprint lists it, without symbols.
    pub fn told(&self) -> ChangedFile {
        ChangedFile {
            path: self.path.clone(),
            committed: self.is_committed,
            change: self.change(),
            symbols: Symbols::default(),
        }
    }

    fn change(&self) -> Change {
        let Some(after) = self.after else {
            return Change::Deleted;
        };
        match (&self.edits, after.id.digest()) {
            (Edits::Lines(Ranges { base, hunks }), _) if hunks.len() <= MAX_HUNKS => {
                Change::Edited {
                    base: *base,
                    hunks: hunks.to_vec(),
                }
            }
            (_, None) => Change::Unknown,
            (Edits::Unchanged, _) if self.before.is_some() => Change::Unknown,
            (Edits::Binary, Some(digest)) => Change::Replaced(digest),
            (_, Some(digest)) if self.before.is_none() => Change::Added(digest),
            (_, Some(digest)) => Change::Replaced(digest),
        }
    }

    /// Without a shape, the file is taken for a plain one that the base has, unless it is `Added`.
    fn of_record(told: &ChangedFile, shape: Option<&Shape>) -> Self {
        let (before, after) = match (shape, &told.change) {
            (Some(shape), _) => (shape.before, shape.after),
            (None, Change::Added(_)) => (None, Some(Mode::File)),
            (None, Change::Deleted) => (Some(Mode::File), None),
            (None, _) => (Some(Mode::File), Some(Mode::File)),
        };
        let (old, new) = match &told.change {
            Change::Edited { base, .. } => (Id::Whole(*base), Id::Unknown),
            Change::Added(digest) | Change::Replaced(digest) => (Id::Unknown, Id::Digest(*digest)),
            Change::Unknown | Change::Deleted => (Id::Unknown, Id::Unknown),
        };
        let edits = match (&told.change, shape.map(|shape| shape.content)) {
            (Change::Edited { base, hunks }, _) => Edits::Lines(Ranges {
                base: *base,
                hunks: hunks.as_slice().into(),
            }),
            (Change::Unknown, None) => Edits::Unknown,
            (_, Some(Content::Unchanged)) => Edits::Unchanged,
            (_, Some(Content::Binary)) => Edits::Binary,
            _ => Edits::Untold,
        };
        let before = before.map(|mode| Item { mode, id: old });
        let after = after.map(|mode| Item { mode, id: new });
        Self {
            edits,
            is_committed: told.committed,
            ..Self::new(told.path.clone(), before, after)
        }
    }
}

impl Work {
    /// The shapes of the files in `footprint`, which lists some of this work's.
    pub fn shapes(&self, footprint: &Footprint) -> Option<Shapes> {
        let listed = footprint.files();
        let mut files = Vec::new();
        let mut origins = 0;
        for told in listed {
            let file = self.files.get(&told.path)?;
            let origin = file.origin.as_ref().and_then(|origin| {
                let index = listed.binary_search_by(|other| other.path.cmp(origin));
                u32::try_from(index.ok()?).ok()
            });
            origins += usize::from(origin.is_some());
            let content = match file.edits {
                Edits::Unchanged if file.origin.is_none() || origin.is_some() => Content::Unchanged,
                Edits::Binary => Content::Binary,
                _ => Content::Changed,
            };
            files.push(Shape {
                before: file.before.map(|item| item.mode),
                after: file.after.map(|item| item.mode),
                content,
                origin,
            });
        }
        let renamed = self.files.values().filter(|file| file.origin.is_some());
        let is_cut = listed.len() < footprint.files_total() as usize;
        Some(Shapes {
            base: self.base,
            pushed: self.pushed,
            has_all_renames: self.has_all_renames && (!is_cut || origins == renamed.count()),
            files,
        })
    }

    /// Another machine's work. Version 0.2.0 sends no shapes.
    pub fn of_record(footprint: &Footprint, shapes: Option<&Shapes>) -> Self {
        let listed = footprint.files();
        let shapes = shapes.filter(|shapes| shapes.files.len() == listed.len());
        let mut work = Self {
            base: shapes.and_then(|shapes| shapes.base),
            tips: footprint.tips(),
            pushed: shapes.and_then(|shapes| shapes.pushed),
            has_all_renames: shapes.is_some_and(|shapes| shapes.has_all_renames),
            ..Self::default()
        };
        for (index, told) in listed.iter().enumerate() {
            let shape = shapes.map(|shapes| &shapes.files[index]);
            let mut file = File::of_record(told, shape);
            let origin = shape.and_then(|shape| listed.get(shape.origin? as usize));
            file.origin = origin.map(|origin| origin.path.clone());
            work.files.insert(told.path.clone(), file);
        }
        work
    }

    /// Works out what shapes would have told of a record that came without them. Its modes are taken
    /// to be those that `ours` starts from.
    pub(super) fn infer_shapes(&mut self, ours: &Self, history: &mut History) {
        let fork = self.tips.head.zip(self.tips.trunk);
        let fork = fork.and_then(|(head, trunk)| history.common_ancestor(head, trunk));
        let known_trunk = self
            .tips
            .trunk
            .filter(|trunk| history.objects.commit(*trunk).is_some());
        let Some(base) = fork.or(known_trunk).or(ours.base) else {
            return;
        };
        self.base = Some(base);
        self.has_all_renames = true;
        let mut deleted = Vec::new();
        for file in self.files.values_mut() {
            let stored = history.entry(base, &file.path);
            match (&file.edits, stored) {
                (_, Some(Some(item))) if file.is_deleted() => {
                    file.before = Some(item);
                    deleted.push((file.path.clone(), item.id));
                }
                (Edits::Untold, Some(None)) => file.before = None,
                _ => {}
            }
            let Some(our_file) = ours.files.get(&file.path) else {
                continue;
            };
            if let Some(ours) = our_file.before.or(our_file.after) {
                for item in file.before.iter_mut().chain(&mut file.after) {
                    item.mode = ours.mode;
                }
            }
            // A text that was replaced may have been rewritten, or have become a binary or a link.
            if let Some(Some(old)) = stored
                && let Some(new) = file.after
                && !our_file.after.is_some_and(|ours| ours.id.is_surely(new.id))
                && file.edits == Edits::Untold
                && old.mode.is_file()
                && !history.is_opaque(old)
            {
                file.edits = Edits::Unknown;
            }
        }
        for file in self.files.values_mut() {
            let old_digest = match &file.edits {
                Edits::Lines(ranges) => Some(Digest::from(ranges.base)),
                _ => file.after.and_then(|after| after.id.digest()),
            };
            let origin = deleted.iter().position(|(_, id)| id.digest() == old_digest);
            if let Some(origin) = origin
                && history.entry(base, &file.path) == Some(None)
            {
                file.origin = Some(deleted.swap_remove(origin).0);
                file.before = None;
                if file.edits == Edits::Untold {
                    file.edits = Edits::Unchanged;
                }
            }
        }
    }
}

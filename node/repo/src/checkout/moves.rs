//! Finds the files that a checkout has renamed, so that a peer can follow them without their content.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use presence_proto::footprint::ObjectId;
use presence_proto::text::RepoPath;

use super::describe::{self, Version};
use crate::compare::renames::{self, Candidate, Pieces, Renames};
use crate::compare::work::{Edits, File};

/// This remembers its answers from one scan to the next.
#[derive(Default)]
pub struct Moves {
    /// The deleted and the added files among which `renames` were found.
    candidates: [Vec<Candidate>; 2],
    renames: Renames,
    pieces: HashMap<ObjectId, Arc<Pieces>>,
    /// The edits of each renamed file, by its old and its new blob.
    edits: HashMap<[Option<ObjectId>; 2], Edits>,
}

impl Moves {
    /// Gives each renamed file its origin, and its edits of that. Returns whether all were found.
    /// `read` gives the content that a file has gained or lost.
    pub fn follow(
        &mut self,
        files: &mut BTreeMap<RepoPath, File>,
        mut read: impl FnMut(&File) -> Version,
    ) -> bool {
        let candidates = [File::is_deleted, File::is_added].map(|is_wanted| {
            let wanted = files.values().filter(|file| is_wanted(file));
            Vec::from_iter(wanted.filter_map(Candidate::of))
        });
        if candidates != self.candidates || self.renames.is_incomplete {
            let mut known = std::mem::take(&mut self.pieces);
            let pieces = |file: &Candidate| {
                let pieces = match known.remove(&file.id) {
                    Some(pieces) => pieces,
                    None => Arc::new(Pieces::of(&read(&files[&file.path]).content?)),
                };
                self.pieces.insert(file.id, pieces.clone());
                Some(pieces)
            };
            self.renames = renames::find(&candidates[0], &candidates[1], |_| true, pieces);
            self.candidates = candidates;
        }
        let mut known = std::mem::take(&mut self.edits);
        for (old, new) in &self.renames.new_paths {
            let ids = [files[old].before, files[new].after].map(|item| item?.id.whole());
            let edits = match known.remove(&ids) {
                Some(edits) => edits,
                None if ids[0] == ids[1] => Edits::Unchanged,
                None => describe::edits(&read(&files[old]), &read(&files[new])),
            };
            self.edits.insert(ids, edits.clone());
            if let Some(file) = files.get_mut(new) {
                file.origin = Some(old.clone());
                file.edits = edits;
            }
        }
        !self.renames.is_incomplete
    }
}

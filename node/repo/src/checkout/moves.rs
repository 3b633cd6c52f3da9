//! Finds the files that a checkout has both renamed and edited.
//!
//! A footprint gives such a file's changed lines as they were numbered in the old file, so that a peer can
//! tell where they overlap its own edits under the old name.

use std::collections::{BTreeMap, BTreeSet};

use gix::{ObjectId, Repository};
use presence_proto::footprint::Change;

use super::describe::{self, Version};
use super::renames::Candidates;
use crate::git::odb::Entry;

/// Each new file is compared with each deleted one, so we limit the number of both.
const MAX_FILES: usize = 200;

/// Text files, by path.
pub type Blobs = BTreeMap<String, ObjectId>;

/// This remembers its answers from one scan to the next.
#[derive(Default)]
pub struct Moves {
    deleted: Blobs,
    /// The content of `deleted`, once a new file has needed it.
    candidates: Option<Candidates>,
    origins: BTreeMap<(String, ObjectId), Option<Origin>>,
}

/// The deleted file that a new one is most like.
struct Origin {
    path: String,
    percent: usize,
    change: Change,
}

impl Moves {
    /// Returns the edits of each renamed file, by its new path. `read` gives the content of one of `added`.
    pub fn find(
        &mut self,
        repo: &Repository,
        deleted: &Blobs,
        added: &Blobs,
        mut read: impl FnMut(&str) -> Version,
    ) -> BTreeMap<String, Change> {
        // A peer recognises a file that has only moved by its digest.
        let only_added = without(added, deleted);
        let deleted = without(deleted, added);
        if self.deleted != deleted {
            *self = Self {
                deleted,
                ..Self::default()
            };
        }
        if self.deleted.is_empty() {
            return BTreeMap::new();
        }
        let mut known = std::mem::take(&mut self.origins);
        for file in only_added {
            let origin = known
                .remove(&file)
                .unwrap_or_else(|| self.origin(repo, &file.0, &read(&file.0)));
            self.origins.insert(file, origin);
        }

        let mut found: Vec<_> = self
            .origins
            .iter()
            .filter_map(|((path, _), origin)| Some((path, origin.as_ref()?)))
            .collect();
        found.sort_by_key(|(_, origin)| origin.percent);
        // If a file was split, git takes the most similar part for its successor. That part comes last here.
        let mut successors = BTreeMap::new();
        for (path, origin) in found {
            successors.insert(&origin.path, (path.clone(), origin.change.clone()));
        }
        successors.into_values().collect()
    }

    fn origin(&mut self, repo: &Repository, path: &str, now: &Version) -> Option<Origin> {
        let stored = |id| Version::stored(repo, Some(Entry { id, is_file: true }));
        let read = || {
            self.deleted
                .iter()
                .map(|(path, id)| (path.clone(), stored(*id)))
                .collect()
        };
        let (old, percent) = self
            .candidates
            .get_or_insert_with(read)
            .most_similar(path, now)?;
        let change = describe::change(&stored(self.deleted[old]), now)?;
        if !matches!(change, Change::Edited { .. }) {
            return None;
        }
        Some(Origin {
            path: old.into(),
            percent,
            change,
        })
    }
}

/// Returns up to [`MAX_FILES`] of the `blobs` whose content `others` do not have under any name.
fn without(blobs: &Blobs, others: &Blobs) -> Blobs {
    let others: BTreeSet<_> = others.values().collect();
    let left = blobs.iter().filter(|(_, id)| !others.contains(id));
    left.take(MAX_FILES)
        .map(|(path, id)| (path.clone(), *id))
        .collect()
}

//! Finds the new files of a checkout that are deleted ones, renamed and edited.
//!
//! A footprint gives such a file's ranges in the old one's blob, so that a peer can tell where they
//! meet its own edits to the old name.

use std::collections::{BTreeMap, BTreeSet};

use gix::{ObjectId, Repository};
use presence_proto::footprint::Change;

use super::describe::{self, Version};
use super::renames::Candidates;
use crate::git::odb::Entry;

/// Each new file is held against each deleted one.
const MAX_FILES: usize = 200;

/// Text files, by path.
pub type Blobs = BTreeMap<String, ObjectId>;

/// Remembers its answers from one scan to the next.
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
    /// By new path, the edits that each renamed file has had. `read` gives the content of one of `added`.
    pub fn find(
        &mut self,
        repo: &Repository,
        deleted: &Blobs,
        added: &Blobs,
        mut read: impl FnMut(&str) -> Version,
    ) -> BTreeMap<String, Change> {
        // A peer recognises a file that has only moved by its digest.
        let (deleted, added) = (without(deleted, added), without(added, deleted));
        if self.deleted != deleted {
            *self = Self {
                deleted,
                ..Self::default()
            };
        }
        let mut known = std::mem::take(&mut self.origins);
        for file in added
            .into_iter()
            .filter(|_| !self.deleted.is_empty())
            .collect::<Vec<_>>()
        {
            let origin = known
                .remove(&file)
                .unwrap_or_else(|| self.origin(repo, &file.0, &read(&file.0)));
            self.origins.insert(file, origin);
        }

        let mut found = Vec::from_iter(
            self.origins
                .iter()
                .filter_map(|((path, _), it)| Some((path, it.as_ref()?))),
        );
        found.sort_by_key(|(_, origin)| origin.percent);
        // Of the parts that a file was split into, git takes the likest for its successor.
        let by_origin = BTreeMap::from_iter(found.into_iter().map(|it| (&it.1.path, it)));
        by_origin
            .into_values()
            .map(|(path, origin)| (path.clone(), origin.change.clone()))
            .collect()
    }

    fn origin(&mut self, repo: &Repository, path: &str, now: &Version) -> Option<Origin> {
        let stored = |id| Version::stored(repo, Some(Entry { id, is_file: true }));
        let read = || {
            self.deleted
                .iter()
                .map(|(path, id)| (path.clone(), stored(*id)))
                .collect()
        };
        let (old, percent) = self.candidates.get_or_insert_with(read).likest(path, now)?;
        let change = describe::change(&stored(self.deleted[old]), now)?;
        matches!(change, Change::Edited { .. }).then(|| Origin {
            path: old.into(),
            percent,
            change,
        })
    }
}

/// The first of `blobs` that `others` do not have under any name.
fn without(blobs: &Blobs, others: &Blobs) -> Blobs {
    let others = BTreeSet::from_iter(others.values());
    let left = blobs.iter().filter(|(_, id)| !others.contains(id));
    left.take(MAX_FILES)
        .map(|(path, id)| (path.clone(), *id))
        .collect()
}

//! Our side of a merge: the working tree, committed or not, against our base.
//!
//! During a rebase or a merge, a file that git has rewritten counts as it was before.

use std::collections::{BTreeSet, HashMap};
use std::ops::Bound;
use std::rc::Rc;

use anyhow::Result;
use gix::{ObjectId, Repository};

use super::objects::{self, Deltas, Objects};
use crate::checkout::Snapshot;
use crate::checkout::describe::{Version, WorkingTree};
use crate::checkout::renames::Candidates;
use crate::compare::quiet::{Attributes, Merging};
use crate::git::odb::Entry;

/// At most this many working files are kept in memory during one comparison.
const MAX_HELD_FILES: usize = 64;

/// Our changes. A file is read only when another side has changed it too.
pub struct Ours<'a> {
    pub snapshot: &'a Snapshot,
    pub base: ObjectId,
    /// Every path that may differ from the base.
    pub touched: BTreeSet<&'a str>,
    /// The checkout's repository, with its filters disabled.
    clone: &'a Repository,
    committed: &'a Deltas,
    working_tree: Option<WorkingTree<'a>>,
    attributes: Option<Attributes>,
    versions: HashMap<String, Rc<Version>>,
    added: Option<Candidates>,
}

impl<'a> Ours<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        clone: &'a Repository,
        base: ObjectId,
        committed: &'a Deltas,
    ) -> Self {
        let mut touched: BTreeSet<_> = committed.iter().map(|(path, _)| path.as_str()).collect();
        match &snapshot.interrupted {
            Some(work) => {
                touched.extend(work.in_working_tree.iter().map(String::as_str));
                touched.extend(work.stashed.keys().map(String::as_str));
            }
            None => touched.extend(snapshot.uncommitted.iter().map(String::as_str)),
        }
        Self {
            snapshot,
            base,
            touched,
            clone,
            committed,
            working_tree: None,
            attributes: None,
            versions: HashMap::new(),
            added: None,
        }
    }

    /// What our base has at `path`.
    pub fn before(&self, objects: &Objects, path: &str) -> Result<Option<Entry>> {
        objects.entry(self.base, path)
    }

    /// Our current version of `path`, which must be one of `touched`.
    pub fn now(&mut self, objects: &Objects, path: &str) -> Result<Rc<Version>> {
        if let Some(version) = self.versions.get(path) {
            return Ok(version.clone());
        }
        let version = Rc::new(if let Some(stashed) = self.stashed(path) {
            objects::version(objects.repo, stashed)?
        } else if !self.is_edited_in_working_tree(path) {
            let committed = objects::find(self.committed, path).and_then(|delta| delta.after);
            objects::version(objects.repo, committed)?
        } else if self.snapshot.filtered.contains(path) && self.exists(path) {
            Version::Unreadable
        } else {
            let working_tree = match &mut self.working_tree {
                Some(working_tree) => working_tree,
                none => none.insert(WorkingTree::new(self.clone, &self.snapshot.root)?),
            };
            working_tree.read(path.into())
        });
        if self.versions.len() >= MAX_HELD_FILES {
            self.versions.clear();
        }
        self.versions.insert(path.into(), version.clone());
        Ok(version)
    }

    /// What `--autostash` has set aside for `path`, which is `Some(None)` for a deletion.
    fn stashed(&self, path: &str) -> Option<Option<Entry>> {
        let work = self.snapshot.interrupted.as_ref()?;
        work.stashed.get(path).copied()
    }

    fn is_edited_in_working_tree(&self, path: &str) -> bool {
        match &self.snapshot.interrupted {
            Some(work) => work.in_working_tree.contains(path),
            None => self.snapshot.uncommitted.contains(path),
        }
    }

    /// Whether we have a folder at `path`, or `None` if we have nothing there.
    fn is_folder(&self, path: &str) -> Option<bool> {
        if let Some(stashed) = self.stashed(path) {
            return stashed.map(|_| false);
        }
        if self.snapshot.interrupted.is_none() || self.is_edited_in_working_tree(path) {
            let metadata = self.snapshot.root.join(path).symlink_metadata().ok()?;
            return Some(metadata.is_dir());
        }
        let head: ObjectId = self.snapshot.head.as_ref()?.parse().ok()?;
        let tree = self.clone.find_commit(head).ok()?.tree().ok()?;
        let entry = tree
            .lookup_entry(path.split('/').map(str::as_bytes))
            .ok()??;
        Some(entry.mode().is_tree())
    }

    pub fn exists(&self, path: &str) -> bool {
        self.is_folder(path).is_some()
    }

    /// Whether we have a file at `path`, and our base has none.
    pub fn adds(&self, objects: &Objects, path: &str) -> bool {
        if !self.touched.contains(path) {
            return false;
        }
        let is_file = self.is_folder(path) == Some(false);
        is_file && matches!(self.before(objects, path), Ok(None))
    }

    /// The touched paths in `folder`, at any depth.
    pub fn touched_in(&self, folder: &str) -> Vec<&'a str> {
        let prefix = format!("{folder}/");
        let from = self
            .touched
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from.copied()
            .take_while(|path| path.starts_with(&prefix))
            .collect()
    }

    /// Finds the new path of a file that is gone from `path`, if we have renamed it.
    pub fn renamed(&mut self, objects: &Objects, path: &str) -> Result<Option<String>> {
        if self.added.is_none() {
            let added: Vec<_> = self
                .touched
                .iter()
                .copied()
                .filter(|path| self.adds(objects, path))
                .collect();
            let read = |path: &str| {
                self.now(objects, path).ok()?;
                Some((
                    path.to_owned(),
                    Rc::into_inner(self.versions.remove(path)?)?,
                ))
            };
            self.added = Some(added.into_iter().filter_map(read).collect());
        }
        let deleted = objects::version(objects.repo, self.before(objects, path)?)?;
        Ok(self
            .added
            .as_ref()
            .and_then(|added| added.successor(path, &deleted))
            .map(str::to_owned))
    }

    pub fn merging(&mut self, path: &str) -> Merging {
        if self.attributes.is_none() {
            self.attributes = Attributes::read(self.clone);
        }
        self.attributes
            .as_mut()
            .and_then(|attributes| attributes.merging(self.clone, path))
            .unwrap_or(Merging::Lines)
    }
}

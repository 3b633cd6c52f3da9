//! Answers a comparison's questions from one repository's objects, and remembers the answers.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use presence_proto::footprint::{ObjectId, Tips};
use presence_proto::text::RepoPath;

use super::merge::Doubt;
use super::objects::Objects;
use super::renames::Renames;
use super::work::{File, Item, Work};
use crate::git::diff::Edit;
use crate::git::{diff, odb};
use crate::symbols::{Catalog, Suspect, confirm};

/// Each cache has room for ten questions about each of 200 machines, in well under a megabyte.
const MAX_ANSWERS: usize = 2048;
/// The changes between two commits can be many, so few such lists are kept.
const MAX_LISTS: usize = 16;

/// The edits between two blobs, which are `None` if one of them is not text.
type Diff = Option<Arc<[Edit]>>;

#[derive(Default)]
pub struct Answers {
    diffs: Cache<(ObjectId, ObjectId), Result<Diff, Doubt>>,
    ancestry: Cache<(ObjectId, ObjectId), bool>,
    ancestors: Cache<(ObjectId, ObjectId), Option<ObjectId>>,
    entries: Cache<(ObjectId, RepoPath), Option<Item>>,
    changes: Cache<(ObjectId, ObjectId), Arc<Work>, MAX_LISTS>,
    deleted: Cache<(ObjectId, ObjectId), Arc<[RepoPath]>>,
    folders: Cache<(ObjectId, String, usize), bool>,
    pub(super) renames: Cache<u64, Arc<Renames>>,
    /// How many new lines of a blob say something, among those in some hunks of the change to it.
    pub(super) new_lines: Cache<(ObjectId, u64), usize>,
    suspects: Cache<(ObjectId, u64), Option<bool>>,
}

impl Answers {
    pub fn forget_missing(&mut self) {
        self.diffs.forget_missing();
        self.ancestry.forget_missing();
        self.ancestors.forget_missing();
        self.entries.forget_missing();
        self.changes.forget_missing();
        self.folders.forget_missing();
        self.new_lines.forget_missing();
        self.suspects.forget_missing();
    }
}

/// The reader's repository during one comparison. It may lack any object that a peer names.
pub struct History<'a> {
    pub(super) answers: &'a mut Answers,
    pub(super) objects: &'a Objects<'a>,
    /// The catalog that was needed last, with its commit and the file that it was built around.
    catalog: Option<((ObjectId, RepoPath), Catalog<'a>)>,
    /// An object was not here.
    pub missed: bool,
}

impl<'a> History<'a> {
    pub fn new(answers: &'a mut Answers, objects: &'a Objects<'a>) -> Self {
        Self {
            answers,
            objects,
            catalog: None,
            missed: false,
        }
    }

    /// Judges a suspect by the declarations in our base, or returns `None` if they cannot decide.
    fn judge_by_types(&mut self, suspect: &Suspect, tips: Tips) -> Option<bool> {
        let head = tips.head?;
        // Our own commits, or the trunk's, may be what removed the definition.
        let base = tips
            .trunk
            .and_then(|trunk| self.common_ancestor(head, trunk))
            .unwrap_or(head);
        let key = (base, confirm::fingerprint(suspect));
        self.answers.suspects.get(key, || {
            let wanted = (base, suspect.definer.path.clone());
            let is_cached = matches!(&self.catalog, Some((known, _)) if *known == wanted);
            if !is_cached {
                let catalog = Catalog::of(&self.objects.commit(base)?, &suspect.definer.path)?;
                self.catalog = Some((wanted, catalog));
            }
            let (_, catalog) = self.catalog.as_ref()?;
            Some(confirm::judge(suspect, catalog))
        })?
    }

    fn note<T>(&mut self, answer: Option<T>) -> Option<T> {
        self.missed |= answer.is_none();
        answer
    }

    /// Diffs two blobs, in order of position. Returns `None` unless both are here and are text.
    pub fn edits(&mut self, from: ObjectId, to: ObjectId) -> Option<Arc<[Edit]>> {
        if from == to {
            return Some([].into());
        }
        self.diff(from, to, None).ok()?
    }

    /// If the blobs are versions of a file in a checkout, `place` says where else to look for them.
    pub(super) fn diff(
        &mut self,
        from: ObjectId,
        to: ObjectId,
        place: Option<(&Work, &RepoPath)>,
    ) -> Result<Diff, Doubt> {
        let read = || {
            let old = self.objects.blob(from, place)?;
            let new = self.objects.blob(to, place)?;
            if diff::is_text(&old) && diff::is_text(&new) {
                Ok(Some(diff::edits(&old, &new).into()))
            } else {
                Ok(None)
            }
        };
        let unless_missing = || Some(read()).filter(|diff| *diff != Err(Doubt::Missing));
        let diff = self.answers.diffs.get((from, to), unless_missing);
        self.note(diff).unwrap_or(Err(Doubt::Missing))
    }

    /// Whether `commit` is known to be `tip` or one of its ancestors.
    pub fn contains(&mut self, tip: ObjectId, commit: ObjectId) -> bool {
        let contains = self
            .answers
            .ancestry
            .get((tip, commit), || self.objects.contains(tip, commit));
        self.note(contains).unwrap_or(false)
    }

    /// What `commit` has at `path`, or `None` if the commit is not here.
    pub fn entry(&mut self, commit: ObjectId, path: &RepoPath) -> Option<Option<Item>> {
        let entry = self.answers.entries.get((commit, path.clone()), || {
            let commit = self.objects.commit(commit)?;
            let entry = odb::entry(commit.repo(), commit.id, path.as_str().into()).ok()?;
            Some(entry.map(Item::from))
        });
        self.note(entry)
    }

    /// The work that leads from one commit to another.
    pub fn changes(&mut self, from: ObjectId, to: ObjectId) -> Option<Arc<Work>> {
        let changes = self.answers.changes.get((from, to), || {
            let from = self.objects.commit(from)?;
            let to = self.objects.commit(to)?;
            let mut files = Vec::new();
            for (path, [before, after]) in odb::deltas(from.repo(), from.id, to.id).ok()? {
                let path = RepoPath::from(path.to_string());
                files.push((path.clone(), File::committed(path, before, after)));
            }
            Some(Arc::new(Work::of_commits(from.id, to.id, files)))
        });
        self.note(changes)
    }

    /// The paths that `from` has and `to` lacks.
    pub(super) fn deleted(&mut self, from: ObjectId, to: ObjectId) -> Option<Arc<[RepoPath]>> {
        if let Some(known) = self.answers.deleted.known(&(from, to)) {
            return Some(known);
        }
        let changes = self.changes(from, to)?;
        let deleted = changes.files.values().filter(|file| file.is_deleted());
        let list = || Some(deleted.map(|file| file.path.clone()).collect());
        self.answers.deleted.get((from, to), list)
    }

    /// Whether `commit` has more than `count` files in `folder`, at any depth.
    pub(super) fn has_more_files(
        &mut self,
        commit: ObjectId,
        folder: &str,
        count: usize,
    ) -> Option<bool> {
        let ask = || self.objects.has_more_files(commit, folder, count);
        let has_more = self
            .answers
            .folders
            .get((commit, folder.into(), count), ask);
        self.note(has_more)
    }

    /// The merge base of two commits, if it is known.
    pub fn common_ancestor(&mut self, one: ObjectId, other: ObjectId) -> Option<ObjectId> {
        let found = self
            .answers
            .ancestors
            .get((one, other), || self.objects.common_ancestor(one, other));
        self.note(found).flatten()
    }

    /// Whether the suspect's use really refers to its definition. The reader's own work is at
    /// `tips`.
    pub fn confirms(&mut self, suspect: &Suspect, tips: Tips) -> bool {
        if confirm::is_spared(suspect) {
            return false;
        }
        if confirm::needs_declarations(suspect)
            && let Some(is_confirmed) = self.judge_by_types(suspect, tips)
        {
            return is_confirmed;
        }
        suspect.is_likely_by_name
    }
}

/// A cache of answers, which stay true since objects never change. `None` records that an object
/// was missing.
pub struct Cache<K, V, const MAX: usize = MAX_ANSWERS>(HashMap<K, Option<V>>);

impl<K, V, const MAX: usize> Default for Cache<K, V, MAX> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash, V: Clone, const MAX: usize> Cache<K, V, MAX> {
    pub fn known(&self, question: &K) -> Option<V> {
        self.0.get(question)?.clone()
    }

    pub fn get(&mut self, question: K, ask: impl FnOnce() -> Option<V>) -> Option<V> {
        if self.0.len() >= MAX && !self.0.contains_key(&question) {
            // A random half is dropped, so that a round of more questions than fit still has many
            // hits.
            let mut keep = false;
            self.0.retain(|_, _| {
                keep = !keep;
                keep
            });
        }
        self.0.entry(question).or_insert_with(ask).clone()
    }

    pub fn forget_missing(&mut self) {
        self.0.retain(|_, answer| answer.is_some());
    }
}

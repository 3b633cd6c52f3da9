//! Compares footprints with the help of one repository's objects.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::Repository;
use gix::revision::walk::Sorting;
use gix::traverse::commit::simple::CommitTimeOrder;
use presence_proto::footprint::{Footprint, ObjectId};
use presence_proto::overlap::{self, Edit, Entry, History, Overlap};
use presence_proto::text::RepoPath;

use super::{diff, repo};

/// For each kind of answer: ten questions about each of 200 machines, in well under a megabyte.
const MAX_ANSWERS: usize = 2048;

/// Work that was merged longer ago than this is still recognised by its content.
const MAX_COMMITS_WALKED: usize = 500;
/// Two versions that differ in more places are not worth keeping in memory to map ranges through.
const MAX_EDITS: usize = 512;

pub struct Comparer {
    root: PathBuf,
    answers: Answers,
}

#[derive(Default)]
struct Answers {
    edits: Cache<(ObjectId, ObjectId), Arc<[Edit]>>,
    ancestry: Cache<(ObjectId, ObjectId), bool>,
    entries: Cache<(ObjectId, RepoPath), Entry>,
}

impl Comparer {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), answers: Answers::default() }
    }

    /// For a series of comparisons. Objects that were missing before it are looked for again.
    pub fn open(&mut self) -> Lookup<'_> {
        self.answers.edits.forget_missing();
        self.answers.ancestry.forget_missing();
        self.answers.entries.forget_missing();
        let objects = Objects { root: &self.root, repo: OnceCell::new() };
        Lookup { answers: &mut self.answers, objects, missed: false }
    }
}

pub struct Comparison {
    pub overlaps: Vec<Overlap>,
    /// An object was not here. Once a fetch brings it, the result may differ.
    pub missed_objects: bool,
}

pub struct Lookup<'a> {
    answers: &'a mut Answers,
    objects: Objects<'a>,
    missed: bool,
}

impl Lookup<'_> {
    /// Touches the disk only for footprints that meet, and only for questions not asked before.
    pub fn compare(&mut self, ours: &Footprint, theirs: &Footprint) -> Comparison {
        let overlaps = overlap::overlaps(ours, theirs, self);
        Comparison { overlaps, missed_objects: std::mem::take(&mut self.missed) }
    }

    fn note<T>(&mut self, answer: Option<T>) -> Option<T> {
        self.missed |= answer.is_none();
        answer
    }
}

impl History for Lookup<'_> {
    fn edits(&mut self, from: ObjectId, to: ObjectId) -> Option<Arc<[Edit]>> {
        let edits = self.answers.edits.get((from, to), || {
            let edits = diff::edits(&self.objects.text(from)?, &self.objects.text(to)?);
            (edits.len() <= MAX_EDITS).then(|| edits.into())
        });
        self.note(edits)
    }

    fn contains(&mut self, tip: ObjectId, commit: ObjectId) -> bool {
        let contains = self.answers.ancestry.get((tip, commit), || self.objects.contains(tip, commit));
        self.note(contains).unwrap_or(false)
    }

    fn entry(&mut self, commit: ObjectId, path: &RepoPath) -> Option<Entry> {
        let entry = self.answers.entries.get((commit, path.clone()), || {
            let commit = self.objects.commit(commit)?;
            let entry = repo::entry(commit.repo(), commit.id, path.as_str().into()).ok()?;
            Some(entry.map_or(Entry::Absent, |entry| Entry::Object(repo::wire_id(entry.id))))
        });
        self.note(entry)
    }
}

/// Opened on first use and closed after one series of comparisons, so that an idle daemon maps no packs.
struct Objects<'a> {
    root: &'a Path,
    repo: OnceCell<Option<Repository>>,
}

impl Objects<'_> {
    /// `None` for an id of another hash function than the repository's.
    fn locate(&self, id: ObjectId) -> Option<(&Repository, gix::ObjectId)> {
        let repo = self.repo.get_or_init(|| repo::open(self.root).ok()).as_ref()?;
        let id = gix::ObjectId::try_from(id.as_bytes()).ok()?;
        (id.kind() == repo.object_hash()).then_some((repo, id))
    }

    /// A peer chose the id, so its kind is checked before anything large is loaded.
    fn commit(&self, id: ObjectId) -> Option<gix::Commit<'_>> {
        let (repo, id) = self.locate(id)?;
        repo.try_find_header(id).ok()?.filter(|header| header.kind().is_commit())?;
        repo.find_commit(id).ok()
    }

    fn text(&self, id: ObjectId) -> Option<Vec<u8>> {
        let (repo, id) = self.locate(id)?;
        repo::blob(repo, id).filter(|content| diff::is_text(content))
    }

    fn contains(&self, tip: ObjectId, commit: ObjectId) -> Option<bool> {
        let (tip, commit) = (self.commit(tip)?, self.commit(commit)?);
        let seconds = commit.time().ok()?.seconds;
        let not_older = Sorting::ByCommitTimeCutoff { order: CommitTimeOrder::NewestFirst, seconds };
        let walk = tip.ancestors().sorting(not_older).all().ok()?;
        Some(walk.take(MAX_COMMITS_WALKED).flatten().any(|ancestor| ancestor.id == commit.id))
    }
}

/// Objects never change, so an answer stays true. `None` records that one was missing.
struct Cache<K, V>(HashMap<K, Option<V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    fn get(&mut self, question: K, ask: impl FnOnce() -> Option<V>) -> Option<V> {
        if self.0.len() >= MAX_ANSWERS && !self.0.contains_key(&question) {
            // Half, in the map's random order: a round of more questions than fit still finds many.
            let mut keep = false;
            self.0.retain(|_, _| {
                keep = !keep;
                keep
            });
        }
        self.0.entry(question).or_insert_with(ask).clone()
    }

    fn forget_missing(&mut self) {
        self.0.retain(|_, answer| answer.is_some());
    }
}

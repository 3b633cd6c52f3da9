//! Answers a comparison's questions from one repository's objects, and remembers the answers.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::path::Path;
use std::sync::Arc;

use gix::Repository;
use gix::revision::walk::Sorting;
use gix::traverse::commit::simple::CommitTimeOrder;
use presence_proto::footprint::{ObjectId, Tips};
use presence_proto::text::RepoPath;

use crate::compare::footprints::{Entry, History};
use crate::git::diff::Edit;
use crate::git::{diff, odb};
use crate::symbols::{Catalog, Suspect, confirm};

/// Each cache has room for ten questions about each of 200 machines, in well under a megabyte.
const MAX_ANSWERS: usize = 2048;
/// A test of ancestry reads this many commits. Work merged earlier is still recognised by its
/// content.
const MAX_COMMITS_WALKED: usize = 500;
/// Two versions that differ in more places are not worth keeping in memory to map ranges through.
pub const MAX_EDITS: usize = 512;

#[derive(Default)]
pub struct Answers {
    edits: Cache<(ObjectId, ObjectId), Arc<[Edit]>>,
    ancestry: Cache<(ObjectId, ObjectId), bool>,
    ancestors: Cache<(ObjectId, ObjectId), Option<ObjectId>>,
    entries: Cache<(ObjectId, RepoPath), Entry>,
    suspects: Cache<(ObjectId, u64), Option<bool>>,
}

impl Answers {
    pub fn forget_missing(&mut self) {
        self.edits.forget_missing();
        self.ancestry.forget_missing();
        self.ancestors.forget_missing();
        self.entries.forget_missing();
        self.suspects.forget_missing();
    }
}

/// The [`History`] of one comparison, which reads the repository when no answer is cached.
pub struct CachedHistory<'a> {
    answers: &'a mut Answers,
    objects: &'a Objects<'a>,
    /// The catalog that was needed last, with its commit and the file that it was built around.
    catalog: Option<((ObjectId, RepoPath), Catalog<'a>)>,
    /// An object was not here.
    pub missed: bool,
}

impl<'a> CachedHistory<'a> {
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
}

impl History for CachedHistory<'_> {
    fn edits(&mut self, from: ObjectId, to: ObjectId) -> Option<Arc<[Edit]>> {
        let edits = self.answers.edits.get((from, to), || {
            let edits = diff::edits(&self.objects.text(from)?, &self.objects.text(to)?);
            if edits.len() > MAX_EDITS {
                return None;
            }
            Some(edits.into())
        });
        self.note(edits)
    }

    fn contains(&mut self, tip: ObjectId, commit: ObjectId) -> bool {
        let contains = self
            .answers
            .ancestry
            .get((tip, commit), || self.objects.contains(tip, commit));
        self.note(contains).unwrap_or(false)
    }

    fn entry(&mut self, commit: ObjectId, path: &RepoPath) -> Option<Entry> {
        let entry = self.answers.entries.get((commit, path.clone()), || {
            let commit = self.objects.commit(commit)?;
            let entry = odb::entry(commit.repo(), commit.id, path.as_str().into()).ok()?;
            Some(entry.map_or(Entry::Absent, |entry| Entry::Object(odb::wire_id(entry.id))))
        });
        self.note(entry)
    }

    fn common_ancestor(&mut self, one: ObjectId, other: ObjectId) -> Option<ObjectId> {
        let found = self
            .answers
            .ancestors
            .get((one, other), || self.objects.common_ancestor(one, other));
        self.note(found).flatten()
    }

    fn confirms(&mut self, suspect: &Suspect, tips: Tips) -> bool {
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

/// A checkout's repository. It is opened on first use and closed after one series of comparisons,
/// so that an idle daemon maps no packs.
pub struct Objects<'a> {
    pub root: &'a Path,
    repo: OnceCell<Option<Repository>>,
    /// A repository with the checkout's objects and more.
    fetched: (Option<&'a Path>, OnceCell<Option<Repository>>),
}

impl<'a> Objects<'a> {
    pub fn new(root: &'a Path, fetched: Option<&'a Path>) -> Self {
        Self {
            root,
            repo: OnceCell::new(),
            fetched: (fetched, OnceCell::new()),
        }
    }

    pub fn repo(&self) -> Option<&Repository> {
        let open = || {
            let mut repo = odb::open(self.root).ok()?;
            odb::disable_filters(&mut repo).ok()?;
            Some(repo)
        };
        self.repo.get_or_init(open).as_ref()
    }

    /// Picks the repository to read `id` from. Returns `None` if it uses another hash function.
    fn locate(&self, id: ObjectId) -> Option<(&Repository, gix::ObjectId)> {
        let (path, fetched) = &self.fetched;
        let repo = fetched
            .get_or_init(|| odb::open((*path)?).ok())
            .as_ref()
            .or_else(|| self.repo())?;
        let id = gix::ObjectId::try_from(id.as_bytes()).ok()?;
        (id.kind() == repo.object_hash()).then_some((repo, id))
    }

    /// A peer chose the id, so its kind is checked before anything large is loaded.
    fn commit(&self, id: ObjectId) -> Option<gix::Commit<'_>> {
        let (repo, id) = self.locate(id)?;
        repo.try_find_header(id)
            .ok()?
            .filter(|header| header.kind().is_commit())?;
        repo.find_commit(id).ok()
    }

    pub fn text(&self, id: ObjectId) -> Option<Vec<u8>> {
        let (repo, id) = self.locate(id)?;
        odb::blob(repo, id).filter(|content| diff::is_text(content))
    }

    fn contains(&self, tip: ObjectId, commit: ObjectId) -> Option<bool> {
        let (tip, commit) = (self.commit(tip)?, self.commit(commit)?);
        let seconds = commit.time().ok()?.seconds;
        let not_older = Sorting::ByCommitTimeCutoff {
            order: CommitTimeOrder::NewestFirst,
            seconds,
        };
        let walk = tip.ancestors().sorting(not_older).all().ok()?;
        Some(
            walk.take(MAX_COMMITS_WALKED)
                .flatten()
                .any(|ancestor| ancestor.id == commit.id),
        )
    }

    /// Returns `None` if a commit is missing, and `Some(None)` if the histories are unrelated.
    fn common_ancestor(&self, one: ObjectId, other: ObjectId) -> Option<Option<ObjectId>> {
        let (one, other) = (self.commit(one)?, self.commit(other)?);
        let bases = one
            .repo()
            .merge_bases_many(one.id, &[other.id])
            .unwrap_or_default();
        Some(bases.first().map(|id| odb::wire_id(id.detach())))
    }
}

/// A cache of answers, which stay true since objects never change. `None` records that an object
/// was missing.
pub struct Cache<K, V>(HashMap<K, Option<V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    pub fn get(&mut self, question: K, ask: impl FnOnce() -> Option<V>) -> Option<V> {
        if self.0.len() >= MAX_ANSWERS && !self.0.contains_key(&question) {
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

//! Reads what commits change, and remembers it for all the checkouts of a clone.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use gix::{ObjectId, Repository};
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;

use super::attribution::{BranchWork, WorkKey};
use super::clashes::SourceChange;
use super::graph::{Ancestry, Graph};
use crate::checkout::describe::Version;
use crate::compare::overlap::LatestCommit;
use crate::compare::renames::{self, Candidate, Pieces, Renames};
use crate::compare::work::File;
use crate::git::diff::Edit;
use crate::git::odb::Entry;
use crate::git::reflog::Reflog;
use crate::git::{diff, odb};

/// A cache pays, because looking up many paths reads the same trees again and again.
const OBJECT_CACHE_BYTES: usize = 2 << 20;
/// The search for the commit that made a change reads at most this many commits of a branch.
pub const MAX_COMMITS_SEARCHED: usize = 1000;
/// What only past comparisons needed is dropped after this many, even if no branch has moved.
const COMPARISONS_IN_AN_AGE: u32 = 2000;

/// The memory of each repository in which some checkout is being compared.
static MEMORIES: Mutex<BTreeMap<PathBuf, Weak<Mutex<Memory>>>> = Mutex::new(BTreeMap::new());

/// What is at one path before and after a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delta {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Delta {
    /// The change to a file of a branch's work, whose ids are all known.
    pub fn of(file: &File) -> Self {
        Self {
            before: file.before.and_then(Entry::of),
            after: file.after.and_then(Entry::of),
        }
    }
}

/// The changes between two commits, in order of path.
pub type Deltas = Arc<[(String, Delta)]>;

type Edits = Arc<[Edit]>;

/// A cache of results that stay true, since git's objects never change. A result that is not used
/// between two calls of `age` is dropped.
pub struct Memo<K, V> {
    used: HashMap<K, V>,
    unused: HashMap<K, V>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self {
            used: HashMap::new(),
            unused: HashMap::new(),
        }
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// A failure is not kept, since a missing object may arrive.
    pub fn get(&mut self, question: K, ask: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(answer) = self.used.get(&question) {
            return Ok(answer.clone());
        }
        let answer = self.unused.remove(&question).map_or_else(ask, Ok)?;
        self.used.insert(question, answer.clone());
        Ok(answer)
    }

    pub fn forget(&mut self, question: &K) {
        self.used.remove(question);
    }

    fn age(&mut self) {
        self.unused = std::mem::take(&mut self.used);
    }
}

/// Everything that is cached from one comparison to the next.
#[derive(Default)]
pub struct Memory {
    pub graph: Graph,
    pub works: HashMap<WorkKey, Arc<BranchWork>>,
    /// The works of the last age, by their tips. Most of them come out the same again.
    pub earlier_works: HashMap<ObjectId, Arc<BranchWork>>,
    pub sources: Memo<(String, Option<ObjectId>, Option<ObjectId>), Arc<SourceChange>>,
    /// Each is kept by its file, and that file's date and length.
    pub reflogs: Memo<(PathBuf, SystemTime, u64), Arc<Reflog>>,
    deltas: Memo<(ObjectId, ObjectId), Deltas>,
    edits: Memo<(Option<ObjectId>, ObjectId), Option<Edits>>,
    renames: Memo<(ObjectId, ObjectId), Arc<Renames>>,
    latest: Memo<(ObjectId, ObjectId, String), Option<LatestCommit>>,
    /// The inventory's revision when this age began, and the comparisons since.
    revision: u64,
    comparisons: u32,
}

impl Memory {
    /// Call this before each comparison, with the revision of its inventory.
    pub fn begin(&mut self, revision: u64) {
        self.comparisons += 1;
        if revision <= self.revision && self.comparisons < COMPARISONS_IN_AN_AGE {
            return;
        }
        self.revision = self.revision.max(revision);
        self.comparisons = 0;
        self.graph.trim();
        let works = self.works.drain().map(|(_, work)| (work.branch.tip, work));
        self.earlier_works = works.collect();
        self.sources.age();
        self.reflogs.age();
        self.deltas.age();
        self.edits.age();
        self.renames.age();
        self.latest.age();
    }
}

/// A clone's [`Memory`], which lasts while any of its checkouts holds it.
#[derive(Clone)]
pub struct SharedMemory(Arc<Mutex<Memory>>);

impl SharedMemory {
    /// `objects` is the repository that the clone's inventory names.
    pub fn of(objects: &Path) -> Self {
        let mut all = MEMORIES.lock().expect("no holder panics");
        if let Some(known) = all.get(objects).and_then(Weak::upgrade) {
            return Self(known);
        }
        let new = Arc::default();
        all.retain(|_, memory| memory.strong_count() > 0);
        all.insert(objects.into(), Arc::downgrade(&new));
        Self(new)
    }

    /// A comparison that panics leaves only finished results behind, so they stay in use.
    pub fn lock(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Opens a repository. Callers drop it when they are done, so that an idle daemon maps no packs.
pub fn open(path: &Path) -> Result<Repository> {
    Ok(for_walks(odb::open(path)?))
}

/// Sets a repository up for reading much of its history.
pub fn for_walks(mut repo: Repository) -> Repository {
    repo.object_cache_size(OBJECT_CACHE_BYTES);
    // Every miss would list the packs again, and a shallow or partial clone misses often.
    repo.objects.refresh_never();
    repo
}

pub fn latest_commit(repo: &Repository, id: ObjectId) -> Option<LatestCommit> {
    let commit = repo.find_commit(id).ok()?;
    let author = commit
        .author()
        .map(|author| Name::from(author.name.to_string()))
        .unwrap_or_default();
    let seconds = commit
        .time()
        .map_or(0, |time| u64::try_from(time.seconds).unwrap_or(0));
    Some(LatestCommit {
        id: id.to_string(),
        author,
        subject: commit
            .message()
            .map(|message| message.summary().to_string())
            .unwrap_or_default()
            .into(),
        at: Timestamp(seconds.saturating_mul(1000)),
    })
}

/// Reads a file. A missing object is an error, so that it is not mistaken for a binary file.
pub fn version(repo: &Repository, entry: Option<Entry>) -> Result<Version> {
    ensure!(
        entry.is_none_or(|entry| !entry.mode.is_file() || repo.has_object(entry.id)),
        "a file has not been downloaded"
    );
    Ok(Version::stored(repo, entry))
}

/// A repository's objects, read through the caches.
pub struct Objects<'a> {
    pub repo: &'a Repository,
    pub memory: &'a mut Memory,
}

impl<'a> Objects<'a> {
    pub fn new(repo: &'a Repository, memory: &'a mut Memory) -> Self {
        Self { repo, memory }
    }

    pub fn ancestry(&mut self, tip: ObjectId, others: &[ObjectId]) -> Ancestry {
        self.memory.graph.ancestry(self.repo, tip, others)
    }

    pub fn entry(&self, commit: ObjectId, path: &str) -> Result<Option<Entry>> {
        odb::entry(self.repo, commit, path.into())
    }

    pub fn deltas(&mut self, from: ObjectId, to: ObjectId) -> Result<Deltas> {
        self.memory.deltas.get((from, to), || {
            let mut deltas = Vec::new();
            for (path, [before, after]) in odb::deltas(self.repo, from, to)? {
                deltas.push((path.to_string(), Delta { before, after }));
            }
            deltas.sort_by(|a, b| a.0.cmp(&b.0));
            Ok(deltas.into())
        })
    }

    /// Diffs two versions of a file, or returns `None` unless both are text.
    pub fn edits(&mut self, before: Option<Entry>, after: Entry) -> Result<Option<Edits>> {
        self.memory
            .edits
            .get((before.map(|entry| entry.id), after.id), || {
                let before = version(self.repo, before)?;
                let after = version(self.repo, Some(after))?;
                Ok(before
                    .text()
                    .zip(after.text())
                    .map(|(before, after)| diff::edits(before, after).into()))
            })
    }

    /// What `commit` does to `path`, against its first parent. Returns `None` if it leaves the path
    /// alone or cannot be read.
    pub fn delta_in(&mut self, commit: ObjectId, path: &str) -> Option<Delta> {
        let parent = *self.memory.graph.node(self.repo, commit)?.parents.first()?;
        find(&self.deltas(parent, commit).ok()?, path)
    }

    /// The branch's latest commit to `path`, or its tip if none is found.
    pub fn latest_to_change(&mut self, work: &BranchWork, path: &str) -> Option<LatestCommit> {
        let tip = work.branch.tip;
        let mut latest = std::mem::take(&mut self.memory.latest);
        let found = latest.get((work.start, tip, path.into()), || {
            let commit = self.last_to_change(&work.commits, path);
            Ok(latest_commit(self.repo, commit.unwrap_or(tip)))
        });
        self.memory.latest = latest;
        found.ok()?
    }

    /// The newest of `commits` that changes `path`. A merge counts only if no other does.
    fn last_to_change(&mut self, commits: &[ObjectId], path: &str) -> Option<ObjectId> {
        let mut merge = None;
        for &commit in commits.iter().take(MAX_COMMITS_SEARCHED) {
            if self.delta_in(commit, path).is_some() {
                if self.memory.graph.node(self.repo, commit)?.parents.len() == 1 {
                    return Some(commit);
                }
                merge = merge.or(Some(commit));
            }
        }
        merge
    }

    /// Finds the new path of a file that `from` has at `path` and `to` has renamed.
    pub fn renamed(
        &mut self,
        from: ObjectId,
        to: ObjectId,
        path: &str,
    ) -> Result<Option<RepoPath>> {
        let deltas = self.deltas(from, to)?;
        if find(&deltas, path).is_none_or(|delta| delta.after.is_some()) {
            return Ok(None);
        }
        let renames = self.memory.renames.get((from, to), || {
            let mut deleted = Vec::new();
            let mut added = Vec::new();
            for (path, delta) in deltas.iter() {
                let file = File::committed(RepoPath::new(path), delta.before, delta.after);
                if file.is_deleted() {
                    deleted.extend(Candidate::of(&file));
                } else if file.is_added() {
                    added.extend(Candidate::of(&file));
                }
            }
            let read = |file: &Candidate| {
                let id = ObjectId::try_from(file.id.as_bytes()).ok()?;
                Some(Arc::new(Pieces::of(&odb::blob(self.repo, id)?)))
            };
            Ok(Arc::new(renames::find(&deleted, &added, |_| true, read)))
        })?;
        Ok(renames.new_paths.get(path).cloned())
    }
}

pub fn find(deltas: &Deltas, path: &str) -> Option<Delta> {
    deltas
        .binary_search_by(|(other, _)| other.as_str().cmp(path))
        .ok()
        .map(|index| deltas[index].1)
}

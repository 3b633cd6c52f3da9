//! Reads a checkout's objects, working files and settings for one series of comparisons.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gix::Repository;
use gix::revision::walk::Sorting;
use gix::traverse::commit::simple::CommitTimeOrder;
use presence_proto::footprint::ObjectId;
use presence_proto::text::RepoPath;

use super::merge::Doubt;
use super::quiet::{Attributes, Marked};
use super::work::{Item, Work};
use crate::checkout::describe::{Version, WorkingTree};
use crate::git::odb;
use crate::paths::is_inside;

/// A test of ancestry reads this many commits. Work merged earlier is still recognised by its
/// content.
const MAX_COMMITS_WALKED: usize = 500;

/// What git's setting `merge.directoryRenames` makes of a new file in a renamed folder.
#[derive(Clone, Copy, PartialEq)]
pub enum FolderRenames {
    Ignored,
    Followed,
    Conflicting,
}

/// What the attributes say of each path. Many sides change the same file, and a look reads rules from disk.
pub type Marks = RefCell<HashMap<String, Marked>>;

/// The repositories are opened on first use and closed after one series of comparisons, so that an
/// idle daemon maps no packs.
pub struct Objects<'a> {
    pub root: &'a Path,
    repo: OnceCell<Option<Repository>>,
    /// A repository with the checkout's objects and more.
    fetched: (Option<&'a Path>, OnceCell<Option<Repository>>),
    /// The repositories of this machine's other checkouts.
    others: RefCell<HashMap<PathBuf, Option<Repository>>>,
    attributes: OnceCell<Option<RefCell<Attributes>>>,
    marks: &'a Marks,
    working_items: RefCell<HashMap<PathBuf, Option<Item>>>,
}

impl<'a> Objects<'a> {
    pub fn new(root: &'a Path, fetched: Option<&'a Path>, marks: &'a Marks) -> Self {
        Self {
            root,
            repo: OnceCell::new(),
            fetched: (fetched, OnceCell::new()),
            others: RefCell::default(),
            attributes: OnceCell::new(),
            marks,
            working_items: RefCell::default(),
        }
    }

    pub fn repo(&self) -> Option<&Repository> {
        self.repo.get_or_init(|| open_checkout(self.root)).as_ref()
    }

    pub fn take_fetched(&mut self, repo: Option<Repository>) {
        if repo.is_some() {
            self.fetched.1 = repo.into();
        }
    }

    pub fn fetched(&self) -> Option<&Repository> {
        let (path, repo) = &self.fetched;
        repo.get_or_init(|| odb::open((*path)?).ok()).as_ref()
    }

    /// Picks the repository to read `id` from. Returns `None` if it uses another hash function.
    fn locate(&self, id: ObjectId) -> Option<(&Repository, gix::ObjectId)> {
        let repo = self.fetched().or_else(|| self.repo())?;
        Some((repo, native_id(repo, id)?))
    }

    /// A peer chose the id, so its kind is checked before anything large is loaded.
    pub fn commit(&self, id: ObjectId) -> Option<gix::Commit<'_>> {
        let (repo, id) = self.locate(id)?;
        repo.try_find_header(id)
            .ok()?
            .filter(|header| header.kind().is_commit())?;
        repo.find_commit(id).ok()
    }

    /// Reads a blob. If it is a version of a file in a checkout, `place` says where else to look.
    pub fn blob(&self, id: ObjectId, place: Option<(&Work, &RepoPath)>) -> Result<Vec<u8>, Doubt> {
        if let Some((repo, id)) = self.locate(id)
            && repo.has_object(id)
        {
            return odb::blob(repo, id).ok_or(Doubt::Untold);
        }
        let (work, path) = place.ok_or(Doubt::Missing)?;
        let read = |repo: &Repository, root: &Path| {
            let id = native_id(repo, id)?;
            odb::blob(repo, id).or_else(|| {
                let version = read_working_file(repo, root, path)?;
                version.content.filter(|_| version.id == Some(id))
            })
        };
        let root = work.root.as_ref().ok_or(Doubt::Missing)?;
        self.in_checkout(root, read).ok_or(Doubt::Missing)
    }

    /// What the checkout at `root` has at `path` now.
    pub fn working_item(&self, root: &Path, path: &RepoPath) -> Option<Item> {
        let read = |repo: &Repository, root: &Path| read_working_file(repo, root, path)?.item();
        let mut known = self.working_items.borrow_mut();
        *known
            .entry(root.join(path.as_str()))
            .or_insert_with(|| self.in_checkout(root, read))
    }

    fn in_checkout<T>(
        &self,
        root: &Path,
        read: impl FnOnce(&Repository, &Path) -> Option<T>,
    ) -> Option<T> {
        if root == self.root {
            return read(self.repo()?, root);
        }
        let mut others = self.others.borrow_mut();
        let repo = others.entry(root.into());
        read(repo.or_insert_with(|| open_checkout(root)).as_ref()?, root)
    }

    pub fn contains(&self, tip: ObjectId, commit: ObjectId) -> Option<bool> {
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
    pub fn common_ancestor(&self, one: ObjectId, other: ObjectId) -> Option<Option<ObjectId>> {
        let (one, other) = (self.commit(one)?, self.commit(other)?);
        let bases = one
            .repo()
            .merge_bases_many(one.id, &[other.id])
            .unwrap_or_default();
        Some(bases.first().map(|id| odb::wire_id(id.detach())))
    }

    /// Whether `commit` has more than `count` files in `folder`, at any depth.
    pub fn has_more_files(&self, commit: ObjectId, folder: &str, count: usize) -> Option<bool> {
        let commit = self.commit(commit)?;
        let found = commit.tree().ok()?.lookup_entry(folder.split('/')).ok()??;
        let mut pending = vec![found.object_id()];
        let mut files = 0;
        while files <= count
            && let Some(tree) = pending.pop()
        {
            for entry in commit.repo().find_tree(tree).ok()?.decode().ok()?.entries {
                if entry.mode.is_tree() {
                    pending.push(entry.oid.into());
                } else {
                    files += 1;
                }
            }
        }
        Some(files > count)
    }

    /// What the checkout's attributes say of `path`.
    pub fn marks(&self, path: &str) -> Marked {
        if let Some(marked) = self.marks.borrow().get(path) {
            return *marked;
        }
        let Some(repo) = self.repo().filter(|_| is_inside(path)) else {
            return Marked::default();
        };
        let read = || Attributes::read(repo).map(RefCell::new);
        let Some(attributes) = self.attributes.get_or_init(read) else {
            return Marked::default();
        };
        let marked = attributes.borrow_mut().of(repo, path);
        self.marks.borrow_mut().insert(path.into(), marked);
        marked
    }

    pub fn folder_renames(&self) -> FolderRenames {
        let setting = |repo: &Repository| repo.config_snapshot().boolean("merge.directoryRenames");
        match self.repo().and_then(setting) {
            Some(true) => FolderRenames::Followed,
            Some(false) => FolderRenames::Ignored,
            None => FolderRenames::Conflicting,
        }
    }
}

fn open_checkout(root: &Path) -> Option<Repository> {
    let mut repo = odb::open(root).ok()?;
    odb::disable_filters(&mut repo).ok()?;
    Some(repo)
}

fn native_id(repo: &Repository, id: ObjectId) -> Option<gix::ObjectId> {
    let id = gix::ObjectId::try_from(id.as_bytes()).ok()?;
    Some(id).filter(|id| id.kind() == repo.object_hash())
}

fn read_working_file(repo: &Repository, root: &Path, path: &str) -> Option<Version> {
    if !is_inside(path) {
        return None;
    }
    let mut working_tree = WorkingTree::new(repo, root).ok()?;
    Some(working_tree.read(path.into(), odb::MAX_FILE_BYTES))
}

//! Finds the paths that differ from `HEAD`, as `git status` does.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::Result;
use gix::Repository;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::{Mode, Stage};
use gix::status::{Submodule, UntrackedFiles, index_worktree, tree_index};
use gix::worktree::Index;
use presence_proto::text::RepoPath;

use super::disk::head_of;
use super::untouched;
use crate::git::{RefStore, command, local, odb};
use crate::paths::with_folders;

/// The part of a working tree to look at.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// These files and folders, on the assumption that `HEAD` is as it was.
    Paths(BTreeSet<BString>),
    Everything,
}

impl Scope {
    pub const NOTHING: Self = Self::Paths(BTreeSet::new());
    /// Every index entry is matched against every path, so that beyond this a full scan is cheaper.
    const MAX_PATHS: usize = 32;

    pub fn add(&mut self, path: BString) {
        if let Self::Paths(paths) = self {
            paths.insert(path);
            if paths.len() > Self::MAX_PATHS {
                *self = Self::Everything;
            }
        }
    }

    pub fn covers(&self, path: &BStr) -> bool {
        match self {
            Self::Paths(paths) => with_folders(path).any(|prefix| paths.contains(prefix)),
            Self::Everything => true,
        }
    }

    fn pathspecs(&self) -> Vec<BString> {
        let Self::Paths(paths) = self else {
            return Vec::new();
        };
        paths
            .iter()
            .map(|path| [b":(top,literal)", path.as_bytes()].concat().into())
            .collect()
    }
}

/// The repository inside `root` that holds `path`, and the path from there.
pub fn submodule_of<'a>(root: &Path, path: &'a str) -> Option<(&'a str, &'a str)> {
    let mut splits = path
        .match_indices('/')
        .map(|(slash, _)| (&path[..slash], &path[slash + 1..]));
    splits.find(|(folder, _)| root.join(folder).join(".git").exists())
}

/// Whether the file at `path` is staged, unstaged or untracked, by a look at that file alone. A file
/// in a submodule counts as uncommitted until the submodule's new pointer is committed too.
pub fn is_uncommitted(root: &Path, path: &str) -> Result<bool> {
    // We look at the file before the pointer, so that a commit in the submodule cannot hide from both.
    let path = match submodule_of(root, path) {
        Some((submodule, inner)) if is_uncommitted(&root.join(submodule), inner)? => {
            return Ok(true);
        }
        Some((submodule, _)) => submodule,
        None => path,
    };
    let mut repo = odb::open(root)?;
    let filters = odb::disable_filters(&mut repo)?;
    let scope = Scope::Paths([path.into()].into());
    // Both comparisons use one reading of the index, or a `git add` between them would hide the file.
    let Some(index) = index_for_gix(&repo)? else {
        return Ok(Status::ask_git(&repo, root, &filters, &scope)?.contains(path.into()));
    };
    Ok(is_staged(&head_tree(&repo, root)?, &index, path.into())?
        || Status::ask_gix(&repo, root, index, &scope, Staged::LeftOut)?.contains(path.into()))
}

/// The staged, unstaged and untracked paths in `scope`.
pub fn uncommitted_in(root: &Path, scope: &Scope) -> Result<BTreeSet<BString>> {
    let mut repo = odb::open(root)?;
    let filters = odb::disable_filters(&mut repo)?;
    let status = match index_for_gix(&repo)? {
        Some(index) => Status::ask_gix(&repo, root, index, scope, Staged::Included)?,
        None => Status::ask_git(&repo, root, &filters, scope)?,
    };
    Ok(status.paths().cloned().collect())
}

/// Whether to compare the index with `HEAD` too, which takes as long for one path as for all.
#[derive(Clone, Copy, PartialEq)]
enum Staged {
    Included,
    LeftOut,
}

/// How a file differs from `HEAD`, which decides the git commands that discard it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Uncommitted {
    pub is_staged: bool,
    /// The working tree differs from the index, as it also does for an untracked file.
    pub is_unstaged: bool,
    pub is_in_head: bool,
    pub is_in_index: bool,
    /// The index has no other file of its folder.
    pub is_in_untracked_folder: bool,
}

impl Uncommitted {
    pub fn is_untracked(self) -> bool {
        self.is_unstaged && !self.is_in_index
    }
}

/// Returns the uncommitted files among `paths`, apart from those in submodules.
pub fn uncommitted_among(
    root: &Path,
    paths: Vec<RepoPath>,
) -> Result<BTreeMap<RepoPath, Uncommitted>> {
    let mut repo = odb::open(root)?;
    let filters = odb::disable_filters(&mut repo)?;
    let scope = Scope::Paths(paths.iter().map(|path| path.as_str().into()).collect());
    let status = match index_for_gix(&repo)? {
        Some(index) => Status::ask_gix(&repo, root, index, &scope, Staged::LeftOut)?,
        None => Status::ask_git(&repo, root, &filters, &scope)?,
    };
    let index = repo.index_or_empty()?;
    let head = head_tree(&repo, root)?;
    let mut found = BTreeMap::new();
    for path in paths
        .into_iter()
        .filter(|path| submodule_of(root, path).is_none())
    {
        let name = BStr::new(path.as_str());
        let folder = path.rfind('/').map(|slash| &name[..=slash]);
        let is_tracked = |folder| {
            index
                .prefixed_entries(folder)
                .is_some_and(|all| all.iter().any(|entry| entry.path(&index) != name))
        };
        let state = Uncommitted {
            is_staged: is_staged(&head, &index, name)?,
            is_unstaged: status.unstaged.contains(name),
            is_in_head: head.lookup_entry(name.split_str("/"))?.is_some(),
            is_in_index: index.entry_range(name).is_some(),
            is_in_untracked_folder: folder.is_some_and(|folder| !is_tracked(folder)),
        };
        if state.is_staged || state.is_unstaged {
            found.insert(path, state);
        }
    }
    Ok(found)
}

fn head_tree<'a>(repo: &'a Repository, root: &Path) -> Result<gix::Tree<'a>> {
    Ok(match head_of(repo, root)? {
        Some(head) => repo.find_commit(head)?.tree()?,
        None => repo.empty_tree(),
    })
}

fn is_staged(tree: &gix::Tree, index: &Index, path: &BStr) -> Result<bool> {
    let committed = tree
        .lookup_entry(path.split_str("/"))?
        .filter(|entry| !entry.mode().is_tree());
    let committed = committed.map(|entry| (entry.object_id(), Mode::from(entry.mode())));
    Ok(committed
        != index
            .entry_by_path(path)
            .map(|entry| (entry.id, entry.mode)))
}

/// The digest changes with what is staged, and not when git merely notes new file dates.
fn digest(index: &Index) -> u64 {
    let mut hasher = DefaultHasher::new();
    for entry in index.entries() {
        (
            entry.path(index),
            entry.id,
            entry.mode.bits(),
            entry.flags.bits(),
        )
            .hash(&mut hasher);
    }
    hasher.finish()
}

/// Returns `None` for refs that gix cannot read, or a sparse index. Only git can find the status then.
fn index_for_gix(repo: &Repository) -> Result<Option<Index>> {
    if !RefStore::of(repo.git_dir()).suits_gix() {
        return Ok(None);
    }
    Ok(Some(repo.index_or_empty()?).filter(|index| !index.is_sparse()))
}

#[derive(Default)]
pub struct Status {
    /// The [`digest`] of the index that was compared.
    index: Option<u64>,
    staged: BTreeSet<BString>,
    /// This includes untracked files, but not other repositories that happen to lie in this one.
    unstaged: BTreeSet<BString>,
    /// The paths in `unstaged` that the index lacks.
    untracked: BTreeSet<BString>,
    /// The paths in which a merge has left a conflict.
    pub unresolved: BTreeSet<BString>,
}

impl Status {
    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        self.staged.union(&self.unstaged)
    }

    pub fn contains(&self, path: &BStr) -> bool {
        self.staged.contains(path) || self.unstaged.contains(path)
    }

    pub fn is_staged(&self, path: &BStr) -> bool {
        self.staged.contains(path)
    }

    pub fn is_untracked(&self, path: &BStr) -> bool {
        self.untracked.contains(path) && !self.staged.contains(path)
    }

    /// Whether the file is in the working tree, not ignored, and not in the index.
    pub fn is_outside_index(&self, path: &BStr) -> bool {
        self.untracked.contains(path)
    }

    pub fn update(
        &mut self,
        repo: &Repository,
        root: &Path,
        filters: &[String],
        scope: &Scope,
    ) -> Result<()> {
        if *scope == Scope::NOTHING {
            return Ok(());
        }
        let (found, scope) = match index_for_gix(repo)? {
            Some(index) => {
                // After a `git add` of which we have not heard yet, its files would seem clean.
                let digest = Some(digest(&index));
                let scope = if digest == self.index {
                    scope
                } else {
                    &Scope::Everything
                };
                let staged = if *scope == Scope::Everything {
                    Staged::Included
                } else {
                    Staged::LeftOut
                };
                // One file in an encoding that only git knows must not hide all the others.
                let mut found = Self::ask_gix(repo, root, index, scope, staged)
                    .or_else(|_| Self::ask_git(repo, root, filters, scope))?;
                found.index = digest;
                (found, scope)
            }
            None => (Self::ask_git(repo, root, filters, scope)?, scope),
        };
        if *scope == Scope::Everything {
            *self = found;
        } else {
            self.staged.extend(found.staged);
            self.unresolved = found.unresolved;
            for (known, found) in [
                (&mut self.unstaged, found.unstaged),
                (&mut self.untracked, found.untracked),
            ] {
                known.retain(|path| !scope.covers(path.as_bstr()));
                known.extend(found);
            }
        }
        Ok(())
    }

    fn ask_gix(
        repo: &Repository,
        root: &Path,
        index: Index,
        scope: &Scope,
        staged: Staged,
    ) -> Result<Self> {
        let pointers_only = Submodule::Given {
            ignore: gix::submodule::config::Ignore::Dirty,
            check_dirty: true,
        };
        let walk = repo.dirwalk_options()?;
        let status = repo
            .status(gix::progress::Discard)?
            .index(index.clone().into())
            .index_worktree_options_mut(|options| {
                // `status.showUntrackedFiles = no` is about display, and must not hide work.
                options.dirwalk_options = Some(walk);
                // One thread is enough for background work, and each further one would keep its own memory.
                options.thread_limit = Some(1);
            })
            .untracked_files(UntrackedFiles::Files)
            .index_worktree_submodules(pointers_only)
            .tree_index_track_renames(tree_index::TrackRenames::Disabled);

        let mut found = Self::default();
        if staged == Staged::Included {
            for item in status.into_iter(scope.pathspecs())? {
                match item? {
                    gix::status::Item::IndexWorktree(item) => found.add_unstaged(&item),
                    gix::status::Item::TreeIndex(change) => {
                        found.staged.insert(change.location().into());
                    }
                }
            }
        } else {
            for item in status.into_index_worktree_iter(scope.pathspecs())? {
                found.add_unstaged(&item?);
            }
        }
        found.checked_against(&index, repo, root)
    }

    /// Drops the filtered files that only seem changed, and notes the unresolved conflicts.
    fn checked_against(mut self, index: &Index, repo: &Repository, root: &Path) -> Result<Self> {
        for path in untouched::among(repo, root, index, &self.unstaged)? {
            self.unstaged.remove(&path);
        }
        let unresolved = index
            .entries()
            .iter()
            .filter(|entry| entry.stage() != Stage::Unconflicted);
        self.unresolved = unresolved.map(|entry| entry.path(index).into()).collect();
        Ok(self)
    }

    fn add_unstaged(&mut self, item: &index_worktree::Item) {
        use gix::dir::entry::Kind;
        let is_work = match item {
            index_worktree::Item::DirectoryContents { entry, .. } => {
                matches!(entry.disk_kind, Some(Kind::File | Kind::Symlink))
            }
            _ => true,
        };
        if is_work && item.summary().is_some() {
            self.unstaged.insert(item.rela_path().into());
            if matches!(item, index_worktree::Item::DirectoryContents { .. }) {
                self.untracked.insert(item.rela_path().into());
            }
        }
    }

    fn ask_git(repo: &Repository, root: &Path, filters: &[String], scope: &Scope) -> Result<Self> {
        // We read the index before git does, or a `git add` between the two would hide its file from both.
        let index = repo.index_or_empty()?;
        let mut git = command::read_only(root);
        for filter in filters {
            for setting in ["clean=", "process=", "required=false"] {
                git.arg("-c").arg(format!("filter.{filter}.{setting}"));
            }
        }
        git.args([
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
        ]);
        git.args(["--ignore-submodules=dirty", "--"]);
        git.args(
            scope
                .pathspecs()
                .iter()
                .map(|pathspec| pathspec.to_os_str_lossy()),
        );

        let mut found = Self::default();
        for record in local::output(&mut git)?
            .split_str("\0")
            .filter(|record| !record.ends_with(b"/"))
        {
            let [in_index, in_tree, b' ', path @ ..] = record else {
                continue;
            };
            if !b" ?".contains(in_index) {
                found.staged.insert(path.into());
            }
            if *in_tree == b'?' {
                found.untracked.insert(path.into());
            }
            if *in_tree != b' ' {
                found.unstaged.insert(path.into());
            }
        }
        found.checked_against(&index, repo, root)
    }
}

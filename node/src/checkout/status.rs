//! The paths that differ from `HEAD`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use gix::Repository;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::status::{Submodule, UntrackedFiles, index_worktree, tree_index};

use super::{git, repo};

/// The part of a working tree to look at.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// These files and folders, on the assumption that the index and `HEAD` are as they were.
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
        let Self::Paths(paths) = self else { return Vec::new() };
        paths.iter().map(|path| [b":(top,literal)", path.as_bytes()].concat().into()).collect()
    }
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`.
pub fn with_folders(path: &BStr) -> impl Iterator<Item = &BStr> {
    path.find_iter("/").chain([path.len()]).map(|end| &path[..end])
}

/// The repository inside `root` that holds `path`, and the path from there.
pub fn submodule_of<'a>(root: &Path, path: &'a str) -> Option<(&'a str, &'a str)> {
    let mut splits = path.match_indices('/').map(|(slash, _)| (&path[..slash], &path[slash + 1..]));
    splits.find(|(folder, _)| root.join(folder).join(".git").exists())
}

#[derive(Default)]
pub struct Status {
    staged: BTreeSet<BString>,
    /// With untracked files, but not other repositories that happen to lie in this one.
    unstaged: BTreeSet<BString>,
}

impl Status {
    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        self.staged.union(&self.unstaged)
    }

    pub fn contains(&self, path: &BStr) -> bool {
        self.staged.contains(path) || self.unstaged.contains(path)
    }

    /// For one file of a repository that is not watched.
    pub fn is_uncommitted(root: &Path, path: &str) -> Result<bool> {
        let filters = repo::disable_filters(&mut repo::open(root)?)?;
        Ok(Self::ask_git(root, &filters, &Scope::Paths([path.into()].into()))?.paths().next().is_some())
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
        let has_reftable = repo.common_dir().join("reftable").is_dir();
        let found = if has_reftable || repo.index_or_empty()?.is_sparse() {
            Self::ask_git(root, filters, scope)?
        } else {
            Self::ask_gix(repo, scope)?
        };
        if *scope == Scope::Everything {
            *self = found;
        } else {
            self.unstaged.retain(|path| !scope.covers(path.as_bstr()));
            self.unstaged.extend(found.unstaged);
        }
        Ok(())
    }

    fn ask_gix(repo: &Repository, scope: &Scope) -> Result<Self> {
        let pointers_only =
            Submodule::Given { ignore: gix::submodule::config::Ignore::Dirty, check_dirty: true };
        let walk = repo.dirwalk_options()?;
        let status = repo
            .status(gix::progress::Discard)?
            .index_worktree_options_mut(|options| {
                // `status.showUntrackedFiles = no` is about display, and must not hide work.
                options.dirwalk_options = Some(walk);
                // Background work, and each thread would keep an allocator arena.
                options.thread_limit = Some(1);
            })
            .untracked_files(UntrackedFiles::Files)
            .index_worktree_submodules(pointers_only)
            .tree_index_track_renames(tree_index::TrackRenames::Disabled);

        let mut found = Self::default();
        if *scope == Scope::Everything {
            for item in status.into_iter(None)? {
                match item? {
                    gix::status::Item::IndexWorktree(item) => found.add_unstaged(&item),
                    gix::status::Item::TreeIndex(change) => _ = found.staged.insert(change.location().into()),
                }
            }
        } else {
            for item in status.into_index_worktree_iter(scope.pathspecs())? {
                found.add_unstaged(&item?);
            }
        }
        Ok(found)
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
        }
    }

    fn ask_git(root: &Path, filters: &[String], scope: &Scope) -> Result<Self> {
        let mut git = git::command(root);
        for filter in filters {
            for setting in ["clean=", "process=", "required=false"] {
                git.arg("-c").arg(format!("filter.{filter}.{setting}"));
            }
        }
        git.args(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]);
        git.args(["--ignore-submodules=dirty", "--"]);
        git.args(scope.pathspecs().iter().map(|pathspec| pathspec.to_os_str_lossy()));

        let mut found = Self::default();
        for record in git::output(&mut git)?.split_str("\0").filter(|record| !record.ends_with(b"/")) {
            let [in_index, in_tree, b' ', path @ ..] = record else { continue };
            if !b" ?".contains(in_index) {
                found.staged.insert(path.into());
            }
            if *in_tree != b' ' {
                found.unstaged.insert(path.into());
            }
        }
        Ok(found)
    }
}

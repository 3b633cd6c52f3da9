//! Which folders can hold a change that matters to a checkout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::Repository;
use gix::bstr::{BString, ByteSlice};
use gix::index::entry::Mode;
use gix::worktree::stack::state::ignore::Source;
use presence_proto::text::RepoPath;

use crate::git::{RefStore, Spelling};

pub enum Visited<'a> {
    Folder(&'a Path),
    /// A folder of the submodule at `path`, or its git folder, which changes when its `HEAD` moves.
    Submodule {
        folder: &'a Path,
        path: BString,
    },
}

/// Visits `starts` and the folders below them, except ignored ones and the inside of other
/// clones. Each is visited before it is listed, so that watching it misses no new folder.
pub fn walk_working_tree(
    repo: &Repository,
    root: &Path,
    starts: Vec<PathBuf>,
    visit: &mut dyn FnMut(Visited),
) -> Result<()> {
    let index = repo.index_or_empty()?;
    let mut ignores = repo.excludes(&index, None, Source::WorktreeThenIdMappingIfNotSkipped)?;
    let mut pending = starts;
    while let Some(folder) = pending.pop() {
        let Some(path) = relative(root, &folder) else {
            continue;
        };
        let is_root = path.is_empty();
        let is_submodule = index
            .entry_by_path(path.as_ref())
            .is_some_and(|entry| entry.mode.is_submodule());
        let is_tracked = is_root || is_submodule || index.path_is_directory(path.as_ref());
        let mut is_ignored = || {
            ignores
                .at_path(gix::path::from_bstr(&path)?, Some(Mode::DIR))
                .map(|at| at.is_excluded())
        };
        // Git refuses some names, such as `.git`, and what is in them is never work.
        if !is_tracked && is_ignored().unwrap_or(true) {
            continue;
        }
        visit(Visited::Folder(&folder));
        let dot_git = folder.join(".git");
        if is_submodule {
            visit(Visited::Submodule {
                folder: &real(&git_dir(&folder)),
                path: path.clone(),
            });
            walk_submodule(&folder, &mut |inner| {
                visit(Visited::Submodule {
                    folder: inner,
                    path: path.clone(),
                })
            });
        } else if is_tracked || !dot_git.exists() {
            pending.extend(subfolders(&folder).filter(|subfolder| *subfolder != dot_git));
        }
    }
    Ok(())
}

/// Visits the folders of a submodule that is checked out. Its files are not in a footprint, but `keep`
/// saves their uncommitted versions.
fn walk_submodule(root: &Path, visit: &mut dyn FnMut(&Path)) {
    let Ok(repo) = crate::git::odb::open(root) else {
        return;
    };
    _ = walk_working_tree(&repo, root, vec![root.into()], &mut |found| match found {
        Visited::Folder(folder) if folder == root => {}
        Visited::Folder(folder) | Visited::Submodule { folder, .. } => visit(folder),
    });
}

pub fn current_branch(root: &Path) -> Option<String> {
    RefStore::of(&git_dir(root)).branch(root)
}

/// Returns the ignored files among `paths`, which no write can turn into work.
pub fn ignored_files<'a>(
    repo: &Repository,
    root: &Path,
    paths: &'a BTreeSet<BString>,
) -> Result<Vec<&'a BString>> {
    let index = repo.index_or_empty()?;
    let mut ignores = repo.excludes(&index, None, Source::WorktreeThenIdMappingIfNotSkipped)?;
    let is_ignored = |path: &&BString| {
        let relative = path.to_path_lossy();
        root.join(&relative).is_file()
            && index.entry_range(path.as_bstr()).is_none()
            && !index.path_is_directory(path.as_bstr())
            && ignores
                .at_path(relative, Some(Mode::FILE))
                .is_ok_and(|at| at.is_excluded())
    };
    Ok(paths.iter().filter(is_ignored).collect())
}

/// Git's names for the files `paths`, which need not exist, without those that it ignores. The index can
/// be large, so it is read only where it matters.
pub fn work_among(root: &Path, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
    let repo = crate::git::odb::open(root)?;
    let spelling = Spelling::of(&repo, root)?;
    let no_index = gix::index::State::new(repo.object_hash());
    let mut ignores = repo.excludes(&no_index, None, Source::WorktreeThenIdMappingIfNotSkipped)?;
    let mut work = Vec::new();
    for path in paths.iter().map(|path| spelling.name(path)) {
        let is_ignored = ignores
            .at_path(path.as_str(), Some(Mode::FILE))
            .is_ok_and(|at| at.is_excluded())
            && super::submodule_of(root, &path).is_none()
            && repo
                .index_or_empty()?
                .entry_range(path.as_str().into())
                .is_none();
        if !is_ignored {
            work.push(path.into());
        }
    }
    Ok(work)
}

/// Visits the folders of a clone that list its worktrees, and hold the index and `HEAD` of each.
pub fn walk_worktree_list(common_dir: &Path, mut visit: impl FnMut(&Path)) {
    visit(&common_dir.join("worktrees"));
    for worktree in subfolders(&common_dir.join("worktrees")) {
        visit(&worktree);
        visit(&worktree.join("reftable"));
    }
}

/// Visits the folders of a clone that hold its refs, configuration and ignore rules.
pub fn walk_refs(common_dir: &Path, mut visit: impl FnMut(&Path)) {
    visit(common_dir);
    for name in ["info", "refs", "reftable"] {
        visit(&common_dir.join(name));
    }
    let mut pending = vec![
        common_dir.join("refs/heads"),
        common_dir.join("refs/remotes"),
    ];
    while let Some(folder) = pending.pop() {
        visit(&folder);
        pending.extend(subfolders(&folder));
    }
}

/// The checkout's git folder. That is `.git`, or the folder that `.git` names if it is a file.
pub fn git_dir(root: &Path) -> PathBuf {
    let dot_git = root.join(".git");
    gix::discover::path::from_gitdir_file(&dot_git).unwrap_or(dot_git)
}

/// Git writes a file under such a name first, and then renames it.
pub fn is_lock(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "lock")
}

/// Links to folders are not followed, as in git.
pub fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    presence_system::entries(folder)
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
}

/// `path` as git names it, if it is in `root`.
pub fn relative(root: &Path, path: &Path) -> Option<BString> {
    let bytes = gix::path::into_bstr(path.strip_prefix(root).ok()?).ok()?;
    Some(gix::path::to_unix_separators_on_windows(bytes).into_owned())
}

/// Resolves links if it can, so that one folder has one name.
pub fn real(path: &Path) -> PathBuf {
    presence_system::real_path(path).unwrap_or_else(|| path.to_owned())
}

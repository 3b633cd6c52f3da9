//! Finds the working trees of one clone.

use std::path::{Path, PathBuf};

use super::folders::{self, real, subfolders};
use crate::git::common_dir_of;
use crate::git::local::ask;

/// The main working tree and the linked ones, as far as they exist.
pub fn of_clone(common_dir: &Path) -> Vec<PathBuf> {
    // Until `git worktree add` has written the index, every file would seem deleted.
    let ready =
        subfolders(&common_dir.join("worktrees")).filter(|git_dir| git_dir.join("index").exists());
    let linked = ready.filter_map(|git_dir| {
        let dot_git = std::fs::read_to_string(git_dir.join("gitdir")).ok()?;
        Some(git_dir.join(dot_git.trim_end()))
    });
    let mut dot_gits = Vec::new();
    if common_dir.ends_with(".git") {
        dot_gits.push(common_dir.to_owned());
    }
    dot_gits.extend(linked);
    dot_gits
        .iter()
        .filter_map(|dot_git| dot_git.parent().map(real))
        .filter(|root| exists(root))
        .collect()
}

/// A linked worktree whose clone is gone does not count as existing.
pub fn exists(root: &Path) -> bool {
    folders::git_dir(root).join("HEAD").exists() && !is_bare(root)
}

/// Whether `root` is a bare clone, or a folder whose `.git` is or names one. Neither has a working tree.
pub fn is_bare(root: &Path) -> bool {
    // A working tree nearly always has an index, which spares us starting git.
    if folders::git_dir(root).join("index").exists() {
        return false;
    }
    let answer = ask(root, &["rev-parse", "--is-bare-repository"]);
    answer.is_ok_and(|answer| answer.as_deref() == Some("true"))
}

/// The git folder that the checkout at `root` shares with the other worktrees of its clone.
pub fn common_dir(root: &Path) -> PathBuf {
    common_dir_of(&folders::git_dir(root))
}

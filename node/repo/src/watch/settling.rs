//! Tells when git is in the middle of rewriting a working tree, so that no scan of it is reported.
//!
//! A switch, like a pull or a reset, has three steps: git locks the index and writes the files, it
//! replaces the index, and it moves `HEAD`. Until the last step, the other commit's lines look like
//! our edits. Git may have been killed on the way, so each sign counts for a limited time.

use std::fs::Metadata;
use std::path::Path;
use std::time::Duration;

use gix::{ObjectId, Repository};

use crate::checkout::{Snapshot, folders};
use crate::git::local::ask;

/// Writing the files of a large checkout can take this long.
const MAX_WRITING: Duration = Duration::from_secs(30);
/// Only a hook or a busy machine delays the move of `HEAD`.
const MAX_BEFORE_HEAD_MOVES: Duration = Duration::from_secs(5);

/// Whether git is at the first step. The lock is empty then. `git commit` holds one that it has filled
/// for as long as its editor is open, and changes no file.
pub fn is_writing_files(root: &Path) -> bool {
    let lock = folders::git_dir(root).join("index.lock");
    lock.metadata()
        .is_ok_and(|lock| lock.len() == 0 && is_newer_than(&lock, MAX_WRITING))
}

#[derive(Default)]
pub struct Settling {
    /// The tree that the index stood for at the last scan that was reported.
    index_tree: Option<ObjectId>,
}

impl Settling {
    /// Whether `snapshot`, which has just been made, shows a state that git has finished.
    pub fn accepts(&mut self, repo: &Repository, snapshot: &Snapshot) -> bool {
        if is_writing_files(&snapshot.root) {
            return false;
        }
        let index_tree = index_tree(repo);
        if let Some(tree) = index_tree
            && index_tree != self.index_tree
            && is_head_about_to_move(repo, snapshot, tree)
        {
            return false;
        }
        self.index_tree = index_tree;
        true
    }
}

/// Git notes the tree in an index that it has filled from one. `git add` takes the note out.
fn index_tree(repo: &Repository) -> Option<ObjectId> {
    let index = repo.index_or_empty().ok()?;
    let tree = index.tree()?;
    tree.num_entries.map(|_| tree.id)
}

/// Whether git has just filled the index from `tree`, which belongs to another commit than `HEAD`.
fn is_head_about_to_move(repo: &Repository, snapshot: &Snapshot, tree: ObjectId) -> bool {
    // The scanner sees through a rebase or a merge that is under way.
    if snapshot.is_interrupted || head_tree(repo, snapshot) == Some(tree) {
        return false;
    }
    let git_dir = repo.git_dir();
    let is_index_new = git_dir
        .join("index")
        .metadata()
        .is_ok_and(|index| is_newer_than(&index, MAX_BEFORE_HEAD_MOVES));
    // These are left by `merge --squash` and `cherry-pick --no-commit`, which do not move `HEAD`.
    let awaits_commit = ["SQUASH_MSG", "MERGE_MSG"]
        .iter()
        .any(|name| git_dir.join(name).exists());
    is_index_new && !awaits_commit && is_destination(&snapshot.root, tree)
}

fn head_tree(repo: &Repository, snapshot: &Snapshot) -> Option<ObjectId> {
    let head: ObjectId = snapshot.head.as_ref()?.parse().ok()?;
    Some(repo.find_commit(head).ok()?.tree_id().ok()?.detach())
}

/// Whether `tree` belongs to a ref or a recent commit, or is the result of a merge. The tree that
/// `git commit` notes before it runs its hooks is none of these.
fn is_destination(root: &Path, tree: ObjectId) -> bool {
    let tree = tree.to_string();
    let listings: [&[&str]; 3] = [
        &["for-each-ref", "--format=%(tree)%(*tree)"],
        &["rev-parse", "--quiet", "--verify", "AUTO_MERGE"],
        &["rev-list", "--all", "--max-count=2000", "--format=%T"],
    ];
    listings.iter().any(|arguments| {
        let listing = ask(root, arguments).ok().flatten().unwrap_or_default();
        listing.lines().any(|line| line == tree)
    })
}

fn is_newer_than(file: &Metadata, limit: Duration) -> bool {
    let age = file.modified().ok().and_then(|at| at.elapsed().ok());
    age.is_some_and(|age| age < limit)
}

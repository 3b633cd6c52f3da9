//! Finds the rebase or merge that is under way in a checkout, and the work as it was before that.
//!
//! Until such an *operation* ends, the working tree has changes that are not ours, and lacks some
//! that are: the commits yet to be replayed, and whatever `--autostash` has set aside. Git keeps
//! all that it needs to abort, so the earlier state is read from there and need not be remembered.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use gix::bstr::{BStr, BString};
use gix::{ObjectId, Repository};

use super::position::Commits;
use super::status::Status;
use super::{Snapshot, folders};
use crate::git::RefStore;
use crate::git::local::{ask, resolve};
use crate::git::odb::{self, Entry};

/// The entries of a git folder that show an operation.
pub const STATE_FILES: [&str; 4] = [
    "rebase-merge",
    "rebase-apply",
    "MERGE_HEAD",
    "MERGE_AUTOSTASH",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    /// The branch that was checked out, if the operation may have detached `HEAD` from it.
    pub branch: Option<String>,
    /// The commit that was checked out, if the operation may have moved `HEAD`.
    pub orig_head: Option<ObjectId>,
    /// The commit on which a rebase replays ours.
    onto: Option<ObjectId>,
    merge_head: Option<ObjectId>,
    autostash: Option<Autostash>,
}

#[derive(Clone, Debug, PartialEq)]
struct Autostash {
    id: ObjectId,
    parent: ObjectId,
    branch: Option<String>,
}

impl Operation {
    pub fn read(root: &Path) -> Option<Self> {
        let git_dir = folders::git_dir(root);
        Self::rebase(root, &git_dir.join("rebase-merge"))
            .or_else(|| Self::rebase(root, &git_dir.join("rebase-apply")))
            .or_else(|| Self::merge(root, &git_dir))
    }

    fn rebase(root: &Path, state: &Path) -> Option<Self> {
        let autostash = id_in(&state.join("autostash")).and_then(|id| Autostash::read(root, id));
        // Git stashes before it writes the other files, and a fast-forward never writes them.
        let stashed_on = autostash.as_ref().map(|stash| stash.parent);
        let orig_head = id_in(&state.join("orig-head")).or(stashed_on)?;
        let branch = match first_line(&state.join("head-name")) {
            Some(name) => name.strip_prefix("refs/heads/").map(str::to_owned),
            None => autostash.as_ref()?.branch.clone(),
        };
        // `HEAD` is on a branch only at the very start and end, or if the user has abandoned the rebase.
        let is_on_branch = ask(root, &["branch", "--show-current"]).ok()?.is_some();
        if is_on_branch && !autostash.as_ref()?.is_pending(root) {
            return None;
        }
        Some(Self {
            branch,
            orig_head: Some(orig_head),
            onto: id_in(&state.join("onto")),
            merge_head: None,
            autostash,
        })
    }

    fn merge(root: &Path, git_dir: &Path) -> Option<Self> {
        let merge_head = id_in(&git_dir.join("MERGE_HEAD"));
        let refs = RefStore::of(git_dir);
        let autostash = if refs.is_reftable {
            resolve(root, "MERGE_AUTOSTASH").unwrap_or_default()
        } else {
            id_in(&refs.own.join("MERGE_AUTOSTASH"))
        };
        let autostash = autostash.and_then(|id| Autostash::read(root, id));
        if merge_head.is_none() && autostash.is_none() {
            return None;
        }
        Some(Self {
            branch: None,
            orig_head: autostash.as_ref().map(|stash| stash.parent),
            onto: None,
            merge_head,
            autostash,
        })
    }
}

impl Autostash {
    fn read(root: &Path, id: ObjectId) -> Option<Self> {
        let commit = id.to_string();
        let format = "--format=%P%n%s";
        let arguments = ["log", "-1", "--no-show-signature", format, &commit, "--"];
        let answer = ask(root, &arguments).ok()??;
        let (parents, subject) = answer.split_once('\n')?;
        // The subject is "On topic: autostash", or "On (no branch): autostash".
        let branch = subject
            .strip_prefix("On ")
            .and_then(|rest| rest.strip_suffix(": autostash"))
            .filter(|name| !name.contains(' '));
        Some(Self {
            id,
            parent: parents.split(' ').next()?.parse().ok()?,
            branch: branch.map(str::to_owned),
        })
    }

    /// Whether `HEAD` is where the rebase found it or left it, so that git has yet to apply the stash.
    fn is_pending(&self, root: &Path) -> bool {
        let format = "--format=%H %gs";
        let arguments = [
            "log",
            "-g",
            "-1",
            "--no-show-signature",
            format,
            "HEAD",
            "--",
        ];
        let latest = ask(root, &arguments).ok().flatten().unwrap_or_default();
        latest.starts_with(&self.parent.to_string()) || latest.contains(": returning to refs/")
    }
}

impl Snapshot {
    /// Whether git is in the middle of a rebase or a merge, or has left a conflict.
    pub fn is_unsettled(&self) -> bool {
        self.is_interrupted || !self.unresolved.is_empty()
    }
}

fn first_line(file: &Path) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    Some(text.lines().next()?.to_owned())
}

fn id_in(file: &Path) -> Option<ObjectId> {
    first_line(file)?.parse().ok()
}

/// The files whose working copy does not show our work while an operation is under way.
#[derive(Default)]
pub struct Disturbed {
    /// What `--autostash` has set aside.
    pub stashed: BTreeMap<BString, Option<Entry>>,
    /// What was committed while a rebase was stopped, in files that neither side had changed.
    pub committed_since: BTreeMap<BString, Option<Entry>>,
    /// The other paths that differ between the commit that was checked out and the one that is.
    moved: BTreeSet<BString>,
    /// The paths that a merge may have staged.
    merged: BTreeSet<BString>,
}

impl Disturbed {
    pub fn by(operation: &Operation, repo: &Repository, commits: Commits) -> Self {
        let Commits {
            head,
            checked_out,
            base,
            ..
        } = commits;
        // A treeless clone may lack the trees. The working tree then counts as it is.
        let changes = |from, to| odb::changes(repo, from, to).unwrap_or_default();
        let mut disturbed = Self::default();
        let mut moved = changes(head, checked_out);
        if let Some(onto) = operation.onto {
            let ours = changes(base, head);
            let theirs = changes(base, onto);
            let is_new = |path: &BString| !ours.contains_key(path) && !theirs.contains_key(path);
            disturbed.committed_since = moved.extract_if(.., |path, _| is_new(path)).collect();
        }
        disturbed.moved = moved.into_keys().collect();
        if let Some(stash) = &operation.autostash {
            disturbed.stashed = changes(stash.parent, stash.id);
        }
        if let Some(merge_head) = operation.merge_head {
            disturbed.merged = changes(head, merge_head).into_keys().collect();
        }
        disturbed
    }

    pub fn contains(&self, path: &BStr, status: &Status) -> bool {
        self.stashed.contains_key(path)
            || self.moved.contains(path)
            || status.unresolved.contains(path)
            || (self.merged.contains(path) && status.is_staged(path))
    }
}

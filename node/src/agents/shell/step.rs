//! What one command plainly does. The hook sends these to the daemon, whose guard judges them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use super::selection::Selection;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub effect: Effect,
    /// Whether its paths would be others if the line started in another folder.
    pub is_relative: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    Write(Selection),
    /// A move removes the old name too.
    Remove(Selection),
    /// Removes the checkouts that are selected, and no other files.
    RemoveCheckouts(Selection),
    /// `presence release --force`, after which the files are nobody's.
    Release(Selection),
    Git {
        root: PathBuf,
        action: Action,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Stage {
        files: Selection,
        only_tracked: bool,
    },
    Unstage(Selection),
    Discard {
        verb: Verb,
        files: Selection,
    },
    Commit(Commit),
    Switch(Switch),
    /// `git checkout NAME`, where only git can tell whether that names a branch or files.
    SwitchOrRestore {
        name: String,
        files: Selection,
    },
    /// Adds an entry to the stash. A [`Action::Discard`] before it says which files go into the entry.
    PushStash(Stash),
    TakeStash {
        stash: Stash,
        taking: Taking,
    },
}

/// A way to take uncommitted work out of a checkout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    /// Puts files back as the index has them.
    Restore,
    /// Puts files back as a commit has them, and removes the tracked ones that it lacks.
    Reset,
    /// Puts files back as a commit has them, and leaves those that it lacks.
    Overlay,
    /// Drops what is staged, and leaves other changes.
    ResetStaged,
    /// Removes tracked files.
    Remove,
    Clean {
        enters_untracked_folders: bool,
    },
    Stash {
        takes_staged: bool,
        takes_unstaged: bool,
        takes_untracked: bool,
    },
    /// Moves submodules back to the commits that the index has.
    UpdateSubmodules,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub takes_index: bool,
    /// The tracked files that it takes as they are in the working tree.
    pub files: Selection,
    /// Git cannot limit the commit that ends a merge or a cherry-pick to some files.
    pub ends_merge: bool,
    /// Its message and its other options that choose no files, for the command that a refusal suggests.
    pub options: Vec<String>,
}

/// Leaves the current branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Switch {
    To(String),
    ToNew {
        branch: String,
        start: Option<String>,
    },
    Detach(Option<String>),
    Unknown,
}

/// The stash that the worktrees of a clone share, as it is before the line runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stash {
    /// The clone's git folder.
    pub clone: PathBuf,
    /// The branch of the checkout in which the command runs.
    pub branch: Option<String>,
    /// The newest comes first, as in `git stash list`.
    pub entries: Vec<StashEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StashEntry {
    pub commit: String,
    /// In seconds since 1970.
    pub made_at: u64,
    /// The branch on which it was made.
    pub branch: Option<String>,
    /// The checkout that is on that branch now.
    pub checkout: Option<PathBuf>,
}

/// Each number is an entry's place in the stash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Taking {
    Pop(usize),
    Apply(usize),
    Drop(usize),
    Clear,
}

impl Step {
    pub(super) fn targets(&self) -> Vec<PathBuf> {
        match &self.effect {
            Effect::Write(files)
            | Effect::Remove(files)
            | Effect::RemoveCheckouts(files)
            | Effect::Git {
                action: Action::Discard { files, .. } | Action::SwitchOrRestore { files, .. },
                ..
            } => files.bases().map(PathBuf::from).collect(),
            Effect::Release(_) | Effect::Git { .. } => Vec::new(),
        }
    }
}

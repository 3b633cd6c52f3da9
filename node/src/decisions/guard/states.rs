//! How held files stand in git, at the start of a line and after its commands have staged and unstaged them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use presence_proto::text::RepoPath;
use presence_repo::checkout;
use presence_repo::checkout::Uncommitted;

use crate::agents::step::{Action, Commit, Effect, Step, Verb};

#[derive(Clone, Copy)]
pub enum State {
    Clean,
    Changed(Uncommitted),
    /// Git could not be asked, so the file counts as changed in every way.
    Unknown,
}

/// Asks git about each file at most once.
pub struct States {
    may_ask_git: bool,
    known: BTreeMap<(PathBuf, RepoPath), State>,
}

impl States {
    pub fn from_git() -> Self {
        Self {
            may_ask_git: true,
            known: BTreeMap::new(),
        }
    }

    /// For a verdict that is due before git has answered.
    pub fn unknown() -> Self {
        Self {
            may_ask_git: false,
            known: BTreeMap::new(),
        }
    }

    /// In the order of `paths`, which lie in this very repository and not in a submodule.
    pub fn of(&mut self, root: &Path, paths: &[RepoPath]) -> Vec<State> {
        let key = |path: &RepoPath| (root.to_owned(), path.clone());
        let missing: Vec<_> = paths
            .iter()
            .filter(|path| !self.known.contains_key(&key(path)))
            .cloned()
            .collect();
        if self.may_ask_git
            && !missing.is_empty()
            && let Ok(changed) = checkout::uncommitted_among(root, missing.clone())
        {
            for path in &missing {
                self.known.insert(
                    key(path),
                    changed
                        .get(path)
                        .copied()
                        .map_or(State::Clean, State::Changed),
                );
            }
        }
        paths
            .iter()
            .map(|path| {
                self.known
                    .get(&key(path))
                    .copied()
                    .unwrap_or(State::Unknown)
            })
            .collect()
    }

    /// Whether the file, which may lie in a submodule, has changed.
    pub fn is_uncommitted(&self, root: &Path, path: &str) -> bool {
        !self.may_ask_git || checkout::is_uncommitted(root, path).unwrap_or(true)
    }

    /// Whether `git checkout NAME` would restore files, and not switch to a branch.
    pub fn names_files(&self, root: &Path, name: &str, place: &Path) -> bool {
        let answers = |arguments: &[&str]| {
            matches!(presence_repo::git::local::ask(root, arguments), Ok(Some(_)))
        };
        if !self.may_ask_git {
            return place.exists();
        }
        answers(&[
            "--literal-pathspecs",
            "ls-files",
            "--",
            &place.to_string_lossy(),
        ]) && !answers(&[
            "rev-parse",
            "--verify",
            "--quiet",
            &format!("{name}^{{commit}}"),
        ])
    }
}

impl State {
    /// How `file`, in the checkout at `root`, stands once `steps` have run.
    pub fn after(self, steps: &[Step], root: &Path, file: &Path) -> Self {
        let Self::Changed(mut state) = self else {
            return self;
        };
        for step in steps {
            match &step.effect {
                Effect::Git { root: other, .. } if other != root => {}
                Effect::Git {
                    action:
                        Action::Stage {
                            files,
                            only_tracked,
                        },
                    ..
                } if state.is_unstaged
                    && (state.is_in_index || !only_tracked)
                    && files.covers(file) =>
                {
                    state = Uncommitted {
                        is_staged: true,
                        is_unstaged: false,
                        is_in_index: true,
                        ..state
                    };
                }
                Effect::Git {
                    action: Action::Unstage(files),
                    ..
                } if state.is_staged && files.covers(file) => {
                    let is_in_index = state.is_in_head;
                    state = Uncommitted {
                        is_staged: false,
                        is_unstaged: true,
                        is_in_index,
                        ..state
                    };
                }
                _ => {}
            }
        }
        Self::Changed(state)
    }

    pub fn is_discarded_by(self, verb: Verb) -> bool {
        self.is(|state| match verb {
            Verb::Restore | Verb::UpdateSubmodules => state.is_unstaged && state.is_in_index,
            Verb::Reset => state.is_in_index || state.is_in_head,
            Verb::Overlay => state.is_in_head,
            Verb::ResetStaged => state.is_staged,
            Verb::Remove => state.is_in_index,
            Verb::Clean {
                enters_untracked_folders,
            } => {
                state.is_untracked() && (enters_untracked_folders || !state.is_in_untracked_folder)
            }
            Verb::Stash {
                takes_untracked, ..
            } if state.is_untracked() && !state.is_staged => takes_untracked,
            Verb::Stash {
                takes_staged,
                takes_unstaged,
                ..
            } => (takes_staged && state.is_staged) || (takes_unstaged && state.is_unstaged),
        })
    }

    pub fn is_committed_by(self, commit: &Commit, file: &Path) -> bool {
        self.is(|state| {
            let is_tracked = state.is_in_index || state.is_in_head;
            (commit.takes_index && state.is_staged) || (is_tracked && commit.files.covers(file))
        })
    }

    /// Whether the file has changed in a way that passes `test`, or may have.
    pub fn is(self, test: impl FnOnce(Uncommitted) -> bool) -> bool {
        match self {
            Self::Clean => false,
            Self::Changed(state) => test(state),
            Self::Unknown => true,
        }
    }
}

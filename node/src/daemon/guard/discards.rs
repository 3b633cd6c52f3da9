//! Judges a git command that would throw away what others in the checkout have not committed.

use std::collections::BTreeMap;

use presence_proto::text::RepoPath;

use super::{Guard, Obstacle, pathspec};
use crate::agents::Verb;
use crate::checkout::Uncommitted;
use crate::render::quoting::{quote, shell_word};
use crate::sessions::is_within;
use crate::settings::GuardMode;

/// Of the files that would be lost, and of those in the command that we suggest.
const MAX_LOST: usize = 5;
const MAX_SUGGESTED: usize = 30;

/// One command, as it bears on one checkout.
pub struct Threat {
    pub verb: Verb,
    /// With none it takes the whole checkout.
    pub scope: Vec<RepoPath>,
}

pub enum Objection {
    Refusal(String),
    Warning(String),
}

impl Threat {
    pub fn covers(&self, path: &str) -> bool {
        is_within(path, &self.scope)
    }

    fn takes(&self, state: Uncommitted) -> bool {
        match (self.verb, state) {
            (Verb::Restore, Uncommitted::Unstaged) => true,
            (Verb::Reset | Verb::Stash { .. }, Uncommitted::Staged | Uncommitted::Unstaged) => true,
            (Verb::Clean { enters_untracked_folders }, Uncommitted::Untracked { in_untracked_folder }) => {
                enters_untracked_folders || !in_untracked_folder
            }
            (Verb::Stash { takes_untracked }, Uncommitted::Untracked { .. }) => takes_untracked,
            _ => false,
        }
    }

    /// The same command, ready for a list of files.
    fn scoped(&self) -> &'static str {
        match self.verb {
            Verb::Restore => "restore",
            Verb::Reset => "restore --staged --worktree",
            Verb::Clean { .. } => "clean -f",
            Verb::Stash { takes_untracked: false } => "stash push",
            Verb::Stash { takes_untracked: true } => "stash push -u",
        }
    }
}

impl Guard<'_> {
    /// The held files that the command reaches, whoever holds them. Empty if it reaches no rival's.
    pub fn held_in_reach(&self, threat: &Threat) -> Vec<RepoPath> {
        let held = self.sessions.live().flat_map(|session| session.claims_in(self.root));
        let held: Vec<_> = held.map(|(path, _)| path).filter(|path| threat.covers(path)).cloned().collect();
        let is_guarded = self.mode != GuardMode::Off && self.obstacles(&held).next().is_some();
        if is_guarded { held } else { Vec::new() }
    }

    /// `states` has those of [`Self::held_in_reach`] that are uncommitted.
    pub fn judge_discard(
        &self,
        threat: &Threat,
        states: &BTreeMap<RepoPath, Uncommitted>,
    ) -> Option<Objection> {
        let taken = states.iter().filter(|(_, state)| threat.takes(**state));
        let taken: Vec<_> = taken.map(|(path, _)| path.clone()).collect();
        let lost: Vec<_> = self.obstacles(&taken).collect();
        let first = lost.first()?;
        let facts =
            format!("the uncommitted edits of another live session in this checkout: {}", named(&lost));
        if self.mode == GuardMode::Warn {
            return Some(Objection::Warning(format!(
                "Presence: your git command discards {facts}. Tell the user."
            )));
        }
        let own = taken.iter().filter(|path| lost.iter().all(|lost| lost.path != *path));
        let own: Vec<_> = own.map(|path| shell_word(&pathspec(path))).collect();
        let files =
            if (1..=MAX_SUGGESTED).contains(&own.len()) { own.join(" ") } else { "YOUR_FILES".into() };
        Some(Objection::Refusal(format!(
            "Presence refused this command, because it would discard {facts}. Limit it to your own files: \
             `git -C {} {} -- {files}`. For a clean tree, use a worktree of your own (`git worktree add`). \
             If the command was meant for another checkout, name that with `git -C`. \
             The user can allow it with `presence release --force {}`.",
            shell_word(&self.root.to_string_lossy()),
            threat.scoped(),
            if lost.len() == 1 { shell_word(first.path) } else { ".".into() },
        )))
    }
}

fn named(lost: &[Obstacle]) -> String {
    let one = |lost: &Obstacle| format!("{}, held by {}", quote(lost.path, 120), lost.who());
    let more = (lost.len() > MAX_LOST).then(|| format!("and {} more", lost.len() - MAX_LOST));
    Vec::from_iter(lost.iter().take(MAX_LOST).map(one).chain(more)).join("; ")
}

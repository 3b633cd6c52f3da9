//! Protects a shared checkout, where a second write destroys the first.
//!
//! This is the only code that can refuse an edit or a commit. It judges by [`Sessions`], which holds
//! local sessions alone, so nothing that a peer publishes can reach it.

use std::path::Path;

use presence_proto::text::{Name, RepoPath};

use crate::api::CommitVerdict;
use crate::daemon::room::LiveRoom;
use crate::render::quoting::{quote, shell_word};
use crate::sessions::{Caller, LocalSession, Sessions, lies_in};
use crate::settings::Guard;

/// Of a refused commit's paths, those that are listed with their holder.
const MAX_NAMED: usize = 20;

/// A path, and the session that holds it against the caller.
struct Held<'a> {
    path: &'a RepoPath,
    by: &'a LocalSession,
}

/// Those of `paths` that someone other than `family` claimed first. A submodule is held with any file in it.
fn held<'a>(
    sessions: &'a Sessions,
    root: &Path,
    family: Option<&Name>,
    paths: &'a [RepoPath],
) -> Vec<Held<'a>> {
    let is_rival = |session: &LocalSession| Some(session.family()) != family;
    let holder = |path: &'a RepoPath| {
        let claims = sessions.live().flat_map(|session| {
            let inside = session.claims_in(root).filter(|(claimed, _)| lies_in(claimed, path));
            inside.map(move |(_, claim)| (claim.since, session))
        });
        let (_, by) = claims.min_by_key(|(since, session)| (*since, is_rival(session)))?;
        is_rival(by).then_some(Held { path, by })
    };
    paths.iter().filter_map(holder).collect()
}

impl Held<'_> {
    fn holder(&self) -> String {
        match &self.by.task {
            Some(task) => format!("{} (task: {})", self.by.name, quote(task, 160)),
            None => self.by.name.to_string(),
        }
    }

    fn fact(&self) -> String {
        let path = quote(self.path, RepoPath::MAX_CHARS);
        format!("{path} has uncommitted edits by {}, another live session in this checkout", self.holder())
    }
}

fn commit_facts(held: &[Held]) -> String {
    let mut facts =
        "this commit includes files that another live session in this checkout is editing:".to_owned();
    facts.extend(
        held.iter().take(MAX_NAMED).map(|held| format!("\n  {}, held by {}", held.path, held.holder())),
    );
    if held.len() > MAX_NAMED {
        facts += &format!("\n  and {} more", held.len() - MAX_NAMED);
    }
    facts
}

/// Commands that work wherever in the checkout the user stands.
fn commit_remedies(held: &[Held], root: &Path) -> String {
    let words = |word: &dyn Fn(&RepoPath) -> String| {
        held.iter().map(|held| shell_word(&word(held.path))).collect::<Vec<_>>().join(" ")
    };
    let literal = |path: &RepoPath| if path.contains(['*', '?', '[', ':']) { ":(literal)" } else { "" };
    format!(
        "Unstage them, then commit again without -a:\n  git -C {} restore --staged -- {}\n\
         Or, if the user wants them in this commit:\n  presence release --force {}",
        shell_word(&root.to_string_lossy()),
        words(&|path| format!("{}{path}", literal(path))),
        words(&|path| root.join(path.as_str()).display().to_string()),
    )
}

impl LiveRoom {
    fn guard(&self, root: &Path) -> Guard {
        self.checkouts.get(root).and_then(|checkout| checkout.policy.as_ref().ok()?.guard).unwrap_or_default()
    }

    pub(super) fn refuse_edit(&self, root: &Path, family: &Name, paths: &[RepoPath]) -> Option<String> {
        let held = held(&self.sessions, root, Some(family), paths);
        let first = held.first().filter(|_| self.guard(root) == Guard::Block)?;
        Some(format!(
            "Presence refused this edit: {}. Work on another file, or in a worktree of your own (`git worktree add`). \
             The file is free once it is committed or reverted, or {} ends. The user can free it now with `presence release --force {}`.",
            first.fact(),
            first.by.name,
            shell_word(first.path)
        ))
    }

    /// For an edit that has been made. Only some clients pass on what they are told before one.
    pub(super) fn warn_of_edit(&self, root: &Path, family: &Name, paths: &[RepoPath]) -> Option<String> {
        let held = held(&self.sessions, root, Some(family), paths);
        let first = held.first().filter(|_| self.guard(root) != Guard::Off)?;
        Some(format!(
            "Presence: {}. Your edit may have overwritten them; `git diff` shows the file now.",
            first.fact()
        ))
    }

    pub fn guard_commit(&mut self, root: &Path, caller: &Caller, staged: &[RepoPath]) -> CommitVerdict {
        self.end_overdue_sessions();
        let held = held(&self.sessions, root, caller.family(&self.sessions, root), staged);
        let (refusal, warning) = match self.guard(root) {
            _ if held.is_empty() => (None, None),
            Guard::Off => (None, None),
            Guard::Warn => (None, Some(format!("Presence: {}", commit_facts(&held)))),
            Guard::Block => {
                (Some(format!("Presence: {}\n{}", commit_facts(&held), commit_remedies(&held, root))), None)
            }
        };
        CommitVerdict {
            refusal,
            advice: warning.into_iter().chain(self.commit_advice(root, staged)).collect(),
        }
    }
}

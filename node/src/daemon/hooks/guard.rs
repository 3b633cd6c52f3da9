//! Protects a shared checkout, where a second write destroys the first.
//!
//! This is the only code that can refuse an edit or a commit. It takes [`Sessions`], which holds
//! local sessions alone, so nothing that a peer publishes can reach it.

use std::path::Path;

use presence_proto::text::{Name, RepoPath};

use super::briefing::{quote, shell_word};
use crate::api::CommitVerdict;
use crate::daemon::room::LiveRoom;
use crate::sessions::{Caller, LocalSession, Sessions};
use crate::settings::Guard;

/// Of a refusal's paths, those that are named one by one.
const MAX_NAMED: usize = 20;

pub enum Verdict {
    Refuse(String),
    Warn(String),
}

/// Whoever claimed `path` first, unless that is `family`. A submodule is held with any file in it.
fn rival<'a>(
    sessions: &'a Sessions,
    root: &Path,
    family: Option<&Name>,
    path: &str,
) -> Option<&'a LocalSession> {
    let covers = |claimed: &str| {
        claimed.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let claims = sessions.live().flat_map(|session| {
        session
            .claims_in(root)
            .filter(|(claimed, _)| covers(claimed))
            .map(move |(_, claim)| (claim.since, session))
    });
    let (_, first) = claims.min_by_key(|(since, session)| (*since, Some(session.family()) != family))?;
    (Some(first.family()) != family).then_some(first)
}

fn conflicts<'a>(
    sessions: &'a Sessions,
    root: &Path,
    family: Option<&Name>,
    paths: &'a [RepoPath],
) -> Vec<(&'a RepoPath, &'a LocalSession)> {
    paths.iter().filter_map(|path| Some((path, rival(sessions, root, family, path)?))).collect()
}

fn holder(session: &LocalSession) -> String {
    match &session.task {
        Some(task) => format!("{} (task: {})", session.name, quote(task, 160)),
        None => session.name.to_string(),
    }
}

fn judge_edit(
    sessions: &Sessions,
    guard: Guard,
    root: &Path,
    family: &Name,
    paths: &[RepoPath],
) -> Option<Verdict> {
    let (path, session) = *conflicts(sessions, root, Some(family), paths).first()?;
    let fact = format!(
        "{} has uncommitted edits by {}, another live session in this checkout",
        quote(path, 400),
        holder(session)
    );
    match guard {
        Guard::Off => None,
        Guard::Warn => Some(Verdict::Warn(format!("Presence: {fact}. Editing it may overwrite that work."))),
        Guard::Block => Some(Verdict::Refuse(format!(
            "Presence refused this edit: {fact}. Work on another file, or in a worktree of your own (`git worktree add`). \
             The file is free once {} commits, reverts or ends; the user can also run `presence release --force {}`.",
            session.name,
            shell_word(path)
        ))),
    }
}

fn judge_commit(
    sessions: &Sessions,
    guard: Guard,
    root: &Path,
    caller: &Caller,
    staged: &[RepoPath],
) -> Option<Verdict> {
    let family = caller.session(sessions, root).map(LocalSession::family);
    let conflicts = conflicts(sessions, root, family, staged);
    if conflicts.is_empty() {
        return None;
    }
    let mut facts =
        "this commit takes files that another live session in this checkout is editing:\n".to_owned();
    facts.extend(
        conflicts
            .iter()
            .take(MAX_NAMED)
            .map(|(path, session)| format!("  {path}, held by {}\n", holder(session))),
    );
    if conflicts.len() > MAX_NAMED {
        facts += &format!("  and {} more\n", conflicts.len() - MAX_NAMED);
    }
    // From the top, and without globbing, wherever the user stands.
    let pathspec = |path: &RepoPath| {
        shell_word(&if path.contains(['*', '?', '[', ':']) {
            format!(":(literal){path}")
        } else {
            path.to_string()
        })
    };
    let pathspecs = conflicts.iter().map(|(path, _)| pathspec(path)).collect::<Vec<_>>().join(" ");
    let top = shell_word(&root.to_string_lossy());
    match guard {
        Guard::Off => None,
        Guard::Warn => Some(Verdict::Warn(format!("Presence: {}", facts.trim_end()))),
        Guard::Block => Some(Verdict::Refuse(format!(
            "Presence: {facts}Unstage them, and commit without -a:\n  git -C {top} restore --staged -- {pathspecs}\n\
             If they do belong in this commit, run `presence release --force` on them first."
        ))),
    }
}

impl LiveRoom {
    fn guard(&self, root: &Path) -> Guard {
        self.checkouts.get(root).and_then(|checkout| checkout.policy.as_ref().ok()?.guard).unwrap_or_default()
    }

    pub(super) fn guard_edit(&self, root: &Path, family: &Name, paths: &[RepoPath]) -> Option<Verdict> {
        judge_edit(&self.sessions, self.guard(root), root, family, paths)
    }

    pub fn guard_commit(&mut self, root: &Path, caller: &Caller, staged: &[RepoPath]) -> CommitVerdict {
        self.end_overdue_sessions();
        let advice = self.commit_advice(root, staged);
        match judge_commit(&self.sessions, self.guard(root), root, caller, staged) {
            Some(Verdict::Refuse(refusal)) => CommitVerdict { refusal: Some(refusal), advice },
            Some(Verdict::Warn(warning)) => {
                CommitVerdict { refusal: None, advice: [vec![warning], advice].concat() }
            }
            None => CommitVerdict { refusal: None, advice },
        }
    }
}

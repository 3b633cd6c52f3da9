//! Protects a shared checkout, where a second write destroys the first.
//!
//! This is the only code that can refuse an edit, a shell command or a commit. It judges by [`Sessions`], which
//! holds local sessions alone, so nothing that a peer publishes can reach it.

mod held;
mod line;
mod objection;
mod remedy;
mod stash;
mod states;
#[cfg(test)]
mod tests;

use std::path::Path;

use presence_proto::session::{Activity, Kind};
use presence_proto::text::{Name, RepoPath};
use presence_system::shell_word;

pub use self::held::{HeldFile, Rival};
pub use self::line::{Trial, reaches};
pub use self::objection::{Harm, Objection};
pub use self::stash::{Neighbours, Stashes};
pub use self::states::States;
use crate::api::CommitVerdict;
use crate::sessions::{Claim, LocalSession, Sessions};
use crate::settings::GuardMode;
use crate::views::quoting::quote;

/// Of a refused commit's paths, those that are listed with their holder.
const MAX_NAMED: usize = 20;

/// One checkout's claims, as they bear on one caller.
pub struct Guard<'a> {
    pub sessions: &'a Sessions,
    pub root: &'a Path,
    /// The calling session's id. Whoever cannot tell which subagent calls, as git's hook, gives the parent's.
    pub caller: Option<&'a Name>,
    pub mode: GuardMode,
}

/// One claim of one session, kept while we look whether it still has a reason.
#[derive(Clone, Debug, PartialEq)]
pub struct Holding {
    pub holder: Name,
    pub path: RepoPath,
    pub claim: Claim,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Committer {
    Person,
    Agent,
}

/// A path, and the session that holds it against the caller.
struct Obstacle<'a> {
    path: &'a RepoPath,
    holder: &'a LocalSession,
}

impl<'a> Guard<'a> {
    pub fn refuse_edit(&self, paths: &[RepoPath]) -> Option<String> {
        let first = self
            .obstacles(paths)
            .next()
            .filter(|_| self.mode == GuardMode::Block)?;
        Some(format!(
            "Presence refused this edit: {}. Work on another file, or in a worktree of your own (`git worktree add`). \
             The file is free once it is committed or reverted, or {} ends. The user can free it now with `presence release --force {}`.",
            first.fact(),
            first.holder.name,
            shell_word(first.path)
        ))
    }

    /// For an edit that has been made. Only some clients pass on what they are told before one.
    pub fn warn_of_edit(&self, paths: &[RepoPath]) -> Option<String> {
        let first = self
            .obstacles(paths)
            .next()
            .filter(|_| self.mode != GuardMode::Off)?;
        Some(format!(
            "Presence: {}. Your edit may have overwritten them; `git diff` shows the file now.",
            first.fact()
        ))
    }

    /// A person may commit what an agent has left behind at the end of its turn.
    pub fn judge_commit(&self, staged: &[RepoPath], committer: Committer) -> CommitVerdict {
        let held = self
            .obstacles(staged)
            .filter(|_| self.mode != GuardMode::Off);
        let (left, held): (Vec<_>, Vec<_>) = held
            .partition(|held| committer == Committer::Person && self.is_idle(held.holder.family()));
        let facts = || {
            commit_facts(
                "that another live session in this checkout is editing",
                &held,
            )
        };
        let mut advice = Vec::from_iter(
            (!left.is_empty()).then(|| commit_facts("that an idle agent has edited", &left)),
        );
        match self.mode {
            GuardMode::Block if !held.is_empty() => CommitVerdict {
                refusal: Some(format!(
                    "{}\n{}",
                    facts(),
                    commit_remedies(&held, self.root, committer)
                )),
                advice: Vec::new(),
            },
            _ => {
                advice.extend((!held.is_empty()).then(facts));
                CommitVerdict {
                    refusal: None,
                    advice,
                }
            }
        }
    }

    /// Others' claims on `paths`.
    pub fn rival_holdings(&self, paths: &[RepoPath]) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for rival in self
            .sessions
            .live()
            .filter(|session| self.is_rival(session))
        {
            let claims = paths
                .iter()
                .flat_map(|path| rival.claims_under(self.root, path));
            holdings.extend(claims.map(|(path, claim)| Holding::new(rival, path, claim)));
        }
        holdings
    }

    fn is_idle(&self, family: &Name) -> bool {
        self.sessions
            .live()
            .filter(|it| it.family() == family)
            .all(|it| it.activity == Activity::Idle)
    }

    /// A parent and its subagent share their files. Two subagents of one parent do not.
    fn is_rival(&self, session: &LocalSession) -> bool {
        let Some(caller) = self.caller else {
            return true;
        };
        session.id != *caller && session.parent.as_ref() != Some(caller) && !self.is_parent(session)
    }

    /// The id shows this even before the subagent's first event has started its session.
    fn is_parent(&self, session: &LocalSession) -> bool {
        let rest = self
            .caller
            .and_then(|caller| caller.strip_prefix(session.id.as_str()));
        session.kind == Kind::Agent && rest.is_some_and(|rest| rest.starts_with('/'))
    }

    fn obstacles(&self, paths: &'a [RepoPath]) -> impl Iterator<Item = Obstacle<'a>> {
        paths.iter().filter_map(|path| {
            Some(Obstacle {
                path,
                holder: self.rival_holder(path)?,
            })
        })
    }

    /// The rival that claimed `path` first. A submodule is held with any file in it.
    fn rival_holder(&self, path: &'a str) -> Option<&'a LocalSession> {
        let claims = self.sessions.live().flat_map(|session| {
            session
                .claims_under(self.root, path)
                .map(move |(_, claim)| (claim.since, session))
        });
        let mut claims: Vec<_> = claims.collect();
        claims.sort_by_key(|(since, session)| (*since, self.is_rival(session)));
        let mut holders = claims.into_iter().map(|(_, session)| session);
        let mut holder = holders.next()?;
        if self.is_parent(holder) {
            // A parent's file goes to the first of its subagents that edits it.
            holder = holders.find(|session| session.parent.as_ref() == Some(&holder.id))?;
        }
        self.is_rival(holder).then_some(holder)
    }
}

impl Holding {
    pub fn new(holder: &LocalSession, path: &RepoPath, claim: &Claim) -> Self {
        Self {
            holder: holder.id.clone(),
            path: path.clone(),
            claim: *claim,
        }
    }
}

/// Names a session in a message.
fn who(
    LocalSession {
        name,
        task,
        activity,
        ..
    }: &LocalSession,
) -> String {
    let idle = if *activity == Activity::Idle {
        " [idle]"
    } else {
        ""
    };
    match task {
        Some(task) => format!("{name} (task: {}){idle}", quote(task, 160)),
        None => format!("{name}{idle}"),
    }
}

impl Obstacle<'_> {
    fn fact(&self) -> String {
        let path = quote(self.path, RepoPath::MAX_CHARS);
        format!(
            "{path} has uncommitted edits by {}, another live session in this checkout",
            who(self.holder)
        )
    }
}

fn commit_facts(which: &str, held: &[Obstacle]) -> String {
    let mut facts = format!("Presence: this commit includes files {which}:");
    facts.extend(
        held.iter()
            .take(MAX_NAMED)
            .map(|held| format!("\n  {}, held by {}", held.path, who(held.holder))),
    );
    if held.len() > MAX_NAMED {
        facts += &format!("\n  and {} more", held.len() - MAX_NAMED);
    }
    facts
}

/// Commands that work wherever in the checkout the user stands.
fn commit_remedies(held: &[Obstacle], root: &Path, committer: Committer) -> String {
    let words = |word: &dyn Fn(&RepoPath) -> String| {
        held.iter()
            .map(|held| shell_word(&word(held.path)))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let whoever_wants = if committer == Committer::Person {
        "you want"
    } else {
        "the user wants"
    };
    format!(
        "Unstage them, then commit again without -a:\n  git -C {} restore --staged -- {}\n\
         Or, if {whoever_wants} them in this commit:\n  presence release --force {}",
        shell_word(&root.to_string_lossy()),
        words(&pathspec),
        words(&|path| root.join(path.as_str()).display().to_string()),
    )
}

/// Spells a path so that git does not take it for a pattern.
fn pathspec(path: &RepoPath) -> String {
    let literal = if path.contains(['*', '?', '[', ':']) {
        ":(literal)"
    } else {
        ""
    };
    format!("{literal}{path}")
}

//! One session on this machine, as its events leave it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::Duration;

use presence_proto::journal::SessionRef;
use presence_proto::plan::TaskId;
use presence_proto::session::{Activity, Kind, TaskState};
use presence_proto::text::{Line, Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_repo::branches::finished::Start;
use presence_repo::compare::Level;
use presence_repo::paths::lies_in;
use presence_system::Process;
use serde::{Deserialize, Serialize};

use super::{EndReason, Event, FileList};
use crate::sessions::tmux::Pane;

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LocalSession {
    pub id: Name,
    pub name: Name,
    pub kind: Kind,
    pub platform: Option<Name>,
    pub parent: Option<Name>,
    pub forked_from: Option<Name>,
    pub task: Option<Line>,
    pub title: Option<Line>,
    pub activity: Activity,
    pub state: TaskState,
    pub checkout: PathBuf,
    pub process: Option<Process>,
    pub pane: Option<Pane>,
    /// Whether it is an agent that has ended its turn, and has had no prompt since.
    pub has_finished: bool,
    pub announced: FileList,
    /// The files that it has edited and that are not committed or reverted yet, by checkout.
    pub claims: BTreeMap<PathBuf, BTreeMap<RepoPath, Claim>>,
    /// The branch that its checkout was on at its last hook.
    pub branch: Option<String>,
    /// Notices that wait for the session's next hook that can carry them.
    pub notices: Vec<String>,
    /// The plan's tasks that it has taken, and has not been told that it lost. They outlast its end.
    pub takes: Vec<Take>,
    /// The open tasks that it has given back.
    pub given_back: Vec<TaskId>,
    /// What it had announced itself, while a task of the plan is shown in its place.
    pub own_task: Option<OwnTask>,
    /// For a checkout's own session, the branch on which the work that `task` names was left.
    pub left_on: Option<String>,
    #[serde(rename = "told")]
    pub briefed: Briefed,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Take {
    pub task: TaskId,
    /// Who held the task before.
    pub had: Option<String>,
    #[serde(default)]
    pub start: Option<Start>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OwnTask {
    pub task: Option<Line>,
    pub files: FileList,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub since: Timestamp,
    /// When its last edit was over. Until then, a clean file may only mean that the edit has not
    /// been made yet.
    pub settled_at: Option<Timestamp>,
}

/// Digests of what an agent has been told, so that it hears each thing once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Briefed {
    /// The digest of each peer's line, by its address.
    #[serde(rename = "each_peer")]
    pub peers: BTreeMap<String, String>,
    pub has_had_disclaimer: bool,
    /// The agent knows that its work is not being compared with its target.
    pub knows_of_gap: bool,
    /// Each side whose work it knows to be a duplicate, with its own task at the time.
    pub duplicates: BTreeSet<(String, String)>,
    pub lineage: bool,
    pub was_asked_for_task: bool,
    /// The agent's turn began at a hook that could tell it nothing.
    pub missed_prompt: bool,
    pub overlaps: BTreeMap<String, Level>,
}

impl LocalSession {
    pub(super) fn apply(&mut self, event: &Event, now: Timestamp) {
        match event.clone() {
            Event::Started {
                kind,
                platform,
                parent,
                checkout,
            } => {
                self.kind = kind;
                self.platform = platform;
                self.parent = parent;
                self.checkout = checkout;
                self.ended_at = None;
                self.process = None;
                self.activity = Activity::Unknown;
                self.pane = None;
                self.has_finished = false;
                if kind == Kind::Manual {
                    // An agent resumes its conversation. A person who announces again starts anew.
                    self.task = None;
                    self.state = TaskState::default();
                    self.announced = FileList::default();
                }
            }
            Event::Moved { checkout } => {
                self.checkout = checkout;
                self.branch = None;
            }
            Event::Tied { process } => self.process = Some(process),
            Event::Forked { from } => self.forked_from = Some(from),
            Event::Titled { title } => self.title = Some(title),
            Event::Announced { task, state, files } => {
                if let Some(task) = task {
                    // A new task is not done just because the last one was.
                    self.state = TaskState::Active;
                    self.task = Some(task).filter(|task| !task.is_empty());
                }
                self.state = state.unwrap_or(self.state);
                if let Some(files) = files {
                    self.announced = files;
                }
                if matches!(self.kind, Kind::Manual | Kind::Process) {
                    self.activity = if self.state == TaskState::Active {
                        Activity::Working
                    } else {
                        Activity::Idle
                    };
                }
            }
            Event::Activity { activity } => {
                let was_in_turn = matches!(self.activity, Activity::Working | Activity::NeedsInput);
                self.has_finished = self.kind == Kind::Agent
                    && activity == Activity::Idle
                    && (was_in_turn || self.has_finished);
                self.activity = activity;
                if activity == Activity::Idle {
                    // The turn is over, so an edit that was declined or failed will not come.
                    for claim in self.claims.values_mut().flat_map(BTreeMap::values_mut) {
                        claim.settled_at.get_or_insert(now);
                    }
                }
            }
            Event::Claimed { checkout, paths } => self.claim(checkout, paths, None, now),
            Event::Edited { checkout, paths } => self.claim(checkout, paths, Some(now), now),
            Event::Released { checkout, paths } => {
                if let Some(claims) = self.claims.get_mut(&checkout) {
                    for path in &paths {
                        claims.remove(path);
                    }
                }
                self.claims.retain(|_, claims| !claims.is_empty());
                // Someone else's commit is no sign that this session is active.
                return;
            }
            Event::Ended { .. } => {
                self.ended_at = Some(now);
                self.claims.clear();
                self.branch = None;
                self.notices.clear();
            }
        }
        self.updated_at = now;
    }

    fn claim(
        &mut self,
        checkout: PathBuf,
        paths: Vec<RepoPath>,
        settled_at: Option<Timestamp>,
        now: Timestamp,
    ) {
        let claims = self.claims.entry(checkout).or_default();
        for path in paths {
            let claim = claims.entry(path).or_insert(Claim {
                since: now,
                settled_at,
            });
            claim.settled_at = settled_at;
        }
    }

    pub fn claims_in(&self, checkout: &Path) -> impl Iterator<Item = (&RepoPath, &Claim)> {
        self.claims.get(checkout).into_iter().flatten()
    }

    /// Its claims on `outer`, or on anything inside that folder or submodule.
    pub fn claims_under<'a>(
        &'a self,
        checkout: &Path,
        outer: &'a str,
    ) -> impl Iterator<Item = (&'a RepoPath, &'a Claim)> {
        let from_there = (Bound::Included(outer), Bound::Unbounded);
        let later = self
            .claims
            .get(checkout)
            .into_iter()
            .flat_map(move |claims| claims.range::<str, _>(from_there));
        later
            .take_while(move |(path, _)| path.starts_with(outer))
            .filter(move |(path, _)| lies_in(path, outer))
    }

    pub fn reference(&self) -> SessionRef {
        SessionRef {
            id: self.id.clone(),
            name: self.name.clone(),
        }
    }

    pub fn awaits_edit(&self) -> bool {
        self.claims
            .values()
            .flat_map(BTreeMap::values)
            .any(|claim| claim.settled_at.is_none())
    }

    /// The id that a session shares with its subagents, since they work as one.
    pub fn family(&self) -> &Name {
        self.parent.as_ref().unwrap_or(&self.id)
    }

    /// When silence ends the session, if it ever does.
    pub fn expires_at(&self) -> Option<Timestamp> {
        let silence = match (self.kind, self.process) {
            (Kind::Checkout, _) | (Kind::Process | Kind::Manual, Some(_)) => return None,
            // An editor can outlive its conversations by weeks, and never say that they ended.
            (Kind::Agent, Some(_)) => 12 * HOUR,
            (Kind::Manual, None) => 8 * HOUR,
            (Kind::Agent | Kind::Process, None) | (Kind::Subagent, _) => HOUR,
        };
        Some(self.updated_at + silence)
    }

    pub fn expired(&self, now: Timestamp) -> Option<EndReason> {
        if self.expires_at()? <= now {
            Some(EndReason::Expired)
        } else {
            None
        }
    }

    /// Like [`Self::expired`], but also asks the system whether its process still runs.
    pub fn overdue(&self, now: Timestamp) -> Option<EndReason> {
        let has_exited = self.process.is_some_and(|process| !process.is_running());
        if has_exited {
            return Some(EndReason::ProcessExited);
        }
        self.expired(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_without_a_process_expires() {
        let session = LocalSession {
            kind: Kind::Agent,
            updated_at: Timestamp(0),
            ..LocalSession::default()
        };
        assert_eq!(session.overdue(Timestamp(0) + HOUR / 2), None);
        assert_eq!(
            session.overdue(Timestamp(0) + HOUR),
            Some(EndReason::Expired)
        );
    }
}

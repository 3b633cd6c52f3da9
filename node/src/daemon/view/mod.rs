//! The one view of a room, from which every surface is rendered.

mod overlap;
mod warnings;

use std::path::Path;
use std::time::Duration;

use presence_link::RelayStatus;
use presence_proto::room::{Machine, Origin, Problem, Status, Via};
use presence_proto::session::Session;
use presence_proto::state::Work;
use presence_proto::text::RepoPath;

pub use self::warnings::git_advice;
use super::room::LiveRoom;
use crate::api::{
    GitSummary, List, ListedMachine, ListedSession, RelayState, RelaySummary, RoomSummary, SCHEMA,
};
use crate::now;

/// From where, and how widely, a room is looked at.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    /// Overlaps are with this checkout.
    pub root: &'a Path,
    /// Paths to treat as ours although we have not touched them yet.
    pub intended: &'a [RepoPath],
    pub include_offline: bool,
}

impl<'a> Viewpoint<'a> {
    pub fn of(root: &'a Path) -> Self {
        Self { root, intended: &[], include_offline: false }
    }
}

impl LiveRoom {
    pub fn list(&self, viewpoint: Viewpoint) -> List {
        let now = now();
        let summary = self.summary();
        let ours = self.our_side(viewpoint);
        let mut sessions = Vec::new();
        let mut machines = Vec::new();
        let mut add = |name: &str, work: &Work, machine: Option<&Machine>| {
            let is_offline = machine.is_some_and(|machine| machine.status == Status::Offline);
            let mut meetings =
                if is_offline { Default::default() } else { ours.meet(work, machine.is_none()) };
            for (index, session) in in_family_order(&work.sessions) {
                let age = machine
                    .map_or_else(|| now.since(session.updated_at), |machine| machine.age_of(session, now));
                let overlaps = meetings.remove(&index).unwrap_or_default();
                sessions.push(ListedSession { overlaps, ..listed(session, name, machine, age) });
            }
        };
        add(&summary.machine, &self.work, None);
        for machine in self.protocol.machines(now) {
            let name = machine.name.to_string();
            if let Some(work) =
                machine.work.filter(|_| viewpoint.include_offline || machine.status != Status::Offline)
            {
                add(&name, work, Some(&machine));
            }
            machines.push(ListedMachine {
                name,
                status: machine.status,
                via: machine.via,
                verified: is_verified(&machine),
                readable: machine.work.is_some(),
                key_changed: machine.key_changed,
                sessions_total: machine.work.map_or(0, |work| work.sessions_total),
                age_secs: now.since(machine.heard_at).as_secs(),
            });
        }
        let open = self.open_entries();
        List {
            schema: SCHEMA,
            machine: summary.machine.clone(),
            warnings: self.warnings(&summary, &machines),
            sessions,
            machines,
            room: summary,
            journal: self.journal_digest(&open),
            open_entries_total: open.len(),
        }
    }

    /// One of our own sessions, as `list` shows it.
    pub fn listed(&self, id: &str) -> Option<ListedSession> {
        let session = self.work.sessions.iter().find(|session| session.id.as_str() == id)?;
        Some(listed(session, &self.protocol.name().to_string(), None, Duration::ZERO))
    }

    pub fn summary(&self) -> RoomSummary {
        let own = self.protocol.own();
        let relays = self.settings.relays.iter().filter(|_| self.settings.up).map(|url| {
            let (state, problem) = match self.linking.relays.get(url) {
                None => (RelayState::Connecting, None),
                Some(RelayStatus::Linked) => (RelayState::Linked, None),
                Some(RelayStatus::Stock) => (RelayState::Stock, None),
                Some(RelayStatus::Unreachable(why)) => (RelayState::Unreachable, Some(why.clone())),
                Some(RelayStatus::Refused(why)) => (RelayState::Refused, Some(why.clone())),
            };
            RelaySummary { url: url.as_str().trim_end_matches('/').into(), state, problem }
        });
        let problem = self.protocol.problems().find_map(|problem| match problem {
            Problem::Fetch(error) | Problem::Push(error) => Some(git_advice(&self.id, error)),
            _ => None,
        });
        let [fetched_secs_ago, pushed_secs_ago] =
            [own.fetched_at(), own.pushed_at()].map(|at| at.map(|at| now().since(at).as_secs()));
        RoomSummary {
            remote: self.id.clone(),
            machine: self.protocol.name().to_string(),
            up: self.settings.up,
            member: own.accepted(),
            visibility: self.settings.visibility,
            direct: self.settings.direct,
            relays: relays.collect(),
            git: GitSummary { problem, fetched_secs_ago, pushed_secs_ago },
            checkout: self.checkouts.keys().next().cloned(),
        }
    }
}

fn is_verified(machine: &Machine) -> bool {
    matches!(machine.origin, Origin::Signed { .. })
}

/// Each session with its index, and its subagents right after it.
fn in_family_order(sessions: &[Session]) -> Vec<(usize, &Session)> {
    let mut ordered: Vec<_> = sessions.iter().enumerate().collect();
    ordered.sort_by_cached_key(|&(index, session)| {
        let parent =
            session.parent.as_ref().and_then(|id| sessions.iter().position(|parent| parent.id == *id));
        (parent.unwrap_or(index), parent.is_some())
    });
    ordered
}

/// `machine` is `None` for this one.
fn listed(session: &Session, machine_name: &str, machine: Option<&Machine>, age: Duration) -> ListedSession {
    let session = session.clone();
    ListedSession {
        address: format!("{}@{machine_name}", session.name),
        machine: machine_name.into(),
        local: machine.is_none(),
        status: machine.map_or(Status::Live, |machine| machine.status),
        via: machine.map_or(Via::Local, |machine| machine.via),
        verified: machine.is_none_or(is_verified),
        age_secs: age.as_secs(),
        overlaps: Vec::new(),
        id: session.id,
        name: session.name,
        kind: session.kind,
        platform: session.platform,
        user: session.user,
        parent: session.parent,
        forked_from: session.forked_from,
        task: session.task,
        activity: session.activity,
        state: session.state,
        branch: session.branch,
        head: session.head,
        checkout: session.checkout,
        files: session.files,
        files_total: session.files_total,
    }
}

//! Builds the API's documents about a room. Every command, tool and view shows one of these.

mod coverage;
mod entries;
mod hints;
mod links;
mod pairs;
mod plan;
mod remote;
mod skew;
#[cfg(test)]
mod tests;
mod warnings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use presence_proto::room::{Machine, Origin, Room, Status, Via};
use presence_proto::session::Session;
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;

pub use self::entries::listed_entry;
pub use self::hints::announced;
pub use self::links::LinkStatus;
pub use self::warnings::{StoreStatus, unsaved};
use super::checkouts::Checkouts;
use super::overlap::{Comparisons, Known, Overlaps, Sides, their_path};
use crate::api::{
    GitSummary, Glance, List, ListedMachine, ListedSession, ListedShare, RoomSummary, SCHEMA, Seat,
    Selection,
};
use crate::sessions::Sessions;
use crate::settings::RoomSettings;

/// All that is known of a room at one moment.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub remote: &'a str,
    pub settings: &'a RoomSettings,
    pub protocol: &'a Room,
    pub checkouts: &'a Checkouts,
    pub sessions: &'a Sessions,
    pub sides: &'a Sides,
    pub comparisons: &'a Comparisons,
    pub links: &'a LinkStatus,
    pub store: &'a StoreStatus,
    pub now: Timestamp,
}

/// From where, and how widely, a room is looked at.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    /// The checkout whose overlaps are listed.
    pub root: &'a Path,
    /// Paths to treat as ours although we have not touched them yet.
    pub intended: &'a [RepoPath],
    pub selection: Selection,
}

impl<'a> Viewpoint<'a> {
    pub fn of(root: &'a Path) -> Self {
        Self {
            root,
            intended: &[],
            selection: Selection::default(),
        }
    }
}

impl<'a> View<'a> {
    pub fn overlaps(&self, root: &Path, intended: &'a [RepoPath]) -> Overlaps<'a> {
        let known = Known {
            sides: self.sides,
            comparisons: self.comparisons,
            checkout: self.checkouts.get(root),
        };
        Overlaps::of(root, intended, known, self.protocol.name(), self.now)
    }

    pub fn list(&self, viewpoint: Viewpoint) -> List {
        let summary = self.summary();
        let selection = viewpoint.selection;
        let mut overlaps_by_session = BTreeMap::<_, Vec<_>>::new();
        let mut unlisted_overlaps = Vec::new();
        let overlaps = self.overlaps(viewpoint.root, viewpoint.intended);
        for (side, overlap) in overlaps
            .all()
            .filter(|(side, overlap)| !overlaps.is_muted(side, overlap))
        {
            match side.owner(their_path(&overlap)) {
                Some(owner) => overlaps_by_session
                    .entry((side.id.machine(), &owner.id))
                    .or_default()
                    .push(overlaps.overlap(side, overlap)),
                None if overlap.is_quiet => {}
                None => unlisted_overlaps.push(overlaps.row(side, overlap)),
            }
        }
        let mut sessions = Vec::new();
        let mut machines = Vec::new();
        let mut add = |name: &str, of_machine: Vec<&'a Session>, machine: Option<&Machine<'a>>| {
            for session in in_family_order(of_machine) {
                let (age, seat) = match machine {
                    Some(machine) => (machine.age_of(session, self.now), None),
                    None => (self.now.since(session.updated_at), self.seat(&session.id)),
                };
                let overlaps = overlaps_by_session
                    .remove(&(machine.map(|machine| machine.name), &session.id))
                    .unwrap_or_default();

                sessions.push(ListedSession {
                    overlaps,
                    seat,
                    ..listed(session, name, machine, age)
                });
            }
        };
        add(&summary.machine, self.sides.local_sessions(), None);
        for machine in self.protocol.machines(self.now) {
            if let Some(work) = machine.work
                && (selection.all || machine.status != Status::Offline)
            {
                add(
                    &machine.name.to_string(),
                    work.sessions.iter().collect(),
                    Some(&machine),
                );
            }
            let is_over = machine.is_ephemeral() && machine.status == Status::Offline;
            if selection.all || !is_over {
                machines.push(self.machine(&machine));
            }
        }
        let user = self.user(viewpoint.root);
        sessions.retain(|session| !selection.mine || session.belongs_to(user));
        let (collisions, collisions_total) = if selection.pairs {
            self.collisions(viewpoint.root)
        } else {
            (Vec::new(), 0)
        };
        let open = self.open_entries();
        let (journal, open_entries_omitted) = self.journal_digest(&open);
        List {
            schema: SCHEMA,
            machine: summary.machine.clone(),
            warnings: [self.warnings(), overlaps.target_warnings()].concat(),
            seen_from: viewpoint.root.into(),
            uncompared: self.lacks_target(viewpoint.root),
            user: user.cloned(),
            sessions,
            unlisted_overlaps,
            collisions,
            collisions_total,
            shares: self.shares(),
            plan: if selection.plan {
                self.tasks()
            } else {
                Vec::new()
            },
            machines,
            room: summary,
            journal,
            open_entries_total: open.len(),
            open_entries_for_me: open.iter().filter(|held| self.is_for_me(held)).count(),
            open_entries_omitted,
            entries_total: self.protocol.journal().entries().count(),
        }
    }

    fn shares(&self) -> Vec<ListedShare> {
        let (shared, us) = (&self.sides.shared, self.protocol.name());
        shared
            .all(self.now)
            .filter_map(|(id, _)| shared.listed(id, &us, self.now))
            .collect()
    }

    /// The counts for a prompt, with the collisions of every checkout on this machine.
    pub fn glance(&self, root: &Path) -> Glance {
        Glance {
            collisions: self.count_collisions(root),
            ..self.glance_but_for_collisions(root)
        }
    }

    /// The counts for an editor, which keeps only its own checkout compared.
    pub fn glance_at_checkout(&self, root: &Path) -> Glance {
        let overlaps = self.overlaps(root, &[]);
        let sides: BTreeSet<_> = overlaps.collisions().map(|(side, _)| &side.id).collect();
        Glance {
            collisions: sides.len(),
            ..self.glance_but_for_collisions(root)
        }
    }

    fn glance_but_for_collisions(&self, root: &Path) -> Glance {
        let mut list = self.list(Viewpoint::of(root));
        list.drop_repeats();
        Glance::of(&list)
    }

    /// Git's `user.name` at `root`, or else in another checkout.
    fn user(&self, root: &Path) -> Option<&'a Name> {
        let mut sides = self
            .sides
            .at(root)
            .into_iter()
            .chain(self.sides.here().map(|(_, side)| side));
        sides.find_map(|side| side.about.user.as_ref())
    }

    fn seat(&self, id: &str) -> Option<Seat> {
        let session = self.sessions.get(id)?;
        // A subagent runs in its parent's process.
        let host = self.sessions.get(session.family()).unwrap_or(session);
        let (tmux_pane, tmux_socket) = host.pane.clone().map(|pane| (pane.id, pane.socket)).unzip();
        Some(Seat {
            path: session.checkout.clone(),
            pid: host.process.map(|process| process.pid),
            tmux_pane,
            tmux_socket,
            just_finished: session.has_finished,
        })
    }

    /// One of our own sessions, as `list` shows it.
    pub fn listed(&self, id: &str) -> Option<ListedSession> {
        let session = listed(
            self.sides.local_session(id)?,
            &self.protocol.name().to_string(),
            None,
            Duration::ZERO,
        );
        Some(ListedSession {
            seat: self.seat(id),
            ..session
        })
    }

    pub fn summary(&self) -> RoomSummary {
        let own = self.protocol.own();
        let secs_ago = |at: Timestamp| self.now.since(at).as_secs();
        let fetched_secs_ago = own.fetched_at().map(secs_ago);
        let pushed_secs_ago = own.pushed_at().map(secs_ago);
        RoomSummary {
            remote: self.remote.into(),
            machine: self.protocol.name().to_string(),
            up: self.settings.up,
            member: own.accepted(),
            visibility: self.settings.visibility,
            direct: self.settings.direct,
            ephemeral: self.settings.flags.ephemeral,
            titles: self.settings.shares_titles(),
            relays: self.relays().map(|url| self.relay(url)).collect(),
            git: GitSummary {
                problem: self.git_problem(),
                fetched_secs_ago,
                pushed_secs_ago,
            },
            checkout: self.checkouts.keys().next().cloned(),
        }
    }

    fn machine(&self, machine: &Machine) -> ListedMachine {
        ListedMachine {
            name: machine.name.to_string(),
            status: machine.status,
            via: machine.via,
            verified: is_verified(machine),
            readable: machine.work.is_some(),
            undecodable: self.skipped(machine).state,
            key_changed: machine.key_changed,
            sessions_total: machine.work.map_or(0, |work| work.sessions_total),
            age_secs: self.now.since(machine.heard_at).as_secs(),
        }
    }
}

fn is_verified(machine: &Machine) -> bool {
    matches!(machine.origin, Origin::Signed { .. })
}

/// Each session with its subagents right after it.
fn in_family_order(sessions: Vec<&Session>) -> impl Iterator<Item = &Session> {
    let mut ordered: Vec<_> = sessions.iter().copied().enumerate().collect();
    ordered.sort_by_cached_key(|&(index, session)| {
        let parent = session
            .parent
            .as_ref()
            .and_then(|id| sessions.iter().position(|parent| parent.id == *id));
        (parent.unwrap_or(index), parent.is_some())
    });
    ordered.into_iter().map(|(_, session)| session)
}

/// `machine` is `None` for a session on this machine.
fn listed(
    session: &Session,
    machine_name: &str,
    machine: Option<&Machine>,
    age: Duration,
) -> ListedSession {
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
        seat: None,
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

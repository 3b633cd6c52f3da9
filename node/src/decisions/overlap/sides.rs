//! Every checkout in the room, on this machine and on others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use presence_proto::footprint::{Facts, Footprint};
use presence_proto::label::RefName;
use presence_proto::record::Version;
use presence_proto::room::{Machine, Room, Status};
use presence_proto::session::{Kind, Session};
use presence_proto::share::Notice;
use presence_proto::text::Name;
use presence_proto::time::Timestamp;
use presence_proto::unmerged::{Details, Parked};

use super::{About, SharedWork, Side, SideId};
use crate::decisions::describe::rank;

#[derive(Default)]
pub struct Sides {
    here: BTreeMap<PathBuf, Arc<Side>>,
    elsewhere: BTreeMap<RefName, Peer>,
    pub shared: SharedWork,
    /// This counts the changes to what this machine has shared.
    shared_revision: u64,
    protocol_revision: Option<u64>,
    branches_revision: u64,
    /// This counts the changes to `here`.
    local_revision: u64,
    /// This counts the changes that call for new comparisons.
    generation: u64,
}

/// One other machine's checkouts.
#[derive(Default)]
struct Peer {
    sides: Vec<Arc<Side>>,
    /// Parked checkouts that it has not read or has no room to describe, or that we cannot decode.
    unknown_parked: u32,
    read_from: ReadFrom,
}

/// What a machine's sides were made from. They are made again when any of it changes.
#[derive(Default, PartialEq)]
struct ReadFrom {
    state: Version,
    is_offline: bool,
    parked: Option<Version>,
}

impl Sides {
    pub fn at(&self, root: &Path) -> Option<&Arc<Side>> {
        self.here.get(root)
    }

    pub fn here(&self) -> impl Iterator<Item = (&PathBuf, &Arc<Side>)> {
        self.here.iter()
    }

    /// The checkouts that have a session or parked work, this machine's first.
    pub fn counted(&self) -> impl Iterator<Item = &Arc<Side>> {
        let elsewhere = self.elsewhere.values().flat_map(|peer| &peer.sides);
        self.here
            .values()
            .chain(elsewhere)
            .filter(|side| side.source.is_some())
    }

    pub fn unknown_parked(&self) -> impl Iterator<Item = (&RefName, u32)> {
        self.elsewhere
            .iter()
            .map(|(name, peer)| (name, peer.unknown_parked))
            .filter(|(_, count)| *count > 0)
    }

    /// This machine's sessions, in the order in which they are listed.
    pub fn local_sessions(&self) -> Vec<&Session> {
        let mut sessions: Vec<_> = self.here.values().flat_map(|side| &side.sessions).collect();
        sessions.sort_by_key(|session| rank(session));
        sessions
    }

    pub fn local_session(&self, id: &str) -> Option<&Session> {
        self.here
            .values()
            .flat_map(|side| &side.sessions)
            .find(|session| *session.id == *id)
    }

    pub fn local_revision(&self) -> u64 {
        self.local_revision
    }

    pub fn shared_revision(&self) -> u64 {
        self.shared_revision
    }

    pub fn set_shared_here(&mut self, notices: Vec<Notice>) {
        if self.shared.set_here(notices) {
            self.shared_revision += 1;
        }
    }

    pub(super) fn generation(&self) -> u64 {
        self.generation
    }

    /// Branches are not kept here, since each checkout sees its own. A change to them calls for
    /// comparisons too.
    pub fn follow_branches(&mut self, revision: u64) {
        if revision != self.branches_revision {
            self.branches_revision = revision;
            self.generation += 1;
        }
    }

    /// `None` removes the checkout.
    pub fn set_here(&mut self, root: &Path, side: Option<Side>) {
        let is_same = self
            .at(root)
            .zip(side.as_ref())
            .is_some_and(|(old, new)| old.compares_as(new));
        if !is_same {
            self.generation += 1;
        }
        self.local_revision += 1;
        match side {
            Some(side) => self.here.insert(root.into(), Arc::new(side)),
            None => self.here.remove(root),
        };
    }

    pub fn set_elsewhere(&mut self, machine: &RefName, sides: Vec<Arc<Side>>) {
        let earlier = &mut self.elsewhere.entry(machine.clone()).or_default().sides;
        let is_same = earlier.len() == sides.len()
            && earlier
                .iter()
                .zip(&sides)
                .all(|(old, new)| old.compares_as(new));
        if !is_same {
            self.generation += 1;
        }
        *earlier = sides;
    }

    /// Takes in what has changed on the other machines.
    pub fn follow(&mut self, protocol: &Room, now: Timestamp) {
        if self.protocol_revision.replace(protocol.revision()) == Some(protocol.revision()) {
            return;
        }
        self.shared.follow(protocol, now);
        let mut readable = BTreeSet::new();
        for machine in protocol
            .machines(now)
            .filter(|machine| machine.work.is_some())
        {
            readable.insert(machine.name);
            let read_from = ReadFrom {
                state: machine.version,
                is_offline: machine.status == Status::Offline,
                parked: machine.parked_version(),
            };
            let known = self.elsewhere.get(machine.name);
            if known.is_some_and(|peer| peer.read_from == read_from) {
                continue;
            }
            let parked = machine.parked();
            let unknown_parked = match &parked {
                Ok(parked) => parked.total - parked.checkouts.len() as u32,
                Err(_) => 1,
            };
            let sides = sides_of(&machine, parked.unwrap_or_default(), now);
            self.set_elsewhere(machine.name, sides);
            let peer = self.elsewhere.entry(machine.name.clone()).or_default();
            peer.unknown_parked = unknown_parked;
            peer.read_from = read_from;
        }
        self.generation += self
            .elsewhere
            .extract_if(.., |name, _| !readable.contains(name))
            .count() as u64;
    }

    /// Forgets the other machines' parked work that has lain too long.
    pub fn expire(&mut self, now: Timestamp) {
        for peer in self.elsewhere.values_mut() {
            self.generation += peer
                .sides
                .extract_if(.., |side| side.has_expired(now))
                .count() as u64;
        }
    }
}

/// The sessions of a machine that is offline are gone, and leave their work parked.
fn sides_of(machine: &Machine, parked: Parked, now: Timestamp) -> Vec<Arc<Side>> {
    let by_our_clock = |updated_at| {
        now - machine.age_of(
            &Session {
                updated_at,
                ..Session::default()
            },
            now,
        )
    };
    let id = |checkout: Option<Name>| SideId::Elsewhere(machine.name.clone(), checkout);
    let mut by_checkout = BTreeMap::<_, Vec<_>>::new();
    for session in machine.work.iter().flat_map(|work| &work.sessions) {
        let session = Session {
            updated_at: by_our_clock(session.updated_at),
            ..session.clone()
        };
        by_checkout
            .entry(session.checkout.clone())
            .or_default()
            .push(session);
    }
    let mut sides = Vec::new();
    for checkout in parked.checkouts {
        let name = Some(checkout.checkout);
        if by_checkout.contains_key(&name) {
            continue;
        }
        let about = About {
            user: checkout.user,
            branch: checkout.branch,
            head: checkout.head,
            changed_at: by_our_clock(checkout.changed_at),
            has_unpushed: Some(checkout.details.has_unpushed),
            shapes: checkout.shapes,
            title: None,
        };
        sides.push(Side::checkout(
            id(name),
            Vec::new(),
            with_facts(checkout.footprint, &checkout.facts, &checkout.details),
            about,
            now,
        ));
    }
    for (checkout, mut sessions) in by_checkout {
        let footprint = checkout
            .as_ref()
            .and_then(|checkout| machine.work?.footprints.get(checkout))
            .cloned();
        let details = checkout.as_ref().and_then(|name| machine.details(name));
        // The checkout's own session is dated by its last save.
        let latest = sessions
            .iter()
            .max_by_key(|session| (session.kind == Kind::Checkout, session.updated_at))
            .cloned();
        let Session {
            user,
            branch,
            head,
            updated_at: changed_at,
            ..
        } = latest.unwrap_or_default();
        let about = About {
            user,
            branch,
            head,
            changed_at,
            has_unpushed: details.as_ref().map(|details| details.has_unpushed),
            shapes: checkout.as_ref().and_then(|name| machine.shapes(name)),
            title: None,
        };
        let facts = checkout.as_ref().map(|name| machine.facts(name));
        let footprint = with_facts(
            footprint.unwrap_or_default(),
            &facts.unwrap_or_default(),
            &details.unwrap_or_default(),
        );
        if machine.status == Status::Offline {
            sessions.clear();
        }
        sessions.shrink_to_fit();
        sides.push(Side::checkout(
            id(checkout),
            sessions,
            footprint,
            about,
            now,
        ));
    }
    sides
        .into_iter()
        .filter(|side| side.source.is_some())
        .map(Arc::new)
        .collect()
}

/// A footprint without facts is shared with the protocol, and not copied.
fn with_facts(footprint: Arc<Footprint>, facts: &Facts, details: &Details) -> Arc<Footprint> {
    if facts.is_empty() && details.breaks.is_empty() {
        return footprint;
    }
    Arc::new(footprint.with_facts(facts, &details.breaks))
}

//! Who works where: every checkout in the room, on this machine and on others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use presence_proto::footprint::Footprint;
use presence_proto::label::RefName;
use presence_proto::record::Version;
use presence_proto::room::{Room, Status};
use presence_proto::session::{Kind, Session};
use presence_proto::state::Work;
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;

use crate::daemon::describe::rank;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SideId {
    /// `None` for this one.
    pub machine: Option<RefName>,
    /// `None` for Harnery, which names no checkouts.
    pub checkout: Option<Name>,
}

/// One checkout's unmerged work, and the sessions that do it.
#[derive(Debug)]
pub struct Side {
    pub id: SideId,
    pub sessions: Vec<Session>,
    pub footprint: Arc<Footprint>,
    /// On this machine, the footprint's paths that git passes through a filter.
    pub filtered: BTreeSet<String>,
    /// Paths that a session lists and the footprint lacks: announced, or about to be edited.
    pub(super) pending: BTreeSet<RepoPath>,
}

impl Side {
    pub fn new(id: SideId, sessions: Vec<Session>, footprint: Arc<Footprint>) -> Self {
        let listed = sessions.iter().flat_map(|session| &session.files);
        let pending = listed.filter(|path| footprint.file(path).is_none()).cloned().collect();
        Self { id, sessions, footprint, filtered: BTreeSet::new(), pending }
    }

    pub fn has_changed(&self, path: &str) -> bool {
        self.footprint.file(path).is_some()
    }

    /// The sessions whose work `path` is. Where no agent or person lists it, it may be anyone's there.
    pub fn owners<'a>(&'a self, path: &RepoPath) -> impl Iterator<Item = &'a Session> {
        let is_named = self.sessions.iter().any(|it| it.kind != Kind::Checkout && it.files.contains(path));
        self.sessions
            .iter()
            .filter(move |it| (!is_named && it.kind != Kind::Subagent) || it.files.contains(path))
    }

    /// What a comparison takes from it.
    fn comparable(&self) -> (&SideId, &Arc<Footprint>, bool) {
        (&self.id, &self.footprint, self.sessions.is_empty())
    }
}

#[derive(Default)]
pub struct Sides {
    here: BTreeMap<PathBuf, Arc<Side>>,
    /// Of the machines that are not offline, with the version of the state that they came from.
    elsewhere: BTreeMap<RefName, (Version, Vec<Arc<Side>>)>,
    protocol_revision: Option<u64>,
    /// Counts the changes to `here`.
    local_revision: u64,
    /// Counts the changes that call for new comparisons.
    generation: u64,
}

impl Sides {
    pub fn at(&self, root: &Path) -> Option<&Side> {
        self.here.get(root).map(Arc::as_ref)
    }

    pub fn here(&self) -> impl Iterator<Item = (&PathBuf, &Arc<Side>)> {
        self.here.iter()
    }

    /// This machine's first.
    pub fn with_sessions(&self) -> impl Iterator<Item = &Arc<Side>> {
        let elsewhere = self.elsewhere.values().flat_map(|(_, sides)| sides);
        self.here.values().chain(elsewhere).filter(|side| !side.sessions.is_empty())
    }

    /// This machine's, in the order in which they are listed.
    pub fn local_sessions(&self) -> Vec<&Session> {
        let mut sessions: Vec<_> = self.here.values().flat_map(|side| &side.sessions).collect();
        sessions.sort_by_key(|session| rank(session));
        sessions
    }

    pub fn local_session(&self, id: &str) -> Option<&Session> {
        self.here.values().flat_map(|side| &side.sessions).find(|session| *session.id == *id)
    }

    pub fn local_revision(&self) -> u64 {
        self.local_revision
    }

    pub(super) fn generation(&self) -> u64 {
        self.generation
    }

    /// `None` removes the checkout.
    pub fn set_here(&mut self, root: &Path, side: Option<Side>) {
        let is_same = self.at(root).map(Side::comparable) == side.as_ref().map(Side::comparable);
        self.generation += u64::from(!is_same);
        self.local_revision += 1;
        match side {
            Some(side) => self.here.insert(root.into(), Arc::new(side)),
            None => self.here.remove(root),
        };
    }

    pub fn set_elsewhere(&mut self, machine: &RefName, version: Version, sides: Vec<Arc<Side>>) {
        let earlier = self.elsewhere.get(machine).map_or(&[][..], |(_, sides)| sides);
        let is_same = earlier.iter().map(|it| it.comparable()).eq(sides.iter().map(|it| it.comparable()));
        self.generation += u64::from(!is_same);
        self.elsewhere.insert(machine.clone(), (version, sides));
    }

    /// Takes in what has changed on the other machines.
    pub fn follow(&mut self, protocol: &Room, now: Timestamp) {
        if self.protocol_revision.replace(protocol.revision()) == Some(protocol.revision()) {
            return;
        }
        let mut present = BTreeSet::new();
        for machine in protocol.machines(now).filter(|machine| machine.status != Status::Offline) {
            let Some(work) = machine.work else { continue };
            present.insert(machine.name);
            if self.elsewhere.get(machine.name).is_none_or(|(version, _)| *version != machine.version) {
                self.set_elsewhere(machine.name, machine.version, sides_of(machine.name, work));
            }
        }
        self.generation += self.elsewhere.extract_if(.., |name, _| !present.contains(name)).count() as u64;
    }
}

fn sides_of(machine: &RefName, work: &Work) -> Vec<Arc<Side>> {
    let mut by_checkout = BTreeMap::<_, Vec<_>>::new();
    for session in &work.sessions {
        by_checkout.entry(session.checkout.clone()).or_default().push(session.clone());
    }
    let side = |(checkout, sessions): (Option<Name>, _)| {
        let footprint = checkout.as_ref().and_then(|checkout| work.footprints.get(checkout)).cloned();
        let id = SideId { machine: Some(machine.clone()), checkout };
        Arc::new(Side::new(id, sessions, footprint.unwrap_or_default()))
    };
    by_checkout.into_iter().map(side).collect()
}

//! Which sessions' work meets that of one checkout. Computed here, by the reader, and only advice.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use presence_proto::footprint::Footprint;
use presence_proto::overlap::{Level, Overlap};
use presence_proto::room::{Machine, Status};
use presence_proto::session::Kind;
use presence_proto::state::Work;
use presence_proto::text::{Name, RepoPath};

use super::{Viewpoint, listed};
use crate::api::{ListedSession, Meeting};
use crate::checkout::Comparer;
use crate::daemon::room::{LiveRoom, checkout_id};
use crate::now;

pub struct OurSide<'a> {
    comparer: Option<&'a RefCell<Comparer>>,
    checkout: Name,
    footprint: Arc<Footprint>,
    /// The footprint's paths, and those that our sessions have announced or are about to edit.
    paths: BTreeSet<&'a RepoPath>,
}

impl LiveRoom {
    /// Only the sessions of `list` that have an overlap: what a hook can afford at every edit.
    pub fn overlapping(&self, viewpoint: Viewpoint) -> Vec<ListedSession> {
        let (ours, mut found) = (self.our_side(viewpoint), Vec::new());
        let mut add = |name: &dyn Display, work: &Work, machine: Option<&Machine>| {
            found.extend(ours.meet(work, machine.is_none()).into_iter().map(|(index, overlaps)| {
                let session = listed(&work.sessions[index], &name.to_string(), machine, Duration::ZERO);
                ListedSession { overlaps, ..session }
            }));
        };
        add(&self.protocol.name(), &self.work, None);
        for machine in self.protocol.machines(now()).filter(|machine| machine.status != Status::Offline) {
            machine.work.inspect(|work| add(machine.name, work, Some(&machine)));
        }
        found
    }

    pub(super) fn our_side<'a>(&'a self, viewpoint: Viewpoint<'a>) -> OurSide<'a> {
        let footprint = self.snapshot(viewpoint.root).map(|snapshot| &snapshot.footprint);
        let checkout = checkout_id(self, viewpoint.root);
        let sessions =
            self.work.sessions.iter().filter(|session| session.checkout.as_ref() == Some(&checkout));
        let changed = footprint.into_iter().flat_map(|footprint| footprint.paths());
        let paths =
            changed.chain(sessions.flat_map(|session| &session.files)).chain(viewpoint.intended).collect();
        let comparer = self.checkouts.get(viewpoint.root).map(|checkout| &checkout.comparer);
        OurSide { comparer, footprint: footprint.cloned().unwrap_or_default(), checkout, paths }
    }
}

impl OurSide<'_> {
    /// By the index of each of `work`'s sessions that we meet.
    pub fn meet(&self, work: &Work, is_local: bool) -> BTreeMap<usize, Vec<Meeting>> {
        let mut meetings = BTreeMap::<_, Vec<_>>::new();
        if self.paths.is_empty() {
            return meetings;
        }
        let checkouts: BTreeSet<_> = work.sessions.iter().map(|session| session.checkout.as_ref()).collect();
        for checkout in
            checkouts.into_iter().filter(|checkout| !is_local || *checkout != Some(&self.checkout))
        {
            let sessions: Vec<_> = work
                .sessions
                .iter()
                .enumerate()
                .filter(|(_, session)| session.checkout.as_ref() == checkout)
                .collect();
            let footprint = checkout.and_then(|checkout| work.footprints.get(checkout));
            let named = sessions.iter().flat_map(|(_, session)| &session.files);
            for Overlap { level, path, symbol } in self.overlaps(footprint.map(Arc::as_ref), named) {
                // Where no agent or person has named the file, it may be anyone's in that checkout.
                let is_named = sessions
                    .iter()
                    .any(|(_, session)| session.kind != Kind::Checkout && session.files.contains(&path));
                for (index, session) in &sessions {
                    if session.files.contains(&path) || (!is_named && session.kind != Kind::Subagent) {
                        meetings.entry(*index).or_default().push(Meeting {
                            level,
                            path: path.clone(),
                            symbol: symbol.clone(),
                        });
                    }
                }
            }
        }
        meetings
    }

    fn overlaps<'t>(
        &self,
        theirs: Option<&'t Footprint>,
        named: impl Iterator<Item = &'t RepoPath>,
    ) -> impl Iterator<Item = Overlap> {
        let compared = self.comparer.zip(theirs).map_or_else(Vec::new, |(comparer, theirs)| {
            comparer.borrow_mut().overlaps(&self.footprint, theirs)
        });
        let mut found: BTreeMap<_, _> =
            compared.into_iter().map(|overlap| (overlap.path.clone(), overlap)).collect();
        // For a file in both footprints their verdict stands, also if it is that the changes agree.
        let was_compared = |path: &RepoPath| {
            self.footprint.file(path).is_some() && theirs.is_some_and(|theirs| theirs.file(path).is_some())
        };
        let their_paths = theirs.into_iter().flat_map(Footprint::paths).chain(named);
        for path in their_paths.filter(|path| self.paths.contains(path) && !was_compared(path)) {
            found.entry(path.clone()).or_insert_with(|| Overlap {
                level: Level::File,
                path: path.clone(),
                symbol: None,
            });
        }
        found.into_values()
    }
}

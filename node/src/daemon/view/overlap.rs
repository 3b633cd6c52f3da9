//! Which sessions' work meets that of one checkout. Computed here, by the reader, and only advice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use presence_proto::footprint::Footprint;
use presence_proto::overlap::{Level, Overlap};
use presence_proto::session::Kind;
use presence_proto::state::Work;
use presence_proto::text::{Name, RepoPath};

use super::Viewpoint;
use crate::api::Meeting;
use crate::checkout::Comparer;
use crate::daemon::room::{LiveRoom, checkout_id};

pub struct OurSide<'a> {
    room: &'a LiveRoom,
    viewpoint: Viewpoint<'a>,
    checkout: Name,
    footprint: Arc<Footprint>,
    /// The footprint's paths, and those that our sessions have announced or are about to edit.
    paths: BTreeSet<&'a RepoPath>,
}

impl LiveRoom {
    pub(super) fn our_side<'a>(&'a self, viewpoint: Viewpoint<'a>) -> OurSide<'a> {
        let footprint = self.snapshot(viewpoint.root).map(|snapshot| &snapshot.footprint);
        let checkout = checkout_id(self, viewpoint.root);
        let sessions =
            self.work.sessions.iter().filter(|session| session.checkout.as_ref() == Some(&checkout));
        let changed = footprint.into_iter().flat_map(|footprint| footprint.paths());
        let paths =
            changed.chain(sessions.flat_map(|session| &session.files)).chain(viewpoint.intended).collect();
        OurSide { room: self, viewpoint, footprint: footprint.cloned().unwrap_or_default(), checkout, paths }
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
            let listed = sessions.iter().flat_map(|(_, session)| &session.files);
            for Overlap { level, path, symbol } in self.overlaps(footprint.map(Arc::as_ref), listed) {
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
        listed: impl Iterator<Item = &'t RepoPath>,
    ) -> impl Iterator<Item = Overlap> {
        let compared = theirs.map(|theirs| self.compare(theirs)).unwrap_or_default();
        let mut found: BTreeMap<_, _> =
            compared.into_iter().map(|overlap| (overlap.path.clone(), overlap)).collect();
        // For a file in both footprints their verdict stands, also if it is that the changes agree.
        let was_compared = |path: &RepoPath| {
            self.footprint.file(path).is_some() && theirs.is_some_and(|theirs| theirs.file(path).is_some())
        };
        let their_paths = theirs.into_iter().flat_map(Footprint::paths).chain(listed);
        for path in their_paths.filter(|path| self.paths.contains(path) && !was_compared(path)) {
            found.entry(path.clone()).or_insert_with(|| Overlap {
                level: Level::File,
                path: path.clone(),
                symbol: None,
            });
        }
        found.into_values()
    }

    fn compare(&self, theirs: &Footprint) -> Vec<Overlap> {
        let Some(checkout) =
            self.room.checkouts.get(self.viewpoint.root).filter(|_| !self.footprint.is_empty())
        else {
            return Vec::new();
        };
        let mut comparer = checkout.comparer.borrow_mut();
        if comparer.is_none() {
            *comparer = Comparer::open(self.viewpoint.root).ok();
        }
        comparer.as_mut().map(|comparer| comparer.overlaps(&self.footprint, theirs)).unwrap_or_default()
    }
}

//! The overlaps of every checkout on this machine.

use std::collections::BTreeSet;
use std::path::Path;

use presence_proto::text::RepoPath;

use super::View;
use crate::api::OverlapRow;
use crate::daemon::overlap::Overlaps;
use crate::sessions::is_within;

/// For a view that stays open, whose rows are made again at each change.
const MAX_COLLISIONS: usize = 100;

impl<'a> View<'a> {
    /// The rows that are more than a shared file, and neither quiet nor muted; and how many those are.
    pub(super) fn collisions(&self, first: &Path) -> (Vec<OverlapRow>, usize) {
        let each = self.overlaps_of_each(first);
        let all = || each.iter().flat_map(|of_one| of_one.collisions().map(move |found| (of_one, found)));
        let rows =
            all().take(MAX_COLLISIONS).map(|(of_one, (side, finding))| of_one.row(side, finding.clone()));
        (rows.collect(), all().count())
    }

    /// Up to `limit` rows within `scope`. Collisions are taken first.
    pub fn all_overlaps(&self, first: &Path, scope: &[RepoPath], limit: usize) -> Vec<OverlapRow> {
        let each = self.overlaps_of_each(first);
        let collisions =
            each.iter().flat_map(|it| it.collisions().map(move |(side, found)| (it, side, found.clone())));
        let others = each.iter().flat_map(|it| it.all().map(move |(side, found)| (it, side, found)));
        let others = others.filter(|(of_one, side, finding)| !of_one.is_collision(side, finding));
        let wanted = collisions.chain(others).filter(|(_, _, finding)| is_within(&finding.path, scope));
        wanted.take(limit).map(|(of_one, side, finding)| of_one.row(side, finding)).collect()
    }

    /// Where two of our checkouts meet, only the earlier has that contact. `first` is the earliest, and
    /// those that have a session or parked work follow.
    fn overlaps_of_each(&self, first: &Path) -> Vec<Overlaps<'a>> {
        let mut checkouts: Vec<_> = self.sides.here().collect();
        checkouts.sort_by_key(|(root, side)| (*root != first, side.source.is_none()));
        let mut earlier = BTreeSet::new();
        let each = checkouts.into_iter().map(|(root, side)| {
            let mut overlaps = Overlaps { pair: Some((root, side)), ..self.overlaps(root, &[]) };
            overlaps.contacts.retain(|contact| !earlier.contains(&contact.side.id));
            earlier.insert(&side.id);
            overlaps
        });
        each.collect()
    }
}

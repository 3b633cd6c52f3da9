//! The overlaps of every checkout on this machine.

use std::path::Path;

use presence_proto::text::RepoPath;
use presence_repo::compare::overlap::Overlap;
use presence_repo::paths::is_within;

use super::View;
use crate::api::OverlapRow;
use crate::decisions::overlap::{Overlaps, Side, their_path};

/// For a view that stays open, whose rows are made again at each change.
const MAX_COLLISIONS: usize = 100;

/// What each checkout meets. Where two of ours meet, the earlier one tells of it, unless it has muted that.
struct Each<'a>(Vec<Overlaps<'a>>);

impl<'a> View<'a> {
    /// The rows that are more than a shared file, and neither quiet nor muted; and how many those are.
    pub(super) fn collisions(&self, first: &Path) -> (Vec<OverlapRow>, usize) {
        let each = self.overlaps_of_each(first);
        let rows = each
            .collisions()
            .take(MAX_COLLISIONS)
            .map(|(of_one, side, it)| of_one.row(side, it.clone()));
        (rows.collect(), each.collisions().count())
    }

    /// Up to `limit` rows within `scope`. Collisions are taken first.
    pub fn all_overlaps(&self, first: &Path, scope: &[RepoPath], limit: usize) -> Vec<OverlapRow> {
        let each = self.overlaps_of_each(first);
        let collisions = each
            .collisions()
            .map(|(of_one, side, finding)| (of_one, side, finding.clone()));
        let wanted = collisions
            .chain(each.others())
            .filter(|(_, _, finding)| is_within(&finding.path, scope));
        wanted
            .take(limit)
            .map(|(of_one, side, finding)| of_one.row(side, finding))
            .collect()
    }

    /// `first` is the earliest, and those that have a session or parked work follow.
    fn overlaps_of_each(&self, first: &Path) -> Each<'a> {
        let mut checkouts: Vec<_> = self.sides.here().collect();
        checkouts.sort_by_key(|(root, side)| (*root != first, side.source.is_none()));
        let mut each = Vec::<Overlaps>::new();
        for (root, _) in checkouts {
            let mut overlaps = Overlaps {
                named_root: Some(root),
                ..self.overlaps(root, &[])
            };
            let has_mutes =
                |earlier: &Overlaps| earlier.checkout.is_some_and(|it| !it.mutes.is_empty());
            overlaps
                .by_side
                .retain(|contact| of_side(&each, contact.side).is_none_or(has_mutes));
            each.push(overlaps);
        }
        Each(each)
    }
}

impl<'a> Each<'a> {
    fn collisions(&self) -> impl Iterator<Item = (&Overlaps<'a>, &'a Side, &'a Overlap)> {
        self.0.iter().enumerate().flat_map(move |(place, of_one)| {
            let own = of_one
                .collisions()
                .filter(move |(side, finding)| self.is_told_at(place, side, finding));
            own.map(move |(side, finding)| (of_one, side, finding))
        })
    }

    fn others(&self) -> impl Iterator<Item = (&Overlaps<'a>, &'a Side, Overlap)> {
        self.0.iter().enumerate().flat_map(move |(place, of_one)| {
            let own = of_one.all().filter(move |(side, finding)| {
                !of_one.is_collision(side, finding) && self.is_told_at(place, side, finding)
            });
            own.map(move |(side, finding)| (of_one, side, finding))
        })
    }

    fn is_told_at(&self, place: usize, side: &Side, finding: &Overlap) -> bool {
        let pair = of_side(&self.0[..place], side).zip(self.0[place].ours);
        pair.is_none_or(|(earlier, ours)| earlier.has_muted(ours, their_path(finding)))
    }
}

fn of_side<'s, 'a>(all: &'s [Overlaps<'a>], side: &Side) -> Option<&'s Overlaps<'a>> {
    all.iter()
        .find(|overlaps| overlaps.ours.is_some_and(|ours| ours.id == side.id))
}

//! The overlaps of every checkout on this machine.

use std::path::Path;

use presence_proto::text::RepoPath;
use presence_repo::compare::overlap::Overlap;
use presence_repo::paths::is_within;

use super::View;
use crate::api::OverlapRow;
use crate::decisions::overlap::{Overlaps, Side, their_path};

/// A view that stays open has its rows made again at each change, so their number is limited.
const MAX_COLLISIONS: usize = 100;

/// The overlaps of each checkout. Where two of our checkouts overlap, the earlier one reports it,
/// unless it has muted that overlap.
struct OverlapsByCheckout<'a>(Vec<Overlaps<'a>>);

impl<'a> View<'a> {
    /// The rows that are more than a shared file, and neither quiet nor muted; and how many those are.
    pub(super) fn collisions(&self, first: &Path) -> (Vec<OverlapRow>, usize) {
        let each = self.overlaps_of_each(first);
        let rows = each
            .collisions()
            .take(MAX_COLLISIONS)
            .map(|(ours, side, overlap)| ours.row(side, overlap.clone()));
        (rows.collect(), each.collisions().count())
    }

    /// Up to `limit` rows within `scope`. Collisions are taken first.
    pub fn all_overlaps(&self, first: &Path, scope: &[RepoPath], limit: usize) -> Vec<OverlapRow> {
        let each = self.overlaps_of_each(first);
        let collisions = each
            .collisions()
            .map(|(ours, side, overlap)| (ours, side, overlap.clone()));
        let wanted = collisions
            .chain(each.others())
            .filter(|(_, _, overlap)| is_within(&overlap.path, scope));
        wanted
            .take(limit)
            .map(|(ours, side, overlap)| ours.row(side, overlap))
            .collect()
    }

    /// The checkout at `first` comes first, and then those that have a session or parked work
    /// follow.
    fn overlaps_of_each(&self, first: &Path) -> OverlapsByCheckout<'a> {
        let mut checkouts: Vec<_> = self.sides.here().collect();
        checkouts.sort_by_key(|(root, side)| (*root != first, side.source.is_none()));
        let mut each = Vec::<Overlaps>::new();
        for (root, _) in checkouts {
            let mut overlaps = Overlaps {
                named_root: Some(root),
                ..self.overlaps(root, &[])
            };
            let has_mutes = |earlier: &Overlaps| {
                earlier
                    .checkout
                    .is_some_and(|checkout| !checkout.mutes.is_empty())
            };
            overlaps
                .by_side
                .retain(|with_side| of_side(&each, with_side.side).is_none_or(has_mutes));
            each.push(overlaps);
        }
        OverlapsByCheckout(each)
    }
}

impl<'a> OverlapsByCheckout<'a> {
    fn collisions(&self) -> impl Iterator<Item = (&Overlaps<'a>, &'a Side, &'a Overlap)> {
        self.0.iter().enumerate().flat_map(move |(place, ours)| {
            let own = ours
                .collisions()
                .filter(move |(side, overlap)| self.is_told_at(place, side, overlap));
            own.map(move |(side, overlap)| (ours, side, overlap))
        })
    }

    fn others(&self) -> impl Iterator<Item = (&Overlaps<'a>, &'a Side, Overlap)> {
        self.0.iter().enumerate().flat_map(move |(place, ours)| {
            let own = ours.all().filter(move |(side, overlap)| {
                !ours.is_collision(side, overlap) && self.is_told_at(place, side, overlap)
            });
            own.map(move |(side, overlap)| (ours, side, overlap))
        })
    }

    fn is_told_at(&self, place: usize, side: &Side, overlap: &Overlap) -> bool {
        let pair = of_side(&self.0[..place], side).zip(self.0[place].ours);
        pair.is_none_or(|(earlier, ours)| earlier.has_muted(ours, their_path(overlap)))
    }
}

fn of_side<'s, 'a>(all: &'s [Overlaps<'a>], side: &Side) -> Option<&'s Overlaps<'a>> {
    all.iter()
        .find(|overlaps| overlaps.ours.is_some_and(|ours| ours.id == side.id))
}

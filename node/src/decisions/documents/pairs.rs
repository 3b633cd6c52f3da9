//! The overlaps of every checkout on this machine.

use std::cmp::Reverse;
use std::path::Path;

use presence_proto::text::RepoPath;
use presence_repo::compare::overlap::Overlap;
use presence_repo::paths::is_within;

use super::View;
use crate::api::{OverlapGroup, OverlapRow, Precedence, Source};
use crate::decisions::overlap::{Overlaps, Side, their_path};

/// A view that stays open has its rows made again at each change, so their number is limited.
const MAX_COLLISIONS: usize = 100;
const MAX_ROWS_OF_COLLISION: usize = 8;

/// The overlaps of one checkout with one other side that are more than a shared file, and neither
/// quiet nor muted.
struct Collision<'s, 'a> {
    ours: &'s Overlaps<'a>,
    side: &'a Side,
    overlaps: Vec<&'a Overlap>,
}

/// The overlaps of each checkout. Where two of our checkouts overlap, the earlier one reports it,
/// unless it has muted that overlap.
struct OverlapsByCheckout<'a>(Vec<Overlaps<'a>>);

impl<'a> View<'a> {
    /// Returns the most pressing collisions, and how many there are in all.
    pub(super) fn collisions(&self, first: &Path) -> (Vec<OverlapGroup>, usize) {
        let each = self.overlaps_of_each(first);
        let collisions = each.collisions();
        let total = collisions.len();
        let kept = collisions.into_iter().take(MAX_COLLISIONS);
        (kept.map(Collision::into_group).collect(), total)
    }

    pub(super) fn count_collisions(&self, first: &Path) -> usize {
        self.overlaps_of_each(first).collisions().len()
    }

    /// Up to `limit` rows within `scope`. The most pressing collisions are taken first.
    pub fn all_overlaps(&self, first: &Path, scope: &[RepoPath], limit: usize) -> Vec<OverlapRow> {
        let each = self.overlaps_of_each(first);
        let collisions = each.collisions().into_iter().flat_map(|collision| {
            let overlaps = collision.overlaps.into_iter();
            overlaps.map(move |overlap| (collision.ours, collision.side, overlap.clone()))
        });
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

impl Collision<'_, '_> {
    fn precedence(&self) -> Precedence {
        let source = self.side.source.unwrap_or(Source::Session);
        let commits = self
            .overlaps
            .iter()
            .filter_map(|overlap| overlap.commit.as_ref());
        let latest = commits.map(|commit| commit.at).max();
        let age = self
            .ours
            .now
            .since(latest.unwrap_or(self.side.about.changed_at));
        Precedence::of_collision(source, age.as_secs())
    }

    fn into_group(mut self) -> OverlapGroup {
        self.overlaps
            .sort_by_key(|overlap| (Reverse(overlap.level), &overlap.path));
        let kept = self.overlaps.iter().take(MAX_ROWS_OF_COLLISION);
        let rows = kept.map(|&overlap| self.ours.row(self.side, overlap.clone()));
        OverlapGroup {
            rows: rows.collect(),
            rows_total: self.overlaps.len(),
        }
    }
}

impl<'a> OverlapsByCheckout<'a> {
    /// The most pressing collision comes first.
    fn collisions(&self) -> Vec<Collision<'_, 'a>> {
        let mut collisions = Vec::new();
        for (place, ours) in self.0.iter().enumerate() {
            let told = ours
                .collisions()
                .filter(|(side, overlap)| self.is_told_at(place, side, overlap));
            let told: Vec<_> = told.collect();
            for with_side in told.chunk_by(|(one, _), (next, _)| one.id == next.id) {
                collisions.push(Collision {
                    ours,
                    side: with_side[0].0,
                    overlaps: with_side.iter().map(|&(_, overlap)| overlap).collect(),
                });
            }
        }
        collisions.sort_by_cached_key(Collision::precedence);
        collisions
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

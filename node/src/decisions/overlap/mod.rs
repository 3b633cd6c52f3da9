//! Where the work of one checkout overlaps that of others. It is only ever advice.
//!
//! A *side* is one body of unmerged work (`side`): a checkout (`sides`), a branch or the trunk.
//! Comparing two reads git objects, so another thread does it (`job`, `worker`), and the results
//! are kept (`comparisons`). This module only reads those, and adds the few paths that a session
//! has named but not yet changed. `shared` knows which sides can be read from here, and `choice`
//! which one a user means. `scope` narrows an answer to some sides, and `verdict` decides whether
//! it may be called clear.

mod choice;
mod comparisons;
mod duplicates;
mod job;
mod moved;
mod numbers;
mod rows;
mod scope;
mod shared;
mod side;
mod sides;
mod steps;
mod store;
#[cfg(test)]
mod tests;
mod topics;
mod verdict;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use presence_proto::label::RefName;
use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;
use presence_repo::compare::overlap::Overlap;
use presence_repo::compare::quiet::is_lock_file;
use presence_repo::compare::{Level, version_of};

pub use self::choice::Candidate;
pub use self::comparisons::{AsOf, Comparisons};
use self::job::Results;
pub use self::rows::their_path;
pub use self::scope::Scope;
pub use self::shared::SharedWork;
pub use self::side::{About, Side, SideId};
pub use self::sides::Sides;
pub use self::store::Store;
pub use self::verdict::{Question, TargetGap};
use super::checkouts::{Checkout, Mute};
use crate::api::Source;

/// All the overlaps of one checkout.
pub struct Overlaps<'a> {
    /// `None` for a checkout that the room does not know yet.
    pub ours: Option<&'a Side>,
    /// Every side but ours.
    pub others: Vec<&'a Side>,
    pub by_side: Vec<SideOverlaps<'a>>,
    /// This is false while the scanner or the worker is behind. An overlap that is missing then may
    /// still exist.
    pub is_current: bool,
    /// This machine.
    pub machine: RefName,
    /// Our checkout, for its settings and what is muted in it.
    pub checkout: Option<&'a Checkout>,
    pub results: Option<&'a Results>,
    /// Our folder, for rows that are shown beside those of other checkouts and must name it.
    pub named_root: Option<&'a Path>,
    pub shared: &'a SharedWork,
    pub now: Timestamp,
}

/// A checkout's overlaps with one other side.
pub struct SideOverlaps<'a> {
    pub side: &'a Side,
    /// The result of comparing the files that both sides have changed.
    pub compared: Option<&'a Arc<[Overlap]>>,
    /// Files that one side has only named so far.
    pub named: BTreeSet<&'a RepoPath>,
}

/// What overlaps are read from.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub sides: &'a Sides,
    pub comparisons: &'a Comparisons,
    pub checkout: Option<&'a Checkout>,
}

impl<'a> Overlaps<'a> {
    /// `intended` are paths to treat as ours although we have not touched them yet.
    pub fn of(
        root: &Path,
        intended: &'a [RepoPath],
        known: Known<'a>,
        machine: RefName,
        now: Timestamp,
    ) -> Self {
        let Known {
            sides,
            comparisons,
            checkout,
        } = known;
        let ours = sides.at(root);
        let results = comparisons.results(root);
        let is_scanned = checkout.is_none_or(|checkout| checkout.snapshot.is_some());
        let is_current = is_scanned && comparisons.reach(root, sides, AsOf::now(sides, now));
        let pushed = results.into_iter().flat_map(|results| &results.pushed);
        let others = sides
            .counted()
            .chain(pushed)
            .filter(|side| ours.is_some_and(|ours| ours.id != side.id));
        let others: Vec<_> = others.map(|side| &**side).collect();
        let overlaps_with = |&side: &&'a Side| {
            let ours = ours?;
            let compared = results.and_then(|results| results.with(&side.id));
            let named = if side.source == Some(Source::Session) {
                named(ours, intended, side)
            } else {
                let is_in_a_checkout = |path: &str| {
                    others
                        .iter()
                        .any(|other| other.works_on(side) && other.has_changed(path))
                };
                let is_theirs =
                    |path: &&RepoPath| side.has_changed(path) && !ours.has_changed(path);
                intended
                    .iter()
                    .filter(is_theirs)
                    .filter(|path| !is_in_a_checkout(path))
                    .collect()
            };
            if compared.is_none() && named.is_empty() {
                return None;
            }
            Some(SideOverlaps {
                side,
                compared,
                named,
            })
        };
        Self {
            by_side: others.iter().filter_map(overlaps_with).collect(),
            ours: ours.map(|side| &**side),
            others,
            is_current,
            machine,
            checkout,
            results,
            named_root: None,
            shared: &sides.shared,
            now,
        }
    }

    /// The overlaps with one side, one for each path, in order of path.
    pub fn overlaps(&self, with_side: &SideOverlaps) -> Vec<Overlap> {
        let file = |path: &&RepoPath| {
            let their_version = with_side
                .side
                .footprint
                .file(path)
                .map_or(0, |file| version_of(&file.change));
            Overlap {
                their_version,
                is_quiet: is_lock_file(path),
                ..Overlap::new(Level::File, (*path).clone())
            }
        };
        let all = with_side.named.iter().map(file).chain(
            with_side
                .compared
                .iter()
                .flat_map(|overlaps| overlaps.iter().cloned()),
        );
        let by_path: BTreeMap<_, _> = all.map(|overlap| (overlap.path.clone(), overlap)).collect();
        by_path
            .into_values()
            .map(|overlap| Overlap {
                is_quiet: overlap.is_quiet || self.is_quiet(&overlap.path),
                ..overlap
            })
            .collect()
    }

    pub fn all(&self) -> impl Iterator<Item = (&'a Side, Overlap)> {
        self.by_side.iter().flat_map(|with_side| {
            self.overlaps(with_side)
                .into_iter()
                .map(|overlap| (with_side.side, overlap))
        })
    }

    /// Our files in which git has left a conflict.
    pub fn unresolved(&self) -> &'a BTreeSet<RepoPath> {
        const NONE: &BTreeSet<RepoPath> = &BTreeSet::new();
        self.checkout
            .and_then(|checkout| checkout.snapshot.as_ref())
            .map_or(NONE, |snapshot| &snapshot.unresolved)
    }

    /// The overlaps that are more than a shared file, and worth an interruption.
    pub fn collisions(&self) -> impl Iterator<Item = (&'a Side, &'a Overlap)> {
        let compared = self
            .by_side
            .iter()
            .filter_map(|with_side| Some((with_side.side, with_side.compared?)));
        let all = compared
            .flat_map(|(side, overlaps)| overlaps.iter().map(move |overlap| (side, overlap)));
        all.filter(|(side, overlap)| self.is_collision(side, overlap))
    }

    pub fn is_collision(&self, side: &Side, overlap: &Overlap) -> bool {
        overlap.level > Level::File && self.is_loud(side, overlap) && !self.is_quiet(&overlap.path)
    }

    pub fn is_quiet(&self, path: &str) -> bool {
        self.results.is_some_and(|results| results.is_quiet(path))
            || self
                .checkout
                .and_then(Checkout::settings)
                .is_some_and(|settings| settings.quiet.matches(path))
    }

    pub fn is_muted(&self, side: &Side, overlap: &Overlap) -> bool {
        let mutes = self
            .checkout
            .map(|checkout| &checkout.mutes)
            .filter(|mutes| !mutes.is_empty());
        mutes.is_some_and(|mutes| mutes.contains(&self.mute_of(side, overlap)))
    }

    pub fn has_muted(&self, side: &Side, path: &RepoPath) -> bool {
        let compared = self.results.and_then(|results| results.with(&side.id));
        compared
            .iter()
            .flat_map(|overlaps| overlaps.iter())
            .any(|overlap| overlap.path == *path && self.is_muted(side, overlap))
    }

    pub fn mute_of(&self, side: &Side, overlap: &Overlap) -> Mute {
        Mute {
            side: side.id.key(&self.machine),
            path: overlap.path.clone(),
            their_version: overlap.their_version,
        }
    }

    /// Whether the overlap is neither quiet nor muted.
    pub fn is_loud(&self, side: &Side, overlap: &Overlap) -> bool {
        !overlap.is_quiet && !self.is_muted(side, overlap)
    }
}

/// The files that overlap because one side has named them. A file that both sides have changed is
/// left to the comparison, even if that finds that the changes agree.
fn named<'a>(ours: &'a Side, intended: &'a [RepoPath], theirs: &'a Side) -> BTreeSet<&'a RepoPath> {
    let is_theirs = |path: &&RepoPath| {
        theirs.other_paths.contains(*path) || (theirs.has_changed(path) && !ours.has_changed(path))
    };
    let we_named = ours.other_paths.iter().chain(intended).filter(is_theirs);
    we_named
        .chain(
            theirs
                .other_paths
                .iter()
                .filter(|path| ours.has_changed(path)),
        )
        .collect()
}

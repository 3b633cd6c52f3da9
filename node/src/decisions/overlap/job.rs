//! Compares one checkout with every other side. It reads repositories, so it runs on another thread.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;
use presence_repo::branches::{Gap, Inventory};
use presence_repo::compare::overlap::Overlap;
use presence_repo::compare::{Doubt, Level};
use presence_repo::symbols::Backlog;

use super::steps::Chosen;
use super::worker::{Pair, SharedWorker};
use super::{AsOf, Side, SideId, Store, their_path};

/// An object that was missing may arrive with any fetch, also one that changes no footprint.
const RETRY_AFTER: Duration = Duration::from_secs(60);

pub struct Job {
    pub(super) root: PathBuf,
    pub(super) as_of: AsOf,
    pub(super) ours: Arc<Side>,
    /// The other checkouts.
    pub(super) others: Vec<Arc<Side>>,
    pub(super) inventory: Option<Arc<Inventory>>,
    pub(super) earlier: Arc<Results>,
    pub(super) worker: SharedWorker,
}

pub struct Finished {
    pub(super) root: PathBuf,
    pub(super) results: Results,
    /// The parses that the job has put off.
    pub(super) backlog: Backlog,
}

#[derive(Clone, Default)]
pub struct Results {
    /// The generation of the sides when the job began.
    pub(super) generation: Option<u64>,
    pub(super) retry_at: Option<Timestamp>,
    /// The overlaps with each side. A list keeps its allocation while it is unchanged, so a reader
    /// can tell by comparing pointers.
    pub(super) found: BTreeMap<SideId, Arc<[Overlap]>>,
    /// Like `found`, but work that two sides both have is listed with each.
    pub(super) with_repeats: BTreeMap<SideId, Arc<[Overlap]>>,
    /// The trunk first, and then the unmerged branches.
    pub pushed: Vec<Arc<Side>>,
    quiet: BTreeSet<RepoPath>,
    /// For each checkout that has any, the files on which git's verdict is unknown.
    pub doubts: BTreeMap<SideId, Vec<(RepoPath, Doubt)>>,
    /// For each side that has any, our files in which it has made the same substantial edit.
    pub(super) same_edits: BTreeMap<SideId, Vec<RepoPath>>,
    /// What could not be fetched of the branches, or not compared with them.
    pub gaps: Vec<Gap>,
    pub older_branches: usize,
    /// This is known only while the checkout overlaps its target.
    pub(super) catch_up: Option<Chosen>,
    /// The job had an inventory of branches to compare with.
    pub(super) has_branches: bool,
    /// Some source is still being parsed. The conflicts over lines are final, but the breaks are those
    /// that were known before.
    pub(super) are_breaks_pending: bool,
    /// The job failed, and the rest is what an earlier one found.
    pub(super) has_failed: bool,
}

impl Results {
    /// The overlaps with one side, in order of path.
    pub fn with(&self, side: &SideId) -> Option<&Arc<[Overlap]>> {
        self.found.get(side)
    }

    /// Whether git's attributes or the file's name make it quiet. This is known only for files that
    /// some checkout has changed.
    pub fn is_quiet(&self, path: &str) -> bool {
        self.quiet.contains(path)
    }
}

impl Job {
    pub fn run(self, store: &mut Store) -> Finished {
        let Ok(mut worker) = self.worker.lock() else {
            return self.abandoned();
        };
        let now = self.as_of.at;
        let ((), backlog) = Backlog::collect(|| {
            let inventory = self.inventory.as_deref();
            let objects = inventory.and_then(|inventory| store.open(inventory, self.as_of));
            worker.compare(
                &self.ours,
                &self.others,
                inventory,
                objects,
                now,
                now + RETRY_AFTER,
            );
        });
        if !backlog.is_empty() {
            worker.await_parses(&self.earlier.with_repeats);
        }
        let mut sides = self.others.iter().chain([&self.ours]);
        let is_parsing = |side: &Arc<Side>| {
            let snapshot = side.snapshot.as_ref();
            snapshot.is_some_and(|snapshot| snapshot.is_parsing)
        };
        let are_breaks_pending = !backlog.is_empty() || sides.any(is_parsing);

        let found = one_row_for_each_piece(&worker.checkouts, &worker.pushed).into_iter();
        let found = found
            .filter(|(_, overlaps)| !overlaps.is_empty())
            .map(|(id, overlaps)| {
                let same = self
                    .earlier
                    .with(&id)
                    .filter(|earlier| **earlier == overlaps)
                    .cloned();
                (id, same.unwrap_or(overlaps))
            });
        let in_doubt = worker
            .checkouts
            .iter()
            .filter(|pair| !pair.doubts.is_empty());
        let mut with_repeats = BTreeMap::new();
        let mut same_edits = BTreeMap::new();
        for pair in worker.checkouts.iter().chain(&worker.pushed) {
            if !pair.same_edits.is_empty() {
                same_edits.insert(pair.theirs.id.clone(), pair.same_edits.to_vec());
            }
            if !pair.overlaps.is_empty() {
                with_repeats.insert(pair.theirs.id.clone(), pair.overlaps.clone());
            }
        }
        let inventory = self.inventory.as_deref();
        let mut gaps = inventory.map_or(Vec::new(), |inventory| inventory.gaps.clone());
        gaps.extend_from_slice(worker.gaps());
        let results = Results {
            generation: Some(self.as_of.generation),
            retry_at: worker
                .checkouts
                .iter()
                .filter_map(|pair| pair.retry_at)
                .min(),
            found: found.collect(),
            pushed: worker
                .pushed
                .iter()
                .map(|pair| pair.theirs.clone())
                .collect(),
            doubts: in_doubt
                .map(|pair| (pair.theirs.id.clone(), pair.doubts.to_vec()))
                .collect(),
            with_repeats,
            same_edits,
            gaps,
            older_branches: inventory.map_or(0, |inventory| inventory.older_branches),
            catch_up: Chosen::find(&self, worker.pushed.first()),
            has_branches: inventory.is_some(),
            are_breaks_pending,
            has_failed: false,
            quiet: worker.quiet_paths(&self.ours, &self.others),
        };
        Finished {
            root: self.root.clone(),
            results,
            backlog,
        }
    }

    /// What to make of this job if it fails: the earlier results stand, until the next change or retry.
    pub fn abandoned(&self) -> Finished {
        let results = Results {
            generation: Some(self.as_of.generation),
            retry_at: Some(self.as_of.at + RETRY_AFTER),
            are_breaks_pending: false,
            has_failed: true,
            ..Results::clone(&self.earlier)
        };
        Finished {
            root: self.root.clone(),
            results,
            backlog: Backlog::default(),
        }
    }
}

/// Reports each piece of work once. Work that is both in a checkout and on its pushed branch goes
/// to the one with the worse overlap, and otherwise to the checkout. A commit that several branches
/// have goes to the oldest branch.
fn one_row_for_each_piece(checkouts: &[Pair], pushed: &[Pair]) -> Vec<(SideId, Arc<[Overlap]>)> {
    let mut rows = Vec::new();
    let mut commits = BTreeSet::new();
    let has_rows = |pair: &&Pair| !pair.overlaps.is_empty();
    for branch in pushed.iter().rev().filter(has_rows) {
        let twins: Vec<_> = checkouts
            .iter()
            .filter(|checkout| checkout.theirs.works_on(&branch.theirs))
            .collect();
        rows.push(without_repeats(branch, |overlap| {
            let level = Some(overlap.level);
            if twins
                .iter()
                .any(|twin| twin.level_in(&overlap.path) >= level)
            {
                return true;
            }
            let Some(commit) = &overlap.commit else {
                return false;
            };
            !commits.insert((commit.id.clone(), overlap.path.clone()))
        }));
    }
    for checkout in checkouts.iter().filter(has_rows) {
        let twins: Vec<_> = pushed
            .iter()
            .filter(|branch| checkout.theirs.works_on(&branch.theirs))
            .collect();
        let is_committed = |path: &str| {
            let file = checkout.theirs.footprint.file(path);
            file.is_some_and(|file| file.committed)
        };
        rows.push(without_repeats(checkout, |overlap| {
            let level = Some(overlap.level);
            let branch_is_worse = twins
                .iter()
                .any(|twin| twin.level_in(&overlap.path) > level);
            branch_is_worse && (overlap.level > Level::File || is_committed(their_path(overlap)))
        }));
    }
    rows
}

/// Keeps the pair's own allocation if nothing is left out.
fn without_repeats(
    pair: &Pair,
    mut is_repeat: impl FnMut(&Overlap) -> bool,
) -> (SideId, Arc<[Overlap]>) {
    let kept: Vec<_> = pair
        .overlaps
        .iter()
        .filter(|overlap| !is_repeat(overlap))
        .collect();
    let overlaps = if kept.len() == pair.overlaps.len() {
        pair.overlaps.clone()
    } else {
        kept.into_iter().cloned().collect()
    };
    (pair.theirs.id.clone(), overlaps)
}

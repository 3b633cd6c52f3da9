//! Compares one checkout with every other side. It reads repositories, so it runs on another thread.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;
use presence_repo::branches::Inventory;
use presence_repo::compare::Level;
use presence_repo::compare::overlap::Overlap;

use super::worker::{Pair, SharedWorker};
use super::{AsOf, Side, SideId, their_path};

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
    pub(super) has_failed: bool,
}

#[derive(Clone, Default)]
pub struct Results {
    /// Of the sides, when the job began.
    pub(super) generation: Option<u64>,
    pub(super) retry_at: Option<Timestamp>,
    /// Each is the same allocation for as long as it is the same, so a reader sees at once that it is.
    pub(super) found: BTreeMap<SideId, Arc<[Overlap]>>,
    /// The trunk first, and then the unmerged branches.
    pub pushed: Vec<Arc<Side>>,
    quiet: BTreeSet<RepoPath>,
    /// Checkouts that have changed a file of ours from a version that is not here.
    pub unplaced: BTreeSet<SideId>,
    /// What could not be compared with the branches, as sentences.
    pub gaps: Vec<String>,
}

impl Results {
    /// In order of path.
    pub fn with(&self, side: &SideId) -> Option<&Arc<[Overlap]>> {
        self.found.get(side)
    }

    /// By git's attributes or by its name. It knows the files that some checkout has changed.
    pub fn is_quiet(&self, path: &str) -> bool {
        self.quiet.contains(path)
    }
}

impl Job {
    pub fn run(self) -> Finished {
        let Ok(mut worker) = self.worker.lock() else {
            return self.abandoned();
        };
        let now = self.as_of.at;
        worker.compare(
            &self.ours,
            &self.others,
            self.inventory.as_deref(),
            now,
            now + RETRY_AFTER,
        );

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
        let unplaced = worker.checkouts.iter().filter(|pair| pair.is_unplaced);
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
            unplaced: unplaced.map(|pair| pair.theirs.id.clone()).collect(),
            gaps: worker.gaps().to_vec(),
            quiet: worker.quiet_paths(&self.ours, &self.others),
        };
        Finished {
            root: self.root.clone(),
            results,
            has_failed: false,
        }
    }

    /// What to make of this job if it fails: the earlier results stand, until the next change or retry.
    pub fn abandoned(&self) -> Finished {
        let (generation, retry_at) = (
            Some(self.as_of.generation),
            Some(self.as_of.at + RETRY_AFTER),
        );
        let gaps = vec![
            "the last comparison failed. The log that `presence node status` names says why."
                .into(),
        ];
        let results = Results {
            generation,
            retry_at,
            gaps,
            ..Results::clone(&self.earlier)
        };
        Finished {
            root: self.root.clone(),
            results,
            has_failed: true,
        }
    }
}

/// Work that is both in a checkout and on its branch goes to the one that shows more, and else to the
/// checkout. A commit that several branches have goes to the oldest.
fn one_row_for_each_piece(checkouts: &[Pair], pushed: &[Pair]) -> Vec<(SideId, Arc<[Overlap]>)> {
    let without = |pair: &Pair, is_repeat: &mut dyn FnMut(&Overlap) -> bool| {
        let kept: Vec<_> = pair
            .overlaps
            .iter()
            .filter(|finding| !is_repeat(finding))
            .collect();
        let is_whole = kept.len() == pair.overlaps.len();
        (
            pair.theirs.id.clone(),
            if is_whole {
                pair.overlaps.clone()
            } else {
                kept.into_iter().cloned().collect()
            },
        )
    };
    let mut commits = BTreeSet::new();
    let mut rows = Vec::from_iter(pushed.iter().rev().map(|branch| {
        let twins = Vec::from_iter(
            checkouts
                .iter()
                .filter(|it| it.theirs.works_on(&branch.theirs)),
        );
        without(branch, &mut |finding| {
            twins
                .iter()
                .any(|twin| twin.level_in(&finding.path) >= Some(finding.level))
                || finding
                    .commit
                    .as_ref()
                    .is_some_and(|it| !commits.insert((it.id.clone(), finding.path.clone())))
        })
    }));
    rows.extend(checkouts.iter().map(|checkout| {
        let twins = Vec::from_iter(
            pushed
                .iter()
                .filter(|it| checkout.theirs.works_on(&it.theirs)),
        );
        let is_committed = |path: &str| {
            checkout
                .theirs
                .footprint
                .file(path)
                .is_some_and(|file| file.committed)
        };
        without(checkout, &mut |finding| {
            twins
                .iter()
                .any(|twin| twin.level_in(&finding.path) > Some(finding.level))
                && (finding.level > Level::File || is_committed(their_path(finding)))
        })
    }));
    rows
}

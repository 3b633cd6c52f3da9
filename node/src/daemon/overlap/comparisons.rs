//! The finished comparisons of footprints, by checkout, and the jobs that bring them up to date.
//!
//! Fifty worktrees make 2,450 pairs. So a checkout is compared only while someone wants to know,
//! and a job repeats only the pairs in which a footprint has changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use presence_proto::footprint::Footprint;
use presence_proto::overlap::Overlap;
use presence_proto::time::Timestamp;

use super::{SideId, Sides};
use crate::checkout::{Comparer, Liveness};

/// After a hook or a view has asked. An agent at work calls its tools more often than this.
const WANTED_FOR: Duration = Duration::from_secs(120);
/// An object that was missing may arrive with any fetch, also one that changes no footprint.
const RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Comparisons {
    by_root: BTreeMap<PathBuf, Compared>,
    /// Counts the jobs that changed a result.
    revision: u64,
}

#[derive(Default)]
struct Compared {
    wanted_at: Timestamp,
    /// Someone has asked since its last job began, so it goes first.
    is_awaited: bool,
    results: Results,
    /// `None` while a job has it.
    comparer: Option<Comparer>,
}

#[derive(Clone, Default)]
pub(super) struct Results {
    /// Of the sides, when the job began.
    generation: Option<u64>,
    retry_at: Option<Timestamp>,
    pairs: BTreeMap<SideId, Pair>,
}

#[derive(Clone)]
struct Pair {
    ours: Arc<Footprint>,
    theirs: Arc<Footprint>,
    /// The same allocation for as long as the result is the same, so a reader sees at once that it is.
    overlaps: Arc<[Overlap]>,
    retry_at: Option<Timestamp>,
}

/// A moment, as of which someone wants the comparisons.
#[derive(Clone, Copy)]
pub struct AsOf {
    generation: u64,
    at: Timestamp,
}

/// One checkout against all others. It borrows nothing, so that it can run on another thread.
pub struct Job {
    root: PathBuf,
    as_of: AsOf,
    ours: Arc<Footprint>,
    others: Vec<(SideId, Arc<Footprint>)>,
    earlier: Results,
    comparer: Comparer,
}

pub struct Finished {
    root: PathBuf,
    results: Results,
    comparer: Option<Comparer>,
}

impl AsOf {
    pub fn now(sides: &Sides, now: Timestamp) -> Self {
        Self { generation: sides.generation(), at: now }
    }
}

impl Results {
    pub fn with(&self, side: &SideId) -> Option<&Arc<[Overlap]>> {
        self.pairs.get(side).map(|pair| &pair.overlaps).filter(|overlaps| !overlaps.is_empty())
    }

    fn reach(&self, as_of: AsOf) -> bool {
        self.generation >= Some(as_of.generation) && self.retry_at.is_none_or(|retry_at| as_of.at < retry_at)
    }

    fn found(&self) -> impl Iterator<Item = (&SideId, *const Overlap)> {
        self.pairs.keys().filter_map(|side| Some((side, self.with(side)?.as_ptr())))
    }
}

impl Comparisons {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Keeps the checkout's comparisons up to date for a while. False if they were not being kept so.
    pub fn want(&mut self, root: &Path, now: Timestamp) -> bool {
        let compared = self.by_root.entry(root.into()).or_default();
        compared.is_awaited = true;
        now < std::mem::replace(&mut compared.wanted_at, now) + WANTED_FOR
    }

    /// Whether all that was known at that moment has been compared with the checkout's work.
    pub fn reach(&self, root: &Path, sides: &Sides, as_of: AsOf) -> bool {
        !has_changes(sides, root) || self.by_root.get(root).is_some_and(|it| it.results.reach(as_of))
    }

    pub(super) fn results(&self, root: &Path, sides: &Sides) -> Option<&Results> {
        self.by_root.get(root).filter(|_| has_changes(sides, root)).map(|compared| &compared.results)
    }

    pub fn forget(&mut self, root: &Path) {
        self.by_root.remove(root);
    }

    /// The checkout whose turn it is.
    pub fn due(&self, sides: &Sides, now: Timestamp) -> Option<&Path> {
        let as_of = AsOf::now(sides, now);
        let due = self.by_root.iter().filter(|(root, it)| {
            now < it.wanted_at + WANTED_FOR && !it.results.reach(as_of) && has_changes(sides, root)
        });
        due.min_by_key(|(_, it)| (!it.is_awaited, it.results.generation)).map(|(root, _)| root.as_path())
    }

    pub fn next_job(&mut self, sides: &Sides, now: Timestamp) -> Option<Job> {
        let root = self.due(sides, now)?.to_owned();
        let (ours, compared) = (sides.at(&root)?, self.by_root.get_mut(&root)?);
        let others = sides.with_sessions().filter(|side| side.id != ours.id && !side.footprint.is_empty());
        compared.is_awaited = false;
        Some(Job {
            as_of: AsOf::now(sides, now),
            ours: ours.footprint.clone(),
            others: others.map(|side| (side.id.clone(), side.footprint.clone())).collect(),
            earlier: compared.results.clone(),
            comparer: compared.comparer.take().unwrap_or_else(|| Comparer::new(&root)),
            root,
        })
    }

    pub fn finish(&mut self, Finished { root, results, comparer }: Finished) {
        let Some(compared) = self.by_root.get_mut(&root) else { return };
        self.revision += u64::from(compared.results.found().ne(results.found()));
        (compared.results, compared.comparer) = (results, comparer);
    }
}

impl Job {
    /// Reads the repository's objects, and may take long.
    pub fn run(mut self) -> Finished {
        let (now, mut lookup) = (self.as_of.at, self.comparer.open());
        let mut pairs = BTreeMap::new();
        for (side, theirs) in self.others {
            let earlier = self.earlier.pairs.remove(&side);
            let still_holds = |pair: &&Pair| {
                pair.ours == self.ours && pair.theirs == theirs && pair.retry_at.is_none_or(|at| now < at)
            };
            let (overlaps, retry_at) = match earlier.as_ref().filter(still_holds) {
                Some(pair) => (pair.overlaps.clone(), pair.retry_at),
                None => {
                    let found = lookup.compare(&self.ours, &theirs, Liveness::Live);
                    let overlaps: Vec<_> = found.findings.into_iter().map(Overlap::from).collect();
                    let same = earlier.map(|pair| pair.overlaps).filter(|earlier| **earlier == *overlaps);
                    (same.unwrap_or_else(|| overlaps.into()), found.missed_objects.then(|| now + RETRY_AFTER))
                }
            };
            pairs.insert(side, Pair { ours: self.ours.clone(), theirs, overlaps, retry_at });
        }
        drop(lookup);
        let retry_at = pairs.values().filter_map(|pair| pair.retry_at).min();
        let results = Results { generation: Some(self.as_of.generation), retry_at, pairs };
        Finished { root: self.root, results, comparer: Some(self.comparer) }
    }

    /// What to make of this job if it fails: the earlier results stand, until the next change or retry.
    pub fn abandoned(&self) -> Finished {
        let (generation, retry_at) = (Some(self.as_of.generation), Some(self.as_of.at + RETRY_AFTER));
        let results = Results { generation, retry_at, pairs: self.earlier.pairs.clone() };
        Finished { root: self.root.clone(), results, comparer: None }
    }
}

fn has_changes(sides: &Sides, root: &Path) -> bool {
    sides.at(root).is_some_and(|side| !side.footprint.is_empty())
}

//! The finished comparisons, by checkout, and whose turn it is for a job that brings them up to date.
//!
//! Fifty worktrees make 2,450 pairs. So a checkout is compared only while someone wants to know.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use presence_proto::time::Timestamp;
use presence_repo::branches::Inventory;
use presence_repo::symbols::Backlog;

use super::Sides;
use super::job::{Finished, Job, Results};
use super::moved::Moves;
use super::worker::{PushedSides, SharedWorker, Worker};

/// How long a checkout's comparisons are kept up to date after a hook or a view has asked. An agent
/// at work calls its tools more often than this.
const WANTED_FOR: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Comparisons {
    by_root: BTreeMap<PathBuf, Compared>,
    pushed_sides: PushedSides,
    /// This counts the changes to what a reader sees.
    revision: u64,
}

struct Compared {
    wanted_at: Timestamp,
    /// Someone has asked since its last job began, so it goes first.
    is_awaited: bool,
    parsing: Parsing,
    results: Arc<Results>,
    moves: Moves,
    worker: SharedWorker,
}

/// What has become of the parses that a checkout's jobs have put off.
#[derive(Clone, Copy, PartialEq)]
enum Parsing {
    Nothing,
    Running,
    /// The next job takes in their results.
    Done,
}

/// A moment, as of which someone wants the comparisons.
#[derive(Clone, Copy)]
pub struct AsOf {
    pub(super) generation: u64,
    pub(super) at: Timestamp,
}

impl AsOf {
    pub fn now(sides: &Sides, now: Timestamp) -> Self {
        Self {
            generation: sides.generation(),
            at: now,
        }
    }

    pub(super) fn is_reached_by(self, results: &Results) -> bool {
        self.has_lines_in(results) && !results.are_breaks_pending
    }

    pub(super) fn has_lines_in(self, results: &Results) -> bool {
        results.generation >= Some(self.generation)
            && results.retry_at.is_none_or(|retry_at| self.at < retry_at)
    }
}

impl Comparisons {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Keeps the checkout's comparisons up to date for a while. Returns whether they were already
    /// being kept up to date.
    pub fn want(&mut self, root: &Path, now: Timestamp) -> bool {
        let compared = self.entry(root);
        compared.is_awaited = true;
        let was_wanted = now < compared.wanted_at + WANTED_FOR;
        compared.wanted_at = now;
        was_wanted
    }

    /// Like [`Self::want`], but without going first.
    pub fn keep(&mut self, root: &Path, now: Timestamp) {
        self.entry(root).wanted_at = now;
    }

    fn entry(&mut self, root: &Path) -> &mut Compared {
        self.by_root.entry(root.into()).or_insert_with(|| Compared {
            wanted_at: Timestamp::default(),
            is_awaited: false,
            parsing: Parsing::Nothing,
            results: Arc::default(),
            moves: Moves::default(),
            worker: Worker::shared(root, &self.pushed_sides),
        })
    }

    /// Whether all that was known at that moment has been compared with the checkout's work.
    pub fn reach(&self, root: &Path, sides: &Sides, as_of: AsOf) -> bool {
        sides.at(root).is_none()
            || self
                .results(root)
                .is_some_and(|results| as_of.is_reached_by(results))
    }

    pub(super) fn results(&self, root: &Path) -> Option<&Results> {
        self.by_root.get(root).map(|compared| &*compared.results)
    }

    pub fn worker(&self, root: &Path) -> Option<SharedWorker> {
        self.by_root
            .get(root)
            .map(|compared| compared.worker.clone())
    }

    pub fn forget(&mut self, root: &Path) {
        self.by_root.remove(root);
    }

    /// The checkout whose turn it is.
    pub fn due(&self, sides: &Sides, now: Timestamp) -> Option<&Path> {
        let as_of = AsOf::now(sides, now);
        let due = self.by_root.iter().filter(|(root, compared)| {
            now < compared.wanted_at + WANTED_FOR
                && (!as_of.has_lines_in(&compared.results) || compared.parsing == Parsing::Done)
                && sides.at(root).is_some()
        });
        due.min_by_key(|(_, compared)| (!compared.is_awaited, compared.results.generation))
            .map(|(root, _)| root.as_path())
    }

    pub fn next_job(
        &mut self,
        sides: &Sides,
        inventory_of: impl Fn(&Path) -> Option<Arc<Inventory>>,
        now: Timestamp,
    ) -> Option<Job> {
        let root = self.due(sides, now)?.to_owned();
        let ours = sides.at(&root)?;
        let compared = self.by_root.get_mut(&root)?;
        compared.moves = Moves::find(ours, sides, &compared.moves, now);
        let others = sides
            .counted()
            .filter(|side| side.id != ours.id && !side.footprint.is_empty())
            .filter(|side| !compared.moves.contains(&side.id));
        compared.is_awaited = false;
        if compared.parsing == Parsing::Done {
            compared.parsing = Parsing::Nothing;
        }
        Some(Job {
            as_of: AsOf::now(sides, now),
            ours: ours.clone(),
            others: others.cloned().collect(),
            inventory: inventory_of(&root),
            earlier: compared.results.clone(),
            worker: compared.worker.clone(),
            root,
        })
    }

    /// Returns the parses that the job has put off, unless an earlier job's are still being made.
    /// The caller runs them, and then calls [`Self::finish_parsing`].
    pub fn finish(&mut self, finished: Finished) -> Option<(PathBuf, Backlog)> {
        let Finished {
            root,
            results,
            backlog,
        } = finished;
        let compared = self.by_root.get_mut(&root)?;
        let earlier = &compared.results;
        if earlier.found != results.found
            || earlier.gaps != results.gaps
            || earlier.are_breaks_pending != results.are_breaks_pending
        {
            self.revision += 1;
        }
        if results.has_failed {
            compared.worker = Worker::shared(&root, &self.pushed_sides);
        }
        compared.results = Arc::new(results);
        if backlog.is_empty() || compared.parsing != Parsing::Nothing {
            return None;
        }
        compared.parsing = Parsing::Running;
        Some((root, backlog))
    }

    pub fn finish_parsing(&mut self, root: &Path) {
        if let Some(compared) = self.by_root.get_mut(root) {
            compared.parsing = Parsing::Done;
        }
    }
}

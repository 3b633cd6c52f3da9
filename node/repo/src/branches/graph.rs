//! Walks the commit graph to find ancestry and merge bases, also in a shallow clone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use gix::hashtable::{HashMap, HashSet};
use gix::{ObjectId, Repository};

/// A walk gives up after this many commits, which take about 80 MiB while they are held.
pub const MAX_WALKED: usize = 500_000;
/// The histories of this many sets of tips are kept. Most questions are about the trunks.
const MAX_HISTORIES: usize = 8;
/// This many cached commits take about a megabyte.
const MAX_KEPT: usize = 10_000;
/// Only this many boundary commits are tested as merge bases. A long-lived branch has one for each
/// time that it merged its trunk.
const MAX_MERGE_BASES: usize = 8;

/// The commits that have been read so far.
#[derive(Default)]
pub struct Graph {
    nodes: HashMap<ObjectId, Node>,
    /// The one that was used last comes first.
    histories: Vec<History>,
}

#[derive(Clone)]
pub struct Node {
    pub seconds: i64,
    pub parents: Arc<[ObjectId]>,
}

/// The history that a tip has and some other tips lack, as `git rev-list --boundary` lists it.
#[derive(Default)]
pub struct Ancestry {
    /// The commits that only the tip has, newest first.
    pub commits: Vec<ObjectId>,
    /// The shared commits that those build on, newest first. Unrelated histories have none.
    pub boundary: Vec<ObjectId>,
    /// The tip's history ends too early to be sure of the boundary.
    pub is_tip_truncated: bool,
    /// No boundary was found, and the history of the other tips ends early.
    pub are_others_truncated: bool,
    /// The walk gave up after [`MAX_WALKED`] commits.
    pub is_too_long: bool,
}

impl Ancestry {
    pub fn is_truncated(&self) -> bool {
        self.is_tip_truncated || self.are_others_truncated
    }
}

/// The commits that some tips have, read newest first and only as far back as a question has needed.
/// It is kept, so that the trunk's history is walked once for all branches.
#[derive(Default)]
struct History {
    tips: Vec<ObjectId>,
    commits: HashSet,
    /// The parents of these commits have not been added yet.
    frontier: BinaryHeap<(i64, ObjectId)>,
    is_truncated: bool,
}

impl Graph {
    pub fn node(&mut self, repo: &Repository, id: ObjectId) -> Option<Node> {
        if let Some(node) = self.nodes.get(&id) {
            return Some(node.clone());
        }
        let commit = repo.find_commit(id).ok()?;
        let parents = commit.parent_ids().map(gix::Id::detach).collect();
        let node = Node {
            seconds: commit.time().map_or(0, |time| time.seconds),
            parents,
        };
        self.nodes.insert(id, node.clone());
        Some(node)
    }

    /// Forgets the histories, which a download may have extended, and the commits if they are too many.
    pub fn trim(&mut self) {
        self.histories.clear();
        if self.nodes.len() > MAX_KEPT {
            *self = Self::default();
        }
    }

    /// Walks back from `tip`, newest commit first, until only commits that `others` have are left.
    pub fn ancestry(&mut self, repo: &Repository, tip: ObjectId, others: &[ObjectId]) -> Ancestry {
        self.ancestry_without(repo, tip, others, &[])
    }

    /// Like [`Self::ancestry`], but it also stops at the history of `extra`, which no later question
    /// is likely to be about.
    pub fn ancestry_without(
        &mut self,
        repo: &Repository,
        tip: ObjectId,
        others: &[ObjectId],
        extra: &[ObjectId],
    ) -> Ancestry {
        let known = self.histories.iter().position(|known| known.tips == others);
        let kept = match known {
            Some(index) => self.histories.remove(index),
            None => self.history(repo, others),
        };
        let mut shared = [kept, self.history(repo, extra)];
        let ancestry = self.walk(repo, tip, &mut shared);
        let [kept, _] = shared;
        // The missing commits of a truncated history may arrive.
        if !kept.is_truncated {
            self.histories.insert(0, kept);
            self.histories.truncate(MAX_HISTORIES);
        }
        ancestry
    }

    fn history(&mut self, repo: &Repository, tips: &[ObjectId]) -> History {
        let mut history = History {
            tips: tips.into(),
            ..History::default()
        };
        self.add(repo, &mut history, tips);
        history
    }

    fn add(&mut self, repo: &Repository, history: &mut History, commits: &[ObjectId]) {
        for &id in commits {
            if history.commits.insert(id) {
                match self.node(repo, id) {
                    Some(node) => history.frontier.push((node.seconds, id)),
                    None => history.is_truncated = true,
                }
            }
        }
    }

    /// Reads `history` back to the time `seconds`, or until `wanted` turns up in it.
    fn extend(&mut self, repo: &Repository, history: &mut History, seconds: i64, wanted: ObjectId) {
        while let Some(&(newest, id)) = history.frontier.peek()
            && newest >= seconds
            && !history.commits.contains(&wanted)
            && history.commits.len() <= MAX_WALKED
        {
            history.frontier.pop();
            let parents = self.nodes[&id].parents.clone();
            self.add(repo, history, &parents);
        }
    }

    fn walk(&mut self, repo: &Repository, tip: ObjectId, shared: &mut [History]) -> Ancestry {
        let Some(first) = self.node(repo, tip) else {
            return Ancestry {
                is_tip_truncated: true,
                ..Ancestry::default()
            };
        };
        let mut queue = BinaryHeap::from([(first.seconds, tip)]);
        let mut queued = HashSet::from_iter([tip]);
        let mut commits = Vec::new();
        while let Some((seconds, id)) = queue.pop() {
            for history in &mut *shared {
                self.extend(repo, history, seconds, id);
            }
            if is_in(shared, &id) {
                continue;
            }
            let lengths = shared.iter().map(|history| history.commits.len());
            if lengths.chain([commits.len()]).any(|len| len > MAX_WALKED) {
                return Ancestry {
                    commits: vec![tip],
                    is_too_long: true,
                    ..Ancestry::default()
                };
            }
            commits.push(id);
            for &parent in self.nodes[&id].parents.clone().iter() {
                if let Some(node) = self.node(repo, parent)
                    && queued.insert(parent)
                {
                    queue.push((node.seconds, parent));
                }
            }
        }
        // If dates are out of order, a commit may have turned out to be shared after it was passed.
        let mut late: Vec<_> = commits
            .iter()
            .filter(|id| is_in(shared, id))
            .copied()
            .collect();
        let mut own: HashSet = commits.iter().copied().collect();
        while let Some(id) = late.pop() {
            if own.remove(&id) {
                late.extend(self.nodes[&id].parents.iter());
            }
        }
        commits.retain(|id| own.contains(id));
        let mut ancestry = self.conclude(tip, commits, &own);
        ancestry.are_others_truncated =
            ancestry.boundary.is_empty() && shared.iter().any(|history| history.is_truncated);
        ancestry
    }

    fn conclude(&self, tip: ObjectId, commits: Vec<ObjectId>, own: &HashSet) -> Ancestry {
        let parents = commits
            .iter()
            .flat_map(|id| self.nodes[id].parents.iter().copied());
        let is_boundary = |id: &ObjectId| !own.contains(id) && self.nodes.contains_key(id);
        let mut boundary: Vec<_> = parents.chain([tip]).filter(is_boundary).collect();
        boundary.sort_by_key(|id| (Reverse(self.nodes[id].seconds), *id));
        boundary.dedup();
        // Missing history that is older than the newest boundary commit cannot hide a newer one.
        let boundary_time = boundary
            .first()
            .map_or(i64::MIN, |id| self.nodes[id].seconds);
        let is_tip_truncated = commits.iter().map(|id| &self.nodes[id]).any(|node| {
            node.seconds >= boundary_time
                && node
                    .parents
                    .iter()
                    .any(|parent| !self.nodes.contains_key(parent))
        });
        Ancestry {
            commits,
            is_tip_truncated,
            boundary,
            ..Ancestry::default()
        }
    }

    /// The commits of `tip` at which a shallow history ends, other than those that `other` has.
    pub fn shallow_ends(
        &mut self,
        repo: &Repository,
        tip: ObjectId,
        other: ObjectId,
    ) -> Vec<ObjectId> {
        let mut commits = self.ancestry(repo, tip, &[other]).commits;
        commits.retain(|id| {
            let parents = &self.nodes[id].parents;
            parents.iter().any(|parent| !repo.has_object(parent))
        });
        commits
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&mut self, repo: &Repository, tip: ObjectId, commit: ObjectId) -> bool {
        self.ancestry(repo, commit, &[tip]).boundary == [commit]
    }

    pub fn merge_bases(&mut self, repo: &Repository, ancestry: &Ancestry) -> Vec<ObjectId> {
        let mut bases = Vec::new();
        for &commit in ancestry.boundary.iter().take(MAX_MERGE_BASES) {
            let mut others = ancestry.boundary.clone();
            others.retain(|other| *other != commit);
            // A boundary commit is a merge base unless another one contains it.
            if others.is_empty() || self.is_beyond(repo, commit, &others) {
                bases.push(commit);
            }
        }
        bases
    }

    fn is_beyond(&mut self, repo: &Repository, commit: ObjectId, others: &[ObjectId]) -> bool {
        let ancestry = self.ancestry_without(repo, commit, &[], others);
        !ancestry.commits.is_empty()
    }
}

fn is_in(histories: &[History], id: &ObjectId) -> bool {
    histories.iter().any(|history| history.commits.contains(id))
}

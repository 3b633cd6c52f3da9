//! Walks the commit graph to find ancestry and merge bases, also in a shallow clone.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::sync::Arc;

use gix::{ObjectId, Repository};

/// A walk gives up after this many commits, since unrelated histories would be read to their ends.
pub const MAX_WALKED: usize = 50_000;
/// Commits made within one second have no order, so a walk goes on through this many of them.
const MAX_TIES: usize = 200;
/// This many cached commits take about a megabyte.
const MAX_KEPT: usize = 10_000;
/// Only this many boundary commits are tested as merge bases. A long-lived branch has one for each
/// time that it merged its trunk.
const MAX_MERGE_BASES: usize = 8;

/// The commits that have been read so far.
#[derive(Default)]
pub struct Graph(HashMap<ObjectId, Node>);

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

#[derive(Default)]
struct Walk {
    queue: BinaryHeap<(i64, ObjectId)>,
    /// These commits are queued, and not known to be shared.
    open: HashSet<ObjectId>,
    /// These commits were taken from the queue before they were known to be shared.
    passed: HashSet<ObjectId>,
    shared: HashSet<ObjectId>,
    are_others_truncated: bool,
}

impl Graph {
    pub fn node(&mut self, repo: &Repository, id: ObjectId) -> Option<Node> {
        if let Some(node) = self.0.get(&id) {
            return Some(node.clone());
        }
        let commit = repo.find_commit(id).ok()?;
        let parents = commit.parent_ids().map(gix::Id::detach).collect();
        let node = Node {
            seconds: commit.time().map_or(0, |time| time.seconds),
            parents,
        };
        self.0.insert(id, node.clone());
        Some(node)
    }

    /// Empties the cache once it has grown too large.
    pub fn trim(&mut self) {
        if self.0.len() > MAX_KEPT {
            *self = Self::default();
        }
    }

    /// Walks back from `tip`, newest commit first, until only commits that `others` have are left.
    pub fn ancestry(&mut self, repo: &Repository, tip: ObjectId, others: &[ObjectId]) -> Ancestry {
        let Some(first) = self.node(repo, tip) else {
            return Ancestry {
                is_tip_truncated: true,
                ..Ancestry::default()
            };
        };
        let mut walk = Walk {
            queue: [(first.seconds, tip)].into(),
            open: [tip].into(),
            ..Walk::default()
        };
        self.share(repo, &mut walk, others.to_vec());
        let mut order = Vec::new();
        let mut oldest = i64::MAX;
        let mut ties = 0;
        while let Some((seconds, id)) = walk.queue.pop() {
            if walk.open.is_empty() {
                if seconds == oldest {
                    ties += 1;
                }
                if seconds < oldest || ties > MAX_TIES {
                    break;
                }
            }
            if walk.shared.len() + walk.passed.len() > MAX_WALKED {
                return Ancestry {
                    commits: vec![tip],
                    is_too_long: true,
                    ..Ancestry::default()
                };
            }
            let parents = self.0[&id].parents.clone();
            if !walk.open.remove(&id) {
                self.share(repo, &mut walk, parents.to_vec());
                continue;
            }
            walk.passed.insert(id);
            order.push(id);
            oldest = oldest.min(seconds);
            for &parent in parents.iter() {
                if walk.shared.contains(&parent) || walk.passed.contains(&parent) {
                    continue;
                }
                if let Some(node) = self.node(repo, parent)
                    && walk.open.insert(parent)
                {
                    walk.queue.push((node.seconds, parent));
                }
            }
        }
        order.retain(|id| !walk.shared.contains(id));
        self.conclude(tip, order, &walk)
    }

    /// Marks `commits` as shared, and with them those of their ancestors that the walk has passed.
    fn share(&mut self, repo: &Repository, walk: &mut Walk, mut commits: Vec<ObjectId>) {
        while let Some(id) = commits.pop() {
            if !walk.shared.insert(id) || walk.open.remove(&id) {
                continue;
            }
            match self.node(repo, id) {
                Some(node) if walk.passed.contains(&id) => commits.extend(node.parents.iter()),
                Some(node) => walk.queue.push((node.seconds, id)),
                None => walk.are_others_truncated = true,
            }
        }
    }

    fn conclude(&self, tip: ObjectId, commits: Vec<ObjectId>, walk: &Walk) -> Ancestry {
        let parents = commits
            .iter()
            .flat_map(|id| self.0[id].parents.iter().copied());
        let is_boundary = |id: &ObjectId| walk.shared.contains(id) && self.0.contains_key(id);
        let mut boundary: Vec<_> = parents.chain([tip]).filter(is_boundary).collect();
        boundary.sort_by_key(|id| (Reverse(self.0[id].seconds), *id));
        boundary.dedup();
        // Missing history that is older than the newest boundary commit cannot hide a newer one.
        let boundary_time = boundary.first().map_or(i64::MIN, |id| self.0[id].seconds);
        let is_tip_truncated = commits.iter().map(|id| &self.0[id]).any(|node| {
            node.seconds >= boundary_time
                && node
                    .parents
                    .iter()
                    .any(|parent| !self.0.contains_key(parent))
        });
        Ancestry {
            commits,
            is_tip_truncated,
            are_others_truncated: boundary.is_empty() && walk.are_others_truncated,
            is_too_long: false,
            boundary,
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
            let parents = &self.0[id].parents;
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
            if others.is_empty() || !self.ancestry(repo, commit, &others).commits.is_empty() {
                bases.push(commit);
            }
        }
        bases
    }
}

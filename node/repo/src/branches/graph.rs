//! Which commits one tip has and others lack, also in a history that is cut short.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::sync::Arc;

use gix::{ObjectId, Repository};

/// Unrelated histories never meet, and would be read to their ends.
const MAX_WALKED: usize = 50_000;
/// Commits made within one second come in no order, so a walk goes on among them for this many.
const MAX_TIES: usize = 200;
/// About a megabyte.
const MAX_KEPT: usize = 10_000;

/// The commits that have been read so far.
#[derive(Default)]
pub struct Graph(HashMap<ObjectId, Node>);

#[derive(Clone)]
pub struct Node {
    pub seconds: i64,
    pub parents: Arc<[ObjectId]>,
}

/// What a tip has beyond some others.
#[derive(Default)]
pub struct Lead {
    /// Newest first.
    pub commits: Vec<ObjectId>,
    /// The shared commits that they build on, newest first. Empty if the histories do not meet.
    pub forks: Vec<ObjectId>,
    /// The tip's history ends too early to be sure of that.
    pub is_cut: bool,
    /// The history of the others does.
    pub are_others_cut: bool,
}

#[derive(Default)]
struct Walk {
    queue: BinaryHeap<(i64, ObjectId)>,
    /// Queued, and not known to be shared.
    open: HashSet<ObjectId>,
    /// Taken from the queue before they were known to be shared.
    passed: HashSet<ObjectId>,
    shared: HashSet<ObjectId>,
    are_others_cut: bool,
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

    pub fn trim(&mut self) {
        if self.0.len() > MAX_KEPT {
            *self = Self::default();
        }
    }

    pub fn lead(&mut self, repo: &Repository, tip: ObjectId, others: &[ObjectId]) -> Lead {
        let Some(first) = self.node(repo, tip) else {
            return Lead {
                is_cut: true,
                ..Lead::default()
            };
        };
        let mut walk = Walk {
            queue: [(first.seconds, tip)].into(),
            open: [tip].into(),
            ..Walk::default()
        };
        self.share(repo, &mut walk, others.to_vec());
        let (mut order, mut oldest, mut ties) = (Vec::new(), i64::MAX, 0);
        while let Some((seconds, id)) = walk.queue.pop() {
            ties += usize::from(walk.open.is_empty() && seconds == oldest);
            if walk.open.is_empty() && (seconds < oldest || ties > MAX_TIES) {
                break;
            } else if walk.shared.len() + walk.passed.len() > MAX_WALKED {
                return Lead {
                    commits: vec![tip],
                    ..Lead::default()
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
            for &parent in parents
                .iter()
                .filter(|it| !walk.shared.contains(*it) && !walk.passed.contains(*it))
            {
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
                None => walk.are_others_cut = true,
            }
        }
    }

    fn conclude(&self, tip: ObjectId, commits: Vec<ObjectId>, walk: &Walk) -> Lead {
        let parents = commits
            .iter()
            .flat_map(|id| self.0[id].parents.iter().copied());
        let is_fork = |id: &ObjectId| walk.shared.contains(id) && self.0.contains_key(id);
        let mut forks: Vec<_> = parents.chain([tip]).filter(is_fork).collect();
        forks.sort_by_key(|id| (Reverse(self.0[id].seconds), *id));
        forks.dedup();
        // What is cut off below the latest fork cannot lead to a later one.
        let forked_at = forks.first().map_or(i64::MIN, |id| self.0[id].seconds);
        let is_cut = commits.iter().map(|id| &self.0[id]).any(|node| {
            node.seconds >= forked_at
                && node
                    .parents
                    .iter()
                    .any(|parent| !self.0.contains_key(parent))
        });
        Lead {
            commits,
            is_cut,
            are_others_cut: forks.is_empty() && walk.are_others_cut,
            forks,
        }
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&mut self, repo: &Repository, tip: ObjectId, commit: ObjectId) -> bool {
        self.lead(repo, commit, &[tip]).forks == [commit]
    }

    /// Those forks of a lead that no later one contains. Git calls them merge bases.
    pub fn latest_forks(&mut self, repo: &Repository, lead: &Lead) -> Vec<ObjectId> {
        let is_latest = |fork: &ObjectId| {
            let others: Vec<_> = lead
                .forks
                .iter()
                .copied()
                .filter(|other| other != fork)
                .collect();
            others.is_empty() || !self.lead(repo, *fork, &others).commits.is_empty()
        };
        // A long-lived branch has one fork for each time that it merged its trunk.
        lead.forks
            .iter()
            .take(8)
            .copied()
            .filter(is_latest)
            .collect()
    }
}

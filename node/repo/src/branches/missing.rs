//! Finds what the merges will need and is not here, so that they never have to wait for the network.

use std::collections::{BTreeMap, BTreeSet};

use gix::objs::tree::EntryMode;
use gix::{ObjectId, Repository};

use super::candidates::Standing;
use super::graph::Graph;
use super::inventory::{Branch, targets};
use crate::git::local::resolve;

#[derive(Default)]
pub struct Missing {
    /// For each tip without a certain merge base, the tips that must be deepened to find one.
    pub history: BTreeMap<ObjectId, BTreeSet<ObjectId>>,
    /// The commits at which a checkout's own history ends before it meets its target's.
    pub own_history: BTreeSet<ObjectId>,
    /// The missing trees and files.
    pub objects: BTreeSet<ObjectId>,
}

struct Search<'a> {
    repo: &'a Repository,
    graph: Graph,
    missing: Missing,
    /// The pairs of trees that have been compared already.
    seen: BTreeSet<[Option<ObjectId>; 2]>,
}

/// Only the branches in `fetched` are looked at, since nothing can be had for the others.
pub fn find_missing(
    repo: &Repository,
    branches: &[Branch],
    fetched: &BTreeSet<ObjectId>,
    checkouts: &[Standing],
) -> Missing {
    let mut search = Search {
        repo,
        graph: Graph::default(),
        missing: Missing::default(),
        seen: BTreeSet::new(),
    };
    let mut in_use = BTreeSet::new();
    for Standing { root, head, target } in checkouts {
        let head = match head {
            Some(head) => head.parse().ok(),
            None => resolve(root, "HEAD").unwrap_or_default(),
        };
        let target = targets(repo, &mut search.graph, branches, target.as_deref()).next();
        let target = target.filter(|target| fetched.contains(&target.tip));
        if let Some((head, target)) = head.zip(target) {
            in_use.insert(target.tip);
            if let Some(base) = search.side(target.tip, &[head], [target.tip].into()) {
                search.commits(base, head);
            } else {
                let ends = search.graph.shallow_ends(repo, head, target.tip);
                search.missing.own_history.extend(ends);
            }
        }
    }
    let trunks: Vec<_> = branches
        .iter()
        .filter(|branch| branch.is_trunk)
        .map(|trunk| trunk.tip)
        .collect();
    for branch in branches {
        if !branch.is_trunk && !trunks.is_empty() && fetched.contains(&branch.tip) {
            search.side(branch.tip, &trunks, in_use.clone());
        }
    }
    search.missing
}

impl Search<'_> {
    /// Notes what is missing to merge `tip` with `others`, and returns their merge base. `deepen`
    /// has the tips to deepen if the history of `others` is too short.
    fn side(
        &mut self,
        tip: ObjectId,
        others: &[ObjectId],
        deepen: BTreeSet<ObjectId>,
    ) -> Option<ObjectId> {
        let ancestry = self.graph.ancestry(self.repo, tip, others);
        if ancestry.is_truncated() {
            let to_deepen = self.missing.history.entry(tip).or_default();
            if ancestry.are_others_truncated {
                to_deepen.extend(deepen);
            }
            if ancestry.is_tip_truncated {
                to_deepen.insert(tip);
            }
        }
        let base = *self.graph.merge_bases(self.repo, &ancestry).first()?;
        self.commits(base, tip);
        Some(base)
    }

    /// Notes the missing objects among those that differ between two commits.
    fn commits(&mut self, from: ObjectId, to: ObjectId) {
        let tree = |id| Some(self.repo.find_commit(id).ok()?.tree_id().ok()?.detach());
        let mut pending = vec![[tree(from), tree(to)]];
        while let Some(trees) = pending.pop() {
            if trees[0] != trees[1] && self.seen.insert(trees) {
                pending.extend(self.trees(trees));
            }
        }
    }

    /// Notes the missing files that differ between two trees, and returns the pairs of subtrees that do.
    fn trees(&mut self, trees: [Option<ObjectId>; 2]) -> Vec<[Option<ObjectId>; 2]> {
        let missing: Vec<_> = trees
            .into_iter()
            .flatten()
            .filter(|id| !self.repo.has_object(id))
            .collect();
        if !missing.is_empty() {
            self.missing.objects.extend(missing);
            return Vec::new();
        }
        let read = trees.map(|id| self.repo.find_tree(id?).ok());
        let mut entries = BTreeMap::<_, [Option<(EntryMode, ObjectId)>; 2]>::new();
        for (side, tree) in read.iter().enumerate() {
            for entry in tree
                .iter()
                .filter_map(|tree| tree.decode().ok())
                .flat_map(|tree| tree.entries)
            {
                entries.entry(entry.filename).or_default()[side] =
                    Some((entry.mode, entry.oid.into()));
            }
        }
        entries.retain(|_, [before, after]| before != after);
        let files = entries
            .values()
            .flatten()
            .flatten()
            .filter(|(mode, _)| mode.is_blob());
        self.missing.objects.extend(
            files
                .map(|(_, id)| *id)
                .filter(|id| !self.repo.has_object(id)),
        );
        let subtree = |entry: Option<(EntryMode, ObjectId)>| match entry {
            Some((mode, id)) if mode.is_tree() => Some(id),
            _ => None,
        };
        entries
            .into_values()
            .map(|pair| pair.map(subtree))
            .collect()
    }
}

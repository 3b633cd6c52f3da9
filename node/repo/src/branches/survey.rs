//! Finds what the merges will need and is not here, so that they never have to wait for the network.

use std::collections::{BTreeMap, BTreeSet};

use gix::objs::tree::EntryMode;
use gix::{ObjectId, Repository};

use super::choice::Standing;
use super::graph::{Graph, Lead};
use super::inventory::{Branch, targets};
use crate::git::local::ask;

#[derive(Default)]
pub struct Lack {
    /// Each tip whose history does not reach a fork, with the tips whose history is too short for that.
    pub history: BTreeMap<ObjectId, BTreeSet<ObjectId>>,
    /// Trees and files.
    pub objects: BTreeSet<ObjectId>,
}

struct Survey<'a> {
    repo: &'a Repository,
    graph: Graph,
    lack: Lack,
    /// Pairs of trees.
    seen: BTreeSet<[Option<ObjectId>; 2]>,
}

/// Only the branches in `fetched` are looked at, since nothing can be had for the others.
pub fn survey(
    repo: &Repository,
    branches: &[Branch],
    fetched: &BTreeSet<ObjectId>,
    checkouts: &[Standing],
) -> Lack {
    let mut survey = Survey {
        repo,
        graph: Graph::default(),
        lack: Lack::default(),
        seen: BTreeSet::new(),
    };
    let mut in_use = BTreeSet::new();
    for Standing { root, head, target } in checkouts {
        let head = head
            .clone()
            .or_else(|| ask(root, &["rev-parse", "--quiet", "--verify", "HEAD"]).ok()?);
        let target = targets(repo, &mut survey.graph, branches, target.as_deref()).next();
        let target = target.filter(|it| fetched.contains(&it.tip));
        if let Some((head, target)) = head.and_then(|head| head.parse().ok()).zip(target) {
            in_use.insert(target.tip);
            if let Some(base) = survey.side(target.tip, &[head], [target.tip].into()) {
                survey.commits(base, head);
            }
        }
    }
    let trunks: Vec<_> = branches
        .iter()
        .filter(|it| it.is_trunk)
        .map(|trunk| trunk.tip)
        .collect();
    for branch in branches
        .iter()
        .filter(|it| !it.is_trunk && !trunks.is_empty() && fetched.contains(&it.tip))
    {
        survey.side(branch.tip, &trunks, in_use.clone());
    }
    survey.lack
}

impl Survey<'_> {
    /// Returns the fork. `deepen` are the tips to follow further if the history of `others` is too short.
    fn side(
        &mut self,
        tip: ObjectId,
        others: &[ObjectId],
        deepen: BTreeSet<ObjectId>,
    ) -> Option<ObjectId> {
        let lead = self.graph.lead(self.repo, tip, others);
        let Lead {
            is_cut,
            are_others_cut,
            ..
        } = lead;
        let short = deepen
            .into_iter()
            .filter(|_| are_others_cut)
            .chain(is_cut.then_some(tip));
        if is_cut || are_others_cut {
            self.lack.history.entry(tip).or_default().extend(short);
        }
        let fork = *self.graph.latest_forks(self.repo, &lead).first()?;
        self.commits(fork, tip);
        Some(fork)
    }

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
            self.lack.objects.extend(missing);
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
        self.lack.objects.extend(
            files
                .map(|(_, id)| *id)
                .filter(|id| !self.repo.has_object(id)),
        );
        let subtree =
            |entry: Option<(EntryMode, _)>| entry.filter(|it| it.0.is_tree()).map(|it| it.1);
        entries
            .into_values()
            .map(|pair| pair.map(subtree))
            .collect()
    }
}

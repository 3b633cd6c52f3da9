//! Decides whose change is whose, so that each piece of work is on one side only.
//!
//! The target's side is what it has gained since our base. A branch's side starts at its latest commit
//! that a trunk, our own history or a shorter branch has, and leaves out what has landed by content.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use gix::ObjectId;
use presence_proto::footprint::Hunk;
use presence_proto::text::RepoPath;

use super::clashes::Outlined;
use super::graph::Lead;
use super::inventory::{Branch, Inventory, targets};
use super::landed::{Held, Holder};
use super::objects::{Delta, Objects};
use crate::checkout::Snapshot;
use crate::compare::overlap::LatestCommit;
use crate::git::diff::Lines;
use crate::git::reflog::Reflog;

/// Of the commits at which our own branch has been.
const MAX_FORMER_HEADS: usize = 200;

/// Holds until a commit or a branch moves.
pub struct Plan {
    /// Our own work is what differs from this commit.
    pub base: ObjectId,
    pub target: Option<ObjectId>,
    pub sides: Vec<Side>,
    /// Branches whose history ends before it meets ours.
    pub too_shallow: Vec<String>,
    /// Branches of which an object is missing.
    pub unreadable: Vec<String>,
}

pub struct Side {
    pub branch: Branch,
    pub is_target: bool,
    pub start: ObjectId,
    /// From `start` to the tip, newest first.
    pub commits: Vec<ObjectId>,
    /// By their paths in our base, which differ from theirs where the trunk has renamed a file.
    pub files: BTreeMap<String, File>,
    pub changed: Arc<BTreeSet<RepoPath>>,
    /// Once our own work has symbols to compare with.
    pub outlined: Option<Outlined>,
    /// By their paths, as far as overlaps have needed them.
    pub latest: BTreeMap<String, Option<LatestCommit>>,
}

pub struct File {
    pub path: String,
    pub delta: Delta,
    /// Hunks that the trunk or our own commits have already.
    pub landed: Vec<Hunk>,
    /// The last version of our file that it was merged with, and the lines in conflict.
    pub merged: Option<(ObjectId, Option<Vec<Lines>>)>,
}

impl Plan {
    pub fn make(
        objects: &mut Objects,
        ours: &Snapshot,
        head: ObjectId,
        inventory: &Inventory,
    ) -> Self {
        let base = ours
            .base
            .as_ref()
            .and_then(|base| base.parse().ok())
            .unwrap_or(head);
        let mut plan = Self {
            base,
            target: None,
            sides: Vec::new(),
            too_shallow: Vec::new(),
            unreadable: Vec::new(),
        };
        let graph = &mut objects.memory.graph;
        let candidates = targets(
            objects.repo,
            graph,
            &inventory.branches,
            ours.target.as_deref(),
        );
        let target = plan.add_target(objects, head, candidates);
        plan.add_branches(objects, ours, head, target, inventory);
        plan
    }

    /// Takes the first of `candidates` whose history meets ours.
    fn add_target<'a>(
        &mut self,
        objects: &mut Objects,
        head: ObjectId,
        candidates: impl Iterator<Item = &'a Branch>,
    ) -> Option<&'a Branch> {
        for target in candidates {
            let lead = objects.lead(target.tip, &[head]);
            // The scanner's base can be older, since the clone need not know of the latest merges.
            if let Some(&base) = objects
                .memory
                .graph
                .latest_forks(objects.repo, &lead)
                .first()
            {
                (self.base, self.target) = (base, Some(target.tip));
                let side = self.side(objects, target, true, base, lead.commits, &[head]);
                self.add(target, side);
                return Some(target);
            }
            self.note_unmet(target, &lead);
        }
        None
    }

    fn add_branches(
        &mut self,
        objects: &mut Objects,
        ours: &Snapshot,
        head: ObjectId,
        target: Option<&Branch>,
        inventory: &Inventory,
    ) {
        let (trunks, branches): (Vec<_>, Vec<_>) = inventory
            .branches
            .iter()
            .partition(|branch| branch.is_trunk || Some(*branch) == target);
        let trunks: Vec<_> = trunks.iter().map(|trunk| trunk.tip).collect();
        let mut leads: Vec<_> = branches
            .into_iter()
            .map(|it| (it, objects.lead(it.tip, &trunks)))
            .collect();
        let is_ours = |branch: &Branch| ours.branch.as_ref() == Some(&branch.short_name);
        leads.sort_by_key(|(it, lead)| (!is_ours(it), lead.commits.len(), it.at, &it.name));

        let mut taken: HashSet<_> = objects.lead(head, &trunks).commits.into_iter().collect();
        let holders: Vec<_> = self.target.into_iter().chain([head]).collect();
        // After an amend or a rebase, the remote still has commits that our branch has left behind.
        let log = if leads.is_empty() {
            None
        } else {
            own_log(ours, inventory)
        };
        let made_here: HashSet<_> = log.iter().flat_map(Reflog::committed).collect();
        for (branch, mut lead) in leads {
            if lead.commits.is_empty() || is_for_another_trunk(objects, &lead, target) {
                continue;
            }
            let is_known = |id: &ObjectId| taken.contains(id) || made_here.contains(id);
            let mut known: Vec<_> = lead.commits.iter().copied().filter(is_known).collect();
            if is_ours(branch) && !taken.contains(&branch.tip) {
                known.extend(log.iter().flat_map(Reflog::visited).take(MAX_FORMER_HEADS));
            }
            taken.extend(&lead.commits);
            if !known.is_empty() {
                known.extend(&trunks);
                lead = objects.lead(branch.tip, &known);
            }
            // After a merge of both, the trunk's changes are recognised by content, and a branch's are not.
            let forks = objects.memory.graph.latest_forks(objects.repo, &lead);
            match forks
                .iter()
                .find(|fork| taken.contains(*fork))
                .or(forks.first())
            {
                Some(&start) => {
                    let side = self.side(objects, branch, false, start, lead.commits, &holders);
                    self.add(branch, side);
                }
                None => self.note_unmet(branch, &lead),
            }
        }
    }

    /// A whole history that is unrelated, as that of `gh-pages` is, will never be merged.
    fn note_unmet(&mut self, branch: &Branch, lead: &Lead) {
        self.too_shallow
            .extend((lead.is_cut || lead.are_others_cut).then(|| branch.name.clone()));
    }

    fn add(&mut self, branch: &Branch, side: Result<Side>) {
        match side {
            Ok(side) if side.files.is_empty() && !side.is_target => {}
            Ok(side) => self.sides.push(side),
            Err(_) => self.unreadable.push(branch.name.clone()),
        }
    }

    fn side(
        &self,
        objects: &mut Objects,
        branch: &Branch,
        is_target: bool,
        start: ObjectId,
        commits: Vec<ObjectId>,
        holders: &[ObjectId],
    ) -> Result<Side> {
        let mut holders: Vec<_> = holders
            .iter()
            .map(|tip| Holder::new(*tip, start, branch.tip))
            .collect();
        let (mut files, mut changed) = (BTreeMap::new(), BTreeSet::new());
        for (path, delta) in objects.deltas(start, branch.tip)?.iter() {
            let mut landed = Some(Vec::new());
            for holder in &mut holders {
                let Some(hunks) = &mut landed else { break };
                match holder.holds(objects, path, *delta)? {
                    Held::All => landed = None,
                    Held::Hunks(held) => hunks.extend(held),
                }
            }
            let has_moved = landed.is_some() && delta.before.is_some() && start != self.base;
            let moved = match has_moved && objects.entry(self.base, path)?.is_none() {
                true => objects.renamed(start, self.base, path)?,
                false => None,
            };
            let here = moved.map_or_else(|| path.clone(), |(path, _)| path);
            changed.extend(landed.is_some().then(|| RepoPath::new(&here)));
            // Git merges the target's commits whether or not we have their content.
            if let Some(landed) = if is_target { Some(Vec::new()) } else { landed } {
                files.insert(
                    here,
                    File {
                        path: path.clone(),
                        delta: *delta,
                        landed,
                        merged: None,
                    },
                );
            }
        }
        let (branch, changed, latest) = (branch.clone(), Arc::new(changed), BTreeMap::new());
        Ok(Side {
            branch,
            is_target,
            start,
            commits,
            files,
            changed,
            outlined: None,
            latest,
        })
    }
}

/// Whether a branch builds on commits of a trunk that is not our target, as a backport does.
fn is_for_another_trunk(objects: &mut Objects, lead: &Lead, target: Option<&Branch>) -> bool {
    let target = target
        .filter(|target| target.is_trunk)
        .zip(lead.forks.first());
    target.is_some_and(|(target, fork)| {
        !objects
            .memory
            .graph
            .contains(objects.repo, target.tip, *fork)
    })
}

/// `None` on a trunk, since commits that were made there and pushed as a branch are work of their own.
fn own_log(ours: &Snapshot, inventory: &Inventory) -> Option<Reflog> {
    let is_trunk = |name: &&String| {
        inventory
            .branches
            .iter()
            .any(|it| it.is_trunk && it.short_name == **name)
    };
    let branch = ours.branch.as_ref().filter(|name| !is_trunk(name))?;
    Some(Reflog::read(&ours.root, &format!("refs/heads/{branch}")))
}

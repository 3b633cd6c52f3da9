//! Decides which branch each change belongs to, so that no change is counted on two sides.
//!
//! The target's work is what it has gained since our base. Another branch's work starts at its
//! latest commit that a trunk, our own history or a shorter branch also has. It leaves out changes
//! that have landed under other commits, as after a squash.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use gix::ObjectId;
use presence_proto::footprint::Hunk;
use presence_proto::text::RepoPath;

use super::clashes::BranchSymbols;
use super::graph::Ancestry;
use super::inventory::{Branch, Inventory, targets};
use super::landed::{Held, Holder};
use super::objects::{Delta, Objects};
use crate::checkout::Snapshot;
use crate::compare::overlap::LatestCommit;
use crate::git::diff::Lines;
use crate::git::reflog::Reflog;

/// At most this many former tips of our own branch are taken from its reflog.
const MAX_FORMER_HEADS: usize = 200;

/// The work of each branch, which stays valid until our head or a branch moves.
pub struct Attribution {
    /// Our own work is what differs from this commit.
    pub base: ObjectId,
    pub target: Option<ObjectId>,
    pub sides: Vec<BranchWork>,
    /// The branches whose history is cut off before a merge base with ours.
    pub too_shallow: Vec<String>,
    /// The branches that have gone too many commits from ours for a merge base to be found.
    pub too_far: Vec<String>,
    /// The branches that could have been the target, but share no history with ours.
    pub unrelated_targets: Vec<String>,
    /// Branches of which an object is missing.
    pub unreadable: Vec<String>,
}

/// The changes that belong to one branch.
pub struct BranchWork {
    pub branch: Branch,
    pub is_target: bool,
    pub start: ObjectId,
    /// The commits from `start` to the tip, newest first.
    pub commits: Vec<ObjectId>,
    /// The changed files by their paths in our base, which differ from the branch's paths where the
    /// trunk has renamed a file.
    pub files: BTreeMap<String, File>,
    pub changed: Arc<BTreeSet<RepoPath>>,
    /// The branch's symbols, which are parsed only once our own work has some to compare with.
    pub symbols: Option<BranchSymbols>,
    /// The latest commit to each of the branch's paths, looked up when an overlap needs it.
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

impl Attribution {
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
        let mut attribution = Self {
            base,
            target: None,
            sides: Vec::new(),
            too_shallow: Vec::new(),
            too_far: Vec::new(),
            unrelated_targets: Vec::new(),
            unreadable: Vec::new(),
        };
        let graph = &mut objects.memory.graph;
        let candidates = targets(
            objects.repo,
            graph,
            &inventory.branches,
            ours.target.as_deref(),
        );
        let target = attribution.add_target(objects, head, candidates);
        attribution.add_branches(objects, ours, head, target, inventory);
        attribution
    }

    /// Takes as the target the first of `candidates` that has a merge base with `head`.
    fn add_target<'a>(
        &mut self,
        objects: &mut Objects,
        head: ObjectId,
        candidates: impl Iterator<Item = &'a Branch>,
    ) -> Option<&'a Branch> {
        let mut unrelated = Vec::new();
        for target in candidates {
            let ancestry = objects.ancestry(target.tip, &[head]);
            // The scanner's base can be older, since the clone need not know of the latest merges.
            let bases = objects.memory.graph.merge_bases(objects.repo, &ancestry);
            if let Some(&base) = bases.first() {
                self.base = base;
                self.target = Some(target.tip);
                let side = self.side(objects, target, true, base, ancestry.commits, &[head]);
                self.add(target, side);
                return Some(target);
            }
            if ancestry.is_truncated() || ancestry.is_too_long {
                // This may well be the target, so no other trunk can stand in for it.
                self.note_no_merge_base(target, &ancestry);
                return None;
            }
            unrelated.push(target.name.clone());
        }
        self.unrelated_targets = unrelated;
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
        let mut ancestries: Vec<_> = branches
            .into_iter()
            .map(|branch| (branch, objects.ancestry(branch.tip, &trunks)))
            .collect();
        let is_ours = |branch: &Branch| ours.branch.as_ref() == Some(&branch.short_name);
        // A commit that several branches share goes to the first of them in this order.
        ancestries.sort_by_key(|(branch, ancestry)| {
            (
                !is_ours(branch),
                ancestry.commits.len(),
                branch.at,
                &branch.name,
            )
        });

        let mut taken: HashSet<_> = objects
            .ancestry(head, &trunks)
            .commits
            .into_iter()
            .collect();
        let holders: Vec<_> = self.target.into_iter().chain([head]).collect();
        // After an amend or a rebase, the remote still has commits that our branch has left behind.
        let log = if ancestries.is_empty() {
            None
        } else {
            own_log(ours, inventory)
        };
        let made_here: HashSet<_> = log.iter().flat_map(Reflog::committed).collect();
        for (branch, mut ancestry) in ancestries {
            if ancestry.commits.is_empty() || is_for_another_trunk(objects, &ancestry, target) {
                continue;
            }
            let is_known = |id: &ObjectId| taken.contains(id) || made_here.contains(id);
            let mut known: Vec<_> = ancestry.commits.iter().copied().filter(is_known).collect();
            if is_ours(branch) && !taken.contains(&branch.tip) {
                known.extend(log.iter().flat_map(Reflog::visited).take(MAX_FORMER_HEADS));
            }
            taken.extend(&ancestry.commits);
            if !known.is_empty() {
                known.extend(&trunks);
                ancestry = objects.ancestry(branch.tip, &known);
            }
            // A branch that has merged both a trunk and another branch has two merge bases. We
            // start from the other branch's, since only the trunk's changes are also recognised by
            // content.
            let bases = objects.memory.graph.merge_bases(objects.repo, &ancestry);
            let on_branch = bases.iter().find(|base| taken.contains(*base));
            match on_branch.or(bases.first()) {
                Some(&start) => {
                    let side = self.side(objects, branch, false, start, ancestry.commits, &holders);
                    self.add(branch, side);
                }
                None => self.note_no_merge_base(branch, &ancestry),
            }
        }
    }

    /// Reports the branch only if the merge base may be out of reach. A complete history
    /// that is unrelated, as that of `gh-pages` is, will never be merged.
    fn note_no_merge_base(&mut self, branch: &Branch, ancestry: &Ancestry) {
        if ancestry.is_truncated() {
            self.too_shallow.push(branch.name.clone());
        } else if ancestry.is_too_long {
            self.too_far.push(branch.name.clone());
        }
    }

    fn add(&mut self, branch: &Branch, side: Result<BranchWork>) {
        match side {
            Ok(side) if side.files.is_empty() && !side.is_target => {}
            Ok(side) => self.sides.push(side),
            Err(_) => self.unreadable.push(branch.name.clone()),
        }
    }

    /// Collects a branch's changes since `start`, and notes those that the tips in `holders` have.
    fn side(
        &self,
        objects: &mut Objects,
        branch: &Branch,
        is_target: bool,
        start: ObjectId,
        commits: Vec<ObjectId>,
        holders: &[ObjectId],
    ) -> Result<BranchWork> {
        let mut holders: Vec<_> = holders
            .iter()
            .map(|tip| Holder::new(*tip, start, branch.tip))
            .collect();
        let mut files = BTreeMap::new();
        let mut changed = BTreeSet::new();
        for (path, delta) in objects.deltas(start, branch.tip)?.iter() {
            // This becomes `None` once the whole change is found to have landed.
            let mut landed = Some(Vec::new());
            for holder in &mut holders {
                let Some(hunks) = &mut landed else { break };
                match holder.holds(objects, path, *delta)? {
                    Held::All => landed = None,
                    Held::Hunks(held) => hunks.extend(held),
                }
            }
            let may_have_moved = landed.is_some() && delta.before.is_some() && start != self.base;
            let mut here = path.clone();
            if may_have_moved
                && objects.entry(self.base, path)?.is_none()
                && let Some((new_path, _)) = objects.renamed(start, self.base, path)?
            {
                here = new_path;
            }
            if landed.is_some() {
                changed.insert(RepoPath::new(&here));
            }
            // Git merges the target's commits whether or not we have their content.
            if is_target {
                landed = Some(Vec::new());
            }
            if let Some(landed) = landed {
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
        Ok(BranchWork {
            branch: branch.clone(),
            is_target,
            start,
            commits,
            files,
            changed: Arc::new(changed),
            symbols: None,
            latest: BTreeMap::new(),
        })
    }
}

/// Whether a branch builds on commits of a trunk that is not our target, as a backport does.
fn is_for_another_trunk(
    objects: &mut Objects,
    ancestry: &Ancestry,
    target: Option<&Branch>,
) -> bool {
    let (Some(target), Some(&start)) = (target, ancestry.boundary.first()) else {
        return false;
    };
    let graph = &mut objects.memory.graph;
    target.is_trunk && !graph.contains(objects.repo, target.tip, start)
}

/// Reads our branch's reflog. Returns `None` on a trunk, since commits that were made there and
/// pushed as a branch count as that branch's work.
fn own_log(ours: &Snapshot, inventory: &Inventory) -> Option<Reflog> {
    let is_trunk = |name: &&String| {
        inventory
            .branches
            .iter()
            .any(|branch| branch.is_trunk && branch.short_name == **name)
    };
    let branch = ours.branch.as_ref().filter(|name| !is_trunk(name))?;
    Some(Reflog::read(&ours.root, &format!("refs/heads/{branch}")))
}

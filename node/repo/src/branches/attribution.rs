//! Decides which branch each change belongs to, so that no change is counted on two sides.
//!
//! The target's work is what it has gained since our base. Another branch's work starts at its
//! latest commit that a trunk, our own history or a shorter branch also has. It leaves out changes
//! that have landed under other commits, as after a squash.
//!
//! A branch's work is made once for all checkouts with one target. A checkout gets a copy of its own
//! only if its own commits have made one of the changes too, or it has one of the files under another
//! name.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use gix::ObjectId;
use presence_proto::text::RepoPath;

use super::graph::Ancestry;
use super::inventory::{Branch, Inventory, targets};
use super::landed::{Held, Holder};
use super::objects::{self, Delta, Deltas, MAX_COMMITS_SEARCHED, Objects};
use crate::checkout::Snapshot;
use crate::checkout::folders::git_dir;
use crate::compare::work::{File, Work};
use crate::git::RefStore;
use crate::git::reflog::Reflog;

/// At most this many former tips of our own branch are taken from its reflog.
const MAX_FORMER_HEADS: usize = 200;

/// The work of each branch, which stays valid until our head or a branch moves.
pub struct Attribution {
    /// Our own work is what differs from this commit.
    pub base: ObjectId,
    pub target: Option<ObjectId>,
    pub sides: Vec<Arc<BranchWork>>,
    /// The branches whose history is cut off before a merge base with ours.
    pub too_shallow: Vec<String>,
    /// The branches that have gone too many commits from ours for a merge base to be found.
    pub too_far: Vec<String>,
    /// The branches that could have been the target, but share no history with ours.
    pub unrelated_targets: Vec<String>,
    /// Branches of which an object is missing.
    pub unreadable: Vec<String>,
    head: ObjectId,
}

/// The changes that belong to one branch.
#[derive(Clone, PartialEq)]
pub struct BranchWork {
    pub branch: Branch,
    pub is_target: bool,
    pub start: ObjectId,
    /// The latest commits from `start` to the tip, newest first.
    pub commits: Vec<ObjectId>,
    /// The files are filed under their paths in our base, which differ from the branch's paths where
    /// the trunk has renamed a file.
    pub work: Work,
    pub changed: Arc<BTreeSet<RepoPath>>,
    /// The files that the branch changes or deletes, and that the history it is to join lacks.
    gone: BTreeSet<RepoPath>,
}

/// What the shared form of a branch's work depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct WorkKey {
    name: String,
    start: ObjectId,
    tip: ObjectId,
    /// The tip of the history that the branch is to join. The target joins none.
    onto: Option<ObjectId>,
}

/// How a checkout's history differs from the one that the branches are to join.
struct Differences {
    onto: ObjectId,
    /// The changes from our base to `onto`.
    since_base: Deltas,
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
            head,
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
                let side = self.target_side(objects, target, ancestry.commits);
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
        let differences = self.differences(objects);
        // After an amend or a rebase, the remote still has commits that our branch has left behind.
        let log = if ancestries.is_empty() {
            None
        } else {
            own_log(objects, ours, inventory)
        };
        let made_here: HashSet<_> = log.iter().flat_map(|log| log.committed()).collect();
        for (branch, mut ancestry) in ancestries {
            if ancestry.commits.is_empty() || is_for_another_trunk(objects, &ancestry, target) {
                continue;
            }
            let is_known = |id: &ObjectId| taken.contains(id) || made_here.contains(id);
            let mut known: Vec<_> = ancestry.commits.iter().copied().filter(is_known).collect();
            if is_ours(branch) && !taken.contains(&branch.tip) {
                known.extend(
                    log.iter()
                        .flat_map(|log| log.visited())
                        .take(MAX_FORMER_HEADS),
                );
            }
            taken.extend(&ancestry.commits);
            if !known.is_empty() {
                let graph = &mut objects.memory.graph;
                ancestry = graph.ancestry_without(objects.repo, branch.tip, &trunks, &known);
            }
            // A branch that has merged both a trunk and another branch has two merge bases. We
            // start from the other branch's, since only the trunk's changes are also recognised by
            // content.
            let bases = objects.memory.graph.merge_bases(objects.repo, &ancestry);
            let on_branch = bases.iter().find(|base| taken.contains(*base));
            match (on_branch.or(bases.first()), &differences) {
                (Some(&start), Ok(differences)) => {
                    let onto = Some(differences.onto);
                    let side = BranchWork::shared(objects, branch, start, ancestry.commits, onto)
                        .and_then(|shared| self.adapt(objects, shared, differences));
                    self.add(branch, side);
                }
                (Some(_), Err(_)) => self.unreadable.push(branch.name.clone()),
                (None, _) => self.note_no_merge_base(branch, &ancestry),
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

    fn add(&mut self, branch: &Branch, side: Result<Arc<BranchWork>>) {
        match side {
            Ok(side) if side.work.files.is_empty() && !side.is_target => {}
            Ok(side) => self.sides.push(side),
            Err(_) => self.unreadable.push(branch.name.clone()),
        }
    }

    fn differences(&self, objects: &mut Objects) -> Result<Differences> {
        let onto = self.target.unwrap_or(self.head);
        Ok(Differences {
            onto,
            since_base: objects.deltas(self.base, onto)?,
        })
    }

    fn target_side(
        &self,
        objects: &mut Objects,
        target: &Branch,
        commits: Vec<ObjectId>,
    ) -> Result<Arc<BranchWork>> {
        let mut work = BranchWork::shared(objects, target, self.base, commits, None)?;
        self.note_copies(objects, &mut work)?;
        Ok(work)
    }

    /// A file whose change our own commits have made too, as after a cherry-pick, is no news to us. It
    /// stays in the work, since git merges the branch's commits whether or not we have their content.
    fn note_copies(&self, objects: &mut Objects, side: &mut Arc<BranchWork>) -> Result<()> {
        let mut holder = Holder::new(self.head, side.start, side.branch.tip);
        for (path, ours) in objects.deltas(self.base, self.head)?.iter() {
            if let Some(file) = side.work.files.get(path.as_str())
                && let Held::All = holder.holds(objects, path, Delta::of(file), ours.after)?
            {
                Arc::make_mut(&mut Arc::make_mut(side).changed).remove(path.as_str());
            }
        }
        Ok(())
    }

    /// Gives the files of a branch's work the names that they have in our base.
    fn adapt(
        &self,
        objects: &mut Objects,
        shared: Arc<BranchWork>,
        differences: &Differences,
    ) -> Result<Arc<BranchWork>> {
        let mut adapted = shared.clone();
        for (path, file) in &shared.work.files {
            let is_gone = match objects::find(&differences.since_base, path) {
                Some(delta) => delta.before.is_none(),
                None => shared.gone.contains(path),
            };
            if is_gone
                && file.before.is_some()
                && shared.start != self.base
                && let Some(here) = objects.renamed(shared.start, self.base, path)?
            {
                let work = Arc::make_mut(&mut adapted);
                work.remove(path);
                work.insert(here, file.clone());
            }
        }
        self.note_copies(objects, &mut adapted)?;
        Ok(adapted)
    }
}

impl BranchWork {
    /// The branch's changes since `start`, without those that the history of `onto` has.
    fn shared(
        objects: &mut Objects,
        branch: &Branch,
        start: ObjectId,
        mut commits: Vec<ObjectId>,
        onto: Option<ObjectId>,
    ) -> Result<Arc<Self>> {
        let key = WorkKey {
            name: branch.name.clone(),
            start,
            tip: branch.tip,
            onto,
        };
        if let Some(known) = objects.memory.works.get(&key) {
            return Ok(known.clone());
        }
        commits.truncate(MAX_COMMITS_SEARCHED);
        commits.shrink_to_fit();
        let mut work = Self {
            branch: branch.clone(),
            is_target: onto.is_none(),
            start,
            commits,
            work: Work::of_commits(start, branch.tip, []),
            gone: BTreeSet::new(),
            changed: Arc::default(),
        };
        let mut holder = onto.map(|onto| Holder::new(onto, start, branch.tip));
        for (path, delta) in objects.deltas(start, branch.tip)?.iter() {
            let mut file = File::committed(RepoPath::new(path), delta.before, delta.after);
            if let Some(holder) = &mut holder {
                let now = objects.entry(holder.tip, path)?;
                if now.is_none() && delta.before.is_some() {
                    work.gone.insert(file.path.clone());
                }
                match holder.holds(objects, path, *delta, now)? {
                    Held::All => continue,
                    Held::Hunks(held) => file.landed = held,
                }
            }
            work.insert(file.path.clone(), file);
        }
        // Work that keeps its allocation is not compared again.
        let earlier = objects.memory.earlier_works.remove(&branch.tip);
        let same = earlier.filter(|earlier| **earlier == work);
        let work = same.unwrap_or_else(|| Arc::new(work));
        objects.memory.works.insert(key, work.clone());
        Ok(work)
    }

    /// Whether both make the same change to `path`, from the same commit.
    pub fn agrees_with(&self, other: &Self, path: &str) -> bool {
        self.start == other.start && self.work.files.get(path) == other.work.files.get(path)
    }

    fn insert(&mut self, here: RepoPath, file: File) {
        Arc::make_mut(&mut self.changed).insert(here.clone());
        self.work.files.insert(here, file);
    }

    fn remove(&mut self, here: &str) {
        Arc::make_mut(&mut self.changed).remove(here);
        self.work.files.remove(here);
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
fn own_log(objects: &mut Objects, ours: &Snapshot, inventory: &Inventory) -> Option<Arc<Reflog>> {
    let is_trunk = |name: &&String| {
        inventory
            .branches
            .iter()
            .any(|branch| branch.is_trunk && branch.short_name == **name)
    };
    let branch = ours.branch.as_ref().filter(|name| !is_trunk(name))?;
    let reference = format!("refs/heads/{branch}");
    let read = || Ok(Arc::new(Reflog::read(&ours.root, &reference)));
    // Starting git for each worktree would be much of the cost of a push. A reftable has no such file.
    let refs = RefStore::of(&git_dir(&ours.root));
    let file = refs.common.join("logs").join(&reference);
    let Ok(metadata) = file.metadata() else {
        return read().ok();
    };
    let key = (file, metadata.modified().ok()?, metadata.len());
    objects.memory.reflogs.get(key, read).ok()
}

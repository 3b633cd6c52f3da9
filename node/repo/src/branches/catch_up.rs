//! Chooses how a checkout can take in what its target has gained.

use anyhow::Result;
use gix::ObjectId;

use super::inventory::Inventory;
use super::landed::{Held, Holder};
use super::objects::{self, Memory, Objects};

/// Only this many of a checkout's oldest commits are looked for in its target.
const MAX_LANDED_COMMITS: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CatchUp {
    #[default]
    Rebase,
    /// Some of our commits are pushed or are merges, and a rebase would replace them.
    Merge,
    /// The target has all our work up to `landed` under other commits, as after the squash of a
    /// branch that ours is stacked on. A merge or a plain rebase would apply that work again.
    RebaseAfter { landed: ObjectId, is_pushed: bool },
}

impl CatchUp {
    /// `head` is the checkout's commit, and `target` is its target's tip.
    pub fn choose(inventory: &Inventory, head: ObjectId, target: ObjectId) -> Result<Self> {
        let repo = objects::open(&inventory.objects)?;
        let mut memory = Memory::default();
        let objects = &mut Objects::new(&repo, &mut memory);
        let own = objects.ancestry(head, &[target]);
        let Some(&base) = own.boundary.first() else {
            return Ok(Self::Rebase);
        };
        let tips: Vec<_> = inventory.branches.iter().map(|branch| branch.tip).collect();
        let unpushed = objects.ancestry(head, &tips).commits.len();
        let oldest = own.commits.len().saturating_sub(MAX_LANDED_COMMITS);
        for (newer, &commit) in own.commits.iter().enumerate().skip(oldest) {
            if has_landed(objects, base, commit, target)? {
                return Ok(Self::RebaseAfter {
                    landed: commit,
                    is_pushed: unpushed < newer,
                });
            }
        }
        let has_merged_target = own.boundary.len() > 1;
        if unpushed < own.commits.len() || has_merged_target {
            return Ok(Self::Merge);
        }
        Ok(Self::Rebase)
    }
}

/// Whether `target` has every change from `start` to `tip`, and there is one.
pub(super) fn has_landed(
    objects: &mut Objects,
    start: ObjectId,
    tip: ObjectId,
    target: ObjectId,
) -> Result<bool> {
    let mut holder = Holder::new(target, start, tip);
    let deltas = objects.deltas(start, tip)?;
    for (path, delta) in deltas.iter() {
        let now = objects.entry(target, path)?;
        if !matches!(holder.holds(objects, path, *delta, now)?, Held::All) {
            return Ok(false);
        }
    }
    Ok(!deltas.is_empty())
}

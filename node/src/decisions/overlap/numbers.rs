//! Adds the clashes over numbers and keys to a checkout's pairs.

use std::collections::BTreeMap;
use std::sync::Arc;

use gix::ObjectId;
use presence_repo::branches::numbers::{self, Ours};
use presence_repo::branches::{Gap, Inventory, some_of};
use presence_repo::compare::overlap::Overlap;
use presence_repo::compare::{Level, Lookup};

use super::worker::Pair;
use super::{Side, SideId};
use crate::api::Source;

/// `base` is our merge base with the target. Returns what could not be compared.
pub fn add_clashes(
    numbers: &mut numbers::Numbers,
    ours: &Side,
    base: Option<ObjectId>,
    inventory: Option<&Inventory>,
    mut pairs: Vec<&mut Pair>,
    lookup: &mut Lookup,
) -> Option<Vec<Gap>> {
    for pair in &mut pairs {
        pair.overlaps = pair.pairwise.clone();
    }
    let snapshot = ours.snapshot.as_deref()?;
    let scanned_from = snapshot.base.as_ref()?.parse().ok()?;
    let base = base.unwrap_or(scanned_from);
    let ours = Ours {
        footprint: &ours.footprint,
        commits: (base, snapshot.head.as_ref()?.parse().ok()?),
        is_whole: base == scanned_from,
        is_published: ours.source.is_some(),
    };
    let others: Vec<_> = pairs.iter().map(|pair| work_of(&pair.theirs)).collect();
    let store = inventory.map_or(&snapshot.root, |inventory| &inventory.objects);
    let found = match numbers.compare(store, ours, &others) {
        Ok(found) => found,
        Err(error) => return Some(vec![Gap::of_all(format!("numbers and keys: {error}."))]),
    };
    for (index, mut overlaps) in found.overlaps {
        lookup.annotate(&mut overlaps);
        overlaps.retain(|overlap| overlap.level == Level::Symbol);
        pairs[index].overlaps = joined(&pairs[index].pairwise, overlaps);
    }
    // A checkout's footprint shows by itself what could not be read.
    let branch = |index: &usize| match &pairs[*index].theirs.id {
        SideId::Pushed(name) => Some(name.clone()),
        _ => None,
    };
    let mut gaps = Vec::new();
    let unread: Vec<_> = found.unread.iter().filter_map(branch).collect();
    if !unread.is_empty() {
        gaps.push(Gap::naming(
            &unread,
            "migrations and keys were not compared, since some files have not been downloaded. Run `presence fetch`, with `fetch_branches` on.",
        ));
    }
    let mut by_paths = BTreeMap::<_, Vec<_>>::new();
    for (index, paths) in &found.in_doubt {
        if let Some(name) = branch(index) {
            by_paths.entry(paths).or_default().push(name);
        }
    }
    for (paths, names) in by_paths {
        let cause = format!(
            "keys were not compared in {}, since a version does not parse, is past a limit or has a secret's name. Look for a key that is there twice after you merge.",
            some_of(paths.iter().map(|path| path.as_str()))
        );
        gaps.push(Gap::naming(&names, &cause));
    }
    Some(gaps)
}

impl Side {
    /// Whether this side changes a numbered file or a migration in the same folder as `path`.
    pub fn may_take_number_of(&self, path: &str) -> bool {
        numbers::contested_folders(path).any(|folder| {
            let mut paths = self.footprint.paths().chain(&*self.other_paths);
            paths.any(|theirs| {
                theirs.starts_with(folder)
                    && numbers::contested_folders(theirs).any(|other| other == folder)
            })
        })
    }
}

fn work_of(side: &Side) -> numbers::Side<'_> {
    let tip = side.about.head.as_ref().and_then(|head| head.parse().ok());
    match (side.source, tip) {
        (Some(Source::Trunk), Some(tip)) => numbers::Side::Trunk(tip, &side.other_paths),
        (Some(Source::Branch), Some(tip)) => numbers::Side::Branch(tip, &side.other_paths),
        _ => numbers::Side::Checkout(&side.footprint),
    }
}

/// Makes one overlap of the two that a path may have.
fn joined(pairwise: &[Overlap], more: Vec<Overlap>) -> Arc<[Overlap]> {
    let by_path = |overlap: Overlap| (overlap.path.clone(), overlap);
    let mut all: BTreeMap<_, _> = more.into_iter().map(by_path).collect();
    for other in pairwise {
        let Some(overlap) = all.get_mut(&other.path) else {
            all.insert(other.path.clone(), other.clone());
            continue;
        };
        overlap.conflicts = other.conflicts;
        overlap.clashes.extend(other.clashes.iter().cloned());
        overlap.lines.extend(&other.lines);
        overlap.lines.sort_unstable();
        overlap.lines.dedup_by(|next, range| {
            let is_inside = next[0] <= range[1];
            if is_inside {
                range[1] = range[1].max(next[1]);
            }
            is_inside
        });
    }
    all.into_values().collect()
}

//! Compares one checkout with the branches of its clone's inventory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use gix::{ObjectId, Repository};
use presence_proto::footprint::Tips;
use presence_proto::text::{Line, Name, RepoPath};
use presence_proto::time::Timestamp;

use super::attribution::{Attribution, BranchWork};
use super::clashes::{BranchSymbols, MAX_PARSED_FILES};
use super::conflicts::{self, Merge};
use super::gap::Gap;
use super::graph::MAX_WALKED;
use super::inventory::Inventory;
use super::objects::{self, Deltas, Objects, SharedMemory};
use super::ours::Ours;
use crate::checkout::Snapshot;
use crate::checkout::describe::WorkingTree;
use crate::compare::overlap::Overlap;
use crate::compare::quiet::Merging;
use crate::compare::{ChangedLines, Comparer, Level, Lookup, footprints};
use crate::git::{diff, odb};
use crate::symbols::OurNames;

/// The result of comparing one branch with a checkout's work.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// The branch's name with its remote, such as `origin/topic`.
    pub name: String,
    pub short_name: String,
    /// The checkout's work will be merged into this branch.
    pub is_trunk: bool,
    pub tip: String,
    pub author: Name,
    pub at: Timestamp,
    /// The paths at which the branch has changes that the checkout lacks.
    pub changed: Arc<BTreeSet<RepoPath>>,
    /// The overlaps at the levels `lines` and `symbol`, in order of path and not yet annotated.
    pub overlaps: Vec<Overlap>,
}

/// Compares one checkout with pushed branches. Each call blocks, and no file stays open between
/// calls.
pub struct Merger {
    root: PathBuf,
    comparer: Comparer,
    attributed: Option<Attributed>,
    gaps: Vec<Gap>,
}

struct Attributed {
    /// The inventory's revision, and the snapshot's head, base, branch and target.
    key: (u64, [Option<String>; 4]),
    objects: PathBuf,
    memory: SharedMemory,
    attribution: Attribution,
}

impl Merger {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.into(),
            comparer: Comparer::new(root),
            attributed: None,
            gaps: Vec::new(),
        }
    }

    /// Returns a verdict for the target, even if it has no new commits, and then one for each
    /// unmerged branch.
    pub fn compare(&mut self, ours: &Snapshot, inventory: &Inventory) -> Vec<Verdict> {
        self.gaps.clear();
        self.try_compare(ours, inventory).unwrap_or_else(|error| {
            let cause = Line::from(error.to_string());
            self.gaps.push(Gap::of_all(format!(
                "Branches were not compared: {cause}. Run `presence fetch`."
            )));
            Vec::new()
        })
    }

    /// What the last comparison had to leave out, beyond the inventory's own gaps.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// Our merge base with the target, as of the last comparison.
    pub fn base(&self) -> Option<ObjectId> {
        Some(self.attributed.as_ref()?.attribution.base)
    }

    fn try_compare(&mut self, snapshot: &Snapshot, inventory: &Inventory) -> Result<Vec<Verdict>> {
        let last = self.attributed.take();
        let Some(head) = &snapshot.head else {
            return Ok(Vec::new());
        };
        if inventory.branches.is_empty() {
            return Ok(Vec::new());
        }
        let head: ObjectId = head.parse()?;
        let store = objects::open(&inventory.objects)?;
        let clone = self.open_clone()?;
        let position = [
            &snapshot.head,
            &snapshot.base,
            &snapshot.branch,
            &snapshot.target,
        ];
        let key = (inventory.revision, position.map(Clone::clone));
        let shared = SharedMemory::of(&inventory.objects);
        let mut memory = shared.lock();
        memory.begin(inventory.revision);
        // An unreadable branch is tried again, since git may have been in the middle of a repack.
        let current = last.filter(|last| last.key == key && last.attribution.unreadable.is_empty());
        let objects = &mut Objects::new(&store, &mut memory);
        let Attributed { attribution, .. } =
            self.attributed
                .insert(current.unwrap_or_else(|| Attributed {
                    key,
                    objects: inventory.objects.clone(),
                    memory: shared.clone(),
                    attribution: Attribution::make(objects, snapshot, head, inventory),
                }));

        let committed = objects.deltas(attribution.base, head)?;
        let ours = &mut Ours::new(snapshot, &clone, attribution.base, &committed);
        self.comparer.also_read(&inventory.objects);
        let our_symbols = our_symbols(objects, snapshot, attribution, &committed, head);
        let mut lookup = self.comparer.open();
        let mut verdicts = Vec::new();
        let mut unreadable = attribution.unreadable.clone();
        let our_names = our_symbols.names();
        let mut unparsed = Vec::new();
        for side in &attribution.sides {
            let mut merge = Merge {
                objects,
                ours,
                conflicts: Vec::new(),
                is_incomplete: false,
            };
            merge.run(&mut BranchWork::clone(side));
            if merge.is_incomplete {
                unreadable.push(side.branch.name.clone());
            }
            let (clashes, is_truncated) =
                clashes(merge.objects, side, &our_symbols, &our_names, &mut lookup);
            if is_truncated && !merge.is_incomplete {
                unparsed.push(side.branch.name.clone());
            }
            verdicts.push(verdict(merge, side, clashes));
        }
        self.gaps = gaps(attribution, &unreadable, &unparsed);
        if our_symbols.is_truncated {
            self.gaps.push(Gap::of_all(format!(
                "the symbols past the first {MAX_PARSED_FILES} source files that this shallow clone has changed. Build after you merge."
            )));
        }
        Ok(verdicts)
    }

    /// Where the unmerged changes of a branch in the last comparison fall in our working file.
    pub fn changed_lines(&mut self, branch: &str, path: &str) -> ChangedLines {
        self.place(branch, path).unwrap_or(ChangedLines::Unknown)
    }

    fn place(&mut self, branch: &str, path: &str) -> Result<ChangedLines> {
        let Some(Attributed {
            attribution,
            objects,
            memory,
            ..
        }) = &self.attributed
        else {
            return Ok(ChangedLines::Nowhere);
        };
        let side = attribution
            .sides
            .iter()
            .find(|side| side.branch.name == branch && side.changed.contains(path));
        let Some((side, file)) = side.and_then(|side| Some((side, side.files.get(path)?))) else {
            return Ok(ChangedLines::Nowhere);
        };
        let store = objects::open(objects)?;
        let clone = self.open_clone()?;
        let now = WorkingTree::new(&clone, &self.root)?.read(path.into());
        let mut memory = memory.lock();
        let mut objects = Objects::new(&store, &mut memory);
        let renamed = objects
            .renamed(side.start, side.branch.tip, &file.path)?
            .map(|(_, entry)| entry);
        let edits = match (file.delta.before, file.delta.after.or(renamed)) {
            (Some(before), Some(after)) => objects.edits(Some(before), after)?,
            _ => None,
        };
        let before = objects::version(&store, file.delta.before)?;
        let (Some(edits), Some(before), Some(now)) =
            (edits, before.text(), now.id().and(now.text()))
        else {
            return Ok(ChangedLines::Unknown);
        };
        let hunks = conflicts::unmerged(file, &edits);
        let ours = diff::edits(before, now);
        let lines = conflicts::as_lines(footprints::place(&hunks, &ours), now);
        if !lines.is_empty() {
            Ok(ChangedLines::At(lines))
        } else if renamed.is_some() {
            Ok(ChangedLines::Unknown)
        } else {
            Ok(ChangedLines::Nowhere)
        }
    }

    fn open_clone(&self) -> Result<Repository> {
        let mut clone = odb::open(&self.root)?;
        odb::disable_filters(&mut clone)?;
        Ok(clone)
    }
}

fn our_symbols(
    objects: &mut Objects,
    snapshot: &Snapshot,
    attribution: &Attribution,
    committed: &Deltas,
    head: ObjectId,
) -> BranchSymbols {
    let base = attribution.base;
    let scanned_from = snapshot.base.as_ref().and_then(|id| id.parse().ok());
    let has_missed_commits = scanned_from.is_some_and(|start: ObjectId| {
        start != base && objects.memory.graph.contains(objects.repo, start, base)
    });
    if !has_missed_commits {
        return BranchSymbols::of_snapshot(snapshot);
    }
    let tips = Tips {
        head: Some(odb::wire_id(head)),
        trunk: attribution.target.map(odb::wire_id),
    };
    BranchSymbols::of_shallow(objects, snapshot, committed, tips)
}

/// Also returns whether a file that may matter could not be parsed.
fn clashes(
    objects: &mut Objects,
    side: &BranchWork,
    ours: &BranchSymbols,
    our_names: &OurNames,
    lookup: &mut Lookup,
) -> (Vec<Overlap>, bool) {
    if our_names.is_empty() {
        return (Vec::new(), false);
    }
    let theirs = BranchSymbols::of(objects, side, our_names);
    (theirs.clashes(lookup, ours), theirs.is_truncated)
}

/// Combines the conflicts and the clashes with one branch. Each path gets one overlap, at its
/// highest level.
fn verdict(merge: Merge, side: &BranchWork, clashes: Vec<Overlap>) -> Verdict {
    let Merge {
        objects,
        ours,
        conflicts,
        ..
    } = merge;
    let mut found = BTreeMap::new();
    for conflict in conflicts.into_iter().rev() {
        let overlap = Overlap {
            lines: conflict.lines,
            ..Overlap::new(Level::Lines, conflict.our_path.into())
        };
        found.insert(overlap.path.clone(), (overlap, conflict.their_path));
    }
    for mut overlap in clashes {
        let file = overlap
            .clashes
            .first()
            .and_then(|clash| side.files.get(clash.their_path.as_str()));
        if let Some(file) = file
            && ours.merging(&overlap.path) != Merging::Union
        {
            overlap.conflicts = found.contains_key(&overlap.path);
            found.insert(overlap.path.clone(), (overlap, file.path.clone()));
        }
    }
    let tip = side.branch.tip;
    let complete = |(overlap, their_path): (Overlap, String)| {
        let entry = objects.entry(tip, &their_path).ok().flatten();
        let their_version = entry.map_or(0, |entry| {
            u64::from_be_bytes(std::array::from_fn(|at| entry.id.as_bytes()[at]))
        });
        Overlap {
            their_version,
            commit: objects.latest_to_change(side, &their_path),
            ..overlap
        }
    };
    Verdict {
        overlaps: found.into_values().map(complete).collect(),
        name: side.branch.name.clone(),
        short_name: side.branch.short_name.clone(),
        is_trunk: side.is_target,
        tip: tip.to_string(),
        author: side.branch.author.clone(),
        at: side.branch.at,
        changed: side.changed.clone(),
    }
}

fn gaps(attribution: &Attribution, unreadable: &[String], unparsed: &[String]) -> Vec<Gap> {
    let too_many = format!(
        "not fully searched for breaks, since a source file is too large to parse, or over {MAX_PARSED_FILES} may matter. Build after you merge."
    );
    let too_far = format!(
        "not compared, since the two histories are over {MAX_WALKED} commits apart. If it is your target, rebase onto it."
    );
    let gaps = [
        (
            &attribution.too_shallow[..],
            "not compared, since this clone's history is too shallow. Run `git fetch --unshallow`.",
        ),
        (
            unreadable,
            "not fully compared, since some files have not been downloaded. Run `presence fetch`, with `fetch_branches` on.",
        ),
        (&attribution.too_far, &too_far),
        (
            &attribution.unrelated_targets,
            "not compared, since it shares no history with this checkout. If it was rewritten, move your commits with `git rebase --onto`.",
        ),
        (unparsed, &too_many),
    ];
    let applying = gaps.into_iter().filter(|(names, _)| !names.is_empty());
    applying
        .map(|(names, gap)| Gap::naming(names, gap))
        .collect()
}

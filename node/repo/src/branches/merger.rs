//! Compares one checkout with the branches of its clone's inventory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use gix::{ObjectId, Repository};
use presence_proto::text::{Line, Name, RepoPath};
use presence_proto::time::Timestamp;

use super::clashes::{self, MAX_PARSED_FILES, Outlined};
use super::conflicts::{self, Merge};
use super::inventory::{Inventory, some_of};
use super::objects::{self, Memory, Objects};
use super::ours::Ours;
use super::plan::{Plan, Side};
use crate::checkout::Snapshot;
use crate::checkout::describe::WorkingTree;
use crate::compare::overlap::Overlap;
use crate::compare::quiet::Merging;
use crate::compare::{ChangedLines, Comparer, Level, Lookup, footprints};
use crate::git::{diff, odb};

/// How one branch meets a checkout's work.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// As in `origin/topic`.
    pub name: String,
    /// The checkout's work will be merged into it.
    pub is_trunk: bool,
    pub tip: String,
    pub author: Name,
    pub at: Timestamp,
    /// The paths to which it has changes that the checkout lacks.
    pub changed: Arc<BTreeSet<RepoPath>>,
    /// In order of path, at the levels `lines` and `symbol`, and not yet annotated.
    pub overlaps: Vec<Overlap>,
}

/// It holds no file open between calls, each of which blocks.
pub struct Merger {
    root: PathBuf,
    comparer: Comparer,
    memory: Memory,
    planned: Option<Planned>,
    gaps: Vec<String>,
}

struct Planned {
    /// The inventory's revision, and the snapshot's head, base, branch and target.
    key: (u64, [Option<String>; 4]),
    objects: PathBuf,
    plan: Plan,
}

impl Merger {
    pub fn new(root: &Path) -> Self {
        let (memory, planned, gaps) = Default::default();
        Self {
            root: root.into(),
            comparer: Comparer::new(root),
            memory,
            planned,
            gaps,
        }
    }

    /// A verdict for the target, even if it has gained nothing, and then one for each unmerged branch.
    pub fn compare(&mut self, ours: &Snapshot, inventory: &Inventory) -> Vec<Verdict> {
        self.gaps.clear();
        self.try_compare(ours, inventory).unwrap_or_else(|error| {
            let cause = Line::from(error.to_string());
            self.gaps.push(format!(
                "Branches were not compared: {cause}. Run `presence fetch`."
            ));
            Vec::new()
        })
    }

    /// What the last comparison had to leave out, beyond the inventory's own gaps.
    pub fn gaps(&self) -> &[String] {
        &self.gaps
    }

    fn try_compare(&mut self, snapshot: &Snapshot, inventory: &Inventory) -> Result<Vec<Verdict>> {
        let last = self.planned.take();
        let Some(head) = snapshot
            .head
            .as_ref()
            .filter(|_| !inventory.branches.is_empty())
        else {
            return Ok(Vec::new());
        };
        let head: ObjectId = head.parse()?;
        let (store, clone) = (objects::open(&inventory.objects)?, self.open_clone()?);
        let position = [
            &snapshot.head,
            &snapshot.base,
            &snapshot.branch,
            &snapshot.target,
        ];
        let key = (inventory.revision, position.map(Clone::clone));
        // What was unreadable may have been in the middle of a repack.
        let current = last.filter(|last| last.key == key && last.plan.unreadable.is_empty());
        if current.is_none() {
            self.memory.age();
        }
        let objects = &mut Objects::new(&store, &mut self.memory);
        let Planned { plan, .. } = self.planned.insert(current.unwrap_or_else(|| Planned {
            key,
            objects: inventory.objects.clone(),
            plan: Plan::make(objects, snapshot, head, inventory),
        }));

        let committed = objects.deltas(plan.base, head)?;
        let ours = &mut Ours::new(snapshot, &clone, plan.base, &committed);
        self.comparer.also_read(&inventory.objects);
        let mut lookup = clashes::has_symbols(snapshot).then(|| self.comparer.open());
        let (mut verdicts, mut unreadable) = (Vec::new(), plan.unreadable.clone());
        for side in &mut plan.sides {
            let mut merge = Merge {
                objects,
                ours,
                conflicts: Vec::new(),
                is_incomplete: false,
            };
            merge.run(side);
            unreadable.extend(merge.is_incomplete.then(|| side.branch.name.clone()));
            verdicts.push(verdict(merge, side, lookup.as_mut()));
        }
        self.gaps = gaps(plan, &unreadable);
        Ok(verdicts)
    }

    /// Where the unmerged changes of a branch in the last comparison fall in our working file.
    pub fn changed_lines(&mut self, branch: &str, path: &str) -> ChangedLines {
        self.place(branch, path).unwrap_or(ChangedLines::Unknown)
    }

    fn place(&mut self, branch: &str, path: &str) -> Result<ChangedLines> {
        let Some(Planned { plan, objects, .. }) = &self.planned else {
            return Ok(ChangedLines::Nowhere);
        };
        let side = plan
            .sides
            .iter()
            .find(|side| side.branch.name == branch && side.changed.contains(path));
        let Some((side, file)) = side.and_then(|side| Some((side, side.files.get(path)?))) else {
            return Ok(ChangedLines::Nowhere);
        };
        let (store, clone) = (objects::open(objects)?, self.open_clone()?);
        let now = WorkingTree::new(&clone, &self.root)?.read(path.into());
        let mut objects = Objects::new(&store, &mut self.memory);
        let renamed = objects
            .renamed(side.start, side.branch.tip, &file.path)?
            .map(|(_, entry)| entry);
        let after = file
            .delta
            .after
            .or(renamed)
            .filter(|_| file.delta.before.is_some());
        let edits = after
            .map(|after| objects.edits(file.delta.before, after))
            .transpose()?
            .flatten();
        let before = objects::version(&store, file.delta.before)?;
        let (Some(edits), Some(before), Some(now)) =
            (edits, before.text(), now.id().and(now.text()))
        else {
            return Ok(ChangedLines::Unknown);
        };
        let (hunks, ours) = (conflicts::unmerged(file, &edits), diff::edits(before, now));
        Ok(
            match conflicts::as_lines(footprints::place(&hunks, &ours), now) {
                lines if !lines.is_empty() => ChangedLines::At(lines),
                _ if renamed.is_some() => ChangedLines::Unknown,
                _ => ChangedLines::Nowhere,
            },
        )
    }

    fn open_clone(&self) -> Result<Repository> {
        let mut clone = odb::open(&self.root)?;
        odb::disable_filters(&mut clone)?;
        Ok(clone)
    }
}

/// A path has one finding, at its highest level.
fn verdict(merge: Merge, side: &mut Side, lookup: Option<&mut Lookup>) -> Verdict {
    let Merge {
        objects,
        ours,
        conflicts,
        ..
    } = merge;
    let mut found = BTreeMap::new();
    for conflict in conflicts.into_iter().rev() {
        let finding = Overlap {
            lines: conflict.lines,
            ..Overlap::new(Level::Lines, conflict.our_path.into())
        };
        found.insert(finding.path.clone(), (finding, conflict.their_path));
    }
    if let Some(lookup) = lookup {
        let outlined = side
            .outlined
            .take()
            .unwrap_or_else(|| Outlined::of(objects, side));
        for finding in side
            .outlined
            .insert(outlined)
            .clashes(lookup, ours.snapshot)
        {
            let file = finding
                .clash
                .as_ref()
                .and_then(|clash| side.files.get(clash.their_path.as_str()));
            if let Some(file) = file.filter(|_| ours.merging(&finding.path) != Merging::Union) {
                found.insert(finding.path.clone(), (finding, file.path.clone()));
            }
        }
    }
    let tip = side.branch.tip;
    let complete = |(finding, their_path): (Overlap, String)| {
        let entry = objects.entry(tip, &their_path).ok().flatten();
        let their_version = entry.map_or(0, |it| {
            u64::from_be_bytes(std::array::from_fn(|at| it.id.as_bytes()[at]))
        });
        let commit = side.latest.entry(their_path).or_insert_with_key(|path| {
            objects::latest_commit(
                objects.repo,
                objects.last_to_change(&side.commits, path).unwrap_or(tip),
            )
        });
        Overlap {
            their_version,
            commit: commit.clone(),
            ..finding
        }
    };
    Verdict {
        overlaps: found.into_values().map(complete).collect(),
        name: side.branch.name.clone(),
        is_trunk: side.is_target,
        tip: tip.to_string(),
        author: side.branch.author.clone(),
        at: side.branch.at,
        changed: side.changed.clone(),
    }
}

fn gaps(plan: &Plan, unreadable: &[String]) -> Vec<String> {
    let cut = plan
        .sides
        .iter()
        .filter(|side| side.outlined.as_ref().is_some_and(|it| it.is_cut));
    let cut: Vec<_> = cut.map(|side| side.branch.name.clone()).collect();
    let too_many = format!(
        "symbols were compared in the first {MAX_PARSED_FILES} changed source files only. Build after you merge."
    );
    let gaps = [
        (
            &plan.too_shallow[..],
            "not compared, since this clone's history is too shallow. Run `git fetch --unshallow`.",
        ),
        (
            unreadable,
            "not fully compared, since some files have not been downloaded. Run `presence fetch`, with `fetch_branches` on.",
        ),
        (&cut, &too_many),
    ];
    let applying = gaps.into_iter().filter(|(names, _)| !names.is_empty());
    applying
        .map(|(names, gap)| format!("{}: {gap}", some_of(names.iter().map(String::as_str))))
        .collect()
}

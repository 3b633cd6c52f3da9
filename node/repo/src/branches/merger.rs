//! Compares one checkout with the branches of its clone's inventory.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use gix::ObjectId;
use presence_proto::footprint::Tips;
use presence_proto::text::{Line, Name, RepoPath};
use presence_proto::time::Timestamp;

use super::attribution::{Attribution, BranchWork};
use super::clashes::{BranchSymbols, MAX_PARSED_FILES};
use super::gap::Gap;
use super::graph::MAX_WALKED;
use super::inventory::{Inventory, some_of};
use super::objects::{self, Objects, SharedMemory};
use crate::checkout::Snapshot;
use crate::compare::overlap::{Overlap, combine};
use crate::compare::work::Work;
use crate::compare::{ChangedLines, Doubt, Level, Lookup};
use crate::git::odb;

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
    pub subject: Line,
    pub at: Timestamp,
    /// The paths at which the branch has changes that the checkout lacks.
    pub changed: Arc<BTreeSet<RepoPath>>,
    /// The overlaps at the levels `lines` and `symbol`, in order of path and not yet annotated.
    pub overlaps: Vec<Overlap>,
    /// Our files in which an unmerged branch has made the same substantial edit.
    pub same_edits: Vec<RepoPath>,
}

/// What a comparison has to say of one branch.
pub enum Finding {
    New(Verdict),
    /// The last verdict on the branch of this name stands.
    AsBefore(String),
}

/// Compares one checkout with pushed branches. Each call blocks, and no file stays open between
/// calls.
#[derive(Default)]
pub struct Merger {
    attributed: Option<Attributed>,
    gaps: Vec<Gap>,
}

struct Attributed {
    /// The inventory's revision, and the snapshot's head, base, branch and target.
    key: (u64, [Option<String>; 4]),
    /// The clone's memory lasts while some checkout holds it.
    _memory: SharedMemory,
    attribution: Attribution,
    /// The sides whose last verdict lacked nothing. A push seldom changes more than one.
    settled: Vec<Arc<BranchWork>>,
}

impl Merger {
    /// Returns a finding for the target, even if it has no new commits, and then one for each unmerged
    /// branch. `is_known` says whether the caller has a branch's last verdict, for the same work of ours.
    /// `lookup` must also read the inventory's objects.
    pub fn compare(
        &mut self,
        lookup: &mut Lookup,
        ours: &Snapshot,
        inventory: &Inventory,
        is_known: impl Fn(&str) -> bool,
    ) -> Vec<Finding> {
        self.gaps.clear();
        self.try_compare(lookup, ours, inventory, is_known)
            .unwrap_or_else(|error| {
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

    /// What the target had gained since our base, as of the last comparison.
    pub fn target(&self) -> Option<Arc<BranchWork>> {
        let sides = &self.attributed.as_ref()?.attribution.sides;
        sides.first().filter(|side| side.is_target).cloned()
    }

    fn try_compare(
        &mut self,
        lookup: &mut Lookup,
        snapshot: &Snapshot,
        inventory: &Inventory,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<Vec<Finding>> {
        let last_base = self.base();
        let mut last = self.attributed.take();
        let last_settled = last.as_mut().map(|last| std::mem::take(&mut last.settled));
        let Some(head) = &snapshot.head else {
            return Ok(Vec::new());
        };
        if inventory.branches.is_empty() {
            return Ok(Vec::new());
        }
        let head: ObjectId = head.parse()?;
        let store = lookup.fetched().context("their copy cannot be opened")?;
        let store = objects::for_walks(store.clone());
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
        let Attributed {
            attribution,
            settled,
            ..
        } = self
            .attributed
            .insert(current.unwrap_or_else(|| Attributed {
                key,
                _memory: shared.clone(),
                attribution: Attribution::make(objects, snapshot, head, inventory),
                settled: Vec::new(),
            }));
        let last_settled = last_settled.filter(|_| last_base == Some(attribution.base));
        let standing: HashSet<_> = last_settled.iter().flatten().map(Arc::as_ptr).collect();

        let ours = lookup.since(&snapshot.work, odb::wire_id(attribution.base));
        let ours = ours.context("the files of this checkout's base have not been downloaded")?;
        let our_symbols = our_symbols(objects, snapshot, attribution, head)?;
        let mut findings = Vec::new();
        let mut unreadable = attribution.unreadable.clone();
        let our_names = our_symbols.names();
        let mut unparsed = Vec::new();
        for side in &attribution.sides {
            let name = &side.branch.name;
            if standing.contains(&Arc::as_ptr(side)) && is_known(name) {
                settled.push(side.clone());
                findings.push(Finding::AsBefore(name.clone()));
                continue;
            }
            let merged = lookup.compare(&ours, &side.work);
            let in_doubt = |doubt| {
                let files = merged.iter().filter(move |file| file.doubt == Some(doubt));
                Vec::from_iter(files.map(|file| file.path.as_str()))
            };
            let untold = in_doubt(Doubt::Untold);
            if !untold.is_empty() {
                let cause = format!(
                    "not compared in {}, since a file that is filtered or too large has no lines to go by.",
                    some_of(untold)
                );
                self.gaps
                    .push(Gap::naming(std::slice::from_ref(name), &cause));
            }
            let theirs = BranchSymbols::of(objects, side, &our_names);
            let clashes = theirs.clashes(lookup, &our_symbols);
            let is_whole = merged.iter().all(|file| file.doubt.is_none())
                && !(theirs.is_truncated || theirs.is_pending || our_symbols.is_pending);
            if !in_doubt(Doubt::Missing).is_empty() {
                unreadable.push(name.clone());
            } else if theirs.is_truncated {
                unparsed.push(name.clone());
            }
            let mut verdict = verdict(objects, side, combine(merged, clashes));
            if !side.is_target {
                verdict.same_edits = lookup.same_edits(&ours, &side.work);
                verdict
                    .same_edits
                    .retain(|path| side.changed.contains(path));
            }
            findings.push(Finding::New(verdict));
            if !lookup.take_missed() && is_whole {
                settled.push(side.clone());
            }
        }
        self.gaps.extend(gaps(attribution, &unreadable, &unparsed));
        if our_symbols.is_truncated {
            self.gaps.push(Gap::of_all(format!(
                "the symbols past the first {MAX_PARSED_FILES} source files that this shallow clone has changed. Build after you merge."
            )));
        }
        Ok(findings)
    }

    /// Where the unmerged changes of a branch in the last comparison fall in our working file.
    pub fn changed_lines(
        &self,
        lookup: &mut Lookup,
        ours: &Work,
        branch: &str,
        path: &RepoPath,
    ) -> ChangedLines {
        let mut sides = self
            .attributed
            .iter()
            .flat_map(|last| &last.attribution.sides);
        match sides.find(|side| side.branch.name == branch && side.changed.contains(path)) {
            Some(side) => lookup.changed_lines(ours, &side.work, path),
            None => ChangedLines::Nowhere,
        }
    }
}

fn our_symbols(
    objects: &mut Objects,
    snapshot: &Snapshot,
    attribution: &Attribution,
    head: ObjectId,
) -> Result<BranchSymbols> {
    let base = attribution.base;
    let scanned_from = snapshot.base.as_ref().and_then(|id| id.parse().ok());
    let has_missed_commits = scanned_from.is_some_and(|start: ObjectId| {
        start != base && objects.memory.graph.contains(objects.repo, start, base)
    });
    if !has_missed_commits {
        return Ok(BranchSymbols::of_snapshot(snapshot));
    }
    let tips = Tips {
        head: Some(odb::wire_id(head)),
        trunk: attribution.target.map(odb::wire_id),
    };
    let committed = objects.deltas(base, head)?;
    Ok(BranchSymbols::of_shallow(
        objects, snapshot, &committed, tips,
    ))
}

/// Keeps the conflicts and the clashes, and adds the version and the commit of the branch's file.
fn verdict(objects: &mut Objects, side: &BranchWork, mut overlaps: Vec<Overlap>) -> Verdict {
    let tip = side.branch.tip;
    overlaps.retain(|overlap| overlap.level > Level::File);
    for overlap in &mut overlaps {
        let name = match overlap.clashes.first() {
            Some(clash) => side
                .work
                .files
                .get(&clash.their_path)
                .map(|file| &file.path),
            None => overlap.their_name.as_ref(),
        };
        let their_path = name.unwrap_or(&overlap.path);
        if let Ok(Some(entry)) = objects.entry(tip, their_path) {
            let bytes = entry.id.as_bytes();
            overlap.their_version = u64::from_be_bytes(std::array::from_fn(|at| bytes[at]));
        }
        overlap.commit = objects.latest_to_change(side, their_path);
    }
    Verdict {
        overlaps,
        same_edits: Vec::new(),
        name: side.branch.name.clone(),
        short_name: side.branch.short_name.clone(),
        is_trunk: side.is_target,
        tip: tip.to_string(),
        author: side.branch.author.clone(),
        subject: side.branch.subject.clone(),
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

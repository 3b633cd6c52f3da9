//! A worker compares one checkout with the other sides, and remembers each pair until one of the
//! two changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use presence_proto::footprint::Footprint;
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use presence_repo::branches::numbers::Numbers;
use presence_repo::branches::{Finding, Gap, Inventory, Merger, Verdict};
use presence_repo::checkout::Snapshot;
use presence_repo::compare::overlap::{Overlap, combine};
use presence_repo::compare::{ChangedLines, Comparer, Doubt, Level, Lookup};
use presence_repo::git::{Stamp, odb};

use super::numbers::add_clashes;
use super::{About, Side, SideId, their_path};
use crate::api::Source;

/// A worker's methods read the repository, so the thread that owns the daemon's state never locks
/// it.
pub type SharedWorker = Arc<Mutex<Worker>>;

/// The sides that were made for pushed branches, which a room's workers share.
pub type PushedSides = Arc<Mutex<HashMap<String, Weak<Side>>>>;

pub struct Worker {
    pushed_sides: PushedSides,
    /// The pairs lack what a parse that was put off will add, so they are made again.
    awaits_parses: bool,
    comparer: Comparer,
    merger: Merger,
    numbers: Numbers,
    /// What the last comparison had to leave out.
    gaps: Vec<Gap>,
    /// Our side and the inventory's revision, as the pairs were made from them.
    made_from: Option<(Arc<Side>, Option<u64>)>,
    pub(super) checkouts: Vec<Pair>,
    /// The pairs with the remote's branches, the trunk first.
    pub(super) pushed: Vec<Pair>,
    /// The quiet paths of each footprint.
    quiet: BTreeMap<SideId, (Arc<Footprint>, Vec<RepoPath>)>,
    /// What decides the attributes from which `quiet` was read: our head, and the stamps of their files.
    attributes: (Option<Name>, Option<Vec<Stamp>>),
}

/// The result of comparing our side with one other.
pub(super) struct Pair {
    pub theirs: Arc<Side>,
    /// These are in order of path.
    pub overlaps: Arc<[Overlap]>,
    /// The overlaps without the clashes over numbers and keys, which depend on the other sides too.
    pub pairwise: Arc<[Overlap]>,
    /// When to compare again, if a git object was missing.
    pub retry_at: Option<Timestamp>,
    /// Our files that a checkout has changed too, and on which git's verdict is unknown.
    pub doubts: Box<[(RepoPath, Doubt)]>,
    /// Our files in which the other side has made the same substantial edit.
    pub same_edits: Box<[RepoPath]>,
    /// A checkout's files that meet ours, also those whose change has landed on the trunk.
    met_in: Box<[RepoPath]>,
}

impl Pair {
    pub fn level_in(&self, path: &RepoPath) -> Option<Level> {
        self.overlaps
            .binary_search_by(|overlap| overlap.path.cmp(path))
            .ok()
            .map(|index| self.overlaps[index].level)
    }
}

impl Worker {
    pub fn shared(root: &Path, pushed_sides: &PushedSides) -> SharedWorker {
        Arc::new(Mutex::new(Self {
            pushed_sides: pushed_sides.clone(),
            awaits_parses: false,
            comparer: Comparer::new(root),
            merger: Merger::default(),
            numbers: Numbers::default(),
            gaps: Vec::new(),
            made_from: None,
            checkouts: Vec::new(),
            pushed: Vec::new(),
            quiet: BTreeMap::new(),
            attributes: Default::default(),
        }))
    }

    /// `objects` is the repository of the `inventory`.
    pub(super) fn compare(
        &mut self,
        ours: &Arc<Side>,
        others: &[Arc<Side>],
        inventory: Option<&Inventory>,
        objects: Option<gix::Repository>,
        now: Timestamp,
        retry_at: Timestamp,
    ) {
        let revision = inventory.map(|inventory| inventory.revision);
        let before = self.made_from.replace((ours.clone(), revision));
        let (is_same_work, is_same_inventory) = match before {
            Some((side, before)) => (side.compares_as(ours), before == revision),
            None => (false, false),
        };
        let awaited_parses = std::mem::take(&mut self.awaits_parses);
        // Only a row can lack what a parse adds to it.
        let may_stand = |pair: &Pair| is_same_work && (!awaited_parses || pair.pairwise.is_empty());
        if let Some(inventory) = inventory {
            self.comparer.also_read(&inventory.objects);
        }
        let lookup = &mut if is_same_work {
            self.comparer.resume()
        } else {
            self.comparer.open()
        };
        lookup.take_fetched(objects);
        self.checkouts.retain(may_stand);
        if awaited_parses || !is_same_work || !is_same_inventory {
            let old_target = self.merger.target();
            self.pushed.retain(may_stand);
            let inputs = ours.snapshot.as_deref().zip(inventory);
            let earlier = std::mem::take(&mut self.pushed);
            self.pushed = branch_pairs(
                &mut self.merger,
                inputs,
                earlier,
                &self.pushed_sides,
                lookup,
            );
            if !is_same_inventory {
                // A fetch may bring a missing object, or show that a checkout's change has landed.
                let targets = old_target.zip(self.merger.target());
                let is_unaffected = |path: &RepoPath| {
                    targets
                        .as_ref()
                        .is_some_and(|(old, new)| old.agrees_with(new, path))
                };
                self.checkouts.retain(|pair| {
                    pair.retry_at.is_none() && pair.met_in.iter().all(is_unaffected)
                });
            }
        }
        let earlier = std::mem::take(&mut self.checkouts).into_iter();
        let mut earlier: BTreeMap<_, _> =
            earlier.map(|pair| (pair.theirs.id.clone(), pair)).collect();
        for theirs in others {
            let holds = |pair: &Pair| {
                pair.theirs.compares_as(theirs) && pair.retry_at.is_none_or(|at| now < at)
            };
            let known = earlier.remove(&theirs.id).filter(holds);
            let pair = known.unwrap_or_else(|| {
                checkout_pair(ours, theirs, trunk(&self.pushed), lookup, retry_at)
            });
            self.checkouts.push(pair);
        }
        let pairs = self.pushed.iter_mut().chain(&mut self.checkouts).collect();
        let base = self.merger.base();
        let gaps = add_clashes(&mut self.numbers, ours, base, inventory, pairs, lookup);
        self.gaps = [self.merger.gaps(), &gaps.unwrap_or_default()].concat();
    }

    /// Notes that the last comparison has put off some parses. The breaks that were found `earlier`
    /// stand until then, so that no row flickers.
    pub(super) fn await_parses(&mut self, earlier: &BTreeMap<SideId, Arc<[Overlap]>>) {
        self.awaits_parses = true;
        for pair in &mut self.pushed {
            let Some(earlier) = earlier.get(&pair.theirs.id) else {
                continue;
            };
            let mut rows = BTreeMap::new();
            for overlap in earlier
                .iter()
                .filter(|overlap| overlap.level == Level::Symbol)
            {
                let mut overlap = overlap.clone();
                overlap.conflicts = false;
                rows.insert(overlap.path.clone(), overlap);
            }
            for overlap in pair.overlaps.iter() {
                match rows.get_mut(&overlap.path) {
                    Some(row) if overlap.level < Level::Symbol => row.conflicts = overlap.conflicts,
                    _ => _ = rows.insert(overlap.path.clone(), overlap.clone()),
                }
            }
            pair.overlaps = rows.into_values().collect();
        }
    }

    pub(super) fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// The quiet files of every checkout that has a session. They are needed for overlaps in files
    /// that a session has only named, since no comparison covers those.
    pub(super) fn quiet_paths(
        &mut self,
        ours: &Arc<Side>,
        others: &[Arc<Side>],
    ) -> BTreeSet<RepoPath> {
        let stamps = ours.snapshot.as_ref().map(|it| it.attributes.clone());
        let attributes = (ours.about.head.clone(), stamps);
        let mut earlier = std::mem::take(&mut self.quiet);
        if attributes != self.attributes {
            earlier.clear();
        }
        self.attributes = attributes;
        let lookup = self.comparer.resume();
        let mut live: Vec<_> = others
            .iter()
            .filter(|side| side.source == Some(Source::Session))
            .collect();
        if !live.is_empty() {
            live.push(ours);
        }
        for side in live {
            let known = earlier
                .remove(&side.id)
                .filter(|(footprint, _)| *footprint == side.footprint);
            let read = || {
                side.footprint
                    .paths()
                    .filter(|path| lookup.is_quiet(path))
                    .cloned()
                    .collect()
            };
            let paths = known.map_or_else(read, |(_, paths)| paths);
            self.quiet
                .insert(side.id.clone(), (side.footprint.clone(), paths));
        }
        self.quiet
            .values()
            .flat_map(|(_, paths)| paths)
            .cloned()
            .collect()
    }

    /// Where the other sides' unmerged changes fall in our file, as of the last comparison. One piece of
    /// work is given once, and a quiet file has none.
    pub fn changes_in(&mut self, path: &RepoPath) -> Vec<(Arc<Side>, ChangedLines)> {
        let mut lookup = self.comparer.open();
        let Some((ours, _)) = &self.made_from else {
            return Vec::new();
        };
        let mut pairs = self.checkouts.iter().chain(&self.pushed);
        if !pairs.any(|pair| pair.theirs.has_changed(path)) || lookup.is_quiet(path) {
            return Vec::new();
        }
        let mut changes = Vec::<(Arc<Side>, _)>::new();
        let sides = self
            .checkouts
            .iter()
            .chain(&self.pushed)
            .map(|pair| &pair.theirs);
        for side in sides.filter(|side| side.has_changed(path)) {
            let lines = match &side.id {
                SideId::Pushed(_)
                    if changes.iter().any(|(checkout, _)| checkout.works_on(side)) =>
                {
                    continue;
                }
                SideId::Pushed(name) => {
                    self.merger
                        .changed_lines(&mut lookup, &ours.work(), name, path)
                }
                _ if has_landed(side, path, trunk(&self.pushed), &mut lookup) => continue,
                _ => lookup.changed_lines(&ours.work(), &side.work(), path),
            };
            if lines != ChangedLines::Nowhere {
                changes.push((side.clone(), lines));
            }
        }
        changes
    }
}

fn trunk(pushed: &[Pair]) -> Option<&Side> {
    pushed
        .first()
        .map(|pair| &*pair.theirs)
        .filter(|side| side.source == Some(Source::Trunk))
}

/// Whether the trunk has gained their change, which is then the trunk's to report.
fn has_landed(theirs: &Side, path: &str, trunk: Option<&Side>, lookup: &mut Lookup) -> bool {
    let tip = trunk
        .filter(|trunk| trunk.has_changed(path))
        .and_then(|trunk| trunk.about.head.as_ref()?.parse().ok());
    tip.is_some_and(|tip| lookup.has_landed(odb::wire_id(tip), &theirs.footprint, path))
}

fn checkout_pair(
    ours: &Side,
    theirs: &Arc<Side>,
    trunk: Option<&Side>,
    lookup: &mut Lookup,
    retry_at: Timestamp,
) -> Pair {
    let their_work = theirs.work();
    let mut same_edits = lookup.same_edits(&ours.work(), &their_work);
    let merged = lookup.compare_checkouts(&ours.work(), &their_work);
    let mut overlaps = combine(merged, lookup.clashes(&ours.footprint, &theirs.footprint));
    let met_in = overlaps.iter().map(their_path).chain(&same_edits);
    let met_in = met_in.cloned().collect();
    same_edits.retain(|path| !has_landed(theirs, path, trunk, lookup));
    overlaps.retain(|overlap| !has_landed(theirs, their_path(overlap), trunk, lookup));
    let doubt = |overlap: &Overlap| Some((overlap.path.clone(), overlap.doubt?));
    let doubts = overlaps.iter().filter_map(doubt).collect();
    let overlaps = completed(overlaps, theirs, lookup);
    Pair {
        theirs: theirs.clone(),
        pairwise: overlaps.clone(),
        overlaps,
        retry_at: Some(retry_at).filter(|_| lookup.take_missed()),
        doubts,
        same_edits: same_edits.into(),
        met_in,
    }
}

/// Compares with each pushed branch, unless its pair is among the `earlier` ones and still holds.
fn branch_pairs(
    merger: &mut Merger,
    inputs: Option<(&Snapshot, &Inventory)>,
    earlier: Vec<Pair>,
    sides: &PushedSides,
    lookup: &mut Lookup,
) -> Vec<Pair> {
    let Some((snapshot, inventory)) = inputs else {
        return Vec::new();
    };
    let earlier = earlier.into_iter();
    let mut earlier: BTreeMap<_, _> = earlier.map(|pair| (pair.theirs.id.clone(), pair)).collect();
    let is_known = |name: &str| earlier.contains_key(&SideId::Pushed(name.into()));
    let findings = merger.compare(lookup, snapshot, inventory, is_known);
    let mut sides = sides.lock().unwrap_or_else(PoisonError::into_inner);
    sides.retain(|_, side| side.strong_count() > 0);
    let pair = |finding| match finding {
        Finding::New(verdict) => Some(branch_pair(verdict, &mut sides, lookup)),
        Finding::AsBefore(name) => earlier.remove(&SideId::Pushed(name)),
    };
    let mut pairs: Vec<_> = findings.into_iter().filter_map(pair).collect();
    // The list would otherwise keep the allocation of the findings, which is twice as large.
    pairs.shrink_to_fit();
    pairs
}

fn branch_pair(
    verdict: Verdict,
    sides: &mut HashMap<String, Weak<Side>>,
    lookup: &mut Lookup,
) -> Pair {
    let Verdict {
        name,
        short_name,
        is_trunk,
        tip,
        author,
        subject,
        at,
        changed,
        overlaps,
        same_edits,
    } = verdict;
    let source = if is_trunk {
        Source::Trunk
    } else {
        Source::Branch
    };
    // A branch's set of paths is made anew whenever anything about the branch changes.
    let is_same = |side: &Arc<Side>| Arc::ptr_eq(&side.other_paths, &changed);
    let known = sides.get(&name).and_then(Weak::upgrade).filter(is_same);
    let theirs = known.unwrap_or_else(|| {
        let about = About {
            user: Some(author),
            branch: Some(short_name.into()),
            head: Some(tip.into()),
            title: Some(subject),
            changed_at: at,
            ..About::default()
        };
        let side = Arc::new(Side::pushed(name.clone(), source, about, changed));
        sides.insert(name, Arc::downgrade(&side));
        side
    });
    let overlaps = completed(overlaps, &theirs, lookup);
    Pair {
        theirs,
        pairwise: overlaps.clone(),
        overlaps,
        retry_at: None,
        doubts: Box::default(),
        same_edits: same_edits.into(),
        met_in: Box::default(),
    }
}

/// Adds the enclosing definition, and whether the file is quiet.
fn completed(mut overlaps: Vec<Overlap>, theirs: &Side, lookup: &mut Lookup) -> Arc<[Overlap]> {
    lookup.annotate(&mut overlaps);
    overlaps
        .retain(|overlap| overlap.level > Level::File || theirs.source == Some(Source::Session));
    // Most pairs have none, and the default needs no allocation.
    if overlaps.is_empty() {
        return Arc::default();
    }
    overlaps.into()
}

//! Asks the engine about two pieces of work, and remembers the answers for pushed ones.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use gix::{ObjectId, Repository};
use presence_proto::footprint::Footprint;
use presence_proto::text::RepoPath;

use super::pieces::{Footing, Origin, Part};
use super::{Checkout, Standing};
use crate::branches::catch_up::has_landed;
use crate::branches::clashes::{BranchSymbols, Parses};
use crate::branches::objects::{Objects, SharedMemory};
use crate::compare::overlap::Overlap;
use crate::compare::work::Work;
use crate::compare::{Level, Lookup, Outcome};
use crate::git::odb::wire_id;
use crate::symbols::OurNames;

pub const MISSING: &str = "some of its files are not here. Run `presence fetch`.";
const UNTOLD: &str =
    "a file that other work changes too is filtered, too large, or not told in full.";
const UNPARSED: &str =
    "some of its source files could not be read for breaks. Build after you merge.";

/// What two sides make of each other.
#[derive(Clone, Default)]
pub struct Finding {
    conflicts: bool,
    breaks: bool,
    pub doubt: Option<&'static str>,
    /// The files of each side that conflict or break.
    pub paths: [Vec<RepoPath>; 2],
}

impl Finding {
    pub fn unknown(doubt: &'static str) -> Self {
        Self {
            doubt: Some(doubt),
            ..Self::default()
        }
    }

    pub fn standing(&self) -> Standing {
        if self.conflicts {
            Standing::Conflicts
        } else if self.breaks {
            Standing::Breaks
        } else if self.doubt.is_some() {
            Standing::Unknown
        } else {
            Standing::Clean
        }
    }

    pub fn add_clashes(&mut self, overlaps: Vec<Overlap>) {
        for overlap in overlaps {
            for clash in overlap.clashes {
                self.breaks = true;
                self.add_paths(overlap.path.clone(), clash.their_path);
            }
        }
    }

    fn add_paths(&mut self, first: RepoPath, second: RepoPath) {
        self.paths[0].push(first);
        self.paths[1].push(second);
    }
}

/// A part as the engine takes it. Its files have the names that its target has for them.
pub struct Side {
    work: Arc<Work>,
    symbols: Arc<Footprint>,
    /// Only a pushed branch has a tip.
    tip: Option<ObjectId>,
    /// The commits that no trunk has, newest first.
    commits: Vec<ObjectId>,
    commit_set: HashSet<ObjectId>,
    pub paths: BTreeSet<RepoPath>,
    /// What its target has gained since its base.
    pub gained: Arc<Work>,
}

/// A part that its target does not have yet.
pub struct Judged<'a> {
    pub part: &'a Part,
    pub side: Arc<Side>,
}

/// The results for pushed branches, which hold until the inventory changes.
#[derive(Default)]
pub struct Remembered {
    revision: u64,
    sides: HashMap<ObjectId, Option<(Arc<Side>, Finding)>>,
    /// Most pairs are clean, and take no more room here than their key.
    pairs: HashMap<[ObjectId; 2], Option<Box<Finding>>>,
}

impl Remembered {
    pub fn begin(&mut self, revision: u64) {
        if revision != self.revision {
            *self = Self {
                revision,
                ..Self::default()
            };
        }
    }
}

pub struct Judge<'a> {
    pub store: &'a Repository,
    /// The checkouts' own comparisons share this, so it is locked only for a step at a time.
    pub memory: &'a SharedMemory,
    pub lookup: Lookup<'a>,
    pub remembered: &'a mut Remembered,
    pub checkouts: &'a [Checkout],
}

impl Judge<'_> {
    /// Parses what the branches have changed, and then what their targets have that may clash with it.
    pub fn parse_ahead(&self, parts: &[Part], repository: &Path) {
        let mut branches = Vec::new();
        for part in parts {
            if let Origin::Tip(tip) = part.origin
                && !self.remembered.sides.contains_key(&tip)
            {
                branches.push((part.footing.base, tip, part.footing.target.tip));
            }
        }
        let mut own = Parses::default();
        for &(base, tip, _) in &branches {
            self.read(|objects| own.add(objects, base, tip, None));
        }
        own.run(repository);
        let mut gained = Parses::default();
        for &(base, tip, target) in &branches {
            self.read(|objects| {
                if let Ok(symbols) = BranchSymbols::between(objects, base, tip, None) {
                    gained.add(objects, base, target, Some(&symbols.names()));
                }
            });
        }
        gained.run(repository);
    }

    /// Returns `None` if the target has all the part's changes.
    pub fn against_target(&mut self, part: &Part) -> Option<(Arc<Side>, Finding)> {
        let tip = match part.origin {
            Origin::Tip(tip) => tip,
            Origin::Checkout(index) => return self.checkout(&self.checkouts[index], &part.footing),
        };
        if let Some(known) = self.remembered.sides.get(&tip) {
            return known.clone();
        }
        let found = self.branch(tip, &part.footing);
        if found
            .as_ref()
            .is_none_or(|(_, finding)| finding.doubt.is_none())
        {
            self.remembered.sides.insert(tip, found.clone());
        }
        found
    }

    fn branch(&mut self, tip: ObjectId, footing: &Footing) -> Option<(Arc<Side>, Finding)> {
        let Footing { base, target, .. } = footing;
        if self.read(|objects| has_landed(objects, *base, tip, target.tip).unwrap_or(false)) {
            return None;
        }
        let (side, doubt) = self.commits(*base, tip, None);
        Some(self.placed(side, doubt, footing))
    }

    fn checkout(&mut self, checkout: &Checkout, footing: &Footing) -> Option<(Arc<Side>, Finding)> {
        let target = wire_id(footing.target.tip);
        let footprint = &checkout.footprint;
        if footprint
            .paths()
            .all(|path| self.lookup.has_landed(target, footprint, path))
        {
            return None;
        }
        // Work on top of another branch counts from that branch, which must land with it.
        let work = match self.lookup.since(&checkout.work, wire_id(footing.base)) {
            Some(Cow::Owned(whole)) => Arc::new(whole),
            _ => checkout.work.clone(),
        };
        let side = Side::new(work, footprint.clone(), None);
        let is_cut = footprint.files_total() as usize > footprint.files().len();
        let doubt = is_cut.then_some("it has more changed files than it can tell.");
        Some(self.placed(side, doubt, footing))
    }

    /// Compares `side` with what its target has gained, and readies it for the other pieces.
    fn placed(
        &mut self,
        mut side: Side,
        doubt: Option<&'static str>,
        footing: &Footing,
    ) -> (Arc<Side>, Finding) {
        let names = OurNames::of(&side.symbols);
        let (gained, gained_doubt) = self.commits(footing.base, footing.target.tip, Some(&names));
        let mut finding = self.compare([&side, &gained]);
        finding.doubt = finding.doubt.or(doubt).or(gained_doubt);
        if let Cow::Owned(aligned) = self.lookup.aligned(&side.work, wire_id(footing.target.tip)) {
            side.work = Arc::new(aligned);
        }
        side.gained = gained.work;
        side.commits.clone_from(&footing.commits);
        side.commit_set.extend(&footing.commits);
        (Arc::new(side), finding)
    }

    /// The work from `start` to `tip`, and what is missing from it. With `names`, only the files that
    /// can clash with those are parsed.
    fn commits(
        &mut self,
        start: ObjectId,
        tip: ObjectId,
        names: Option<&OurNames>,
    ) -> (Side, Option<&'static str>) {
        let work = self.lookup.changes(wire_id(start), wire_id(tip));
        let symbols = self.read(|objects| BranchSymbols::between(objects, start, tip, names));
        let (Some(work), Ok(symbols)) = (work, symbols) else {
            return (
                Side::new(Arc::default(), Arc::default(), Some(tip)),
                Some(MISSING),
            );
        };
        let doubt = symbols.is_truncated.then_some(UNPARSED);
        (Side::new(work, symbols.footprint, Some(tip)), doubt)
    }

    pub fn pair(&mut self, sides: [&Side; 2]) -> Finding {
        let [one, other] = sides;
        let is_on = |upper: &Side, lower: &Side| {
            lower.tip.is_some_and(|tip| upper.commit_set.contains(&tip))
        };
        if is_on(one, other) || is_on(other, one) {
            return Finding::default();
        }
        let (Some(first), Some(second)) = (one.tip, other.tip) else {
            return self.compare(sides);
        };
        if let Some(known) = self.remembered.pairs.get(&[first, second]) {
            return known.as_deref().cloned().unwrap_or_default();
        }
        let finding = match one.commits.iter().find(|id| other.commit_set.contains(*id)) {
            None => self.compare(sides),
            // The commits that both have are the work of neither against the other.
            Some(&fork) => {
                let (one, doubt) = self.commits(fork, first, None);
                let (other, other_doubt) = self.commits(fork, second, None);
                let mut finding = self.compare([&one, &other]);
                finding.doubt = finding.doubt.or(doubt).or(other_doubt);
                finding
            }
        };
        match finding.standing() {
            Standing::Unknown => None,
            Standing::Clean => self.remembered.pairs.insert([first, second], None),
            _ => self
                .remembered
                .pairs
                .insert([first, second], Some(Box::new(finding.clone()))),
        };
        finding
    }

    fn compare(&mut self, [one, other]: [&Side; 2]) -> Finding {
        let mut finding = Finding::default();
        if one.tip.is_some() && other.tip.is_some() {
            for meeting in self.lookup.merge(&one.work, &other.work) {
                match meeting.outcome {
                    Outcome::Clean => {}
                    Outcome::Conflict(_) => finding.add_paths(meeting.our_path, meeting.their_path),
                    Outcome::Unknown(_) => finding.doubt = Some(UNTOLD),
                }
            }
        } else {
            for overlap in self.lookup.compare_checkouts(&one.work, &other.work) {
                if overlap.level == Level::Lines {
                    let their_path = overlap.their_name.unwrap_or(overlap.path.clone());
                    finding.add_paths(overlap.path, their_path);
                } else if overlap.doubt.is_some() {
                    finding.doubt = Some(UNTOLD);
                }
            }
        }
        finding.conflicts = !finding.paths[0].is_empty();
        if !finding.conflicts {
            finding.add_clashes(self.lookup.clashes(&one.symbols, &other.symbols));
        }
        if self.lookup.take_missed() && finding.standing() == Standing::Unknown {
            return Finding::unknown(MISSING);
        }
        finding
    }

    fn read<T>(&self, read: impl FnOnce(&mut Objects) -> T) -> T {
        read(&mut Objects::new(self.store, &mut self.memory.lock()))
    }
}

impl Side {
    pub fn shares_commits_with(&self, other: &Self) -> bool {
        !self.commit_set.is_disjoint(&other.commit_set)
    }

    fn new(work: Arc<Work>, symbols: Arc<Footprint>, tip: Option<ObjectId>) -> Self {
        Self {
            paths: work.files.keys().cloned().collect(),
            gained: Arc::default(),
            work,
            symbols,
            tip,
            commits: Vec::new(),
            commit_set: HashSet::new(),
        }
    }
}

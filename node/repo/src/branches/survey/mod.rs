//! Compares all unmerged work: each piece with its target, and with every other piece.
//!
//! A *piece* is a pushed branch with the checkouts that work on it, or a checkout alone. `pieces`
//! finds them, and `pairs` has the engine compare them. No branch is checked out for this.

mod numbered;
mod pairs;
mod pieces;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use presence_proto::footprint::Footprint;
use presence_proto::text::RepoPath;

use self::pairs::{Finding, Judge, Judged, Remembered};
use self::pieces::{Part, Pieces};
use crate::branches::inventory::{Branch, Inventory};
use crate::branches::numbers::Numbers;
use crate::branches::objects::{self, Objects, SharedMemory};
use crate::compare::Comparer;
use crate::compare::work::Work;

/// A checkout of this machine or of another.
pub struct Checkout {
    pub work: Arc<Work>,
    pub footprint: Arc<Footprint>,
    pub branch: Option<String>,
    /// Only a checkout of this machine names its target.
    pub target: Option<String>,
    /// It has uncommitted changes, or commits that no remote has.
    pub has_unpushed: bool,
}

/// Other pieces are given by their indexes.
#[derive(Default)]
pub struct Piece {
    pub branch: Option<Branch>,
    /// These are indexes into the checkouts that were surveyed.
    pub checkouts: Vec<usize>,
    pub has_unpushed: bool,
    pub target: Option<String>,
    pub standing: Standing,
    /// The pieces whose commits this one has, the nearest first.
    pub stacked_on: Vec<usize>,
    pub conflicts_with: BTreeSet<usize>,
    pub breaks_with: BTreeSet<usize>,
    /// The pieces with which no conflict was found, and none was ruled out.
    pub unsure_of: BTreeSet<usize>,
    /// Its files that conflict or break.
    pub paths: BTreeSet<RepoPath>,
    /// Each says why the piece was not fully compared.
    pub doubts: BTreeSet<String>,
}

/// How work stands against its target. A piece has the highest standing of its parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    #[default]
    Landed,
    Clean,
    Unknown,
    Breaks,
    Conflicts,
}

/// Surveys one clone. Each call blocks, and compares only what has moved since the last.
pub struct Surveyor {
    comparer: Comparer,
    memory: Option<SharedMemory>,
    remembered: Remembered,
    numbers: Numbers,
}

impl Surveyor {
    /// `root` is any checkout of the clone, or the clone itself if it is bare.
    pub fn new(root: &Path) -> Self {
        Self {
            comparer: Comparer::new(root),
            memory: None,
            remembered: Remembered::default(),
            numbers: Numbers::default(),
        }
    }

    /// `branches` are those of `inventory` that count, with its trunks.
    pub fn survey(
        &mut self,
        inventory: &Inventory,
        branches: &[&Branch],
        checkouts: &[Checkout],
    ) -> Result<Vec<Piece>> {
        let store = objects::open(&inventory.objects)?;
        let memory = self.memory.insert(SharedMemory::of(&inventory.objects));
        let Pieces { mut all, parts, .. } = {
            let mut memory = memory.lock();
            Pieces::sort(&mut Objects::new(&store, &mut memory), branches, checkouts)
        };
        self.comparer.also_read(&inventory.objects);
        self.remembered.begin(inventory.revision);
        let mut judge = Judge {
            store: &store,
            memory,
            lookup: self.comparer.open(),
            remembered: &mut self.remembered,
            checkouts,
        };
        judge.parse_ahead(&parts, &inventory.objects);
        let mut open = Vec::new();
        for part in &parts {
            if let Some((side, finding)) = judge.against_target(part) {
                note(&mut all, part.piece, None, &finding);
                open.push(Judged { part, side });
            }
        }
        for (index, one) in open.iter().enumerate() {
            let piece = one.part.piece;
            for other in &open[..index] {
                if are_rivals(one.part, other.part) {
                    let finding = judge.pair([&one.side, &other.side]);
                    note(&mut all, piece, Some(other.part.piece), &finding);
                }
            }
            let store = &inventory.objects;
            for (other, finding) in
                numbered::findings(&mut self.numbers, store, one, &open, checkouts)?
            {
                note(&mut all, piece, other, &finding);
            }
        }
        Ok(all)
    }
}

/// Whether the two are different work that will go into the same branch.
fn are_rivals(one: &Part, other: &Part) -> bool {
    one.piece != other.piece && one.footing.target.name == other.footing.target.name
}

/// Records what the piece `one` makes of `other`, or of its target if that is `None`.
fn note(all: &mut [Piece], one: usize, other: Option<usize>, finding: &Finding) {
    let Some(other) = other else {
        let piece = &mut all[one];
        piece.standing = piece.standing.max(finding.standing());
        piece.paths.extend(finding.paths[0].iter().cloned());
        piece.doubts.extend(finding.doubt.map(String::from));
        return;
    };
    let pair = [one, other];
    for (at, paths) in finding.paths.iter().enumerate() {
        let piece = &mut all[pair[at]];
        let other = pair[1 - at];
        match finding.standing() {
            Standing::Conflicts => piece.conflicts_with.insert(other),
            Standing::Breaks => piece.breaks_with.insert(other),
            Standing::Unknown => piece.unsure_of.insert(other),
            Standing::Clean | Standing::Landed => continue,
        };
        piece.paths.extend(paths.iter().cloned());
        piece.doubts.extend(finding.doubt.map(String::from));
    }
}

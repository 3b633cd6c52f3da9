//! Finds the numbers, parent migrations and keys that we and another side have both taken.
//!
//! All sides are looked at together, since the number that a side should move to must be free on
//! every one. `sides` collects what they take, `rules` finds the clashes, and `queue` decides who
//! moves, and where to.

mod queue;
mod rules;
mod sides;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use presence_proto::text::RepoPath;

use self::rules::{Found, Rules};
use self::sides::{File, Memory, Sides};
pub use self::sides::{Ours, Side};
use super::objects::{self, latest_commit};
use crate::compare::overlap::Overlap;
use crate::compare::{Level, version_of};
use crate::numbers::{Entry, may_be_migration};

/// Holds what one checkout has read from commits, from one comparison to the next.
#[derive(Default)]
pub struct Numbers {
    memory: Memory,
}

/// Each side is known by its position among those that were compared.
#[derive(Default)]
pub struct NumberClashes {
    /// These are in order of path, and not yet annotated.
    pub overlaps: BTreeMap<usize, Vec<Overlap>>,
    /// The sides of which a file has not been downloaded.
    pub unread: BTreeSet<usize>,
    /// Our files in which a side may take the same as we do, since one of the two could not be read.
    pub in_doubt: BTreeMap<usize, BTreeSet<RepoPath>>,
}

impl Numbers {
    /// `repository` has the commits of all sides. It is opened only if we take anything.
    pub fn compare(
        &mut self,
        repository: &Path,
        ours: Ours,
        others: &[Side],
    ) -> Result<NumberClashes> {
        let mut files = ours.footprint.files().iter();
        if ours.is_whole && !files.any(|file| File::scanned(None, file).may_take_any()) {
            self.memory.clear();
            return Ok(NumberClashes::default());
        }
        let repo = objects::open(repository)?;
        let sides = Sides::new(&repo, ours, others, &mut self.memory);
        // A commit that cannot be read would pass for one without numbered files.
        for commit in [ours.commits.0, sides.trunk] {
            repo.find_commit(commit)?;
        }
        let mut files = sides.our_files();
        files.extend(sides.their_files(&files));

        let mut rows = BTreeMap::<(usize, &RepoPath), Overlap>::new();
        for Found {
            ours,
            theirs,
            line,
            clash,
        } in Rules::apply(&sides, &files)
        {
            let Some(side) = theirs.side else { continue };
            let row = rows
                .entry((side, &ours.path))
                .or_insert_with(|| row(&sides, ours, theirs));
            row.clashes.push(clash);
            row.lines.extend(line.map(|line| [line, line]));
        }
        let mut clashes = NumberClashes::default();
        for ((side, _), mut row) in rows {
            row.lines.sort_unstable();
            row.lines.dedup();
            clashes.overlaps.entry(side).or_default().push(row);
        }
        clashes.unread = sides.unread.take();
        clashes.in_doubt = in_doubt(&files);
        Ok(clashes)
    }
}

/// `files` has ours first. A side that is known to take nothing in a scope leaves no doubt there.
fn in_doubt(files: &[File]) -> BTreeMap<usize, BTreeSet<RepoPath>> {
    let mut ours = BTreeMap::<_, Vec<_>>::new();
    let mut doubts = BTreeMap::<_, BTreeSet<_>>::new();
    for file in files.iter().filter(|file| file.may_take_any()) {
        let rivals = ours.entry(file.scope()).or_default();
        let Some(side) = file.side else {
            rivals.push(file);
            continue;
        };
        for rival in rivals.iter().filter(|rival| rival.is_cut || file.is_cut) {
            doubts.entry(side).or_default().insert(rival.path.clone());
        }
    }
    doubts
}

/// The folders in which a file at `path` could take a number or a parent.
pub fn contested_folders(path: &str) -> impl Iterator<Item = &str> {
    let of_migration = may_be_migration(path).then(|| sides::folder(path));
    let numbered = Entry::along(path).map(|entry| entry.series.folder);
    numbered.chain(of_migration)
}

fn row(sides: &Sides, ours: &File, theirs: &File) -> Overlap {
    let mut row = Overlap::new(Level::Symbol, ours.path.clone());
    if let Some(footprint) = sides.footprint(theirs.side) {
        row.their_version = footprint
            .file(&theirs.path)
            .map_or(0, |file| version_of(&file.change));
    } else if let Some(first) = sides.first_change(theirs) {
        row.commit = latest_commit(sides.repo, first.commit);
        let blob = sides.entry(first.commit, &theirs.path);
        row.their_version = blob.map_or(0, |blob| {
            u64::from_be_bytes(std::array::from_fn(|at| blob.id.as_bytes()[at]))
        });
    }
    row
}

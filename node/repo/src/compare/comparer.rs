//! Compares footprints with the help of one checkout's objects and working files.

use std::path::{Path, PathBuf};

use presence_proto::footprint::{Change, ChangedFile, Definition, Footprint, ObjectId, Tips};
use sha2::{Digest as _, Sha256};

use super::clash::Clash;
use super::history::{Answers, CachedHistory, Objects};
use super::locate::{Locator, Places, WorkingFiles, joined};
use super::overlap::Overlap;
use super::quiet::{Attributes, Kind};
use crate::compare::footprints::FootprintOverlap;
use crate::compare::{Level, footprints};
use crate::git::diff::Lines;
use crate::git::{local, odb};
use crate::paths::is_inside;

/// Each clash that is located costs a pass over the file.
const MAX_LOCATED_CLASHES: usize = 16;

/// Holds one checkout's caches from one series of comparisons to the next.
pub struct Comparer {
    root: PathBuf,
    fetched: Option<PathBuf>,
    answers: Answers,
    places: Places,
}

impl Comparer {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            fetched: None,
            answers: Answers::default(),
            places: Places::default(),
        }
    }

    /// From now on, reads objects from `repository`, which has the checkout's objects and more.
    pub fn also_read(&mut self, repository: &Path) {
        self.fetched = Some(repository.to_owned());
    }

    /// Starts a series of comparisons. Objects that were missing in the last series are looked for
    /// again, and working files are read anew.
    pub fn open(&mut self) -> Lookup<'_> {
        self.answers.forget_missing();
        self.places.forget_missing();
        Lookup {
            answers: &mut self.answers,
            places: &mut self.places,
            objects: Objects::new(&self.root, self.fetched.as_deref()),
            reading: WorkingFiles::default(),
            attributes: None,
        }
    }
}

/// Whether someone is at work on the other side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Live,
    /// Nobody is at work there. Only clashes and conflicts are reported, the latter at the level
    /// `lines`.
    Parked,
}

pub struct Comparison {
    /// The overlaps in order of path, not yet [annotated](Lookup::annotate).
    pub overlaps: Vec<Overlap>,
    /// An object was not here. Once a fetch brings it, the result may differ.
    pub missed_objects: bool,
}

/// Where another side's unmerged changes to a file fall in our working file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangedLines {
    /// The other side has not changed the file, or we already have all of its changes.
    Nowhere,
    At(Vec<Lines>),
    /// The other side's change has no line ranges, or starts from a version that is not here.
    Unknown,
}

/// One series of comparisons, during which the repository stays open.
pub struct Lookup<'a> {
    answers: &'a mut Answers,
    places: &'a mut Places,
    objects: Objects<'a>,
    reading: WorkingFiles,
    attributes: Option<Attributes>,
}

impl Lookup<'_> {
    /// Finds the overlaps of two footprints. The disk is read only if they share a path or a name.
    pub fn compare(
        &mut self,
        ours: &Footprint,
        theirs: &Footprint,
        liveness: Liveness,
    ) -> Comparison {
        let mut history = CachedHistory::new(self.answers, &self.objects);
        let overlaps = match liveness {
            Liveness::Live => footprints::overlaps(ours, theirs, &mut history),
            Liveness::Parked => footprints::conflicts(ours, theirs, &mut history),
        };
        let mut locator = Locator::new(&self.objects, self.places, &mut self.reading);
        let overlaps = overlaps
            .iter()
            .map(|overlap| with_lines(overlap, &mut locator))
            .collect();
        Comparison {
            overlaps,
            missed_objects: history.missed,
        }
    }

    /// Finds their changes to `path` in our working file, whether or not we have changed that file.
    pub fn changed_lines(
        &mut self,
        ours: &Footprint,
        theirs: &Footprint,
        path: &str,
    ) -> ChangedLines {
        let Some(file) = theirs.file(path) else {
            return ChangedLines::Nowhere;
        };
        let tips = if ours.is_empty() {
            tips_of_clean(self.objects.root)
        } else {
            ours.tips()
        };
        let is_ours_too = ours
            .file(path)
            .is_some_and(|ours| ours.change == file.change && ours.change != Change::Unknown);
        let history = &mut CachedHistory::new(self.answers, &self.objects);
        if is_ours_too || footprints::has_change(tips, file, theirs, history) {
            return ChangedLines::Nowhere;
        }
        let mut locator = Locator::new(&self.objects, self.places, &mut self.reading);
        match &file.change {
            Change::Edited { base, hunks } => match locator.hunks(&file.path, *base, hunks) {
                Some(lines) if lines.is_empty() => ChangedLines::Nowhere,
                Some(lines) => ChangedLines::At(lines),
                None => ChangedLines::Unknown,
            },
            Change::Added(digest) | Change::Replaced(digest)
                if locator.holds(&file.path, *digest) =>
            {
                ChangedLines::Nowhere
            }
            _ => ChangedLines::Unknown,
        }
    }

    /// Whether the commit `trunk` has their change to `path`, as commits or as content.
    pub fn has_landed(&mut self, trunk: ObjectId, theirs: &Footprint, path: &str) -> bool {
        let tips = Tips {
            head: None,
            trunk: Some(trunk),
        };
        let history = &mut CachedHistory::new(self.answers, &self.objects);
        theirs
            .file(path)
            .is_some_and(|file| footprints::has_change(tips, file, theirs, history))
    }

    /// Fills in `within` and `is_quiet`, and lowers a `merge=union` file to the level `file`.
    pub fn annotate(&mut self, overlaps: &mut [Overlap]) {
        for overlap in &mut *overlaps {
            let kind = self.kind(&overlap.path);
            overlap.is_quiet = kind != Kind::Ordinary;
            if kind == Kind::Union {
                overlap.level = Level::File;
                overlap.lines.clear();
                overlap.clashes.clear();
                overlap.conflicts = false;
            }
        }
        let mut locator = Locator::new(&self.objects, self.places, &mut self.reading);
        for overlap in overlaps {
            overlap.within = overlap
                .lines
                .first()
                .and_then(|lines| locator.within(&overlap.path, *lines));
        }
    }

    /// Whether the file is marked `merge=union` or `linguist-generated`, or is a well-known lock file.
    pub fn is_quiet(&mut self, path: &str) -> bool {
        self.kind(path) != Kind::Ordinary
    }

    fn kind(&mut self, path: &str) -> Kind {
        if let Some(repo) = self.objects.repo()
            && is_inside(path)
        {
            if self.attributes.is_none() {
                self.attributes = Attributes::read(repo);
            }
            if let Some(attributes) = &mut self.attributes
                && let Some(kind) = attributes.kind(repo, path)
            {
                return kind;
            }
        }
        Kind::by_name(path)
    }
}

/// Completes an overlap of two footprints with its lines in our working file.
fn with_lines(overlap: &FootprintOverlap, locator: &mut Locator) -> Overlap {
    let FootprintOverlap {
        level,
        ours,
        theirs,
        clashes,
        conflicts,
        ..
    } = overlap;
    let lines = match (clashes.is_empty(), &ours.change, &theirs.change) {
        (false, ..) => Some(lines_of_clashes(ours, clashes, locator)),
        _ if *level == Level::File => None,
        (_, Change::Edited { .. }, Change::Edited { base, .. }) => {
            locator.hunks(&ours.path, *base, &overlap.hunks)
        }
        (_, Change::Added(_), Change::Added(_)) => locator.whole_file(&ours.path),
        _ => None,
    };
    let is_renamed = clashes.is_empty() && theirs.path != ours.path;
    let their_name = if is_renamed {
        Some(theirs.path.clone())
    } else {
        None
    };
    Overlap {
        lines: lines.unwrap_or_default(),
        their_name,
        clashes: clashes.clone(),
        conflicts: *conflicts,
        their_version: version_of(&theirs.change),
        ..Overlap::new(*level, ours.path.clone())
    }
}

/// The lines of our file that define what the clashes are about, or that rely on it.
fn lines_of_clashes(ours: &ChangedFile, clashes: &[Clash], locator: &mut Locator) -> Vec<Lines> {
    let mut lines = Vec::new();
    for clash in clashes.iter().take(MAX_LOCATED_CLASHES) {
        let definition = Definition {
            name: clash.name.clone(),
            owner: clash.owner.clone(),
        };
        let found = if clash.we_define {
            locator.definition(ours, &definition)
        } else {
            locator.uses(ours, clash.used_word())
        };
        lines.extend(found.unwrap_or_default());
    }
    lines.sort_unstable();
    joined(lines.into_iter())
}

/// A number that identifies a change, and stays the same when the change is committed.
pub fn version_of(change: &Change) -> u64 {
    let hash = Sha256::digest(postcard::to_stdvec(change).unwrap_or_default());
    u64::from_be_bytes(std::array::from_fn(|at| hash[at]))
}

/// Asks git for a clean checkout's head, since an empty footprint names no commit.
fn tips_of_clean(root: &Path) -> Tips {
    let head = local::ask(root, &["rev-parse", "--quiet", "--verify", "HEAD"])
        .ok()
        .flatten();
    Tips {
        head: head.and_then(|id| id.parse().ok()).map(odb::wire_id),
        trunk: None,
    }
}

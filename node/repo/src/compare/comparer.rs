//! Compares footprints with the help of one checkout's objects and working files.

use std::path::{Path, PathBuf};

use presence_proto::footprint::{Change, Footprint, ObjectId, Tips};
use sha2::{Digest as _, Sha256};

use super::history::{Answers, Asking, Objects};
use super::locate::{Locator, Places, Reading};
use super::overlap::{Clash, Overlap};
use super::quiet::{Attributes, Kind};
use crate::compare::footprints::FootprintOverlap;
use crate::compare::{Level, footprints};
use crate::git::diff::Lines;
use crate::git::{local, odb};
use crate::paths::is_inside;

pub struct Comparer {
    root: PathBuf,
    further: Option<PathBuf>,
    answers: Answers,
    places: Places,
}

impl Comparer {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            further: None,
            answers: Answers::default(),
            places: Places::default(),
        }
    }

    /// Reads objects from `repository` from here on, which has those of the checkout and more.
    pub fn also_read(&mut self, repository: &Path) {
        self.further = Some(repository.to_owned());
    }

    /// For a series of comparisons. Objects that were missing before it are looked for again, and
    /// working files are read anew.
    pub fn open(&mut self) -> Lookup<'_> {
        self.answers.forget_missing();
        self.places.forget_missing();
        Lookup {
            answers: &mut self.answers,
            places: &mut self.places,
            objects: Objects::new(&self.root, self.further.as_deref()),
            reading: Reading::default(),
            attributes: None,
        }
    }
}

/// Whether someone is at work on the other side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Live,
    /// Only `symbol` and what git would refuse to merge are found, the latter as `lines`.
    Parked,
}

pub struct Comparison {
    /// In order of path, and not yet [annotated](Lookup::annotate).
    pub overlaps: Vec<Overlap>,
    /// An object was not here. Once a fetch brings it, the result may differ.
    pub missed_objects: bool,
}

/// Where another side's unmerged changes to a file fall in our working file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangedLines {
    /// It has not changed the file, or we have all that it did.
    Nowhere,
    At(Vec<Lines>),
    /// It has changed the file in a way that has no ranges, or from a version that is not here.
    Unknown,
}

pub struct Lookup<'a> {
    answers: &'a mut Answers,
    places: &'a mut Places,
    objects: Objects<'a>,
    reading: Reading,
    attributes: Option<Attributes>,
}

impl Lookup<'_> {
    /// Touches the disk only for footprints that meet.
    pub fn compare(
        &mut self,
        ours: &Footprint,
        theirs: &Footprint,
        liveness: Liveness,
    ) -> Comparison {
        let mut history = Asking::new(self.answers, &self.objects);
        let overlaps = match liveness {
            Liveness::Live => footprints::overlaps(ours, theirs, &mut history),
            Liveness::Parked => footprints::conflicts(ours, theirs, &mut history),
        };
        let mut locator = Locator::new(&self.objects, self.places, &mut self.reading);
        let overlaps = overlaps
            .iter()
            .map(|overlap| finding(overlap, &mut locator))
            .collect();
        Comparison {
            overlaps,
            missed_objects: history.missed,
        }
    }

    /// Also for a file that we have not changed.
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
            .is_some_and(|it| it.change == file.change && it.change != Change::Unknown);
        if is_ours_too
            || footprints::has_change(
                tips,
                file,
                theirs,
                &mut Asking::new(self.answers, &self.objects),
            )
        {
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
        let (tips, history) = (
            Tips {
                head: None,
                trunk: Some(trunk),
            },
            &mut Asking::new(self.answers, &self.objects),
        );
        theirs
            .file(path)
            .is_some_and(|file| footprints::has_change(tips, file, theirs, history))
    }

    /// Fills in `within` and `is_quiet`, and lowers a `merge=union` file to the level `file`.
    pub fn annotate(&mut self, overlaps: &mut [Overlap]) {
        for finding in &mut *overlaps {
            let kind = self.kind(&finding.path);
            finding.is_quiet = kind != Kind::Ordinary;
            if kind == Kind::Union {
                (finding.level, finding.lines, finding.clash) = (Level::File, Vec::new(), None);
            }
        }
        let mut locator = Locator::new(&self.objects, self.places, &mut self.reading);
        for finding in overlaps {
            finding.within = finding
                .lines
                .first()
                .and_then(|lines| locator.within(&finding.path, *lines));
        }
    }

    /// Whether the file is marked `merge=union` or `linguist-generated`, or is a well-known lock file.
    pub fn is_quiet(&mut self, path: &str) -> bool {
        self.kind(path) != Kind::Ordinary
    }

    fn kind(&mut self, path: &str) -> Kind {
        let by_attributes = self
            .objects
            .repo()
            .filter(|_| is_inside(path))
            .and_then(|repo| {
                self.attributes = self.attributes.take().or_else(|| Attributes::read(repo));
                self.attributes.as_mut()?.kind(repo, path)
            });
        by_attributes.unwrap_or_else(|| Kind::by_name(path))
    }
}

fn finding(overlap: &FootprintOverlap, locator: &mut Locator) -> Overlap {
    let FootprintOverlap {
        level,
        ours,
        theirs,
        symbol,
        ..
    } = overlap;
    let lines = match (symbol, &ours.change, &theirs.change) {
        (Some(symbol), ..) if symbol.we_define => locator.definition(ours, symbol.definition),
        (Some(symbol), ..) => locator.uses(ours, &symbol.definition.name),
        _ if *level == Level::File => None,
        (_, Change::Edited { .. }, Change::Edited { base, .. }) => {
            locator.hunks(&ours.path, *base, &overlap.hunks)
        }
        (_, Change::Added(_), Change::Added(_)) => locator.whole_file(&ours.path),
        _ => None,
    };
    let clash = symbol.map(|symbol| Clash {
        name: symbol.definition.name.clone(),
        we_define: symbol.we_define,
        their_path: theirs.path.clone(),
        how: None,
    });
    let (lines, their_version) = (lines.unwrap_or_default(), version_of(&theirs.change));
    let their_name = (symbol.is_none() && theirs.path != ours.path).then(|| theirs.path.clone());
    Overlap {
        lines,
        their_name,
        clash,
        their_version,
        ..Overlap::new(*level, ours.path.clone())
    }
}

/// Stays the same when the change is committed.
pub fn version_of(change: &Change) -> u64 {
    let hash = Sha256::digest(postcard::to_stdvec(change).unwrap_or_default());
    u64::from_be_bytes(std::array::from_fn(|at| hash[at]))
}

/// An empty footprint names no commit.
fn tips_of_clean(root: &Path) -> Tips {
    let head = local::ask(root, &["rev-parse", "--quiet", "--verify", "HEAD"])
        .ok()
        .flatten();
    Tips {
        head: head.and_then(|id| id.parse().ok()).map(odb::wire_id),
        trunk: None,
    }
}

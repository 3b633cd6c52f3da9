//! Compares work with the help of one checkout's objects and working files.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use presence_proto::footprint::{Change, ChangedFile, Definition, Footprint, ObjectId, Tips};
use presence_proto::text::RepoPath;
use sha2::{Digest as _, Sha256};

use super::clash::Clash;
use super::history::{Answers, History};
use super::locate::{Locator, Places, WorkingFiles, joined};
use super::merge::{self, Conflict, Meeting, Outcome};
use super::objects::{Marks, Objects};
use super::overlap::{Level, Overlap};
use super::quiet::{Kind, has_only_quiet_kinds};
use super::work::Work;
use super::{bases, clashes, landed, same};
use crate::git::diff::Lines;

/// Each clash that is located costs a pass over the file.
const MAX_LOCATED_CLASHES: usize = 16;
/// Each worktree keeps the attributes of this many paths between two series.
const MAX_KEPT_MARKS: usize = 256;

/// Holds one checkout's caches from one series of comparisons to the next.
pub struct Comparer {
    root: PathBuf,
    fetched: Option<PathBuf>,
    answers: Answers,
    places: Places,
    marks: Marks,
}

impl Comparer {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            fetched: None,
            answers: Answers::default(),
            places: Places::default(),
            marks: Marks::default(),
        }
    }

    /// From now on, reads objects from `repository`, which has the checkout's objects and more.
    pub fn also_read(&mut self, repository: &Path) {
        self.fetched = Some(repository.to_owned());
    }

    /// Starts a series of comparisons. Objects that were missing in the last series are looked for
    /// again, and working files are read anew.
    pub fn open(&mut self) -> Lookup<'_> {
        self.marks.take();
        self.resume()
    }

    /// Like [`Self::open`], for a checkout that has not changed since, and so has the same attributes.
    pub fn resume(&mut self) -> Lookup<'_> {
        if self.marks.get_mut().len() > MAX_KEPT_MARKS {
            self.marks.take();
        }
        self.answers.forget_missing();
        self.places.forget_missing();
        Lookup {
            answers: &mut self.answers,
            places: &mut self.places,
            objects: Objects::new(&self.root, self.fetched.as_deref(), &self.marks),
            reading: WorkingFiles::default(),
            missed: false,
        }
    }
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
    missed: bool,
}

impl Lookup<'_> {
    /// Spares opening the repository that was given to [`Comparer::also_read`], if the caller has it open.
    pub fn take_fetched(&mut self, repo: Option<gix::Repository>) {
        self.objects.take_fetched(repo);
    }

    /// The repository that was given to [`Comparer::also_read`].
    pub(crate) fn fetched(&self) -> Option<&gix::Repository> {
        self.objects.fetched()
    }

    /// What git would make of any two sides. They must call each file by the same name, so sides
    /// with different bases are first [aligned](Self::aligned) with one commit.
    pub fn merge(&mut self, ours: &Work, theirs: &Work) -> Vec<Meeting> {
        self.with_history(|history| merge::merge(ours, theirs, history))
    }

    /// The work that leads from one commit to another, or `None` if an object is missing.
    pub fn changes(&mut self, from: ObjectId, to: ObjectId) -> Option<Arc<Work>> {
        self.with_history(|history| history.changes(from, to))
    }

    /// The same files as `work` has, counted from `commit`. Returns `None` if an object is missing.
    pub fn since<'w>(&mut self, work: &'w Work, commit: ObjectId) -> Option<Cow<'w, Work>> {
        self.with_history(|history| bases::since(work, commit, history))
    }

    /// Files the changes of `work` under the names that `commit` has for them.
    pub fn aligned<'w>(&mut self, work: &'w Work, commit: ObjectId) -> Cow<'w, Work> {
        self.with_history(|history| bases::aligned(Cow::Borrowed(work), commit, history))
    }

    /// [Merges](Self::merge) this checkout's work with a side's, and finds the lines in our working
    /// files. The overlaps are in order of path, and not yet [annotated](Self::annotate).
    pub fn compare(&mut self, ours: &Work, theirs: &Work) -> Vec<Overlap> {
        let meetings = self.merge(ours, theirs).into_iter();
        meetings.map(|meeting| self.overlap(meeting)).collect()
    }

    /// [Compares](Self::compare) with another checkout, and leaves out the work that both have. For
    /// a branch, that is done when its work is attributed.
    pub fn compare_checkouts(&mut self, ours: &Work, theirs: &Work) -> Vec<Overlap> {
        let meetings = self.with_history(|history| {
            let [our_part, their_part] = bases::in_common_terms(ours, theirs, history);
            let mut meetings = merge::merge(&our_part, &their_part, history);
            meetings.retain(|meeting| !landed::is_settled(meeting, ours, theirs, history));
            meetings
        });
        let mut overlaps = Vec::new();
        for meeting in meetings {
            let their_file = theirs.files.get(&meeting.their_path);
            overlaps.push(Overlap {
                their_version: their_file.map_or(0, |file| version_of(&file.told().change)),
                ..self.overlap(meeting)
            });
        }
        overlaps
    }

    /// Finds the changes that break each other, as one overlap at the level `symbol` for each of our
    /// files. The disk is read only if the footprints share a name.
    pub fn clashes(&mut self, ours: &Footprint, theirs: &Footprint) -> Vec<Overlap> {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for found in self.with_history(|history| clashes::find(ours, theirs, history)) {
            by_path.entry(&found.ours.path).or_default().push(found);
        }
        by_path.retain(|path, _| self.kind(path) != Kind::Union);
        let mut locator = Locator::new(&self.objects, self.places, &mut self.reading);
        let mut overlaps = Vec::new();
        for (path, found) in by_path {
            let our_file = found[0].ours;
            let their_version = version_of(&found[0].theirs.change);
            let clashes: Vec<_> = found.into_iter().map(|found| found.clash).collect();
            overlaps.push(Overlap {
                lines: lines_of_clashes(our_file, &clashes, &mut locator),
                clashes,
                their_version,
                ..Overlap::new(Level::Symbol, path.clone())
            });
        }
        overlaps
    }

    /// Our files in which both sides have made the same substantial edit, each in commits of its own.
    pub fn same_edits(&mut self, ours: &Work, theirs: &Work) -> Vec<RepoPath> {
        let mut paths = self.with_history(|history| {
            // Few sides have an edit in common, so only those are searched for shared commits.
            if same::edits(ours, theirs, history).is_empty() {
                return Vec::new();
            }
            let [ours, theirs] = bases::in_common_terms(ours, theirs, history);
            same::edits(&ours, &theirs, history)
        });
        paths.retain(|path| !self.is_quiet(path));
        paths
    }

    /// Whether an object was missing since this was last asked. Once a fetch brings it, a result may
    /// differ.
    pub fn take_missed(&mut self) -> bool {
        std::mem::take(&mut self.missed)
    }

    /// Finds their changes to `path` in our working file, whether or not we have changed that file.
    pub fn changed_lines(&mut self, ours: &Work, theirs: &Work, path: &RepoPath) -> ChangedLines {
        let Some(file) = theirs.files.get(path) else {
            return ChangedLines::Nowhere;
        };
        let told = file.told();
        let our_change = ours.files.get(path).map(|ours| ours.told().change);
        let is_ours_too =
            told.change != Change::Unknown && our_change.as_ref() == Some(&told.change);
        let history = &mut History::new(self.answers, &self.objects);
        if is_ours_too || landed::has_change(ours.tips, &told, theirs.tips.head, history) {
            return ChangedLines::Nowhere;
        }
        let mut locator = Locator::new(&self.objects, self.places, &mut self.reading);
        let digest = file.after.and_then(|item| item.id.digest());
        if digest.is_some_and(|digest| locator.holds(path, digest)) {
            return ChangedLines::Nowhere;
        }
        let ranges = history.ranges_of(theirs, file);
        match ranges.and_then(|ranges| locator.hunks(path, ranges.base, &ranges.hunks)) {
            Some(lines) if !lines.is_empty() => ChangedLines::At(lines),
            Some(_) if !file.is_deleted() => ChangedLines::Nowhere,
            _ => ChangedLines::Unknown,
        }
    }

    /// Whether the commit `trunk` has their change to `path`, as commits or as content.
    pub fn has_landed(&mut self, trunk: ObjectId, theirs: &Footprint, path: &str) -> bool {
        let tips = Tips {
            head: None,
            trunk: Some(trunk),
        };
        let history = &mut History::new(self.answers, &self.objects);
        theirs
            .file(path)
            .is_some_and(|file| landed::has_change(tips, file, theirs.tips().head, history))
    }

    /// Fills in `within` and `is_quiet`.
    pub fn annotate(&mut self, overlaps: &mut [Overlap]) {
        for overlap in &mut *overlaps {
            overlap.is_quiet = self.is_quiet(&overlap.path) || has_only_quiet_kinds(overlap);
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
    pub fn is_quiet(&self, path: &str) -> bool {
        self.kind(path) != Kind::Ordinary
    }

    fn kind(&self, path: &str) -> Kind {
        let marked = self.objects.marks(path).kind;
        marked.unwrap_or_else(|| Kind::by_name(path))
    }

    fn with_history<T>(&mut self, ask: impl FnOnce(&mut History) -> T) -> T {
        let mut history = History::new(self.answers, &self.objects);
        let answer = ask(&mut history);
        self.missed |= history.missed;
        answer
    }

    /// Completes a meeting with its lines in our working file.
    fn overlap(&mut self, meeting: Meeting) -> Overlap {
        let Meeting {
            our_path,
            their_path,
            outcome,
        } = meeting;
        let level = if outcome.is_conflict() {
            Level::Lines
        } else {
            Level::File
        };
        let mut locator = Locator::new(&self.objects, self.places, &mut self.reading);
        let lines = match &outcome {
            Outcome::Conflict(Conflict::Lines(ranges)) => {
                locator.hunks(&our_path, ranges.base, &ranges.hunks)
            }
            Outcome::Conflict(Conflict::Added) => locator.whole_file(&our_path),
            _ => None,
        };
        // A conflict in a quiet file would not count, so neither does a doubt about one.
        let doubt = match outcome {
            Outcome::Unknown(doubt) if !self.is_quiet(&our_path) => Some(doubt),
            _ => None,
        };
        Overlap {
            lines: lines.unwrap_or_default(),
            their_name: Some(their_path).filter(|path| *path != our_path),
            doubt,
            ..Overlap::new(level, our_path)
        }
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
            // A member of a union is no definition, but the change has a line with its name.
            let found = locator.definition(ours, &definition);
            found.or_else(|| locator.uses(ours, &clash.name))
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

//! Finds clashes with a pushed branch: definitions that one side breaks and the other starts to
//! use. Only the files whose words can meet our names are parsed.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::Result;
use gix::{ObjectId, Repository};
use presence_proto::footprint::{Change, ChangedFile, Footprint, Symbols, Tips};
use presence_proto::text::RepoPath;

use super::attribution::BranchWork;
use super::objects::{self, Delta, Deltas, Objects};
use crate::checkout::Snapshot;
use crate::checkout::describe::Version;
use crate::compare::Lookup;
use crate::compare::overlap::Overlap;
use crate::git::odb::wire_id;
use crate::symbols::{self, Analysis, Backlog, ChangedWords, OurNames, Parsed};

/// No more files of one branch are parsed than this, since each takes milliseconds.
pub const MAX_PARSED_FILES: usize = 300;

/// What a branch breaks and starts to use, in the form in which a peer would send it.
pub struct BranchSymbols {
    pub footprint: Arc<Footprint>,
    /// Some files that may matter are too many, too large or too hard to parse, or are not here.
    pub is_truncated: bool,
    /// A parse has been put off, so the footprint is empty for now.
    pub is_pending: bool,
}

/// What is known of the change from one blob to another.
pub struct SourceChange {
    /// A binary has none.
    words: Option<ChangedWords>,
    analysis: Parsed<Analysis>,
}

/// One source file that a branch changes.
struct Source<'a> {
    path: &'a str,
    delta: Delta,
    change: Arc<SourceChange>,
}

impl<'a> Source<'a> {
    fn read(objects: &mut Objects, path: &'a str, delta: Delta) -> Result<Self> {
        let [before, after] = [delta.before, delta.after].map(|entry| entry.map(|entry| entry.id));
        let change = objects
            .memory
            .sources
            .get((path.into(), before, after), || {
                let old = objects::version(objects.repo, delta.before)?;
                let new = objects::version(objects.repo, delta.after)?;
                let texts = old.text().zip(new.text());
                Ok(Arc::new(SourceChange {
                    words: texts.map(|(old, new)| ChangedWords::of(path, old, new)),
                    analysis: Parsed::default(),
                }))
            })?;
        if change.analysis.has_expired() {
            objects.memory.sources.forget(&(path.into(), before, after));
        }
        Ok(Self {
            path,
            delta,
            change,
        })
    }

    fn has_words(&self, are_wanted: impl Fn(&ChangedWords) -> bool) -> bool {
        self.change.words.as_ref().is_some_and(are_wanted)
    }

    fn request_analysis(&self, repo: &Repository) {
        let analysis = &self.change.analysis;
        if analysis.is_due() && !Backlog::is_full() {
            let old = Version::stored(repo, self.delta.before);
            let new = Version::stored(repo, self.delta.after);
            symbols::request_analysis(analysis, self.path.into(), old.text(), new.text());
        }
    }
}

/// The parses that [`BranchSymbols::between`] will need for many changes. They are made in order of
/// path, since a version that several changes share is then parsed only once.
#[derive(Default)]
pub struct Parses(Vec<(String, Delta, Arc<SourceChange>)>);

impl Parses {
    pub fn add(
        &mut self,
        objects: &mut Objects,
        start: ObjectId,
        tip: ObjectId,
        names: Option<&OurNames>,
    ) {
        let deltas = deltas_for(objects, start, tip, names).unwrap_or_default();
        let limit = self.0.len() + MAX_PARSED_FILES;
        for (path, delta) in deltas.iter().filter(|(path, _)| symbols::can_parse(path)) {
            if self.0.len() < limit
                && let Ok(source) = Source::read(objects, path, *delta)
                && source.change.analysis.is_due()
                && source.has_words(|words| matters(path, words, names))
            {
                self.0.push((path.clone(), *delta, source.change));
            }
        }
    }

    /// Someone waits for these, so two threads share them. `repository` has the files.
    pub fn run(mut self, repository: &Path) {
        self.0.sort_by_cached_key(|(path, delta, _)| {
            (path.clone(), delta.before.map(|entry| entry.id))
        });
        let files = Mutex::new(self.0.chunk_by(|a, b| a.0 == b.0));
        let next = || files.lock().ok()?.next();
        let work = || {
            // Whatever is not parsed here is parsed when it is needed.
            let Ok(repo) = objects::open(repository) else {
                return;
            };
            for (path, delta, change) in std::iter::from_fn(next).flatten() {
                let source = Source {
                    path,
                    delta: *delta,
                    change: change.clone(),
                };
                source.request_analysis(&repo);
            }
        };
        thread::scope(|scope| {
            scope.spawn(work);
            work();
        });
    }
}

/// Nothing can clash with work that has no names, so its rival's changes are not even listed.
fn deltas_for(
    objects: &mut Objects,
    start: ObjectId,
    tip: ObjectId,
    names: Option<&OurNames>,
) -> Result<Deltas> {
    if names.is_some_and(OurNames::is_empty) {
        return Ok(Deltas::default());
    }
    objects.deltas(start, tip)
}

fn matters(path: &str, words: &ChangedWords, names: Option<&OurNames>) -> bool {
    names.is_none_or(|names| names.may_clash_with(path, words))
}

impl BranchSymbols {
    /// The symbols of those files of `side` that can clash with `ours`.
    pub fn of(objects: &mut Objects, side: &BranchWork, ours: &OurNames) -> Self {
        let is_new = |(here, _): &(&str, _)| side.changed.contains(*here);
        // Nothing can clash with work that has no names.
        let files = side.work.files.iter().filter(|_| !ours.is_empty());
        let deltas = files.map(|(here, file)| (here.as_str(), Delta::of(file)));
        Self::of_deltas(objects, deltas.filter(is_new), Some(ours))
    }

    /// The symbols of the change from `start` to `tip`. With `names`, they are only those of the files
    /// that can clash with these.
    pub fn between(
        objects: &mut Objects,
        start: ObjectId,
        tip: ObjectId,
        names: Option<&OurNames>,
    ) -> Result<Self> {
        let deltas = deltas_for(objects, start, tip, names)?;
        let deltas = deltas.iter().map(|(path, delta)| (path.as_str(), *delta));
        let found = Self::of_deltas(objects, deltas, names);
        let tips = Tips {
            head: Some(wire_id(tip)),
            trunk: None,
        };
        Ok(Self {
            footprint: Arc::new(Footprint::new(tips, found.footprint.files().into(), 0)),
            ..found
        })
    }

    /// Our own symbols, as the scan found them.
    pub fn of_snapshot(ours: &Snapshot) -> Self {
        Self {
            footprint: ours.footprint.clone(),
            is_truncated: false,
            is_pending: false,
        }
    }

    /// Our own symbols, with those of the `committed` changes that the scan has not seen. The scan
    /// of a shallow clone cannot reach our base, since only the cache has that history.
    pub fn of_shallow(
        objects: &mut Objects,
        ours: &Snapshot,
        committed: &Deltas,
        tips: Tips,
    ) -> Self {
        let deltas = committed
            .iter()
            .map(|(path, delta)| (path.as_str(), *delta));
        let unseen = Self::of_deltas(objects, deltas, None);
        let mut files = BTreeMap::new();
        for file in unseen
            .footprint
            .files()
            .iter()
            .chain(ours.footprint.files())
        {
            if file.symbols != Symbols::default() {
                files.insert(&file.path, file.clone());
            }
        }
        Self {
            footprint: Arc::new(Footprint::new(tips, files.into_values().collect(), 0)),
            ..unseen
        }
    }

    pub fn names(&self) -> OurNames<'_> {
        OurNames::of(&self.footprint)
    }

    fn of_deltas<'a>(
        objects: &mut Objects,
        deltas: impl Iterator<Item = (&'a str, Delta)>,
        names: Option<&OurNames>,
    ) -> Self {
        let mut is_truncated = false;
        let mut wanted = Vec::new();
        let mut others = Vec::new();
        for (path, delta) in deltas.filter(|(path, _)| symbols::can_parse(path)) {
            match Source::read(objects, path, delta) {
                Ok(source) if source.has_words(|words| matters(path, words, names)) => {
                    wanted.push(source)
                }
                Ok(source) => others.push(source),
                Err(_) => is_truncated = true,
            }
        }
        is_truncated |= wanted.len() > MAX_PARSED_FILES;
        wanted.truncate(MAX_PARSED_FILES);
        for source in &wanted {
            source.request_analysis(objects.repo);
        }
        others.retain(|other| {
            let mut analyses = wanted
                .iter()
                .filter_map(|source| source.change.analysis.get());
            analyses.any(|analysis| other.has_words(|words| words.may_explain(analysis, names)))
        });
        others.truncate(MAX_PARSED_FILES);
        for source in &others {
            source.request_analysis(objects.repo);
        }
        is_truncated |= wanted
            .iter()
            .any(|source| source.change.analysis.is_given_up());

        // One file can explain what looks like a break in another, so all of them are awaited.
        let sources = || wanted.iter().chain(&others);
        let is_pending = sources().any(|source| source.change.analysis.is_due());
        let mut analysed = Vec::new();
        for source in sources().filter(|_| !is_pending) {
            let analysis = source.change.analysis.get();
            analysed.extend(analysis.map(|analysis| (source.path, analysis)));
        }
        let mut files = Vec::new();
        let settled = symbols::settle(analysed.iter().map(|(_, analysis)| *analysis));
        for ((path, _), symbols) in analysed.iter().zip(settled) {
            files.push(ChangedFile {
                path: RepoPath::new(path),
                committed: false,
                change: Change::Unknown,
                symbols,
            });
        }
        Self {
            footprint: Arc::new(Footprint::new(Tips::default(), files, 0)),
            is_truncated,
            is_pending,
        }
    }

    pub fn clashes(&self, lookup: &mut Lookup, ours: &Self) -> Vec<Overlap> {
        lookup.clashes(&ours.footprint, &self.footprint)
    }
}

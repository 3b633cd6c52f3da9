//! Finds places in a checkout's working files: where a hunk falls, a name is, or a definition reaches.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use gix::bstr::ByteSlice;
use presence_proto::footprint::{Change, ChangedFile, Definition, Digest, Hunk, ObjectId};
use presence_proto::text::{Name, RepoPath};

use super::history::Cache;
use super::merge::lines::{carry, without};
use super::objects::Objects;
use crate::checkout::describe::WorkingTree;
use crate::checkout::disk::Stamp;
use crate::git::diff::{Edit, Lines};
use crate::git::{diff, odb};
use crate::paths::is_inside;
use crate::symbols;
use crate::symbols::{Parsed, Span};

/// One series of comparisons parses about this much new source. The next series carries on.
const MAX_PARSED_BYTES: usize = 256 * 1024;
/// About this many bytes of working files are kept in memory during one series.
const MAX_HELD_BYTES: usize = 4 * 1024 * 1024;
/// At most this many uses of a name are listed. The user finds the rest by searching for it.
const MAX_USES: usize = 16;

/// Diffs and definitions, cached by blob id so that they never go out of date.
#[derive(Default)]
pub struct Places {
    edits: Cache<(ObjectId, ObjectId), Arc<[Edit]>>,
    spans: Cache<(RepoPath, ObjectId), Parsed<Arc<[Span]>>>,
    /// Without these, each edit would have every other file with a conflict read and hashed again.
    texts: Cache<(RepoPath, Stamp), Text>,
}

impl Places {
    pub fn forget_missing(&mut self) {
        self.edits.forget_missing();
        self.spans.forget_missing();
    }
}

/// What one series of comparisons has read.
#[derive(Default)]
pub struct WorkingFiles {
    files: HashMap<RepoPath, Option<Loaded>>,
    held_bytes: usize,
    parsed_bytes: usize,
}

/// One version of a working file.
#[derive(Clone, Copy)]
struct Text {
    id: ObjectId,
    lines: u32,
}

type Loaded = (Text, Rc<[u8]>);

pub struct Locator<'a> {
    objects: &'a Objects<'a>,
    places: &'a mut Places,
    reading: &'a mut WorkingFiles,
    working_tree: Option<WorkingTree<'a>>,
}

impl<'a> Locator<'a> {
    pub fn new(
        objects: &'a Objects<'a>,
        places: &'a mut Places,
        reading: &'a mut WorkingFiles,
    ) -> Self {
        Self {
            objects,
            places,
            reading,
            working_tree: None,
        }
    }

    /// Where `hunks` of the blob `base` fall, without those that the working file has already.
    pub fn hunks(&mut self, path: &RepoPath, base: ObjectId, hunks: &[Hunk]) -> Option<Vec<Lines>> {
        let text = self.read(path)?;
        let edits = self.edits(base, path, text)?;
        let places = carry(&without(hunks, &edits), &edits).into_iter();
        Some(joined(places.map(|hunk| lines_of(hunk, text.lines))))
    }

    pub fn whole_file(&mut self, path: &RepoPath) -> Option<Vec<Lines>> {
        Some(vec![[1, self.read(path)?.lines.max(1)]])
    }

    /// Whether the working file has the content that `digest` stands for.
    pub fn holds(&mut self, path: &RepoPath, digest: Digest) -> bool {
        self.read(path)
            .is_some_and(|text| Digest::from(text.id) == digest)
    }

    /// Finds the line that names `definition`, or the lines that replaced it if it is gone.
    pub fn definition(
        &mut self,
        file: &ChangedFile,
        definition: &Definition,
    ) -> Option<Vec<Lines>> {
        let line_in = |spans: Arc<[Span]>| {
            let span = spans.iter().find(|span| span.definition == *definition)?;
            Some(span.name_line)
        };
        let text = self.read(&file.path)?;
        if let Some(line) = line_in(self.working_spans(&file.path, text)?) {
            return Some(vec![[line, line]]);
        }
        let Change::Edited { base, .. } = &file.change else {
            return None;
        };
        let stored = |locator: &mut Self| locator.objects.blob(*base, None).ok();
        let line = line_in(self.spans(&file.path, *base, stored)?)?;
        let edits = self.edits(*base, &file.path, text)?;
        let hunk = edits
            .iter()
            .map(|edit| edit.hunk)
            .find(|hunk| hunk.start < line && line <= hunk.end())?;
        Some(vec![lines_of(carry(&[hunk], &edits)[0], text.lines)])
    }

    /// The lines that our change adds and that have the word `name`.
    pub fn uses(&mut self, file: &ChangedFile, name: &Name) -> Option<Vec<Lines>> {
        let text = self.read(&file.path)?;
        let added = match &file.change {
            Change::Edited { base, .. } => {
                let edits = self.edits(*base, &file.path, text)?;
                let hunks: Vec<_> = edits.iter().map(|edit| edit.hunk).collect();
                let places = carry(&hunks, &edits).into_iter();
                places.map(|hunk| lines_of(hunk, text.lines)).collect()
            }
            _ => vec![[1, text.lines]],
        };
        let name = name.trim_end_matches("()").as_bytes();
        let content = self.content(&file.path, text)?;
        let uses = (1..).zip(content.lines()).filter(|(number, line)| {
            line.contains_str(name)
                && added
                    .iter()
                    .any(|[first, last]| (first..=last).contains(&number))
                && symbols::words(line).any(|word| word == name)
        });
        Some(joined(
            uses.take(MAX_USES).map(|(number, _)| [number, number]),
        ))
    }

    /// The innermost definition around the first of `lines`, or else the first that begins in them.
    pub fn within(&mut self, path: &RepoPath, [first, last]: Lines) -> Option<Name> {
        if !symbols::can_parse(path) {
            return None;
        }
        let text = self.read(path)?;
        let spans = self.working_spans(path, text)?;
        let around = spans
            .iter()
            .filter(|span| span.lines[0] <= first && first <= span.lines[1]);
        let begun = || {
            spans
                .iter()
                .find(|span| (first..=last).contains(&span.lines[0]))
        };
        around
            .min_by_key(|span| span.bytes.len())
            .or_else(begun)
            .map(Span::label)
    }

    fn edits(&mut self, base: ObjectId, path: &RepoPath, text: Text) -> Option<Arc<[Edit]>> {
        if let Some(known) = self.places.edits.known(&(base, text.id)) {
            return Some(known);
        }
        let content = self.content(path, text)?;
        self.places.edits.get((base, text.id), || {
            let old = self.objects.blob(base, None).ok()?;
            Some(diff::edits(&old, &content).into())
        })
    }

    fn working_spans(&mut self, path: &RepoPath, text: Text) -> Option<Arc<[Span]>> {
        self.spans(path, text.id, |locator| {
            Some(locator.content(path, text)?.to_vec())
        })
    }

    fn spans(
        &mut self,
        path: &RepoPath,
        id: ObjectId,
        content: impl FnOnce(&mut Self) -> Option<Vec<u8>>,
    ) -> Option<Arc<[Span]>> {
        let key = (path.clone(), id);
        let spans = self.places.spans.get(key, || Some(Parsed::default()))?;
        if spans.is_due() && self.reading.parsed_bytes < MAX_PARSED_BYTES {
            let content = content(self)?;
            let path = path.clone();
            self.reading.parsed_bytes += content.len();
            spans.request(content.len(), move || {
                Some(symbols::spans(&path, &content).into())
            });
        }
        spans.get().cloned()
    }

    fn read(&mut self, path: &RepoPath) -> Option<Text> {
        if !is_inside(path) {
            return None;
        }
        if let Some(known) = self.reading.files.get(path) {
            return known.as_ref().map(|(text, _)| *text);
        }
        let file = self.objects.root.join(path.as_str()).symlink_metadata();
        let Some(stamp) = Stamp::if_reliable(&file.ok()?) else {
            return Some(self.load(path)?.0);
        };
        let key = (path.clone(), stamp);
        if let Some(known) = self.places.texts.known(&key) {
            return Some(known);
        }
        let (text, _) = self.load(path)?;
        self.places.texts.get(key, || Some(text))
    }

    /// Returns `None` if the file has been written since, in which case another comparison follows.
    fn content(&mut self, path: &RepoPath, text: Text) -> Option<Rc<[u8]>> {
        let (now, content) = self.load(path)?;
        Some(content).filter(|_| now.id == text.id)
    }

    fn load(&mut self, path: &RepoPath) -> Option<Loaded> {
        if let Some(known) = self.reading.files.get(path) {
            return known.clone();
        }
        if self.reading.held_bytes > MAX_HELD_BYTES {
            self.reading.files.clear();
            self.reading.held_bytes = 0;
        }
        if self.working_tree.is_none() {
            self.working_tree = WorkingTree::new(self.objects.repo()?, self.objects.root).ok();
        }
        let working_tree = self.working_tree.as_mut()?;
        let version = working_tree.read(path.as_str().into(), odb::MAX_FILE_BYTES);
        let text = version.id.zip(version.text()).map(|(id, content)| {
            self.reading.held_bytes += content.len();
            let text = Text {
                id: odb::wire_id(id),
                lines: content.lines().count() as u32,
            };
            (text, content.into())
        });
        self.reading.files.insert(path.clone(), text.clone());
        text
    }
}

/// The lines that a hunk covers, counted from 1. An empty hunk is shown as the line that follows
/// it, or as the last line at the end of the file.
fn lines_of(hunk: Hunk, line_count: u32) -> Lines {
    let first = hunk.start.saturating_add(1);
    [first, hunk.end().max(first)].map(|line| line.min(line_count.max(1)))
}

/// Joins the ranges that overlap or are adjacent. They must come in order.
pub fn joined(ranges: impl Iterator<Item = Lines>) -> Vec<Lines> {
    let mut joined = Vec::<Lines>::new();
    for [first, last] in ranges {
        match joined.last_mut() {
            Some([_, end]) if first <= *end + 1 => *end = last.max(*end),
            _ => joined.push([first, last]),
        }
    }
    joined
}

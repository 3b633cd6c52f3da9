//! Finds declarations in a commit, and parses only the files that seem to have them.

use std::cell::OnceCell;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use gix::bstr::ByteSlice;
use presence_proto::footprint::Language;

use super::declarations::Declarations;
use super::grammar::Grammar;
use super::outline::Outline;
use super::rules::Rules;
use super::signature::hash;
use super::{MAX_SOURCE_BYTES, words};
use crate::git::odb;

/// A catalog has at most this many files, the nearest to the broken definition first.
const MAX_FILES: usize = 1000;
const MAX_FOLDERS: usize = 2000;
/// The search for one name parses at most this many files, the nearest first.
const MAX_CANDIDATES: usize = 8;
/// This many skimmed files are cached for all clones together. Few of them are parsed, and the
/// others take about 400 bytes each.
const MAX_REMEMBERED: usize = 2000;

/// The skimmed files are cached by blob, so that a new base costs only the files that differ.
static SKIMMED: LazyLock<Mutex<HashMap<gix::ObjectId, Arc<Skimmed>>>> =
    LazyLock::new(Mutex::default);

/// A file that has been searched for clues as plain text, and is parsed only on demand.
#[derive(Default)]
struct Skimmed {
    /// Sorted hashes of what the text may declare.
    clues: Vec<u32>,
    declarations: OnceLock<Declarations>,
}

#[derive(Clone, Copy, Hash)]
enum Clue<'a> {
    Declares(&'a [u8]),
    /// The file adds members to a type, as `impl T` and `func (t T)` do.
    Extends(&'a [u8]),
    /// The word stands where a member's name could, in a language that puts types first.
    Member(&'a [u8]),
}

impl Clue<'_> {
    fn digest(self) -> u32 {
        hash(self) as u32
    }
}

pub struct File {
    pub path: String,
    id: gix::ObjectId,
    skimmed: OnceCell<Arc<Skimmed>>,
}

/// One commit's source files in one language.
pub struct Catalog<'a> {
    repo: &'a gix::Repository,
    pub grammar: &'static Grammar,
    files: Vec<File>,
}

impl<'a> Catalog<'a> {
    /// Lists the files in the language of the path `near`, which need not exist in the commit.
    pub fn of(commit: &gix::Commit<'a>, near: &str) -> Option<Self> {
        let repo = commit.repo();
        let grammar = Grammar::of(near)?;
        let language = grammar.language;
        let mut files = Vec::new();
        let mut folders = VecDeque::from([(String::new(), commit.tree_id().ok()?.detach())]);
        // The walk heads for `near` first. The folders that it passes wait here, innermost last.
        let mut outer = Vec::new();
        for _ in 0..MAX_FOLDERS {
            if folders.is_empty() {
                folders = outer.pop().unwrap_or_default();
            }
            let Some((folder, id)) = folders.pop_front() else {
                break;
            };
            let mut inward = None;
            for entry in repo.find_tree(id).ok()?.iter().flatten() {
                let path = format!("{folder}{}", entry.filename());
                let id = entry.object_id();
                if entry.mode().is_tree() && near.starts_with(&format!("{path}/")) {
                    inward = Some((path + "/", id));
                } else if entry.mode().is_tree() {
                    folders.push_back((path + "/", id));
                } else if entry.mode().is_blob() && Language::of(&path) == Some(language) {
                    files.push(File {
                        path,
                        id,
                        skimmed: OnceCell::new(),
                    });
                }
            }
            if let Some(inward) = inward {
                let passed = std::mem::replace(&mut folders, [inward].into());
                if !passed.is_empty() {
                    outer.push(passed);
                }
            } else if files.len() >= MAX_FILES {
                break;
            }
        }
        files.sort_by_key(|file| std::cmp::Reverse(nearness(&file.path, near)));
        files.truncate(MAX_FILES);
        Some(Self {
            repo,
            grammar,
            files,
        })
    }

    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// Parses the files that may declare or extend `name`, as a member of `owner` if that is given.
    pub fn search(
        &self,
        owner: Option<&str>,
        name: &str,
        near: &str,
    ) -> Vec<(&File, &Declarations)> {
        let name = name.as_bytes();
        let Some(owner) = owner.map(str::as_bytes) else {
            return self.with_clues(&[&[Clue::Declares(name)]], near);
        };
        let owner = [Clue::Declares(owner), Clue::Extends(owner)];
        self.with_clues(&[&[Clue::Declares(name), Clue::Member(name)], &owner], near)
    }

    /// Parses the files that may declare `name` as a member of any type.
    pub fn search_members(&self, name: &str, near: &str) -> Vec<(&File, &Declarations)> {
        let name = name.as_bytes();
        self.with_clues(&[&[Clue::Declares(name), Clue::Member(name)]], near)
    }

    /// The declarations of the file at `path`.
    pub fn at(&self, path: &str) -> Option<&Declarations> {
        let file = self.files.iter().find(|file| file.path == path)?;
        Some(self.declarations(file))
    }

    /// Parses the nearest files that have a clue from each of the `wanted` lists.
    fn with_clues(&self, wanted: &[&[Clue]], near: &str) -> Vec<(&File, &Declarations)> {
        let digests = |clues: &&[Clue]| clues.iter().map(|clue| clue.digest()).collect();
        let wanted: Vec<Vec<u32>> = wanted.iter().map(digests).collect();
        let fits = |file: &&File| {
            let has = |clue| self.skim(file).clues.binary_search(clue).is_ok();
            wanted.iter().all(|clues| clues.iter().any(has))
        };
        let mut found: Vec<_> = self.files.iter().filter(fits).collect();
        found.sort_by_key(|file| std::cmp::Reverse(nearness(&file.path, near)));
        found
            .into_iter()
            .take(MAX_CANDIDATES)
            .map(|file| (file, self.declarations(file)))
            .collect()
    }

    fn text(&self, file: &File) -> Option<Vec<u8>> {
        odb::blob(self.repo, file.id).filter(|text| text.len() <= MAX_SOURCE_BYTES)
    }

    fn declarations<'f>(&self, file: &'f File) -> &'f Declarations {
        static NONE: LazyLock<Declarations> = LazyLock::new(Declarations::default);
        let known = &self.skim(file).declarations;
        if let Some(declarations) = known.get() {
            return declarations;
        }
        let read = || {
            let text = self.text(file)?;
            Outline::read(Grammar::for_versions(&file.path, &[&text])?, &text)
        };
        match read() {
            Some(outline) => known.get_or_init(|| outline.declarations),
            // A parse that was given up is no result to keep.
            None => &NONE,
        }
    }

    fn skim<'f>(&self, file: &'f File) -> &'f Skimmed {
        file.skimmed.get_or_init(|| {
            if let Ok(known) = SKIMMED.lock()
                && let Some(skimmed) = known.get(&file.id)
            {
                return skimmed.clone();
            }
            let Some(text) = self.text(file) else {
                return Arc::default();
            };
            let skimmed = Arc::new(Skimmed {
                clues: clues(&text, &self.grammar.rules),
                declarations: OnceLock::new(),
            });
            if let Ok(mut known) = SKIMMED.lock() {
                if known.len() >= MAX_REMEMBERED {
                    known.clear();
                }
                known.insert(file.id, skimmed.clone());
            }
            skimmed
        })
    }
}

/// How many leading components two paths share.
pub fn nearness(one: &str, other: &str) -> usize {
    one.split('/')
        .zip(other.split('/'))
        .take_while(|(one, other)| one == other)
        .count()
}

/// Guesses what a text declares, without parsing it. It errs towards too many clues, since a wrong
/// one costs only a parse.
fn clues(text: &[u8], rules: &Rules) -> Vec<u32> {
    let mut clues = Vec::new();
    for line in text.lines().map(<[u8]>::trim_ascii_start) {
        let words: Vec<_> = words(line).collect();
        if line.starts_with(b"func (") {
            let (receiver, rest) = line.split_once_str(")").unwrap_or_default();
            clues.extend(super::words(receiver).map(Clue::Extends));
            clues.extend(super::words(rest).next().map(Clue::Declares));
        } else if words.first().is_some_and(|first| *first == b"impl") {
            clues.extend(words.iter().copied().map(Clue::Extends));
            for pair in words.windows(2) {
                if pair[0] == b"for" {
                    clues.push(Clue::Declares(pair[1]));
                }
            }
        } else {
            if rules.types_first && words.contains(&&b"delegate"[..]) {
                // This type is declared like a method.
                clues.extend(member_names(line).map(Clue::Declares));
            } else if rules.types_first {
                clues.extend(member_names(line).map(Clue::Member));
            } else if let Some(&first) = words.first()
                && let Some(rest) = line.strip_prefix(first)
                && !rest.starts_with(b".")
            {
                // A field, a variant or a TypeScript method has no keyword in front of it.
                clues.push(Clue::Declares(first));
            }
            for pair in words.windows(2) {
                if rules.declaring_words.contains(pair[0]) {
                    clues.push(Clue::Declares(pair[1]));
                } else if rules.extending_words.contains(pair[0]) {
                    clues.push(Clue::Extends(pair[1]));
                }
            }
        }
    }
    let mut hashes: Vec<_> = clues.into_iter().map(Clue::digest).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes.shrink_to_fit();
    hashes
}

/// The words of a line that come last before a sign, as `size` does in `int size = 0;`. A word after
/// a dot, or in a line of a comment, is no declaration.
fn member_names(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_comment = line.starts_with(b"*") || line.starts_with(b"//");
    let code = if is_comment { &[] } else { line };
    code.split(|byte| b"(){}<;=,".contains(byte))
        .filter_map(|piece| piece.fields().last())
        .filter(|word| !word.contains(&b'.'))
}

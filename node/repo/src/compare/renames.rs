//! Pairs deleted files with the added ones that they have become, by git's rules.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use gix::bstr::ByteSlice;
use presence_proto::footprint::{Mode, ObjectId};
use presence_proto::text::RepoPath;

use super::work::{File, Id};
use crate::git::diff;

/// Each file that is left after the quick rules is compared with each other one, up to this many pairs.
const MAX_PAIRS: usize = 1_000_000;
/// A longer line counts as several pieces.
const PIECE_BYTES: usize = 64;
/// Git's score for identical content.
const SAME: u64 = 60_000;
const RENAMED: u64 = SAME / 2;
/// A file that keeps its name in another folder is taken without a look at others, if it scores this.
const MOVED: u64 = SAME * 3 / 4;

/// A deleted or an added file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub path: RepoPath,
    pub mode: Mode,
    pub id: ObjectId,
}

impl Candidate {
    /// Returns `None` unless the file's id is known.
    pub fn of(file: &File) -> Option<Self> {
        let item = file.after.or(file.before)?;
        Some(Self {
            path: file.path.clone(),
            mode: item.mode,
            id: item.id.whole()?,
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Renames {
    /// The new path of each renamed file, by its old one.
    pub new_paths: BTreeMap<RepoPath, RepoPath>,
    /// Some files could not be compared, so others may have been renamed too.
    pub is_incomplete: bool,
}

/// Finds the renames among files that are in order of path. A deleted file is compared by its content
/// only if it `is_wanted`. `read` returns `None` for a blob that is missing.
pub fn find(
    deleted: &[Candidate],
    added: &[Candidate],
    is_wanted: impl Fn(&RepoPath) -> bool,
    read: impl FnMut(&Candidate) -> Option<Arc<Pieces>>,
) -> Renames {
    // All empty files are alike, so likeness says nothing about them.
    let has_content = |file: &&Candidate| !Id::Whole(file.id).is_empty_blob();
    let mut search = Search {
        deleted: deleted.iter().filter(has_content).collect(),
        added: added.iter().filter(has_content).collect(),
        read,
        pieces: HashMap::new(),
        found: Renames::default(),
    };
    search.pair_identical();
    search.deleted.retain(|file| file.mode.is_file());
    search.added.retain(|file| file.mode.is_file());
    search.pair_namesakes(&is_wanted);
    search.deleted.retain(|file| is_wanted(&file.path));
    search.pair_most_alike();
    search.found
}

/// `deleted` and `added` have the files that are not paired yet.
struct Search<'a, R> {
    deleted: Vec<&'a Candidate>,
    added: Vec<&'a Candidate>,
    read: R,
    pieces: HashMap<ObjectId, Option<Arc<Pieces>>>,
    found: Renames,
}

impl<R: FnMut(&Candidate) -> Option<Arc<Pieces>>> Search<'_, R> {
    fn pair_identical(&mut self) {
        /// Git looks at no more identical files for one with the same name.
        const MAX_ALIKE: usize = 100;
        let mut by_id = HashMap::<_, Vec<usize>>::new();
        for (old, file) in self.deleted.iter().enumerate().rev() {
            let kind = (file.id, file.mode.is_file());
            by_id.entry(kind).or_default().push(old);
        }
        let mut pairs = Vec::new();
        for (new, file) in self.added.iter().enumerate() {
            let Some(alike) = by_id.get_mut(&(file.id, file.mode.is_file())) else {
                continue;
            };
            let mut first = (0..alike.len()).rev().take(MAX_ALIKE);
            let namesake = first.find(|at| name(self.deleted[alike[*at]]) == name(file));
            if let Some(at) = namesake.or(alike.len().checked_sub(1)) {
                pairs.push((alike.remove(at), new));
            }
        }
        self.take(pairs);
    }

    fn pair_namesakes(&mut self, is_wanted: impl Fn(&RepoPath) -> bool) {
        let added = unique_names(&self.added);
        let mut pairs = Vec::new();
        for (name, old) in unique_names(&self.deleted) {
            if let Some(&new) = added.get(name)
                && is_wanted(&self.deleted[old].path)
                && self.score(old, new) >= MOVED
            {
                pairs.push((old, new));
            }
        }
        self.take(pairs);
    }

    fn pair_most_alike(&mut self) {
        if self.deleted.len() * self.added.len() > MAX_PAIRS {
            self.found.is_incomplete = true;
            return;
        }
        let mut scored = Vec::new();
        for new in 0..self.added.len() {
            for old in 0..self.deleted.len() {
                let score = self.score(old, new);
                let has_same_name = name(self.deleted[old]) == name(self.added[new]);
                if score >= RENAMED {
                    scored.push(((score, has_same_name), (old, new)));
                }
            }
        }
        scored.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
        self.take(scored.into_iter().map(|(_, pair)| pair));
    }

    /// Accepts each pair of indexes, unless an earlier one has taken one of its files.
    fn take(&mut self, pairs: impl IntoIterator<Item = (usize, usize)>) {
        let mut deleted: Vec<_> = self.deleted.drain(..).map(Some).collect();
        let mut added: Vec<_> = self.added.drain(..).map(Some).collect();
        for (old, new) in pairs {
            if let (Some(from), Some(to)) = (deleted[old], added[new]) {
                let new_paths = &mut self.found.new_paths;
                new_paths.insert(from.path.clone(), to.path.clone());
                deleted[old] = None;
                added[new] = None;
            }
        }
        self.deleted.extend(deleted.into_iter().flatten());
        self.added.extend(added.into_iter().flatten());
    }

    fn score(&mut self, old: usize, new: usize) -> u64 {
        let pieces = [self.deleted[old], self.added[new]].map(|file| {
            let known = self.pieces.entry(file.id);
            known.or_insert_with(|| (self.read)(file)).clone()
        });
        let [Some(old), Some(new)] = pieces else {
            self.found.is_incomplete = true;
            return 0;
        };
        old.score(&new)
    }
}

fn name(file: &Candidate) -> &str {
    file.path.rsplit('/').next().unwrap_or_default()
}

/// The index of each file whose name no other has.
fn unique_names<'a>(files: &[&'a Candidate]) -> BTreeMap<&'a str, usize> {
    let mut names = BTreeMap::<_, Vec<usize>>::new();
    for (index, file) in files.iter().enumerate() {
        names.entry(name(file)).or_default().push(index);
    }
    let unique = names.into_iter().filter(|(_, all)| all.len() == 1);
    unique.map(|(name, all)| (name, all[0])).collect()
}

/// A file's content, cut into pieces whose order does not matter.
#[derive(Default)]
pub struct Pieces {
    /// Each hash of a piece, with the number of bytes in such pieces, sorted by hash.
    counts: Vec<(u32, u32)>,
    bytes: u64,
}

impl Pieces {
    pub fn of(content: &[u8]) -> Self {
        let bytes = content.len() as u64;
        let with_plain_ends;
        let content = if diff::is_text(content) && content.contains(&b'\r') {
            with_plain_ends = content.replace("\r\n", "\n");
            &with_plain_ends
        } else {
            content
        };
        let mut counts = BTreeMap::new();
        let lines = content.lines_with_terminator();
        for piece in lines.flat_map(|line| line.chunks(PIECE_BYTES)) {
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(piece);
            *counts.entry(hash as u32).or_default() += piece.len() as u32;
        }
        Self {
            counts: counts.into_iter().collect(),
            bytes,
        }
    }

    /// The part of the larger file that both have, out of [`SAME`].
    fn score(&self, other: &Self) -> u64 {
        let larger = self.bytes.max(other.bytes).max(1);
        if self.bytes.min(other.bytes) * SAME < larger * RENAMED {
            return 0;
        }
        let mut kept = 0;
        for (hash, bytes) in &self.counts {
            if let Ok(index) = other.counts.binary_search_by_key(hash, |count| count.0) {
                kept += u64::from(other.counts[index].1.min(*bytes));
            }
        }
        kept * SAME / larger
    }
}

//! Finds the added file that a deleted one has become, by git's rule: half of its content survives.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::describe::Version;

/// Git's own limit for a merge.
const MAX_CANDIDATES: usize = 7000;
/// A longer line counts as several pieces.
const PIECE_BYTES: usize = 64;
const MIN_PERCENT: usize = 50;

/// The files that one side has added, or those that it has deleted.
pub struct Candidates(Vec<(String, Content)>);

struct Content {
    id: Option<ObjectId>,
    /// Each hash of a piece, with the number of bytes in such pieces, sorted by hash. Only text has pieces.
    pieces: Vec<(u32, u32)>,
    bytes: usize,
}

impl FromIterator<(String, Version)> for Candidates {
    fn from_iter<T: IntoIterator<Item = (String, Version)>>(added: T) -> Self {
        let files = added.into_iter().take(MAX_CANDIDATES);
        Self(
            files
                .map(|(path, version)| (path, Content::of(&version)))
                .collect(),
        )
    }
}

impl Candidates {
    pub fn successor(&self, path: &str, deleted: &Version) -> Option<&str> {
        self.most_similar(path, deleted)
            .map(|(successor, _)| successor)
    }

    /// The candidate that is most like a file, and the percentage that they share.
    pub fn most_similar(&self, path: &str, version: &Version) -> Option<(&str, usize)> {
        // All empty files are alike, so likeness says nothing about them.
        if version.text().is_some_and(<[u8]>::is_empty) {
            return None;
        }
        let file = Content::of(version);
        let scored = self.0.iter().rev().map(|(candidate, content)| {
            let has_same_name = candidate.rsplit('/').next() == path.rsplit('/').next();
            (
                (file.percent_like(content), has_same_name),
                candidate.as_str(),
            )
        });
        let ((percent, _), best) = scored.max_by_key(|(score, _)| *score)?;
        if percent < MIN_PERCENT {
            return None;
        }
        Some((best, percent))
    }
}

impl Content {
    fn of(version: &Version) -> Self {
        let text = version.text().unwrap_or_default();
        let mut pieces = BTreeMap::new();
        for piece in text
            .lines_with_terminator()
            .flat_map(|line| line.chunks(PIECE_BYTES))
        {
            let hash =
                BuildHasherDefault::<DefaultHasher>::default().hash_one(piece.trim_ascii_end());
            *pieces.entry(hash as u32).or_default() += piece.len() as u32;
        }
        Self {
            id: version.id(),
            pieces: pieces.into_iter().collect(),
            bytes: text.len(),
        }
    }

    /// The same blob scores 101, so that it beats a file that has the same lines in another order.
    fn percent_like(&self, other: &Self) -> usize {
        let larger = self.bytes.max(other.bytes).max(1);
        if self.id.is_some() && self.id == other.id {
            return 101;
        }
        if self.bytes.min(other.bytes) * 100 < larger * MIN_PERCENT {
            return 0;
        }
        let kept = self.pieces.iter().filter_map(|(hash, bytes)| {
            let index = other
                .pieces
                .binary_search_by_key(hash, |piece| piece.0)
                .ok()?;
            Some(other.pieces[index].1.min(*bytes) as usize)
        });
        kept.sum::<usize>() * 100 / larger
    }
}

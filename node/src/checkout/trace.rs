//! Recognises an agent's edit again, in its file or wherever git has put it.
//!
//! A *trace* holds hashes of a few runs of three words that the edit has brought into the file. Spacing,
//! punctuation and line ends are no part of a word, so the trace outlasts a formatter.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use gix::{ObjectId, Repository};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::reflog::Reflog;
use super::repo::{self, MAX_FILE_BYTES};
use super::status::submodule_of;

/// A trace is stored with its session, at each of that session's events.
const MAX_MARKS: usize = 6;
/// Of the commits that were last made in the checkout, those in which a missing edit is looked for.
const RECENT_COMMITS: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace(Vec<u32>);

/// Differs once a file has been written or removed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp(Option<(u64, SystemTime)>);

/// Where an edit is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    InItsFile,
    Committed,
    Stashed,
    Gone,
}

/// A file as it was at one moment.
pub struct Saved {
    pub stamp: Stamp,
    /// Empty for a file that is missing.
    content: Vec<u8>,
}

impl Stamp {
    pub fn of(file: &Path) -> Self {
        Self(file.metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?))))
    }
}

impl Saved {
    /// `None` for what is too large to follow, or no plain file.
    pub fn read(file: &Path) -> Option<Self> {
        let stamp = Stamp::of(file);
        let content = match stamp.0 {
            None => Vec::new(),
            Some((size, _)) if size <= MAX_FILE_BYTES && file.is_file() => fs::read(file).ok()?,
            Some(_) => return None,
        };
        Some(Self { stamp, content })
    }
}

impl Trace {
    /// `None` if the file is as it was committed.
    pub fn of(root: &Path, path: &str, saved: &Saved) -> Result<Option<Self>> {
        let place = Place::open(root, path)?;
        let committed = place.content_at("HEAD");
        let known: HashSet<_> = marks(&committed).collect();
        let mut new: Vec<_> = marks(&saved.content).filter(|mark| !known.contains(mark)).collect();
        // The last stands for the whole file, and is needed only for an edit that has changed no word.
        new.truncate(new.len().saturating_sub(1).max(1));
        let spread = new.iter().copied().step_by(new.len().div_ceil(MAX_MARKS).max(1));
        Ok((!new.is_empty()).then(|| Self(spread.collect())))
    }

    pub fn fate(&self, root: &Path, path: &str, saved: &Saved) -> Result<Fate> {
        let place = Place::open(root, path)?;
        let is_at = |revision: &str| self.is_in(&place.content_at(revision));
        let is_in_side = |opener| self.is_in(&side_of_conflicts(&saved.content, opener));
        let was_committed = || {
            let reflog = Reflog::read(place.repo.workdir().unwrap_or(root), "HEAD");
            reflog.committed().take(RECENT_COMMITS).any(|commit| self.is_in(&place.content_in(commit)))
        };
        Ok(if is_at("HEAD") {
            Fate::Committed
        } else if self.is_in(&saved.content) {
            Fate::InItsFile
        } else if was_committed() {
            Fate::Committed
        } else if is_in_side(b"<<<<<<<") || is_in_side(b"=======") {
            Fate::InItsFile
        } else if ["refs/stash", "refs/stash^3"].into_iter().any(|it| place.has(it) && is_at(it)) {
            Fate::Stashed
        } else {
            Fate::Gone
        })
    }

    fn is_in(&self, content: &[u8]) -> bool {
        marks(content).any(|mark| self.0.contains(&mark))
    }
}

/// A path in the repository that tracks it, which may be a submodule.
struct Place<'a> {
    repo: Repository,
    path: &'a str,
}

impl<'a> Place<'a> {
    fn open(root: &Path, path: &'a str) -> Result<Self> {
        match submodule_of(root, path) {
            Some((submodule, inner)) => Self::open(&root.join(submodule), inner),
            None => Ok(Self { repo: repo::open(root)?, path }),
        }
    }

    fn has(&self, revision: &str) -> bool {
        self.repo.rev_parse_single(revision).is_ok()
    }

    fn content_at(&self, revision: &str) -> Vec<u8> {
        self.repo
            .rev_parse_single(revision)
            .map(|commit| self.content_in(commit.detach()))
            .unwrap_or_default()
    }

    fn content_in(&self, commit: ObjectId) -> Vec<u8> {
        let entry = repo::entry(&self.repo, commit, self.path.into()).ok().flatten();
        entry.and_then(|entry| repo::blob(&self.repo, entry.id)).unwrap_or_default()
    }
}

/// The text with only that side of each conflict which `opener` begins. Git's markers and the other side
/// break every run of words around a short edit.
fn side_of_conflicts(content: &[u8], opener: &[u8]) -> Vec<u8> {
    let (mut side, mut opened_by) = (Vec::new(), None);
    for line in content.split_inclusive(|byte| *byte == b'\n') {
        match (line.get(..opener.len()), opened_by) {
            (marker @ Some(b"<<<<<<<"), _) | (marker @ Some(b"|||||||" | b"======="), Some(_)) => {
                opened_by = marker
            }
            (Some(b">>>>>>>"), Some(_)) => opened_by = None,
            _ if opened_by.is_none_or(|marker| marker == opener) => side.extend_from_slice(line),
            _ => {}
        }
    }
    side
}

/// One for each run of three words, with empty words beyond both ends, and then one for the whole text.
fn marks(content: &[u8]) -> impl Iterator<Item = u32> {
    let words = content.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    let words = words.filter(|word| !word.is_empty()).map(fnv).chain([0]);
    let runs = words.scan([0u32; 3], |run, word| {
        *run = [run[1], run[2], word];
        Some(fnv(run.map(u32::to_le_bytes).as_flattened()))
    });
    let lines = content.split(|byte| *byte == b'\r');
    runs.chain(std::iter::once_with(|| fnv(&lines.fold(Sha256::new(), Digest::chain_update).finalize())))
}

/// FNV-1a. Traces are stored, and the standard library's hashes may change between releases.
fn fnv(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}

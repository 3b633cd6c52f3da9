//! Recognises the filtered files that nobody has changed, without running their filter.
//!
//! Such a file never equals what git stores for it. So it seems changed whenever its content is
//! compared: after a clone, which writes it in the same second as the index, or after a copy.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::Repository;
use gix::bstr::{BString, ByteSlice};
use gix::index::entry::{Stage, Stat};
use gix::index::{Entry, State};
use sha2::{Digest, Sha256};

use super::filters;
use crate::git::diff::LFS_POINTER_START;
use crate::git::odb;

/// A file whose size and mode agree with its entry in the index.
struct Candidate<'a> {
    path: &'a BString,
    entry: &'a Entry,
    file: PathBuf,
    stat: Stat,
    len: u64,
}

/// Returns the filtered files among `paths` that have the size and time that `index` gives, or the content
/// that their Git LFS pointer names.
pub fn among(
    repo: &Repository,
    root: &Path,
    index: &State,
    paths: &BTreeSet<BString>,
) -> Result<Vec<BString>> {
    let system = repo.filesystem_options()?;
    let alike = paths.iter().filter_map(|path| {
        let entry = index.entry_by_path_and_stage(path.as_bstr(), Stage::Unconflicted)?;
        let file = root.join(path.to_path_lossy());
        let found = gix::index::fs::Metadata::from_path_no_follow(&file)
            .ok()
            .filter(|found| found.is_file())?;
        let now = Stat::from_fs(&found).ok()?;
        // Git notes a size of 0 where it has yet to look.
        let is_alike = [now.size, 0].contains(&entry.stat.size)
            && entry
                .mode
                .change_to_match_fs(&found, system.symlink, system.executable_bit)
                .is_none();
        if !is_alike {
            return None;
        }
        Some(Candidate {
            path,
            entry,
            file,
            stat: now,
            len: found.len(),
        })
    });
    let candidates: Vec<_> = alike.collect();
    let names = candidates
        .iter()
        .map(|candidate| candidate.path.as_bstr())
        .collect();
    let filtered = filters::filtered(repo, &BTreeSet::new(), &names)?;
    let mut untouched = Vec::new();
    for Candidate {
        path,
        entry,
        file,
        stat,
        len,
    } in &candidates
    {
        if !filtered.contains(path.as_bstr()) {
            continue;
        }
        if is_as_noted(stat, &entry.stat) || matches_pointer(repo, entry, file, *len) == Some(true)
        {
            untouched.push(BString::clone(path));
        }
    }
    Ok(untouched)
}

/// Some builds of git note whole seconds only.
fn is_as_noted(now: &Stat, noted: &Stat) -> bool {
    (now.size, now.mtime.secs) == (noted.size, noted.mtime.secs)
        && [now.mtime.nsecs, 0].contains(&noted.mtime.nsecs)
}

fn matches_pointer(repo: &Repository, entry: &Entry, file: &Path, len: u64) -> Option<bool> {
    let pointer = odb::blob(repo, entry.id)?;
    let fields = pointer.strip_prefix(LFS_POINTER_START)?;
    let has = |field: String| fields.split_str("\n").any(|line| line == field.as_bytes());
    Some(has(format!("size {len}")) && has(format!("oid sha256:{}", sha256(file)?)))
}

fn sha256(file: &Path) -> Option<String> {
    let mut file = BufReader::new(File::open(file).ok()?);
    let mut hash = Sha256::new();
    while let chunk @ [_, ..] = file.fill_buf().ok()? {
        hash.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Some(hex::encode(hash.finalize()))
}

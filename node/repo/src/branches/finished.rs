//! Notes where the work of a finished task is, and finds it again from another checkout.
//!
//! Work moves on after its task is done: it is committed, rebased, squashed and merged. So it is
//! recognised by its commit, or else by *samples*, which are digests of a few lines that it added.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::{ObjectId, Repository};
use presence_proto::footprint::ChangedFile;
use presence_proto::plan::{MAX_SAMPLED_FILES, MAX_SAMPLED_LINES, Place, Sample, Whereabouts};
use presence_proto::text::{Name, RepoPath};
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Branch, Inventory};
use crate::checkout::Snapshot;
use crate::checkout::disk::head_of;
use crate::git::odb;
use crate::paths::{is_inside, is_within};

/// How a checkout stood when a task was taken in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub head: Option<String>,
    pub at: Timestamp,
}

/// Describes the work of a task that has just been done in this checkout. Returns `None` if the task
/// has plainly left no work here.
pub fn whereabouts(
    snapshot: &Snapshot,
    checkout: Name,
    task_files: &[RepoPath],
    start: Option<&Start>,
) -> Result<Option<Whereabouts>> {
    let repo = odb::open(&snapshot.root)?;
    let commit = |id: &Option<String>| id.as_ref()?.parse::<ObjectId>().ok();
    let head = commit(&snapshot.head);
    let mut first_head = start.and_then(|start| commit(&start.head));

    let mut files: Vec<&ChangedFile> = snapshot.footprint.files().iter().collect();
    files.retain(|file| !snapshot.is_secret(&file.path));
    let is_named = |file: &&ChangedFile| is_within(&file.path, task_files);
    let is_unrelated = match start {
        Some(_) => files.is_empty() && first_head == head,
        None => !files.is_empty() && !files.iter().any(is_named),
    };
    if is_unrelated {
        return Ok(None);
    }
    // The checkout may also hold the work of earlier tasks, and files that belong to none.
    if files.iter().any(is_named) {
        files.retain(is_named);
    }
    let is_new = |file: &&ChangedFile| match start {
        Some(_) if file.committed => {
            version(&repo, first_head, &file.path) != version(&repo, head, &file.path)
        }
        Some(start) => is_saved_since(&snapshot.root.join(file.path.as_str()), start.at),
        None => true,
    };
    if files.iter().any(is_new) {
        files.retain(is_new);
    } else {
        first_head = None;
    }

    let is_committed = files.iter().all(|file| file.committed);
    let place = if !is_committed || snapshot.unpushed {
        Place::Checkout
    } else if files.is_empty() && snapshot.target.is_some() {
        Place::Landed
    } else {
        Place::Branch
    };
    let readable = files
        .iter()
        .filter(|file| !snapshot.filtered.contains(file.path.as_str()));
    let earlier = [first_head, commit(&snapshot.base)];
    let samples = readable.filter_map(|file| sample(&repo, &snapshot.root, &file.path, earlier));
    Ok(Some(Whereabouts {
        place,
        checkout,
        branch: snapshot.branch.as_deref().map(Name::from),
        commit: head.filter(|_| is_committed).map(odb::wire_id),
        samples: samples.take(MAX_SAMPLED_FILES).collect(),
    }))
}

/// Takes the longest new lines, which are the least likely to be anywhere else or to be guessed.
fn sample(
    repo: &Repository,
    root: &Path,
    path: &RepoPath,
    earlier: [Option<ObjectId>; 2],
) -> Option<Sample> {
    let earlier = earlier.map(|commit| content(repo, commit, path).unwrap_or_default());
    let known: BTreeSet<_> = earlier.iter().flat_map(|content| lines(content)).collect();
    let present = on_disk(root, path)?;
    let added: BTreeSet<_> = lines(&present)
        .filter(|line| !known.contains(line))
        .collect();
    let mut added = Vec::from_iter(added);
    if added.is_empty() {
        return None;
    }
    added.sort_by_key(|line| Reverse(line.len()));
    Some(Sample {
        path: path.clone(),
        lines: added
            .into_iter()
            .take(MAX_SAMPLED_LINES)
            .map(digest)
            .collect(),
    })
}

/// Where finished work is now, as far as git shows.
#[derive(Debug, PartialEq)]
pub enum Found {
    Here,
    /// A trunk, or else a branch, has it.
    Pushed(Branch),
    /// The clone has this commit, as it does when another of its worktrees made it.
    Commit(ObjectId),
    /// Its own branch has been pushed, but does not show it. Its lines may have been changed since.
    Namesake(Branch),
    Nowhere,
}

/// Looks for finished work from one checkout.
pub struct Finder {
    root: PathBuf,
    repo: Repository,
}

impl Finder {
    pub fn open(root: &Path) -> Result<Self> {
        Ok(Self {
            root: root.into(),
            repo: odb::open(root)?,
        })
    }

    pub fn is_here(&self, work: &Whereabouts) -> bool {
        let head = head_of(&self.repo, &self.root).unwrap_or_default();
        has_samples(work, |path| on_disk(&self.root, path))
            || head.is_some_and(|head| descends(&self.repo, head, work))
    }

    pub fn find(&self, work: &Whereabouts, inventory: Option<&Inventory>) -> Found {
        if self.is_here(work) {
            return Found::Here;
        }
        let is_its_own = |branch: &Branch| work.branch.as_deref() == Some(&branch.short_name);
        if let Some(inventory) = inventory
            && let Ok(repo) = odb::open(&inventory.objects)
        {
            let mut branches: Vec<_> = inventory.branches.iter().collect();
            branches.sort_by_key(|branch| (!branch.is_trunk, !is_its_own(branch)));
            // A walk through history is too slow for every branch of a large repository.
            let has_it = |branch: &&Branch| {
                has_samples(work, |path| content(&repo, Some(branch.tip), path))
                    || (branch.is_trunk || is_its_own(branch)) && descends(&repo, branch.tip, work)
            };
            if let Some(branch) = branches.into_iter().find(has_it) {
                return Found::Pushed(branch.clone());
            }
        }
        let mut branches = inventory.iter().flat_map(|inventory| &inventory.branches);
        if let Some(own) = branches.find(|branch| !branch.is_trunk && is_its_own(branch))
            && work.commit.is_none()
        {
            return Found::Namesake(own.clone());
        }
        match commit_of(work) {
            Some(commit) if self.repo.has_object(commit) => Found::Commit(commit),
            _ => Found::Nowhere,
        }
    }
}

/// Whether most of the sampled files have their lines. One may have been left uncommitted, or edited since.
fn has_samples(work: &Whereabouts, read: impl Fn(&RepoPath) -> Option<Vec<u8>>) -> bool {
    let has_lines = |sample: &&Sample| {
        let content = read(&sample.path).unwrap_or_default();
        let present: BTreeSet<_> = lines(&content).map(digest).collect();
        sample.lines.iter().all(|line| present.contains(line))
    };
    work.samples.iter().filter(has_lines).count() * 2 > work.samples.len()
}

fn descends(repo: &Repository, tip: ObjectId, work: &Whereabouts) -> bool {
    commit_of(work).is_some_and(|commit| {
        repo.has_object(commit)
            && repo
                .merge_base(tip, commit)
                .is_ok_and(|base| base.is_some_and(|base| base == commit))
    })
}

fn commit_of(work: &Whereabouts) -> Option<ObjectId> {
    work.commit?.as_bytes().try_into().ok()
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content
        .lines()
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
}

fn digest(line: &[u8]) -> [u8; 3] {
    let digest = Sha256::digest(line);
    std::array::from_fn(|index| digest[index])
}

fn version(repo: &Repository, commit: Option<ObjectId>, path: &str) -> Option<ObjectId> {
    Some(odb::entry(repo, commit?, path.into()).ok()??.id)
}

fn content(repo: &Repository, commit: Option<ObjectId>, path: &str) -> Option<Vec<u8>> {
    odb::blob(repo, version(repo, commit, path)?)
}

/// A peer may have chosen the path.
fn on_disk(root: &Path, path: &str) -> Option<Vec<u8>> {
    let file = root.join(path);
    let is_small =
        |metadata: fs::Metadata| metadata.is_file() && metadata.len() <= odb::MAX_FILE_BYTES;
    if !is_inside(path) || !file.symlink_metadata().is_ok_and(is_small) {
        return None;
    }
    fs::read(file).ok()
}

/// A file that is gone may have been deleted at any time.
fn is_saved_since(file: &Path, since: Timestamp) -> bool {
    let saved = file
        .symlink_metadata()
        .and_then(|metadata| metadata.modified());
    let saved = saved.ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
    saved.is_none_or(|saved| Timestamp(0) + saved >= since)
}

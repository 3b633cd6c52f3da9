//! Downloads what one clone lacks of the branches that matter, within limits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use gix::ObjectId;

use super::candidates::{Candidate, Role, Standing};
use super::missing::find_missing;
use super::triage::{OldTips, Triage, reading};
use crate::branches::{BranchCache, Download, Without};
use crate::git::{Access, Stopped};

/// One download asks for at most this many ids, which fit on a command line on every system.
const GROUP: usize = 500;
/// A shallow clone's branches are deepened to each of these depths in turn, until a merge base with
/// the trunk is found.
const DEPTHS: [u32; 5] = [1, 4, 16, 64, 256];
/// Besides one step for each depth, a treeless clone may need steps for trees and for their files.
const MAX_STEPS: usize = DEPTHS.len() + 3;
/// A branch that has just moved is likely to be recent, so this many are downloaded without a look
/// at their dates.
const MAX_UNDATED: usize = 20;
/// What is left after this long waits for the next round.
const ROUND_LASTS: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Limits {
    pub branches: usize,
    pub download_bytes: u64,
    pub cache_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            branches: 10_000,
            download_bytes: 256 << 20,
            cache_bytes: 1 << 30,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OverLimit {
    #[error("some did not arrive within two minutes")]
    Time,
    #[error("their cache is at its limit of {0} MiB")]
    Bytes(u64),
}

pub struct Downloader {
    pub cache: BranchCache,
    pub limits: Limits,
    /// Tips and files that were too large or too slow to download, even one at a time.
    pub oversize: BTreeSet<ObjectId>,
    /// Tips that are too old to matter.
    pub old: OldTips,
    pub downloads: u64,
    clone: PathBuf,
    has_dated: bool,
    /// The depth to which each tip of a shallow clone has been fetched.
    depths: BTreeMap<ObjectId, u32>,
}

/// One round of downloads.
pub struct Round<'a> {
    pub access: &'a Access,
    pub candidates: Arc<[Candidate]>,
    pub checkouts: &'a [Standing],
    pub began: Instant,
}

impl Downloader {
    pub fn new(path: PathBuf, clone: PathBuf) -> Self {
        Self {
            cache: BranchCache::new(path, clone.clone()),
            limits: Limits::default(),
            oversize: BTreeSet::new(),
            old: OldTips::new(),
            downloads: 0,
            clone,
            has_dated: false,
            depths: BTreeMap::new(),
        }
    }

    pub async fn start_afresh(&mut self) {
        self.cache.remove().await;
        self.depths.clear();
        self.downloads += 1;
    }

    pub async fn triage(&mut self, path: &Path, candidates: &Arc<[Candidate]>) -> Result<Triage> {
        let candidates = candidates.clone();
        let old = self.old.clone();
        let mut triage = reading(path, move |repo| Triage::sort(repo, &candidates, &old)).await?;
        self.old = std::mem::take(&mut triage.old);
        Ok(triage)
    }

    /// Downloads the tips that matter, and then whatever merging them needs. This also fails if the
    /// clone has dropped objects that the cache borrows.
    pub async fn fill(&mut self, round: &Round<'_>) -> Result<()> {
        let is_shallow = self.clone.join("shallow").exists();
        let is_thin = is_shallow || reading(&self.clone, is_partial).await?;
        let without = if is_thin {
            Without::Files
        } else {
            Without::Nothing
        };
        let first_depth = if is_shallow { Some(DEPTHS[0]) } else { None };
        let path = self.cache.path().to_owned();
        self.cache
            .prepare(round.access, self.depths.keys().copied().collect())
            .await
            .map_err(cause)?;

        let triage = self.triage(&path, &round.candidates).await?;
        if triage.absent.is_empty() {
            self.depths.retain(|tip, _| triage.fetched.contains(tip));
        }
        self.note_fetched(&triage.fetched);
        let download = Download::Commits {
            depth: first_depth,
            without,
        };
        let important = triage.obtainable(|branch| branch.role != Role::Other);
        self.download(round, important, download).await?;
        let mut others = triage.obtainable(|branch| branch.role == Role::Other);
        if !self.has_dated || others.len() > MAX_UNDATED {
            self.date(round, &others, first_depth).await?;
        }
        others.retain(|tip| !self.old.contains_key(tip));
        others.truncate(self.limits.branches);
        self.download(round, others, download).await?;

        for _ in 0..MAX_STEPS {
            let Triage {
                branches, fetched, ..
            } = self.triage(&path, &round.candidates).await?;
            let checkouts = round.checkouts.to_vec();
            let missing = reading(&path, move |repo| {
                find_missing(repo, &branches, &fetched, &checkouts)
            })
            .await?;
            let is_whole = (is_shallow || missing.history.is_empty())
                && (is_thin || missing.objects.is_empty());
            ensure!(is_whole, "the clone lacks objects that its history names");
            let before = self.downloads;
            let (ids, download) = match self.next_depth(missing.history) {
                Some((depth, tips)) => {
                    let download = Download::Commits {
                        depth: Some(depth),
                        without,
                    };
                    // Most shallow clones are cut from the trunk, which the first step finds. The
                    // others may be cut from another remote, so a failure here is no fault.
                    if depth > DEPTHS[1] {
                        let ends = missing.own_history.into_iter().collect();
                        _ = self.download(round, ends, download).await;
                    }
                    (tips, download)
                }
                None => (missing.objects.into_iter().collect(), Download::Objects),
            };
            self.download(round, ids, download).await?;
            if self.downloads == before {
                break;
            }
        }
        Ok(())
    }

    fn note_fetched<'a>(&mut self, tips: impl IntoIterator<Item = &'a ObjectId>) {
        for tip in tips {
            self.depths.entry(*tip).or_insert(DEPTHS[0]);
        }
    }

    fn depth(&self, tip: &ObjectId) -> u32 {
        self.depths.get(tip).copied().unwrap_or(DEPTHS[0])
    }

    /// Picks the smallest depth that a tip in `needs` has not tried, and the tips to deepen that
    /// far.
    fn next_depth(
        &mut self,
        needs: BTreeMap<ObjectId, BTreeSet<ObjectId>>,
    ) -> Option<(u32, Vec<ObjectId>)> {
        let tried = needs.keys().map(|tip| self.depth(tip)).min()?;
        let depth = DEPTHS.into_iter().find(|depth| *depth > tried)?;
        let mut to_deepen = BTreeSet::new();
        for (tip, truncated) in needs {
            if self.depth(&tip) == tried {
                self.depths.insert(tip, depth);
                to_deepen.extend(truncated);
            }
        }
        Some((depth, to_deepen.into_iter().collect()))
    }

    /// Finds out which of `tips` are too old. A listing has no dates, so the commits are downloaded
    /// without their trees into a scratch repository.
    async fn date(
        &mut self,
        round: &Round<'_>,
        tips: &[ObjectId],
        depth: Option<u32>,
    ) -> Result<()> {
        if !tips.is_empty() {
            let scratch = self.cache.path().with_extension("dates");
            let mut dating = Self::new(scratch.clone(), self.cache.path().into());
            dating.limits = self.limits;
            dating.old = self.old.clone();
            dating.cache.remove().await;
            let download = Download::Commits {
                depth,
                without: Without::FilesAndTrees,
            };
            let result = dating.download(round, tips.into(), download).await;
            if dating.triage(&scratch, &round.candidates).await.is_ok() {
                self.old = dating.old;
            }
            self.oversize.extend(dating.oversize);
            dating.cache.remove().await;
            result?;
        }
        self.has_dated = true;
        Ok(())
    }

    /// Downloads `ids` in groups. A group that is too large is halved, so that one branch cannot
    /// keep the others out.
    async fn download(
        &mut self,
        round: &Round<'_>,
        mut ids: Vec<ObjectId>,
        download: Download,
    ) -> Result<()> {
        ids.retain(|id| !self.oversize.contains(id));
        let mut groups: Vec<_> = ids.chunks(GROUP).rev().collect();
        while let Some(group) = groups.pop() {
            ensure!(round.began.elapsed() < ROUND_LASTS, OverLimit::Time);
            let limit = self.limits.cache_bytes;
            ensure!(
                self.cache.size().await.1 < limit,
                OverLimit::Bytes(limit >> 20)
            );
            self.cache
                .prepare(round.access, self.depths.keys().copied().collect())
                .await
                .map_err(cause)?;
            match self
                .cache
                .download(round.access, group, download, self.limits.download_bytes)
                .await
            {
                Ok(()) => {
                    self.downloads += 1;
                    if download != Download::Objects {
                        self.note_fetched(group);
                    }
                }
                Err(Stopped::Failed(error)) => return Err(cause(error)),
                Err(_) if group.len() == 1 => self.oversize.extend(group),
                Err(_) => groups.extend(group.chunks(group.len().div_ceil(2)).rev()),
            }
        }
        Ok(())
    }
}

fn is_partial(clone: &gix::Repository) -> bool {
    let packs = clone
        .common_dir()
        .join("objects/pack")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    packs
        .map(|file| file.path())
        .any(|path| path.extension() == Some("promisor".as_ref()))
}

fn cause(error: presence_proto::git_error::GitError) -> anyhow::Error {
    anyhow!(error.detail)
}

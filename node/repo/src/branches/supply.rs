//! Downloads what one clone lacks of the branches that matter, within limits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use gix::ObjectId;

use super::choice::{Candidate, Role, Standing};
use super::shelf::{Shelf, reading};
use super::survey::survey;
use crate::branches::{BranchCache, Download, Without};
use crate::git::{Access, Stopped};

/// Their ids fit on one command line on every system.
const GROUP: usize = 500;
/// A shallow clone's branches are followed to each of these depths in turn, until they meet the trunk.
const DEPTHS: [u32; 5] = [1, 4, 16, 64, 256];
/// After each depth a treeless clone may need the trees, and then the files in them.
const MAX_STEPS: usize = DEPTHS.len() + 3;
/// A branch that has just moved is likely to be recent, so a few are downloaded without dating them first.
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

pub struct Supply {
    pub cache: BranchCache,
    pub limits: Limits,
    /// Tips and files that were too large or too slow, each by itself.
    pub oversize: BTreeSet<ObjectId>,
    pub old: BTreeSet<ObjectId>,
    pub downloads: u64,
    clone: PathBuf,
    has_dated: bool,
    /// How far each tip of a shallow clone has been followed.
    depths: BTreeMap<ObjectId, u32>,
}

/// One round of downloads.
pub struct Order<'a> {
    pub access: &'a Access,
    pub candidates: Arc<[Candidate]>,
    pub checkouts: &'a [Standing],
    pub began: Instant,
}

impl Supply {
    pub fn new(path: PathBuf, clone: PathBuf) -> Self {
        let cache = BranchCache::new(path, clone.clone());
        let (limits, oversize, old, downloads, has_dated, depths) = Default::default();
        Self {
            cache,
            limits,
            oversize,
            old,
            downloads,
            clone,
            has_dated,
            depths,
        }
    }

    pub async fn start_afresh(&mut self) {
        self.cache.remove().await;
        self.depths.clear();
        self.downloads += 1;
    }

    pub async fn shelf(&mut self, path: &Path, candidates: &Arc<[Candidate]>) -> Result<Shelf> {
        let (candidates, old) = (candidates.clone(), self.old.clone());
        let mut shelf = reading(path, move |repo| Shelf::sort(repo, &candidates, &old)).await?;
        self.old = std::mem::take(&mut shelf.old);
        Ok(shelf)
    }

    /// Fails also if the clone has dropped objects that the cache builds on.
    pub async fn fill(&mut self, order: &Order<'_>) -> Result<()> {
        let is_shallow = self.clone.join("shallow").exists();
        let is_thin = is_shallow || reading(&self.clone, is_partial).await?;
        let without = if is_thin {
            Without::Files
        } else {
            Without::Nothing
        };
        let first = is_shallow.then_some(DEPTHS[0]);
        let path = self.cache.path().to_owned();
        self.cache
            .prepare(order.access, self.depths.keys().copied().collect())
            .await
            .map_err(cause)?;

        let shelf = self.shelf(&path, &order.candidates).await?;
        self.depths
            .retain(|tip, _| shelf.fetched.contains(tip) || !shelf.absent.is_empty());
        self.depths.extend(Vec::from_iter(
            shelf.fetched.iter().map(|tip| (*tip, self.depth(tip))),
        ));
        let download = Download::Commits {
            depth: first,
            without,
        };
        self.download(
            order,
            shelf.obtainable(|it| it.role != Role::Other),
            download,
        )
        .await?;
        let mut others = shelf.obtainable(|it| it.role == Role::Other);
        if !self.has_dated || others.len() > MAX_UNDATED {
            self.date(order, &others, first).await?;
        }
        others.retain(|tip| !self.old.contains(tip));
        others.truncate(self.limits.branches);
        self.download(order, others, download).await?;

        for _ in 0..MAX_STEPS {
            let Shelf {
                branches, fetched, ..
            } = self.shelf(&path, &order.candidates).await?;
            let checkouts = order.checkouts.to_vec();
            let lack = reading(&path, move |repo| {
                survey(repo, &branches, &fetched, &checkouts)
            })
            .await?;
            let is_whole =
                (is_shallow || lack.history.is_empty()) && (is_thin || lack.objects.is_empty());
            ensure!(is_whole, "the clone lacks objects that its history names");
            let before = self.downloads;
            match self.next_depth(lack.history) {
                Some((depth, tips)) => {
                    self.download(
                        order,
                        tips,
                        Download::Commits {
                            depth: Some(depth),
                            without,
                        },
                    )
                    .await?
                }
                None => {
                    self.download(order, lack.objects.into_iter().collect(), Download::Objects)
                        .await?
                }
            }
            if self.downloads == before {
                break;
            }
        }
        Ok(())
    }

    fn depth(&self, tip: &ObjectId) -> u32 {
        self.depths.get(tip).copied().unwrap_or(DEPTHS[0])
    }

    /// The least depth that a tip in need has not tried, and the tips to follow that far.
    fn next_depth(
        &mut self,
        needs: BTreeMap<ObjectId, BTreeSet<ObjectId>>,
    ) -> Option<(u32, Vec<ObjectId>)> {
        let tried = needs.keys().map(|tip| self.depth(tip)).min()?;
        let depth = DEPTHS.into_iter().find(|depth| *depth > tried)?;
        let needs: Vec<_> = needs
            .into_iter()
            .filter(|(tip, _)| self.depth(tip) == tried)
            .collect();
        self.depths
            .extend(needs.iter().map(|(tip, _)| (*tip, depth)));
        Some((
            depth,
            Vec::from_iter(
                needs
                    .into_iter()
                    .flat_map(|(_, tips)| tips)
                    .collect::<BTreeSet<_>>(),
            ),
        ))
    }

    /// A listing has no dates, so the commits alone go to a scratch repository, and the old ones no further.
    async fn date(
        &mut self,
        order: &Order<'_>,
        tips: &[ObjectId],
        depth: Option<u32>,
    ) -> Result<()> {
        if !tips.is_empty() {
            let scratch = self.cache.path().with_extension("dates");
            let mut dating = Self::new(scratch.clone(), self.cache.path().into());
            (dating.limits, dating.old) = (self.limits, self.old.clone());
            dating.cache.remove().await;
            let download = Download::Commits {
                depth,
                without: Without::FilesAndTrees,
            };
            let result = dating.download(order, tips.into(), download).await;
            if dating.shelf(&scratch, &order.candidates).await.is_ok() {
                self.old = dating.old;
            }
            self.oversize.extend(dating.oversize);
            dating.cache.remove().await;
            result?;
        }
        self.has_dated = true;
        Ok(())
    }

    /// A group that is too large is halved, so that one branch cannot keep the others out.
    async fn download(
        &mut self,
        order: &Order<'_>,
        mut ids: Vec<ObjectId>,
        download: Download,
    ) -> Result<()> {
        ids.retain(|id| !self.oversize.contains(id));
        let mut groups: Vec<_> = ids.chunks(GROUP).rev().collect();
        while let Some(group) = groups.pop() {
            ensure!(order.began.elapsed() < ROUND_LASTS, OverLimit::Time);
            let limit = self.limits.cache_bytes;
            ensure!(
                self.cache.size().await.1 < limit,
                OverLimit::Bytes(limit >> 20)
            );
            self.cache
                .prepare(order.access, self.depths.keys().copied().collect())
                .await
                .map_err(cause)?;
            match self
                .cache
                .download(order.access, group, download, self.limits.download_bytes)
                .await
            {
                Ok(()) => {
                    self.downloads += 1;
                    let tips = group.iter().filter(|_| download != Download::Objects);
                    self.depths
                        .extend(Vec::from_iter(tips.map(|tip| (*tip, self.depth(tip)))));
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
        .any(|path| path.extension().is_some_and(|it| it == "promisor"))
}

fn cause(error: presence_proto::room::GitError) -> anyhow::Error {
    anyhow!(error.detail)
}

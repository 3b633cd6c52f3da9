//! Keeps one clone's inventory current.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use presence_proto::text::Line;
use presence_proto::time::Timestamp;
use tokio::task::spawn_blocking;

use super::candidates::{self, Candidate, RemoteBranches, Role, Wants};
use super::downloader::{Downloader, OverLimit, Round};
use super::gap::{Extent, Gap};
use super::inventory::Inventory;
use super::other_remotes::{Occasion, OtherRemotes};
use super::triage;
use crate::branches::{Listing, Tips};
use crate::git::Access;

/// Each download adds up to four pack files, and git slows down as their number grows.
const MAX_PACK_FILES: usize = 800;
/// A full cache is emptied at most this often. Otherwise one that is full of branches that matter
/// would be downloaded again and again.
const RENEW_AT_MOST_EVERY: Duration = Duration::from_secs(3600);

static REVISION: AtomicU64 = AtomicU64::new(1);

/// What the room's remote last answered, and how to reach it.
#[derive(Clone, Copy, Default)]
pub struct Source<'a> {
    /// The last listing that succeeded.
    pub listing: Option<&'a Listing>,
    /// This is `None` while the remote must not be contacted.
    pub access: Option<&'a Access>,
    /// Why the last listing failed.
    pub failure: Option<&'a str>,
    /// The user has asked for a fetch, so everything that was given up on is tried again.
    pub is_forced: bool,
}

pub struct InventoryUpdater {
    /// The clone's git folder.
    clone: PathBuf,
    pub(super) downloader: Downloader,
    inventory: Arc<Inventory>,
    /// What the inventory was made from.
    made_from: Option<(Wants, Stamps)>,
    /// The last listing, and the clone's tracking refs for that remote when we first saw it.
    listed: Option<(Listing, Tips)>,
    /// The remote's answer about its default branch, if we have had to ask.
    default: Option<Option<String>>,
    download_failure: Option<String>,
    other_remotes: OtherRemotes,
    /// When the cache was last emptied, and the stamp of the clone's packs at that time.
    renewed: Option<(Instant, [Option<SystemTime>; 2])>,
}

/// The stamps of a clone's tracking refs and of its packs.
type Stamps = (Vec<Option<SystemTime>>, [Option<SystemTime>; 2]);

impl InventoryUpdater {
    pub fn new(clone: PathBuf, cache: PathBuf) -> Self {
        Self {
            downloader: Downloader::new(cache, clone.clone()),
            clone,
            inventory: Arc::default(),
            made_from: None,
            listed: None,
            default: None,
            download_failure: None,
            other_remotes: OtherRemotes::default(),
            renewed: None,
        }
    }

    /// Whether something on this machine has changed that the inventory depends on.
    pub async fn is_outdated(&self, wants: &Wants) -> bool {
        let stamps = self.stamps().await;
        let Some((old_wants, old_stamps)) = &self.made_from else {
            return true;
        };
        let has_expired = |branch| has_expired(branch, wants);
        let has_clock_gone_back = self
            .downloader
            .old
            .values()
            .any(|date| !triage::is_old(*date));
        old_wants != wants
            || has_clock_gone_back
            || *old_stamps != stamps
            || self.inventory.branches.iter().any(has_expired)
    }

    pub async fn update(&mut self, wants: &Wants, source: Source<'_>) -> Arc<Inventory> {
        let source = if wants.remote.is_some() {
            source
        } else {
            Source::default()
        };
        let last_tips = self.listed.as_ref().map(|(listing, _)| &listing.tips);
        let is_same_listing = source.listing.map(|listing| &listing.tips) == last_tips;
        let is_settled = is_same_listing
            && self.other_remotes.is_empty()
            && self.inventory.gaps.is_empty()
            && source.failure.is_none();
        let mut next = Inventory::clone(&self.inventory);
        if source.is_forced || !is_settled || self.is_outdated(wants).await {
            self.made_from = Some((wants.clone(), self.stamps().await));
            next = self.make(wants, source).await.unwrap_or_else(|error| {
                let cause = Line::from(format!("{error:#}"));
                let gaps = vec![Gap::of_all(format!(
                    "This clone's branches cannot be read: {cause}. Check `git fsck`."
                ))];
                Inventory {
                    gaps,
                    ..Inventory::default()
                }
            });
            next.revision = self.inventory.revision;
            next.fetched_at = self.inventory.fetched_at;
            if next != *self.inventory || next.revision == 0 {
                next.revision = REVISION.fetch_add(1, Ordering::Relaxed);
            }
        }
        next.fetched_at = source.listing.map(|listing| listing.at);
        self.inventory = Arc::new(next);
        self.inventory.clone()
    }

    /// Deletes the cache of a clone that has left the room.
    pub async fn discard(mut self) {
        self.downloader.cache.remove().await;
        _ = tokio::fs::remove_file(self.downloader.cache.path().with_extension("old")).await;
    }

    async fn stamps(&self) -> Stamps {
        let clone = self.clone.clone();
        let read = move || {
            (
                candidates::refs_stamp(&clone),
                candidates::packs_stamp(&clone),
            )
        };
        spawn_blocking(read).await.unwrap_or_default()
    }

    async fn make(&mut self, wants: &Wants, source: Source<'_>) -> Result<Inventory> {
        let asked = wants.clone();
        let mut remotes = spawn_blocking(move || candidates::tracked(&asked)).await??;
        let last_listed_at = self.listed.as_ref().map(|(listing, _)| listing.at);
        let is_new_listing = source.listing.map(|listing| listing.at) != last_listed_at;
        let fetched = remotes
            .iter_mut()
            .find(|remote| Some(&remote.name) == wants.remote.as_ref());
        match fetched.zip(source.listing) {
            Some((remote, listing)) => self.take_listing(remote, listing, source).await,
            None => {
                self.listed = None;
                self.download_failure = None;
            }
        }
        let fetched = if self.listed.is_some() {
            wants.remote.as_deref()
        } else {
            None
        };
        if fetched.is_some() {
            let occasion = if source.is_forced {
                Occasion::Forced
            } else if is_new_listing {
                Occasion::Listing
            } else {
                Occasion::LocalChange
            };
            let cache = &mut self.downloader.cache;
            self.other_remotes
                .update_tips(&mut remotes, wants, source.access, occasion, cache)
                .await;
        } else {
            self.other_remotes = OtherRemotes::default();
        }
        let candidates: Arc<[_]> = candidates::candidates(remotes, wants, fetched).into();
        if let Some(access) = source.access
            && fetched.is_some()
            && (is_new_listing || source.is_forced || self.download_failure.is_none())
        {
            let round = Round {
                access,
                candidates: candidates.clone(),
                checkouts: &wants.checkouts,
                began: Instant::now(),
            };
            let result = self.download(&round, source.is_forced).await;
            self.download_failure = result
                .err()
                .map(|error| Line::from(format!("{error:#}")).to_string());
            self.other_remotes
                .download(access, &mut self.downloader)
                .await;
        }

        let cache = self.downloader.cache.path();
        let has_cache = fetched.is_some() && cache.join("objects/info/alternates").exists();
        let objects = if has_cache {
            cache.to_owned()
        } else {
            self.clone.clone()
        };
        let mut triage = self.downloader.triage(&objects, &candidates).await?;
        let kept = triage.branches.len().min(self.downloader.limits.branches);
        let past_limit = triage.branches.drain(kept..).map(|branch| branch.name);
        let gaps = self.gaps(source, &triage.absent, past_limit.collect());
        let is_old = |branch: &&Candidate| {
            branch.role == Role::Other && self.downloader.old.contains_key(&branch.tip)
        };
        let expired = triage
            .branches
            .extract_if(.., |branch| has_expired(branch, wants));
        let asked_for: Vec<_> = expired.collect();
        let older_branches = candidates.iter().filter(is_old).count() + asked_for.len();
        // Until a branch's new tip arrives, its last one is better than none.
        for branch in &self.inventory.branches {
            if triage
                .absent
                .iter()
                .any(|absent| absent.name == branch.name)
            {
                triage.branches.push(branch.clone());
            }
        }
        triage.branches.sort_by_key(|branch| !branch.is_trunk);
        let downloads = self.downloader.downloads;
        Ok(Inventory {
            branches: triage.branches,
            older_branches,
            asked_for,
            gaps,
            objects,
            downloads,
            ..Inventory::default()
        })
    }

    /// Replaces the tips of `remote` with those in `listing`. A tracking ref that has moved since
    /// we first saw the listing is newer than the listing, so it wins.
    async fn take_listing(
        &mut self,
        remote: &mut RemoteBranches,
        listing: &Listing,
        source: Source<'_>,
    ) {
        let tracked = if remote.is_mirrored {
            std::mem::take(&mut remote.tips)
        } else {
            Tips::new()
        };
        self.listed.take_if(|(last, _)| last != listing);
        let (_, then) = self
            .listed
            .get_or_insert_with(|| (listing.clone(), tracked.clone()));
        remote.tips = listing.tips.clone();
        remote.is_mirrored = true;
        remote
            .tips
            .retain(|name, _| tracked.contains_key(name) || !then.contains_key(name));
        remote.tips.extend(
            tracked
                .into_iter()
                .filter(|(name, tip)| then.get(name) != Some(tip)),
        );

        remote
            .default
            .take_if(|name| !remote.tips.contains_key(name));
        if remote.default.is_none() && !remote.tips.is_empty() {
            if let Some(access) = source.access
                && (self.default.is_none() || source.is_forced)
            {
                self.default = self.downloader.cache.default_branch(access).await.ok();
            }
            remote.default = self.default.clone().flatten();
        }
    }

    /// Runs one round of downloads. The cache borrows the clone's objects, so if a download fails
    /// after the clone's `gc`, the cache is emptied and the download is tried again.
    async fn download(&mut self, round: &Round<'_>, is_forced: bool) -> Result<()> {
        let dates = self.downloader.cache.path().with_extension("old");
        if self.downloader.old.is_empty() {
            let stored = tokio::fs::read_to_string(&dates).await.unwrap_or_default();
            self.downloader.old = stored.lines().filter_map(parse_dated_tip).collect();
        }
        let old = self.downloader.old.clone();
        if is_forced {
            self.downloader.oversize.clear();
        }
        let (_, packs) = self.stamps().await;
        let (files, bytes) = self.downloader.cache.size().await;
        let may_renew = self
            .renewed
            .is_none_or(|(at, _)| at.elapsed() > RENEW_AT_MOST_EVERY);
        if may_renew && (files > MAX_PACK_FILES || bytes >= self.downloader.limits.cache_bytes) {
            self.renewed = Some((Instant::now(), packs));
            self.downloader.start_afresh().await;
        }
        let mut result = self.downloader.fill(round).await;
        let is_suspect =
            files > 0 && (is_forced || self.renewed.is_none_or(|(_, then)| then != packs));
        if result.as_ref().is_err_and(|error| !error.is::<OverLimit>()) && is_suspect {
            self.renewed = Some((Instant::now(), packs));
            self.downloader.start_afresh().await;
            result = self.downloader.fill(round).await;
        }
        if self.downloader.old != old {
            let text: String = self
                .downloader
                .old
                .iter()
                .map(|(id, date)| format!("{id} {}\n", date.0))
                .collect();
            _ = spawn_blocking(|| fs::write(dates, text)).await;
        }
        result
    }

    fn gaps(
        &self,
        source: Source<'_>,
        absent: &[Candidate],
        mut past_limit: Vec<String>,
    ) -> Vec<Gap> {
        let limits = self.downloader.limits;
        let mut gaps = self.other_remotes.gaps();
        let mut oversize = Vec::new();
        let mut awaited = Vec::new();
        for branch in absent {
            if self.downloader.oversize.contains(&branch.tip) {
                oversize.push(branch.name.clone());
            } else if !gaps.iter().any(|gap| gap.concerns(&branch.name)) {
                awaited.push(branch.name.clone());
            }
        }
        let not_fetched = |cause: &str| {
            format!(
                "Branches could not be fetched, so pushed work may be missing: {cause}. Check `git fetch`, and run `presence fetch`."
            )
        };
        if let Some(cause) = source.failure {
            gaps.push(Gap {
                extent: Extent::Unheard,
                text: not_fetched(cause),
            });
        } else if let Some(cause) = &self.download_failure {
            // The merger reports the branches whose tips are here, but not all that they need.
            gaps.push(Gap::of_some(&awaited, not_fetched(cause)));
        } else {
            past_limit.extend(awaited);
        }
        if !oversize.is_empty() {
            let cause = format!(
                "not fetched, since a download is limited to {} MiB, 64 MiB a file, and `git_timeout_secs`. Fetch it into this clone with git.",
                limits.download_bytes >> 20,
            );
            gaps.push(Gap::naming(&oversize, &cause));
        }
        if !past_limit.is_empty() {
            let text = format!(
                "{} branches were not compared, since the limit is {}. Delete merged branches from the remote.",
                past_limit.len(),
                limits.branches
            );
            gaps.push(Gap::of_some(&past_limit, text));
        }
        gaps
    }
}

fn has_expired(branch: &super::Branch, wants: &Wants) -> bool {
    !branch.is_trunk && triage::is_old(branch.at) && !wants.is_target(&branch.name)
}

/// Reads a line of the file of old tips. A tip without a date is dated again.
fn parse_dated_tip(line: &str) -> Option<(gix::ObjectId, Timestamp)> {
    let (id, date) = line.split_once(' ')?;
    Some((id.parse().ok()?, Timestamp(date.parse().ok()?)))
}

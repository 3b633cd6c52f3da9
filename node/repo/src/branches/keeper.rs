//! Keeps one clone's inventory current.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use presence_proto::text::Line;
use presence_system::now;
use tokio::task::spawn_blocking;

use super::choice::{self, Candidate, Known, RECENT_FOR, Wants};
use super::inventory::{Inventory, some_of};
use super::supply::{Order, OverLimit, Supply};
use crate::branches::{Listing, Tips};
use crate::git::Access;

/// Each download adds up to four, and git slows down with their number.
const MAX_PACK_FILES: usize = 800;
/// A cache that is full of what matters would otherwise be downloaded again and again.
const RENEW_AT_MOST_EVERY: Duration = Duration::from_secs(3600);

static REVISION: AtomicU64 = AtomicU64::new(1);

/// What the room's remote has said.
#[derive(Clone, Copy, Default)]
pub struct Source<'a> {
    /// The last listing that succeeded.
    pub listing: Option<&'a Listing>,
    /// `None` while the remote is not to be contacted.
    pub access: Option<&'a Access>,
    /// Why the last listing failed.
    pub failure: Option<&'a str>,
    /// The user has asked, so all that was given up on is tried again.
    pub is_forced: bool,
}

pub struct InventoryUpdater {
    /// The clone's git folder.
    clone: PathBuf,
    pub(super) supply: Supply,
    inventory: Arc<Inventory>,
    /// What the inventory was made from.
    made_from: Option<(Wants, Stamps)>,
    /// The last listing, and the clone's tracking refs for that remote when we first saw it.
    listed: Option<(Listing, Tips)>,
    /// What the remote named as its default branch, once we had to ask.
    default: Option<Option<String>>,
    download_failure: Option<String>,
    renewed: Option<(Instant, [Option<SystemTime>; 2])>,
}

type Stamps = (Vec<Option<SystemTime>>, [Option<SystemTime>; 2]);

impl InventoryUpdater {
    pub fn new(clone: PathBuf, cache: PathBuf) -> Self {
        let (inventory, made_from, listed, default, download_failure, renewed) = Default::default();
        let supply = Supply::new(cache, clone.clone());
        Self {
            clone,
            supply,
            inventory,
            made_from,
            listed,
            default,
            download_failure,
            renewed,
        }
    }

    /// Whether something on this machine has changed that the inventory depends on.
    pub async fn is_outdated(&self, wants: &Wants) -> bool {
        let has_aged = |it: &super::Branch| !it.is_trunk && it.at + RECENT_FOR < now();
        let is_target = |name: &String| {
            wants
                .checkouts
                .iter()
                .any(|it| it.target.as_ref() == Some(name))
        };
        let stamps = self.stamps().await;
        self.made_from
            .as_ref()
            .is_none_or(|(before, then)| before != wants || *then != stamps)
            || self
                .inventory
                .branches
                .iter()
                .any(|it| has_aged(it) && !is_target(&it.name))
    }

    pub async fn update(&mut self, wants: &Wants, source: Source<'_>) -> Arc<Inventory> {
        let source = if wants.remote.is_some() {
            source
        } else {
            Source::default()
        };
        let is_same_listing =
            source.listing.map(|it| &it.tips) == self.listed.as_ref().map(|it| &it.0.tips);
        let is_settled =
            is_same_listing && self.inventory.gaps.is_empty() && source.failure.is_none();
        let mut next = Inventory::clone(&self.inventory);
        if source.is_forced || !is_settled || self.is_outdated(wants).await {
            self.made_from = Some((wants.clone(), self.stamps().await));
            next = self.make(wants, source).await.unwrap_or_else(|error| {
                let cause = Line::from(format!("{error:#}"));
                let gaps = vec![format!(
                    "This clone's branches cannot be read: {cause}. Check `git fsck`."
                )];
                Inventory {
                    gaps,
                    ..Inventory::default()
                }
            });
            (next.revision, next.fetched_at) = (self.inventory.revision, self.inventory.fetched_at);
            if next != *self.inventory || next.revision == 0 {
                next.revision = REVISION.fetch_add(1, Ordering::Relaxed);
            }
        }
        next.fetched_at = source.listing.map(|listing| listing.at);
        self.inventory = Arc::new(next);
        self.inventory.clone()
    }

    /// For a clone that has left the room.
    pub async fn discard(mut self) {
        self.supply.cache.remove().await;
        _ = tokio::fs::remove_file(self.supply.cache.path().with_extension("old")).await;
    }

    async fn stamps(&self) -> Stamps {
        let clone = self.clone.clone();
        let read = move || (choice::refs_stamp(&clone), choice::packs_stamp(&clone));
        spawn_blocking(read).await.unwrap_or_default()
    }

    async fn make(&mut self, wants: &Wants, source: Source<'_>) -> Result<Inventory> {
        let asked = wants.clone();
        let mut remotes = spawn_blocking(move || choice::tracked(&asked)).await??;
        let is_new_listing =
            source.listing.map(|it| it.at) != self.listed.as_ref().map(|it| it.0.at);
        let fetched = remotes
            .iter_mut()
            .find(|remote| Some(&remote.name) == wants.remote.as_ref());
        match fetched.zip(source.listing) {
            Some((remote, listing)) => self.take_listing(remote, listing, source).await,
            None => (self.listed, self.download_failure) = (None, None),
        }
        let fetched = wants.remote.as_deref().filter(|_| self.listed.is_some());
        let candidates: Arc<[_]> = choice::candidates(remotes, wants, fetched).into();
        if let Some(access) = source.access.filter(|_| fetched.is_some())
            && (is_new_listing || source.is_forced || self.download_failure.is_none())
        {
            let (candidates, began) = (candidates.clone(), Instant::now());
            let order = Order {
                access,
                candidates,
                checkouts: &wants.checkouts,
                began,
            };
            let result = self.download(&order, source.is_forced).await;
            self.download_failure = result
                .err()
                .map(|error| Line::from(format!("{error:#}")).to_string());
        }

        let cache = self.supply.cache.path();
        let has_cache = fetched.is_some() && cache.join("objects/info/alternates").exists();
        let objects = if has_cache {
            cache.to_owned()
        } else {
            self.clone.clone()
        };
        let mut shelf = self.supply.shelf(&objects, &candidates).await?;
        let left_out = shelf
            .branches
            .len()
            .saturating_sub(self.supply.limits.branches);
        shelf.branches.truncate(self.supply.limits.branches);
        let gaps = self.gaps(source, &shelf.absent, left_out);
        // Until a branch's new tip arrives, its last one is better than none.
        let is_awaited = |name: &String| shelf.absent.iter().any(|absent| absent.name == *name);
        shelf.branches.extend(
            self.inventory
                .branches
                .iter()
                .filter(|it| is_awaited(&it.name))
                .cloned(),
        );
        shelf.branches.sort_by_key(|branch| !branch.is_trunk);
        let downloads = self.supply.downloads;
        Ok(Inventory {
            branches: shelf.branches,
            gaps,
            objects,
            downloads,
            ..Inventory::default()
        })
    }

    /// A tracking ref that has moved since the listing is newer than it.
    async fn take_listing(&mut self, remote: &mut Known, listing: &Listing, source: Source<'_>) {
        let tracked = if remote.is_mirrored {
            std::mem::take(&mut remote.tips)
        } else {
            Tips::new()
        };
        self.listed.take_if(|(last, _)| last != listing);
        let (_, then) = self
            .listed
            .get_or_insert_with(|| (listing.clone(), tracked.clone()));
        (remote.tips, remote.is_mirrored) = (listing.tips.clone(), true);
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
            if let Some(access) = source
                .access
                .filter(|_| self.default.is_none() || source.is_forced)
            {
                self.default = self.supply.cache.default_branch(access).await.ok();
            }
            remote.default = self.default.clone().flatten();
        }
    }

    /// The cache builds on the clone's objects, so a failure after the clone's `gc` starts it afresh.
    async fn download(&mut self, order: &Order<'_>, is_forced: bool) -> Result<()> {
        let dates = self.supply.cache.path().with_extension("old");
        if self.supply.old.is_empty() {
            let stored = tokio::fs::read_to_string(&dates).await.unwrap_or_default();
            self.supply.old = stored.lines().filter_map(|id| id.parse().ok()).collect();
        }
        let old = self.supply.old.clone();
        self.supply.oversize.retain(|_| !is_forced);
        let (packs, (files, bytes)) = (self.stamps().await.1, self.supply.cache.size().await);
        let may_renew = self
            .renewed
            .is_none_or(|(at, _)| at.elapsed() > RENEW_AT_MOST_EVERY);
        if may_renew && (files > MAX_PACK_FILES || bytes >= self.supply.limits.cache_bytes) {
            self.renewed = Some((Instant::now(), packs));
            self.supply.start_afresh().await;
        }
        let mut result = self.supply.fill(order).await;
        let is_suspect =
            files > 0 && (is_forced || self.renewed.is_none_or(|(_, then)| then != packs));
        if result.as_ref().is_err_and(|error| !error.is::<OverLimit>()) && is_suspect {
            self.renewed = Some((Instant::now(), packs));
            self.supply.start_afresh().await;
            result = self.supply.fill(order).await;
        }
        if self.supply.old != old {
            let text = String::from_iter(self.supply.old.iter().map(|id| format!("{id}\n")));
            _ = spawn_blocking(|| fs::write(dates, text)).await;
        }
        result
    }

    fn gaps(&self, source: Source<'_>, absent: &[Candidate], left_out: usize) -> Vec<String> {
        let limits = self.supply.limits;
        let mut gaps = Vec::from_iter(source.failure.or(self.download_failure.as_deref()).map(|cause| {
            format!("Branches could not be fetched, so pushed work may be missing: {cause}. Check `git fetch`, and run `presence fetch`.")
        }));
        let (oversize, others): (Vec<_>, Vec<_>) = absent
            .iter()
            .partition(|it| self.supply.oversize.contains(&it.tip));
        if !oversize.is_empty() {
            gaps.push(format!(
                "{}: not fetched, since a download is limited to {} MiB, 64 MiB a file, and `git_timeout_secs`. Fetch it into this clone with git.",
                some_of(oversize.iter().map(|it| it.name.as_str()).collect::<BTreeSet<_>>()),
                limits.download_bytes >> 20,
            ));
        }
        let left_out = left_out + if gaps.is_empty() { others.len() } else { 0 };
        if left_out > 0 {
            gaps.push(format!(
                "{left_out} branches were not compared, since the limit is {}. Delete merged branches from the remote.",
                limits.branches
            ));
        }
        gaps
    }
}

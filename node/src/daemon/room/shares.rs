//! Keeps this machine's share ref and its notices in step with what its user has shared.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use presence_proto::label::RefName;
use presence_proto::room::GitError;
use presence_proto::share::{LASTS, Notice};
use presence_proto::text::Name;
use presence_repo::checkout::Snapshot;
use presence_repo::git::Access;
use presence_system::now;
use tokio::task::spawn_blocking;

use super::{LiveRoom, RoomHandle};
use crate::daemon::refs::ShareRepository;
use crate::decisions::gate::Cleared;
use crate::decisions::shares::{Share, Shares, fingerprint};

/// For expiry, and for a ref that could not be tidied.
const REVIEW_EVERY: Duration = Duration::from_secs(5 * 60);

impl LiveRoom {
    /// Stores the change, and tells the members.
    pub fn change_shares<T>(&mut self, change: impl FnOnce(&mut Shares) -> T) -> Result<T> {
        let result = change(&mut self.shares);
        self.publish_additions();
        self.services
            .store
            .save_shares(&self.id, &self.shares)
            .map(|()| result)
    }

    /// Those that may leave this machine. A goodbye holds none, since no later push would take them back,
    /// except that of a job, whose checkout is about to go.
    pub(super) fn share_notices(&self) -> Vec<Cleared<Notice>> {
        let is_offering = self.settings.up || self.settings.flags.ephemeral;
        let shares = self.shares.by_checkout.values().filter(|_| is_offering);
        shares
            .filter_map(|share| self.gate.clear_share(share))
            .collect()
    }

    /// Differs whenever a share may have fallen behind or landed.
    fn shared_state(&self) -> impl PartialEq + use<> {
        let scanned_at = |share: &Share| self.snapshot(&share.root).map(|it| it.scanned_at);
        let scans = self
            .shares
            .by_checkout
            .values()
            .map(|it| (it.notice.taken_at, scanned_at(it)));
        (
            Vec::from_iter(scans),
            self.pushed.revision(),
            self.protocol.name(),
        )
    }

    fn under_review(&self, share: &Share) -> Option<Review> {
        let snapshot = self.checkouts.get(&share.root)?.snapshot.clone()?;
        let trunk = self.pushed.inventory(&share.root).and_then(|inventory| {
            let trunks = || inventory.branches.iter().filter(|it| it.is_trunk);
            let target = trunks()
                .find(|it| Some(&it.name) == snapshot.target.as_ref())
                .or(trunks().next())?;
            Some((inventory.objects.clone(), target.tip))
        });
        Some(Review {
            share: share.clone(),
            snapshot,
            trunk,
        })
    }
}

struct Review {
    share: Share,
    snapshot: Arc<Snapshot>,
    trunk: Option<(PathBuf, gix::ObjectId)>,
}

impl Review {
    /// The share's notice as it is to be from now on, or `None` if its work has landed.
    fn run(self) -> Option<Notice> {
        let Self {
            mut share,
            snapshot,
            trunk,
        } = self;
        let trunk = trunk
            .as_ref()
            .map(|(objects, tip)| (objects.as_path(), *tip));
        share.notice.is_behind = fingerprint(&snapshot, &share.scope) != share.fingerprint;
        (!share.traces.are_pushed(&snapshot, trunk).unwrap_or(false)).then_some(share.notice)
    }
}

impl RoomHandle {
    /// The patch reaches the remote before any member hears of it.
    pub async fn push_share(&self, share: Share, ciphertext: &[u8]) -> Result<()> {
        let mut repository = self.share_repository().await;
        let name = self.read().protocol.name();
        self.update(|room| {
            room.change_shares(|it| (it.pushed_as, it.is_untidy) = (Some(name), true))
        })?;
        let kept = Vec::from_iter(
            self.read()
                .shares
                .besides(&share.root)
                .map(|it| it.seal.file_name()),
        );
        let added = (share.notice.seal.file_name(), ciphertext);
        let pushed = self
            .write_shares(&mut repository, &kept, Some((&added.0, added.1)))
            .await;
        pushed.map_err(|error| self.read().view().git_error(&error))?;
        self.update(|room| {
            room.change_shares(|shares| {
                shares
                    .by_checkout
                    .insert(share.notice.checkout.clone(), share);
                shares.is_untidy = false;
            })
        })
    }

    /// Takes the shares off the remote too. Returns how many they were.
    pub async fn withdraw_shares(&self, is_doomed: impl Fn(&Share) -> bool) -> Result<usize> {
        let mut repository = self.share_repository().await;
        if self.read().shares.by_checkout.is_empty() && !self.read().shares.is_untidy {
            return Ok(0);
        }
        let dropped =
            self.update(|room| room.change_shares(|shares| shares.withdraw(is_doomed)))?;
        if self.read().shares.is_untidy {
            let kept = Vec::from_iter(
                self.read()
                    .shares
                    .by_checkout
                    .values()
                    .map(|it| it.notice.seal.file_name()),
            );
            let tidied = self.write_shares(&mut repository, &kept, None).await;
            tidied.map_err(|error| self.read().view().git_error(&error))?;
            self.update(|room| room.change_shares(|shares| shares.is_untidy = false))?;
        }
        Ok(dropped)
    }

    /// `None` if the machine's ref does not have that patch.
    pub async fn fetch_share(
        &self,
        machine: &RefName,
        notice: &Notice,
    ) -> Result<Option<Vec<u8>>, GitError> {
        let file = notice.seal.file_name();
        let read = async |access: &Access| {
            self.share_repository()
                .await
                .read(access, machine, &file)
                .await
        };
        self.operate("fetch of a share", read).await
    }

    pub async fn machines_with_share_refs(&self) -> Result<Vec<RefName>, GitError> {
        let list = async |access: &Access| self.share_repository().await.list(access).await;
        Ok(self
            .operate("list of shares", list)
            .await?
            .into_keys()
            .collect())
    }

    pub async fn delete_share_refs(&self, machines: &[RefName]) -> Result<(), GitError> {
        let delete =
            async |access: &Access| self.share_repository().await.delete(access, machines).await;
        self.operate("delete of shares", delete).await
    }

    async fn write_shares(
        &self,
        repository: &mut ShareRepository,
        kept: &[String],
        added: Option<(&str, &[u8])>,
    ) -> Result<(), GitError> {
        let (name, repository) = (
            self.read().protocol.name(),
            tokio::sync::Mutex::new(repository),
        );
        let write = async |access: &Access| {
            repository
                .lock()
                .await
                .write(access, &name, kept, added)
                .await
        };
        self.operate("push of a share", write).await
    }

    /// Marks the shares that have fallen behind, and withdraws those that have landed or expired.
    pub(super) async fn keep_shares(self) {
        let mut tidied_at = None;
        loop {
            self.until(|room| !room.shares.by_checkout.is_empty() || room.shares.is_untidy)
                .await;
            let state = self.read().shared_state();
            let landed = self.review_shares().await;
            let is_over = |share: &Share| {
                landed.contains(&share.notice.seal.file_name())
                    || share.notice.taken_at + LASTS <= now()
            };
            let is_retry_due = tidied_at.is_none_or(|at| now().since(at) >= REVIEW_EVERY);
            let is_due = |shares: &Shares| {
                shares.by_checkout.values().any(is_over) || (shares.is_untidy && is_retry_due)
            };
            if is_due(&self.read().shares) {
                tidied_at = Some(now());
                // A failure is in the log, and is tried again.
                _ = self.withdraw_shares(is_over).await;
            }
            self.until_or(REVIEW_EVERY, |room| room.shared_state() != state)
                .await;
        }
    }

    /// Returns the file names of those that have landed.
    async fn review_shares(&self) -> Vec<String> {
        // Under another name this is a copy of the machine, or its old refs have been deleted.
        if self.read().shares.pushed_as != Some(self.read().protocol.name()) {
            _ = self.update(|room| room.change_shares(|shares| *shares = Shares::default()));
        }
        let checkouts: Vec<Name> = self.read().shares.by_checkout.keys().cloned().collect();
        let mut landed = Vec::new();
        for checkout in checkouts {
            let review = self
                .read()
                .shares
                .by_checkout
                .get(&checkout)
                .and_then(|it| self.read().under_review(it));
            let Some(review) = review else { continue };
            let earlier = review.share.notice.clone();
            match spawn_blocking(|| review.run())
                .await
                .unwrap_or(Some(earlier.clone()))
            {
                None => landed.push(earlier.seal.file_name()),
                Some(notice) if notice != earlier => {
                    let update = |shares: &mut Shares| {
                        let same = shares
                            .by_checkout
                            .get_mut(&checkout)
                            .filter(|it| it.notice == earlier);
                        same.map(|share| share.notice = notice)
                    };
                    _ = self.update(|room| room.change_shares(update));
                }
                Some(_) => {}
            }
        }
        landed
    }
}

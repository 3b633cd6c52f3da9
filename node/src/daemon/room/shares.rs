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

/// How often we look for expired shares, and try again to tidy the share ref.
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

    /// The notices that may leave this machine. A goodbye holds none, since no later push would
    /// take them back. The exception is an ephemeral machine, whose checkout is about to go.
    pub(super) fn share_notices(&self) -> Vec<Cleared<Notice>> {
        let is_offering = self.settings.up || self.settings.flags.ephemeral;
        if !is_offering {
            return Vec::new();
        }
        let shares = self.shares.by_checkout.values();
        shares
            .filter_map(|share| self.gate.clear_share(share))
            .collect()
    }

    /// A value that changes whenever a share may have fallen behind its checkout, or its work may
    /// have been pushed.
    fn shared_state(&self) -> impl PartialEq + use<> {
        let scanned_at = |share: &Share| {
            self.snapshot(&share.root)
                .map(|snapshot| snapshot.scanned_at)
        };
        let scans = self
            .shares
            .by_checkout
            .values()
            .map(|share| (share.notice.taken_at, scanned_at(share)));
        (
            scans.collect::<Vec<_>>(),
            self.pushed.revision(),
            self.protocol.name(),
        )
    }

    fn under_review(&self, share: &Share) -> Option<Review> {
        let snapshot = self.checkouts.get(&share.root)?.snapshot.clone()?;
        let trunk = self.pushed.inventory(&share.root).and_then(|inventory| {
            let trunks = || inventory.branches.iter().filter(|branch| branch.is_trunk);
            let target = trunks()
                .find(|branch| Some(&branch.name) == snapshot.target.as_ref())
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
        if share.traces.are_pushed(&snapshot, trunk).unwrap_or(false) {
            return None;
        }
        Some(share.notice)
    }
}

impl RoomHandle {
    /// The patch reaches the remote before any member hears of it.
    pub async fn push_share(&self, share: Share, ciphertext: &[u8]) -> Result<()> {
        let mut repository = self.share_repository().await;
        let name = self.read().protocol.name();
        self.update(|room| {
            room.change_shares(|shares| {
                shares.pushed_as = Some(name);
                shares.is_untidy = true;
            })
        })?;
        let kept: Vec<_> = self
            .read()
            .shares
            .besides(&share.root)
            .map(|notice| notice.seal.file_name())
            .collect();
        let file_name = share.notice.seal.file_name();
        let pushed = self
            .write_shares(&mut repository, &kept, Some((&file_name, ciphertext)))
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

    /// Withdraws the chosen shares, also from the remote, and returns their number.
    pub async fn withdraw_shares(&self, is_chosen: impl Fn(&Share) -> bool) -> Result<usize> {
        let mut repository = self.share_repository().await;
        if self.read().shares.by_checkout.is_empty() && !self.read().shares.is_untidy {
            return Ok(0);
        }
        let dropped =
            self.update(|room| room.change_shares(|shares| shares.withdraw(is_chosen)))?;
        if self.read().shares.is_untidy {
            let kept: Vec<_> = self
                .read()
                .shares
                .by_checkout
                .values()
                .map(|share| share.notice.seal.file_name())
                .collect();
            let tidied = self.write_shares(&mut repository, &kept, None).await;
            tidied.map_err(|error| self.read().view().git_error(&error))?;
            self.update(|room| room.change_shares(|shares| shares.is_untidy = false))?;
        }
        Ok(dropped)
    }

    /// Returns `None` if the machine's ref does not have that patch.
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
        let name = self.read().protocol.name();
        // `operate` takes a closure that it can call again, which cannot hold a mutable borrow.
        let repository = tokio::sync::Mutex::new(repository);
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

    /// Marks the shares that have fallen behind, and returns the file names of those whose work has
    /// been pushed.
    async fn review_shares(&self) -> Vec<String> {
        // If our name has changed, this is a copy of the machine or its old refs have been deleted.
        // Either way the shares are not ours any more.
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
                .and_then(|share| self.read().under_review(share));
            let Some(review) = review else { continue };
            let earlier = review.share.notice.clone();
            match spawn_blocking(|| review.run())
                .await
                .unwrap_or(Some(earlier.clone()))
            {
                None => landed.push(earlier.seal.file_name()),
                Some(notice) if notice != earlier => {
                    let update = |shares: &mut Shares| {
                        if let Some(share) = shares.by_checkout.get_mut(&checkout)
                            && share.notice == earlier
                        {
                            share.notice = notice;
                        }
                    };
                    _ = self.update(|room| room.change_shares(update));
                }
                Some(_) => {}
            }
        }
        landed
    }
}

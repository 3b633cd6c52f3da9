//! Removes the refs of ephemeral machines: our own at `down`, and those that killed jobs have left.

use std::time::Duration;

use presence_proto::journal::Delivery;
use presence_proto::room::{GitError, GitErrorKind};
use presence_system::now;

use super::{LiveRoom, RoomHandle};

/// So that jobs which die one after another cost the host few pushes.
const PAUSE: Duration = Duration::from_secs(5 * 60);
/// Some hosts let nobody delete a ref.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(24 * 3600);

impl LiveRoom {
    /// Whether our ref is the only way to a share, a message, a task or a result.
    fn has_left_something(&self) -> bool {
        let journal = self.protocol.journal();
        let us = self.protocol.own().identity().key();
        let is_unreceived = |held| {
            matches!(
                journal.delivery(held),
                Some(Delivery::Queued | Delivery::Published)
            )
        };
        !self.shares.by_checkout.is_empty()
            || self.protocol.is_sole_source_of_plan()
            || journal.has_outstanding(us, us, now())
            || journal.by(us).any(is_unreceived)
    }
}

impl RoomHandle {
    /// A ref that others still need stays, and they remove it once they no longer do.
    pub async fn remove_own_ref(&self) -> Result<(), GitError> {
        if self.read().has_left_something() {
            return Ok(());
        }
        let ours = {
            let protocol = &self.read().protocol;
            let name = protocol.name();
            let ours = protocol
                .refs()
                .filter(|(found, ..)| **found == name && protocol.own().accepted());
            Vec::from_iter(ours.map(|(name, commit, _)| (name.clone(), commit.clone())))
        };
        self.remove_refs(&ours).await
    }

    /// Each member acts right after a fetch of its own, so two rarely go for the same ref.
    pub(super) async fn keep_sweeping(self) {
        loop {
            self.until(|room| room.protocol.abandoned_refs().next().is_some())
                .await;
            let refs = Vec::from_iter(
                self.read()
                    .protocol
                    .abandoned_refs()
                    .map(|(name, commit)| (name.clone(), commit.clone())),
            );
            let is_refused = self
                .remove_refs(&refs)
                .await
                .is_err_and(|it| it.kind == GitErrorKind::Refused);
            tokio::time::sleep(if is_refused {
                PAUSE_AFTER_REFUSAL
            } else {
                PAUSE
            })
            .await;
        }
    }
}

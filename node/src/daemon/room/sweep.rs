//! Removes the refs of ephemeral machines: our own at `down`, and those that killed jobs have left.

use std::time::Duration;

use presence_proto::journal::Delivery;
use presence_proto::room::{GitError, GitErrorKind};
use presence_system::now;

use super::{LiveRoom, RoomHandle};

/// Removals are this far apart, so that jobs which die one after another cost the host few pushes.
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
    /// Removes our own ref, unless others still need it. In that case they remove it once they no
    /// longer do.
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
            ours.map(|(name, commit, _)| (name.clone(), commit.clone()))
                .collect::<Vec<_>>()
        };
        self.remove_refs(&ours).await
    }

    /// Each member acts right after a fetch of its own, so two rarely go for the same ref.
    pub(super) async fn keep_sweeping(self) {
        loop {
            self.until(|room| room.protocol.abandoned_refs().next().is_some())
                .await;
            let refs: Vec<_> = self
                .read()
                .protocol
                .abandoned_refs()
                .map(|(name, commit)| (name.clone(), commit.clone()))
                .collect();
            let pause = match self.remove_refs(&refs).await {
                Err(error) if error.kind == GitErrorKind::Refused => PAUSE_AFTER_REFUSAL,
                _ => PAUSE,
            };
            tokio::time::sleep(pause).await;
        }
    }
}

//! Keeps the gate, and whether this machine is sealed, in step with settings, peers and the remote.
//!
//! All of it only tightens. Loosening takes a `presence up`.

use std::time::Duration;

use presence_proto::room::Input;
use presence_proto::state::Visibility;

use super::{LiveRoom, RoomHandle};
use crate::daemon::checkouts::Checkout;
use crate::daemon::gate::Gate;
use crate::git::Audience;
use crate::now;

const CHECK_AUDIENCE_EVERY: Duration = Duration::from_secs(24 * 3600);
/// When the host gave no clear answer, perhaps because the machine had only just woken.
const RETRY_AUDIENCE_AFTER: Duration = Duration::from_secs(4 * 3600);

impl LiveRoom {
    /// What is private in one checkout is so in all, since a worktree on an old branch may not know.
    pub(super) fn apply_privacy(&mut self) {
        let earlier = self.settings.clone();
        for files in self.checkouts.values().filter_map(Checkout::settings) {
            self.settings.kept_private.extend(files.exclude.patterns().iter().cloned());
            self.settings.repository_seals |= files.repository_seals;
        }
        if self.settings != earlier {
            self.storage.save_settings(&self.settings);
        }
        if self.checkouts.values().any(Checkout::asks_to_seal) {
            self.seal("the settings say `sealed = true`");
        }
        let gate = Gate::new(&self.settings, self.checkouts.values().all(|checkout| checkout.policy.is_ok()));
        let earlier = std::mem::replace(&mut self.gate, gate);
        if self.gate.exclude() != earlier.exclude() {
            self.scan_all_again();
            self.publish_additions();
            self.publisher.hurry();
        }
        if self.gate.shares_titles() != earlier.shares_titles() {
            self.checkouts.keys().for_each(|root| self.publisher.outdate(root));
            self.publisher.hurry();
        }
        if self.gate.sealing() != earlier.sealing() {
            self.protocol.set_sealing(self.gate.sealing(), now());
        }
    }

    /// The protocol has sealed already. This makes it last when that member has gone.
    pub(super) fn follow_request_to_seal(&mut self) {
        if self.settings.would_seal() && self.protocol.asked_to_seal_by().is_some() {
            self.seal("a member's checkout says `sealed = true`");
        }
    }

    /// Also if the store fails, since going on in the open would be worse.
    fn seal(&mut self, reason: &str) {
        if self.settings.would_seal() {
            tracing::info!(room = self.id, "sealed, because {reason}");
            self.settings.visibility = Visibility::Sealed;
            self.storage.save_settings(&self.settings);
            self.input(Input::Settings(self.settings.for_protocol()));
        }
    }

    fn is_audience_check_due(&self) -> bool {
        let is_recent = |at| at <= now() && now() < at + CHECK_AUDIENCE_EVERY;
        self.settings.would_seal()
            && self.protocol.own().accepted()
            && !self.settings.audience_checked_at.is_some_and(is_recent)
    }
}

impl RoomHandle {
    /// Who can fetch from the remote, by one request without credentials.
    pub async fn audience(&self) -> Audience {
        let scratch = self.read().services.home.state().join("nobody");
        match self.access().await {
            Ok(access) => access.audience(&scratch).await,
            Err(_) => Audience::Unknown,
        }
    }

    /// A repository may be made public long after its machines joined.
    pub(super) async fn keep_checking_audience(self) {
        loop {
            self.until(LiveRoom::is_audience_check_due).await;
            match self.audience().await {
                Audience::Anyone => self.update(|room| room.seal("anyone can fetch this repository")),
                Audience::Restricted => self.update(|room| {
                    room.settings.audience_checked_at = Some(now());
                    room.storage.save_settings(&room.settings);
                }),
                Audience::Unknown => tokio::time::sleep(RETRY_AUDIENCE_AFTER).await,
            }
        }
    }
}

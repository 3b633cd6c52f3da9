//! Keeps the gate, and whether this machine is sealed, in step with the settings.
//!
//! A change of the settings only tightens. Loosening takes a `presence up`.

use presence_proto::room::Input;
use presence_proto::state::Visibility;

use super::LiveRoom;
use crate::daemon::checkouts::Checkout;
use crate::daemon::gate::Gate;
use crate::now;

impl LiveRoom {
    /// What is private in one checkout is so in all, since a worktree on an old branch may not know.
    pub(super) fn apply_privacy(&mut self) {
        let earlier = self.settings.clone();
        for files in self.checkouts.values().filter_map(Checkout::settings) {
            self.settings.kept_private.extend(files.exclude.patterns().iter().cloned());
            if self.settings.flags.visibility.is_none() && files.visibility() == Visibility::Sealed {
                self.settings.visibility = Visibility::Sealed;
            }
        }
        if self.settings != earlier {
            self.storage.save_settings(&self.settings);
        }
        // Also if the store has failed, since going on in the open would be worse.
        if self.settings.visibility != earlier.visibility {
            self.input(Input::Settings(self.settings.for_protocol()));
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
        if self.gate.withholds_public() != earlier.withholds_public() {
            self.protocol.withhold_public(self.gate.withholds_public(), now());
        }
    }
}

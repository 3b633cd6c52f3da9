//! Keeps the gate, and whether this machine is sealed, in step with the settings.
//!
//! A change of the settings only tightens. Loosening takes a `presence up`.

use std::collections::BTreeSet;

use presence_proto::room::Input;
use presence_proto::state::Visibility;
use presence_repo::git::local;

use super::LiveRoom;
use crate::decisions::checkouts::Checkout;
use crate::decisions::gate::Gate;

impl LiveRoom {
    /// What is private in one checkout is so in all, since a worktree on an old branch may not know.
    pub(super) fn apply_privacy(&mut self) {
        let earlier = self.settings.clone();
        for files in self.checkouts.values().filter_map(Checkout::settings) {
            self.settings
                .kept_private
                .extend(files.exclude.patterns().iter().cloned());
            if self.settings.flags.visibility.is_none() && files.visibility() == Visibility::Sealed
            {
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

        // Git's settings decide which files are ignored, and so stay here.
        let mut has_new_variables = false;
        for (root, checkout) in &self.checkouts {
            has_new_variables |=
                local::set_variables(root, &self.settings.git_variables) && checkout.is_watched;
        }

        let are_files_readable = self
            .checkouts
            .values()
            .all(|checkout| checkout.policy.is_ok());
        let mut gate = Gate::new(&self.settings, are_files_readable);
        gate.set_false_secrets(self.false_secrets());
        let earlier = std::mem::replace(&mut self.gate, gate);
        if self.gate.exclude() != earlier.exclude() || has_new_variables {
            self.scan_all_again();
            self.publish_additions();
            self.publisher.hurry();
        }
        if self.gate != earlier {
            self.publish_all_again();
        }
        if self.gate.withholds_public() != earlier.withholds_public() {
            self.input(Input::WithholdPublic(self.gate.withholds_public()));
        }
    }

    /// A scan may show that a file with a secret's name has come to be tracked, or has ceased to be.
    pub(super) fn follow_secrets(&mut self) {
        if self.gate.set_false_secrets(self.false_secrets()) {
            self.publish_all_again();
        }
    }

    /// The tracked files that have a secret's name. One that is untracked in any checkout stays back.
    fn false_secrets(&self) -> BTreeSet<String> {
        let snapshots = || {
            self.checkouts
                .values()
                .filter_map(|checkout| checkout.snapshot.as_deref())
        };
        let is_untracked = |path: &str| {
            snapshots().any(|it| it.footprint.file(path).is_some() && it.is_secret(path))
        };
        let tracked = BTreeSet::from_iter(snapshots().flat_map(|snapshot| &snapshot.false_secrets));
        tracked
            .into_iter()
            .filter(|path| !is_untracked(path))
            .cloned()
            .collect()
    }

    fn publish_all_again(&mut self) {
        self.checkouts
            .keys()
            .for_each(|root| self.publisher.outdate(root));
        self.publisher.hurry();
    }
}

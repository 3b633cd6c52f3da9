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
        // The protocol is told even if the settings could not be stored, since going on in the open
        // would be worse.
        if self.settings.visibility != earlier.visibility {
            self.input(Input::Settings(self.settings.for_protocol()));
        }

        // Git's settings decide which files are ignored, and so are never published. A change to
        // them calls for a new scan.
        let mut has_new_variables = false;
        for (root, checkout) in &self.checkouts {
            let has_changed = local::set_variables(root, &self.settings.git_variables);
            if has_changed && checkout.is_watched {
                has_new_variables = true;
            }
        }

        let are_files_readable = self
            .checkouts
            .values()
            .all(|checkout| checkout.policy.is_ok());
        let mut gate = Gate::new(&self.settings, are_files_readable);
        gate.set_tracked_secret_names(self.tracked_secret_names());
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
        if self
            .gate
            .set_tracked_secret_names(self.tracked_secret_names())
        {
            self.publish_all_again();
        }
    }

    /// The tracked files that have a secret's usual name. A file that is untracked in any checkout
    /// is left out, and so stays private.
    fn tracked_secret_names(&self) -> BTreeSet<String> {
        let snapshots = || {
            self.checkouts
                .values()
                .filter_map(|checkout| checkout.snapshot.as_deref())
        };
        let is_untracked = |path: &str| {
            snapshots()
                .any(|snapshot| snapshot.footprint.file(path).is_some() && snapshot.is_secret(path))
        };
        let tracked: BTreeSet<_> = snapshots()
            .flat_map(|snapshot| &snapshot.false_secrets)
            .collect();
        tracked
            .into_iter()
            .filter(|path| !is_untracked(path))
            .cloned()
            .collect()
    }

    fn publish_all_again(&mut self) {
        for root in self.checkouts.keys() {
            self.publisher.outdate(root);
        }
        self.publisher.hurry();
    }
}

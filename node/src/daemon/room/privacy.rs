//! Keeps the gate, and whether this machine is sealed, in step with the settings.
//!
//! A change of the settings only tightens. Loosening takes a `presence up`.

use std::collections::BTreeSet;

use presence_proto::footprint::Change;
use presence_proto::room::Input;
use presence_proto::state::Visibility;

use super::LiveRoom;
use crate::checkout::git;
use crate::daemon::checkouts::Checkout;
use crate::daemon::gate::Gate;
use crate::now;
use crate::settings::has_secret_name;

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

        // Git's settings decide which files are ignored, and so stay here.
        let mut has_new_variables = false;
        for (root, checkout) in &self.checkouts {
            has_new_variables |=
                git::set_variables(root, &self.settings.git_variables) && checkout.is_watched;
        }

        let are_files_readable = self.checkouts.values().all(|checkout| checkout.policy.is_ok());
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
            self.protocol.withhold_public(self.gate.withholds_public(), now());
        }
    }

    /// A scan may show that a file with a secret's name has come to be tracked, or has ceased to be.
    pub(super) fn follow_secrets(&mut self) {
        if self.gate.set_false_secrets(self.false_secrets()) {
            self.publish_all_again();
        }
    }

    /// The changed files that have a secret's name, but which a commit has.
    fn false_secrets(&self) -> BTreeSet<String> {
        let snapshots = self.checkouts.values().filter_map(|checkout| checkout.snapshot.as_deref());
        let files = snapshots.flat_map(|snapshot| snapshot.footprint.files());
        let (tracked, others): (Vec<_>, Vec<_>) =
            files.filter(|file| has_secret_name(&file.path)).partition(|file| {
                file.committed || matches!(file.change, Change::Edited { .. } | Change::Deleted)
            });
        let tracked = tracked.into_iter().filter(|file| others.iter().all(|other| other.path != file.path));
        tracked.map(|file| file.path.to_string()).collect()
    }

    fn publish_all_again(&mut self) {
        self.checkouts.keys().for_each(|root| self.publisher.outdate(root));
        self.publisher.hurry();
    }
}

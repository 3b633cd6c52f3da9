//! What is wrong in a room, each with its cause and its remedy.

use presence_proto::record::RecordError;
use presence_proto::room::{GitError, GitErrorKind, Problem};
use presence_proto::state::Visibility;

use crate::api::{ListedMachine, RelayState, RelaySummary, RoomSummary};
use crate::daemon::room::{Checkout, LiveRoom};

/// Anyone who can push can make any number of bad refs.
const MAX_REF_WARNINGS: usize = 10;

pub fn git_advice(remote: &str, error: &GitError) -> String {
    let detail = &error.detail;
    match error.kind {
        GitErrorKind::Unreachable if crate::git::is_disk_full(error) => {
            format!("cannot sync with {remote}, because a disk is full. Free some disk space.")
        }
        GitErrorKind::Unreachable => {
            format!("cannot reach {remote}: {detail}. Check the network, and that `git fetch` works.")
        }
        GitErrorKind::Authentication => format!(
            "{remote} wants authentication that a background process cannot give: {detail}. Set up a credential helper or ssh-agent so that `git fetch` asks nothing, then run `presence up`."
        ),
        GitErrorKind::Refused => format!(
            "{remote} refused our presence ref: {detail}. Get the right to push refs/harnery/presence/*, or use another repository with `presence up --remote URL`."
        ),
        GitErrorKind::StaleLease => format!(
            "something else keeps changing our ref on {remote}. Give this machine another label with PRESENCE_MACHINE and `presence up`."
        ),
    }
}

impl RelaySummary {
    pub fn advice(&self, direct: bool) -> Option<String> {
        let url = &self.url;
        match (self.state, &self.problem) {
            (RelayState::Refused, Some(why)) => Some(format!("the relay {url} refused this machine: {why}")),
            (_, Some(why)) => {
                let why = why.trim_end_matches('.');
                Some(format!("cannot reach the relay {url}: {why}. Meanwhile git carries the updates."))
            }
            (RelayState::Stock, None) if !direct => Some(format!(
                "{url} is a stock iroh relay, which only carries direct links. Run `presence up --direct`."
            )),
            _ => None,
        }
    }
}

impl LiveRoom {
    pub(super) fn warnings(&self, summary: &RoomSummary, machines: &[ListedMachine]) -> Vec<String> {
        let mut warnings: Vec<_> = summary.git.problem.iter().cloned().collect();
        warnings.extend(summary.relays.iter().filter_map(|relay| relay.advice(summary.direct)));
        warnings.extend(self.local_warnings());

        let mut bad_refs = self.protocol.problems().filter_map(|problem| match problem {
            Problem::Fetch(_) | Problem::Push(_) => None,
            Problem::UnreadableRef(name, RecordError::NewerFormat) => Some(format!("the ref {name} is in a newer format. Upgrade Presence to see that machine.")),
            Problem::UnreadableRef(name, error) => Some(format!("the ref {name} is ignored, because {error}. If it stays so, remove it with `presence forget`.")),
            Problem::MalformedAgents(name, count) => Some(format!("the ref {name} has malformed sessions ({count}), which are left out. Check the tool that writes it.")),
        });
        warnings.extend(bad_refs.by_ref().take(MAX_REF_WARNINGS));
        warnings.extend(
            Some(bad_refs.count())
                .filter(|more| *more > 0)
                .map(|more| format!("{more} more refs are unreadable. See `presence members`.")),
        );

        for machine in machines.iter().filter(|machine| machine.key_changed) {
            warnings.push(format!("the key of {} has changed. Unless its owner set it up anew, someone else is using that name: compare keys with `presence members`.", machine.name));
        }
        warnings
    }

    /// What is wrong on this machine, whatever the network does.
    pub fn local_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        warnings.extend(self.linking.error.iter().map(|error| format!("no live links: {error}")));
        warnings.extend(self.store_error.iter().map(|error| format!("cannot write to the store: {error}. Free some disk space; until then changes are shared but not kept.")));
        let is_open = self.settings.up && self.settings.visibility == Visibility::Open;
        if is_open && self.checkouts.values().any(Checkout::asks_to_seal) {
            warnings.push("the settings say `sealed = true`, but this machine joined with --open. Run `presence up --sealed`.".into());
        }
        for (root, checkout) in &self.checkouts {
            warnings.extend(
                checkout
                    .policy
                    .as_ref()
                    .err()
                    .map(|error| format!("{error} Until then no file names are shared.")),
            );
            warnings.extend(
                checkout
                    .scan_error
                    .iter()
                    .map(|error| format!("changes in {} may be missed: {error}", root.display())),
            );
        }
        warnings.dedup();
        warnings
    }
}

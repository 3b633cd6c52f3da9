//! What is wrong in a room, each with its cause and its remedy.

use presence_proto::record::RecordError;
use presence_proto::room::Problem;
use presence_proto::state::Visibility;
use presence_system::error::Error;

use super::View;
use crate::decisions::checkouts::Checkout;
use crate::views::render::count;

/// Anyone who can push can make any number of bad refs.
const MAX_OF_A_KIND: usize = 10;

#[derive(Clone, Default, PartialEq)]
pub struct StoreStatus {
    /// Why the last write of a session, a setting or a peer's state failed.
    pub error: Option<String>,
    /// Why our keys, versions, journal or plan are not saved. Until they are, nothing is sent.
    pub backlog_error: Option<String>,
}

impl View<'_> {
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<_> = self.git_problem().into_iter().collect();
        warnings.extend(self.relays().filter_map(|url| self.relay_advice(url)));
        warnings.extend(self.upstream_hint().into_iter().chain(self.relay_hint()));
        for warning in self.local_warnings().into_iter().chain(self.ignored_keys()) {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        warnings.extend(capped(
            self.protocol.problems().filter_map(ref_warning),
            "refs are unreadable",
        ));
        warnings.extend(self.skew_warnings(|skipped| !skipped.is_nothing()));
        warnings.extend(self.relay_skew_warnings());
        let rekeyed = self
            .protocol
            .machines(self.now)
            .filter(|machine| machine.key_changed);
        warnings.extend(rekeyed.map(|machine| {
            format!("the key of {} has changed. Unless its owner set it up anew, someone else is using that name: compare keys with `presence members`.", machine.name)
        }));
        warnings
    }

    /// What is wrong on this machine, whatever the network does.
    pub fn local_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(error) = &self.links.error {
            warnings.push(format!("no live links: {error}"));
        }
        warnings.extend(match (&self.store.backlog_error, &self.store.error) {
            (Some(error), _) => Some(unsaved(error).to_string()),
            (None, Some(error)) => Some(format!(
                "cannot write to the store: {error}. Free some disk space; until then changes are shared but not kept."
            )),
            (None, None) => None,
        });
        let wants_links =
            self.settings.up && (self.settings.direct || !self.settings.relays.is_empty());
        if wants_links && self.protocol.has_stale_roster() {
            warnings.push("live links are off, because no fetch has shown for 7 days who is still a member. They return once `presence fetch` succeeds.".into());
        }
        if self.protocol.additions_dropped() > 0 {
            let dropped = count(self.protocol.additions_dropped(), "detail");
            warnings.push(format!("this machine has more to say than a record holds, and leaves out {dropped}. End the sessions that are no longer needed."));
        }
        let is_open = self.settings.up && self.settings.visibility == Visibility::Open;
        if is_open && self.checkouts.values().any(Checkout::asks_to_seal) {
            warnings.push("the settings say `sealed = true`, but this machine joined with --open. Run `presence up --sealed`.".into());
        }
        for (root, checkout) in self.checkouts {
            if let Err(error) = &checkout.policy {
                warnings.push(format!("{error} Until then no file names are shared, and only members see this machine's sessions."));
            }
            if let Some(error) = &checkout.scan_error {
                warnings.push(format!(
                    "changes in {} may be missed: {error}",
                    root.display()
                ));
            }
        }
        warnings.dedup();
        warnings
    }

    /// Worktrees share a committed file, so one checkout speaks for all.
    pub fn ignored_keys(&self) -> Vec<String> {
        let ignored = self
            .checkouts
            .values()
            .filter_map(|checkout| Some(&checkout.settings()?.ignored));
        ignored
            .rev()
            .max_by_key(|warnings| warnings.len())
            .cloned()
            .unwrap_or_default()
    }
}

pub fn unsaved(cause: &str) -> Error {
    Error::system(format!("cannot write to the store: {cause}"))
        .hint("Free some disk space; until then this machine publishes nothing.")
}

fn ref_warning(problem: Problem) -> Option<String> {
    Some(match problem {
        Problem::Fetch(_) | Problem::Push(_) => return None,
        Problem::UnreadableRef(name, _) if !name.is_plain() => format!(
            "the ref {name} is ignored, because its name has characters that no machine's name has. Remove it with `presence forget {name}`."
        ),
        Problem::UnreadableRef(name, RecordError::NewerFormat) => {
            format!("the ref {name} is in a newer format. Upgrade Presence to see that machine.")
        }
        Problem::UnreadableRef(name, error) => {
            format!(
                "the ref {name} is ignored, because {error}. If it stays so, remove it with `presence forget`."
            )
        }
        Problem::MalformedAgents(name, count) => {
            format!(
                "the ref {name} has malformed sessions ({count}), which are left out. Check the tool that writes it."
            )
        }
    })
}

/// The first few of `warnings`, and how many more `others` there are.
pub(super) fn capped(mut warnings: impl Iterator<Item = String>, others: &str) -> Vec<String> {
    let mut shown: Vec<_> = warnings.by_ref().take(MAX_OF_A_KIND).collect();
    let more = warnings.count();
    if more > 0 {
        shown.push(format!("{more} more {others}. See `presence members`."));
    }
    shown
}

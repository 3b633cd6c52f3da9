//! Warnings of what other versions of Presence say and this one cannot use.

use presence_link::Source;
use presence_proto::release::Release;
use presence_proto::room::{Machine, Origin, Skipped};

use super::View;
use super::links::shown;
use super::warnings::capped;
use crate::views::render::count;

impl View<'_> {
    pub(super) fn skipped(&self, machine: &Machine) -> Skipped {
        let Origin::Signed { key, .. } = machine.origin else {
            return Skipped::default();
        };
        let mut skipped = self.protocol.skipped(key);
        skipped.records += usize::from(self.links.skipped.contains(&Source::Machine(key)));
        skipped
    }

    /// One warning for each machine from which something that `matters` was skipped.
    pub fn skew_warnings(&self, matters: fn(Skipped) -> bool) -> Vec<String> {
        let warnings = self.protocol.machines(self.now).filter_map(|machine| {
            let skipped = Some(self.skipped(&machine)).filter(|skipped| matters(*skipped))?;
            Some(skew_warning(
                &machine.name.to_string(),
                machine.release()?,
                skipped,
            ))
        });
        capped(warnings, "machines say things that this version skips")
    }

    pub(super) fn relay_skew_warnings(&self) -> impl Iterator<Item = String> {
        self.relays().filter(|url| self.links.skipped.contains(&Source::Relay((*url).clone()))).map(|url| {
            format!(
                "the relay {} sent something that Presence {} skips. Upgrade Presence on this machine.",
                shown(url),
                Release::CURRENT
            )
        })
    }
}

pub(super) fn skew_warning(machine: &str, release: Release, skipped: Skipped) -> String {
    let mut lost = Vec::new();
    if skipped.state {
        lost.push("its sessions".to_owned());
    }
    if skipped.page {
        lost.push("its messages".to_owned());
    } else if skipped.entries > 0 {
        lost.push(format!("{} from it", count(skipped.entries, "message")));
    }
    if skipped.records + skipped.additions > 0 {
        lost.push("some details that it adds".to_owned());
    }
    let remedy = if release > Release::CURRENT {
        "Upgrade Presence on this machine."
    } else {
        "Ask its owner to install a released version, and to run `presence node stop`."
    };
    format!(
        "{machine} runs Presence {release}, and this machine's {} cannot read {}. {remedy}",
        Release::CURRENT,
        lost.join(" or ")
    )
}

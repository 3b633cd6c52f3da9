//! What a newcomer would otherwise have to read up: where the team is, which relay it uses, and whether
//! some of it runs Harnery.

use presence_proto::room::{Machine, Origin, Status};
use presence_proto::state::Visibility;
use presence_system::shell_word;
use url::Url;

use super::View;
use super::links::shown;
use crate::settings::parse_relay;

impl View<'_> {
    /// A fork's `origin` is a room of one. If anybody else is in it, the team does work there, and
    /// no hint is needed.
    pub fn upstream_hint(&self) -> Option<String> {
        let is_alone = self.protocol.own().fetched_at().is_some()
            && self.protocol.machines(self.now).next().is_none();
        let mut routes = self
            .checkouts
            .values()
            .filter_map(|checkout| checkout.route.as_ref());
        let upstream = routes.find_map(|route| route.upstream.as_ref())?;
        if !is_alone || self.settings.remote_was_chosen {
            return None;
        }
        Some(format!(
            "nobody else is on {}, which looks like a fork of {upstream}. If your team works there, run `presence up --remote upstream`. To stay here, run `presence up --remote origin`.",
            self.remote
        ))
    }

    /// Harnery has no keys, so it reads only open machines.
    pub fn harnery_hint(&self) -> Option<String> {
        if !self.is_sharing() || self.settings.visibility == Visibility::Open {
            return None;
        }
        let machine = self
            .protocol
            .machines(self.now)
            .find(|machine| matches!(machine.origin, Origin::Harnery(_)))?;
        Some(format!(
            "{} runs Harnery, which cannot see this machine while it is sealed. To let Harnery, and anyone else who can fetch, read your sessions, run `presence up --open`.",
            machine.name
        ))
    }

    /// Suggests the relay of a teammate whom no link reaches, and none of whose relays is ours.
    pub fn relay_hint(&self) -> Option<String> {
        let wants_none = self
            .settings
            .flags
            .relays
            .as_ref()
            .is_some_and(Vec::is_empty);
        if wants_none || !self.is_sharing() {
            return None;
        }
        let unlinked = self
            .protocol
            .machines(self.now)
            .filter(|machine| machine.status == Status::Recent);
        let (machine, theirs) = unlinked
            .filter_map(|machine| Some((machine.name, relays_of(&machine)?)))
            .filter(|(_, theirs)| match theirs[..] {
                [] => self.settings.relays.is_empty(),
                _ => !self.relays().any(|ours| theirs.contains(&announced(ours))),
            })
            .min_by_key(|(_, theirs)| theirs.is_empty())?;
        let Some(url) = theirs.first() else {
            return Some(format!(
                "{machine} uses a relay, and this machine does not. Once {machine} has fetched our key, `presence list` gives the command to use it too."
            ));
        };
        let flags = self
            .relays()
            .chain([url])
            .map(|url| format!(" --relay {}", shell_word(shown(url))));
        let consent = if self.settings.relay_token.is_some() {
            "If you trust it with your token"
        } else {
            "For live updates"
        };
        Some(format!(
            "{machine} uses the relay {}, and this machine does not. {consent}, run `presence up{}`. To do without relays, run `presence up --no-relay`.",
            shown(url),
            flags.collect::<String>()
        ))
    }
}

/// A relay's URL as teammates are told it. A query may hold a secret.
pub fn announced(relay: &Url) -> Url {
    let mut url = relay.clone();
    url.set_query(None);
    url.set_fragment(None);
    url
}

/// The relays that a machine announces. The list is empty for a sealed machine that has a relay,
/// and has yet to let us read which.
fn relays_of(machine: &Machine) -> Option<Vec<Url>> {
    let urls = machine
        .relays()?
        .into_iter()
        .filter_map(|url| parse_relay(url).ok());
    // A backtick would end the command that we quote.
    let urls: Vec<_> = urls
        .map(|url| announced(&url))
        .filter(|url| !url.as_str().contains('`'))
        .collect();
    if urls.is_empty() && machine.work.is_some() {
        return None;
    }
    Some(urls)
}

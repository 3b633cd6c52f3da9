//! How a room's links stand, and what to do about a relay that does not serve.

use std::collections::{BTreeMap, BTreeSet};

use presence_link::{RelayStatus, Source};
use presence_system::shell_word;
use url::Url;

use super::View;
use crate::api::{RelayState, RelaySummary};

#[derive(Default)]
pub struct LinkStatus {
    /// Why there is no endpoint.
    pub error: Option<String>,
    pub relays: BTreeMap<Url, RelayStatus>,
    pub relay_versions: BTreeMap<Url, String>,
    /// The peers and relays that have sent a message that this version cannot decode.
    pub skipped: BTreeSet<Source>,
}

impl<'a> View<'a> {
    pub fn relays(&self) -> impl Iterator<Item = &'a Url> {
        let is_sharing = self.is_sharing();
        self.settings.relays.iter().filter(move |_| is_sharing)
    }

    pub fn relay(&self, url: &Url) -> RelaySummary {
        let (state, problem) = match self.links.relays.get(url) {
            None => (RelayState::Connecting, None),
            Some(RelayStatus::Linked) => (RelayState::Linked, None),
            Some(RelayStatus::Stock) => (RelayState::Stock, None),
            Some(RelayStatus::Unreachable(why)) => (RelayState::Unreachable, Some(why.clone())),
            Some(RelayStatus::Refused(why)) => (RelayState::Refused, Some(why.clone())),
            Some(RelayStatus::AwaitsConsent) => (RelayState::Refused, Some(self.token_advice(url))),
        };
        RelaySummary {
            url: shown(url).into(),
            state,
            problem,
            version: self.links.relay_versions.get(url).cloned(),
        }
    }

    pub fn relay_advice(&self, relay: &Url) -> Option<String> {
        let url = shown(relay);
        match self.links.relays.get(relay)? {
            RelayStatus::AwaitsConsent => Some(self.token_advice(relay)),
            RelayStatus::Refused(why) => Some(format!(
                "the relay {url} refused this machine: {why}. Meanwhile git carries the updates."
            )),
            RelayStatus::Unreachable(why) => {
                let why = why.trim_end_matches('.');
                Some(format!(
                    "cannot reach the relay {url}: {why}. Meanwhile git carries the updates."
                ))
            }
            RelayStatus::Stock if !self.settings.direct => Some(format!(
                "{url} is a stock iroh relay, which only carries direct links. Run `presence up --direct`."
            )),
            RelayStatus::Stock | RelayStatus::Linked => None,
        }
    }

    fn token_advice(&self, relay: &Url) -> String {
        let flags = self
            .relays()
            .map(|url| format!(" --relay {}", shell_word(shown(url))));
        format!(
            "the relay {} is not given your token, because only the repository's settings name it, and it cannot show that it knows the token. If you trust it with the token, run `presence up{}`.",
            shown(relay),
            flags.collect::<String>()
        )
    }
}

pub(super) fn shown(url: &Url) -> &str {
    url.as_str().trim_end_matches('/')
}

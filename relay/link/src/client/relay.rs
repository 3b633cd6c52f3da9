//! One configured relay of either kind, and what the node was last told about it.

use std::sync::Arc;

use url::Url;

use super::endpoint::LinkError;
use super::event::{LinkEvent, RelayStatus};
use super::notice::Notice;
use super::shared::Shared;
use super::socket::is_https;

/// Why a relay is not linked. Each text is ready to be shown: see [`super::wording`].
#[derive(Debug)]
pub(super) enum Failure {
    Unreachable(String),
    Refused(String),
    AwaitsConsent,
}

impl From<LinkError> for Failure {
    fn from(error: LinkError) -> Self {
        Self::Unreachable(error.to_string())
    }
}

pub(super) struct Relay {
    pub shared: Arc<Shared>,
    pub url: Url,
    reported: Option<RelayStatus>,
    reported_version: Option<String>,
}

impl Relay {
    pub fn new(shared: Arc<Shared>, url: Url) -> Self {
        Self {
            shared,
            url,
            reported: None,
            reported_version: None,
        }
    }

    pub async fn report(&mut self, status: RelayStatus) {
        if self.reported.as_ref() != Some(&status) {
            self.reported = Some(status.clone());
            self.shared
                .emit(LinkEvent::Relay {
                    url: self.url.clone(),
                    status,
                })
                .await;
        }
    }

    pub fn report_version(&mut self, version: String) {
        let notice = Notice::RelayVersion {
            url: self.url.clone(),
            version: version.clone(),
        };
        if self.reported_version.as_ref() != Some(&version) && self.shared.notices.post(notice) {
            self.reported_version = Some(version);
        }
    }

    /// The token, for a relay that has not shown that it knows it. Only HTTPS can vouch for such a
    /// relay, and only for one that the user chose.
    pub fn token_without_proof(&self) -> Option<String> {
        let config = &self.shared.config;
        let is_vouched_for = is_https(&self.url) && !config.repository_relays.contains(&self.url);
        if is_vouched_for {
            config.token.clone()
        } else {
            None
        }
    }

    /// Whether there is a token that this relay gets only by showing that it knows it.
    pub fn withholds_token(&self) -> bool {
        self.shared.config.token.is_some() && self.token_without_proof().is_none()
    }

    /// The failure to report when a relay that cannot prove that it knows the token has refused us
    /// without it.
    pub fn refused_without_token(&self, over_http: String) -> Failure {
        if is_https(&self.url) {
            Failure::AwaitsConsent
        } else {
            Failure::Refused(over_http)
        }
    }
}

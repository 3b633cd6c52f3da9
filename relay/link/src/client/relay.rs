//! One configured relay of either kind, and what the node was last told about it.

use std::sync::Arc;

use iroh::{Endpoint, RelayConfig, Watcher};
use presence_proto::text::Line;
use url::Url;

use super::event::{LinkEvent, RelayStatus};
use super::notice::Notice;
use super::shared::Shared;
use crate::endpoint::LinkError;

/// Each text is ready to be shown: see [`super::wording`].
#[derive(Debug)]
pub(super) enum Failure {
    Unreachable(String),
    Refused(String),
}

impl From<LinkError> for Failure {
    fn from(error: LinkError) -> Self {
        Self::Unreachable(error.to_string())
    }
}

pub(super) struct Relay {
    pub shared: Arc<Shared>,
    pub url: Url,
    /// In a row.
    pub light_failures: u32,
    reported: Option<RelayStatus>,
    reported_version: Option<String>,
}

impl Relay {
    pub fn new(shared: Arc<Shared>, url: Url) -> Self {
        Self { shared, url, light_failures: 0, reported: None, reported_version: None }
    }

    pub async fn report(&mut self, status: RelayStatus) {
        if self.reported.as_ref() != Some(&status) {
            self.reported = Some(status.clone());
            self.shared.emit(LinkEvent::Relay { url: self.url.clone(), status }).await;
        }
    }

    pub fn report_version(&mut self, version: String) {
        let notice = Notice::RelayVersion { url: self.url.clone(), version: version.clone() };
        if self.reported_version.as_ref() != Some(&version) && self.shared.notices.post(notice) {
            self.reported_version = Some(version);
        }
    }

    pub fn with_token(&self, mut config: RelayConfig) -> RelayConfig {
        config.auth_token = self.shared.token_for(&self.url);
        config
    }
}

/// Resolves once the endpoint's iroh relay has turned it away.
pub(super) async fn denial(endpoint: &Endpoint) -> Line {
    let mut homes = endpoint.home_relay_status();
    loop {
        if let Some(reason) = homes.get().iter().find_map(|home| home.auth_denied_reason()) {
            return reason.into();
        }
        if homes.updated().await.is_err() {
            return std::future::pending().await;
        }
    }
}

//! A stock iroh relay holds no records. The node's endpoint joins it, so that peers can dial through it.

use std::sync::Arc;
use std::time::Duration;

use iroh::{Endpoint, RelayConfig, RelayUrl, Watcher};
use presence_proto::text::Line;
use tokio::time::{Instant, sleep};

use super::event::RelayStatus;
use super::relay::{Failure, Relay};
use super::socket::is_https;
use super::upkeep;
use super::wording::{stock_refusal, stock_refusal_over_http};

/// iroh probes a relay for up to three seconds before it joins.
const JOIN_TIMEOUT: Duration = Duration::from_secs(5);
/// A new endpoint ends the links of the old one, so while there are any, iroh's own redial gets this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Membership {
    /// The time since which the relay has answered HTTP while the endpoint could not join it.
    failing_since: Option<Instant>,
    /// After a first success or outage, iroh may be deep in its backoff, which only a new endpoint ends.
    may_be_stuck: bool,
}

impl Membership {
    /// Joins the relay, and returns when the endpoint is no longer on one.
    pub async fn hold(&mut self, relay: &mut Relay) -> Result<(), Failure> {
        let shared = relay.shared.clone();
        let url = RelayUrl::from(relay.url.clone());
        // Address discovery, which hole punching needs, exists only on relays with TLS.
        let mut config: RelayConfig = if is_https(&relay.url) {
            url.clone().into()
        } else {
            RelayConfig::new(url.clone(), None)
        };
        config.auth_token = relay.token_without_proof();
        let mut endpoints = upkeep::endpoints(&shared).await?;
        let endpoint = endpoints.borrow_and_update().clone();
        endpoint.insert_relay(url.clone(), Arc::new(config)).await;
        shared.stock_relays().insert(url);

        tokio::select! {
            () = until_joined(&endpoint, true) => {}
            _ = endpoints.changed() => return Ok(()),
            reason = denial(&endpoint) => {
                self.leave(relay).await;
                if relay.withholds_token() {
                    return Err(relay.refused_without_token(stock_refusal_over_http(&reason)));
                }
                return Err(Failure::Refused(stock_refusal(&reason)));
            }
            () = sleep(JOIN_TIMEOUT) => {
                let overdue = self.failing_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE;
                if overdue || (self.may_be_stuck && !shared.has_links()) {
                    *self = Self::default();
                    shared.rebuild.notify_one();
                    let _ = endpoints.changed().await;
                    return Ok(());
                }
                return Err(Failure::Unreachable(
                    "it answers, but no WebSocket gets through; let proxies on the way pass upgrades of /relay".into(),
                ));
            }
        }
        *self = Self {
            failing_since: None,
            may_be_stuck: true,
        };
        relay.report(RelayStatus::Stock).await;
        tokio::select! {
            () = until_joined(&endpoint, false) => {}
            _ = endpoints.changed() => {}
        }
        Ok(())
    }

    pub async fn leave(&mut self, relay: &Relay) {
        self.failing_since = None;
        let url = RelayUrl::from(relay.url.clone());
        if relay.shared.stock_relays().remove(&url)
            && let Some(endpoint) = relay.shared.endpoint()
        {
            endpoint.remove_relay(&url).await;
        }
    }
}

/// Resolves once the endpoint's iroh relay has turned it away.
async fn denial(endpoint: &Endpoint) -> Line {
    let mut homes = endpoint.home_relay_status();
    loop {
        if let Some(reason) = homes
            .get()
            .iter()
            .find_map(|home| home.auth_denied_reason())
        {
            return reason.into();
        }
        if homes.updated().await.is_err() {
            return std::future::pending().await;
        }
    }
}

async fn until_joined(endpoint: &Endpoint, wanted: bool) {
    let mut homes = endpoint.home_relay_status();
    while homes.get().iter().any(|home| home.is_connected()) != wanted {
        if homes.updated().await.is_err() {
            return std::future::pending().await;
        }
    }
}

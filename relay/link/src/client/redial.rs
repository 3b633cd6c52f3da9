//! Keeps one relay linked, for as long as the node runs.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use iroh::endpoint::Connection;
use iroh::{Endpoint, EndpointAddr, EndpointId, RelayConfig, TransportAddr, Watcher};
use presence_proto::link::{ALPN, Control, LinkEnd};
use presence_proto::relay::page::Page;
use presence_proto::text::Line;
use tokio::time::{Instant, sleep, timeout};
use tracing::debug;
use url::Url;

use super::discovery::{Found, discover, udp_addresses};
use super::shared::Shared;
use super::{LinkEvent, RelayStatus, proxy, socket, stock};
use crate::endpoint::{EndpointSpec, root_cause};
use crate::wire::{Wire, WireError};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// With the timeouts of one failing attempt, this stays within 15 s of the end of an outage.
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// A refusal lasts until a person acts.
const REFUSED_PAUSE: Duration = Duration::from_secs(30);
/// Several round trips to anywhere. A slower UDP path still gets its chance beside the tunnel.
const UDP_TIMEOUT: Duration = Duration::from_secs(1);
/// TCP, TLS, WebSocket and QUIC handshakes, one after the other.
const TUNNEL_TIMEOUT: Duration = Duration::from_secs(6);
const GREETING_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) enum Failure {
    Unreachable(String),
    Refused(Line),
}

/// One configured relay, and what the node was last told about it.
pub(super) struct Relay {
    pub shared: Arc<Shared>,
    pub url: Url,
    reported: Option<RelayStatus>,
}

pub(super) async fn keep_linked(shared: Arc<Shared>, url: Url) {
    let mut relay = Relay { shared, url, reported: None };
    let mut stock = stock::Membership::default();
    let mut pause = FIRST_PAUSE;
    loop {
        let started = Instant::now();
        let found = discover(&relay.url, relay.shared.endpoint().tls_config().clone()).await;
        if !matches!(found, Ok(Found::Stock)) {
            stock.leave(&relay).await;
        }
        let outcome = match found {
            Ok(Found::Presence(page)) => relay.link(page).await,
            Ok(Found::Stock) => stock.hold(&mut relay).await,
            Err(cause) => Err(Failure::Unreachable(cause)),
        };
        let held = outcome.is_ok() && started.elapsed() > LONGEST_PAUSE;
        pause = if held { FIRST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
        let wait = if matches!(outcome, Err(Failure::Refused(_))) { REFUSED_PAUSE } else { pause };
        match outcome {
            Ok(()) => {}
            Err(Failure::Unreachable(cause)) => relay.report(RelayStatus::Unreachable(cause)).await,
            Err(Failure::Refused(reason)) => relay.report(RelayStatus::Refused(reason.to_string())).await,
        }
        // Jitter keeps a whole team from returning in the same instant.
        sleep(wait.mul_f64(rand::random_range(0.5..1.0))).await;
    }
}

impl Relay {
    pub async fn report(&mut self, status: RelayStatus) {
        if self.reported.as_ref() != Some(&status) {
            self.reported = Some(status.clone());
            self.shared.emit(LinkEvent::Relay { url: self.url.clone(), status }).await;
        }
    }

    /// Returns when the link has ended.
    async fn link(&mut self, page: Page) -> Result<(), Failure> {
        let (wire, tunnel) = Box::pin(self.connect(page)).await?;
        self.report(RelayStatus::Linked).await;
        match self.shared.run_link(wire, LinkEnd::Relay, true, tunnel).await {
            Some(reason) => Err(Failure::Refused(reason)),
            None => Ok(()),
        }
    }

    async fn connect(&self, page: Page) -> Result<(Wire, Option<Endpoint>), Failure> {
        let addresses: Vec<SocketAddr> = match page.udp {
            Some(udp) => timeout(UDP_TIMEOUT, udp_addresses(&self.url, udp)).await.unwrap_or_default(),
            None => Vec::new(),
        };
        let key = EndpointId::from_bytes(&page.key.0)
            .map_err(|_| Failure::Unreachable("its page names no valid key; check the URL".into()))?;
        let target = EndpointAddr::from_parts(key, addresses.into_iter().map(TransportAddr::Ip));
        if !target.is_empty()
            && let Ok(Ok(connection)) =
                timeout(UDP_TIMEOUT, self.shared.endpoint().connect(target.clone(), ALPN)).await
        {
            return Ok((self.greet(connection).await?, None));
        }

        debug!(url = %self.url, "no UDP path to the relay; tunnelling");
        // A new endpoint each time, because iroh's own redial backs off too far and can get stuck.
        let spec = EndpointSpec {
            home: Some(self.shared.with_token(RelayConfig::new(self.url.clone().into(), None))),
            proxy: proxy::for_url(&self.url),
            ..socket::spec(&self.shared.config, 0)
        };
        let tunnel = spec.bind().await.map_err(|error| Failure::Unreachable(error.to_string()))?;
        let greeted = async { self.greet(self.connect_through(&tunnel, target).await?).await };
        match greeted.await {
            Ok(wire) => Ok((wire, Some(tunnel))),
            Err(failure) => {
                self.shared.tasks.spawn(socket::close(tunnel));
                Err(failure)
            }
        }
    }

    async fn connect_through(&self, tunnel: &Endpoint, target: EndpointAddr) -> Result<Connection, Failure> {
        let no_tunnel = |cause: &str| {
            Failure::Unreachable(format!(
                "its page loads, but neither UDP nor a WebSocket gets through ({cause}); \
                 let proxies on the way pass WebSocket upgrades of /relay"
            ))
        };
        let connecting = tunnel.connect(target.with_relay_url(self.url.clone().into()), ALPN);
        tokio::select! {
            connected = connecting => connected.map_err(|error| no_tunnel(&root_cause(&error))),
            reason = denial(tunnel) => Err(Failure::Refused(reason)),
            () = sleep(TUNNEL_TIMEOUT) => Err(no_tunnel("timed out")),
        }
    }

    async fn greet(&self, connection: Connection) -> Result<Wire, Failure> {
        let exchange = async {
            let mut wire = Wire::open(connection).await?;
            wire.writer.control(Control::Hello { token: self.shared.config.token.clone() }).await?;
            Ok((wire.reader.greeting().await?, wire))
        };
        let error = match timeout(GREETING_TIMEOUT, exchange).await.map_err(WireError::lost).flatten() {
            Ok((Control::Welcome, wire)) => return Ok(wire),
            Ok((Control::Refused(reason), _)) => return Err(Failure::Refused(reason)),
            Ok(_) => WireError::Unexpected,
            Err(error) => error,
        };
        Err(Failure::Unreachable(format!("it did not finish the greeting ({error}); check the relay's log")))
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

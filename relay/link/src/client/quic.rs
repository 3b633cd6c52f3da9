//! Makes a QUIC link to a Presence relay's own endpoint: by UDP, or else tunnelled through its HTTP port.
//!
//! It is for relays of version 0.1.0, and for networks on which no light link can be made.

use std::net::SocketAddr;
use std::time::Duration;

use iroh::endpoint::Connection;
use iroh::{Endpoint, EndpointAddr, EndpointId, RelayConfig, SecretKey, TransportAddr};
use presence_proto::identity::MachineKey;
use presence_proto::link::ALPN;
use presence_proto::relay::page::Udp;
use presence_proto::relay::pass::{Pass, hash_token};
use tokio::net::lookup_host;
use tokio::time::{sleep, timeout};
use tracing::debug;
use url::Url;

use super::discovery::Hub;
use super::hub::unfinished_greeting;
use super::relay::{Failure, Relay, denial};
use super::wording::{quoted, refusal};
use super::{proxy, socket, upkeep};
use crate::endpoint::{EndpointSpec, root_cause};
use crate::wire::{Wire, WireError};

/// Several round trips to anywhere. A slower UDP path still gets its chance beside the tunnel.
const UDP_TIMEOUT: Duration = Duration::from_secs(1);
/// TCP, TLS, WebSocket and QUIC handshakes, one after the other.
const TUNNEL_TIMEOUT: Duration = Duration::from_secs(6);

/// Also returns the endpoint of a tunnel.
pub(super) async fn connect(relay: &Relay, hub: &Hub) -> Result<(Wire, Option<Endpoint>), Failure> {
    let addresses: Vec<SocketAddr> = match hub.page.udp {
        Some(udp) => timeout(UDP_TIMEOUT, udp_addresses(&relay.url, udp)).await.unwrap_or_default(),
        None => Vec::new(),
    };
    let key = EndpointId::from_bytes(&hub.page.key.0)
        .map_err(|_| Failure::Unreachable("its page names no valid key; check the URL".into()))?;
    let target = EndpointAddr::from_parts(key, addresses.into_iter().map(TransportAddr::Ip));
    if !target.is_empty() {
        let endpoint = upkeep::endpoint(&relay.shared).await?;
        if let Ok(Ok(connection)) = timeout(UDP_TIMEOUT, endpoint.connect(target.clone(), ALPN)).await {
            return Ok((open(connection).await?, None));
        }
    }

    debug!(url = %relay.url, "no UDP path to the relay; tunnelling");
    let mut home = RelayConfig::new(relay.url.clone().into(), None);
    home.auth_token = tunnel_token(relay, hub);
    // A new endpoint each time, because iroh's own redial backs off too far and can get stuck.
    let spec = EndpointSpec {
        home: Some(home),
        proxy: proxy::for_url(&relay.url),
        ..socket::spec(&relay.shared.config, 0)
    };
    let tunnel = spec.bind().await?;
    match async { open(connect_through(relay, &tunnel, target).await?).await }.await {
        Ok(wire) => Ok((wire, Some(tunnel))),
        Err(failure) => {
            relay.shared.tasks.spawn(socket::close(tunnel));
            Err(failure)
        }
    }
}

/// It travels in an HTTP header, so only a relay that knows no better gets the token itself.
fn tunnel_token(relay: &Relay, hub: &Hub) -> Option<String> {
    let token = relay.shared.token_for(&relay.url)?;
    let key = MachineKey(*SecretKey::from_bytes(&relay.shared.config.secret).public().as_bytes());
    Some(if hub.offer.passes { Pass::new(key, &hash_token(&token)).to_string() } else { token })
}

/// Empty when the name does not resolve here, as is usual behind a proxy.
async fn udp_addresses(url: &Url, udp: Udp) -> Vec<SocketAddr> {
    if let Some(ip) = udp.ip {
        return vec![(ip, udp.port).into()];
    }
    let host = format!("{}:{}", url.host_str().unwrap_or_default(), udp.port);
    lookup_host(host).await.map(Iterator::collect).unwrap_or_default()
}

async fn connect_through(
    relay: &Relay,
    tunnel: &Endpoint,
    target: EndpointAddr,
) -> Result<Connection, Failure> {
    let no_tunnel = |cause: &str| {
        Failure::Unreachable(format!(
            "its page loads, but neither UDP nor a WebSocket gets through ({cause}); \
             let proxies on the way pass WebSocket upgrades of /link and /relay"
        ))
    };
    let connecting = tunnel.connect(target.with_relay_url(relay.url.clone().into()), ALPN);
    tokio::select! {
        connected = connecting => connected.map_err(|error| no_tunnel(&quoted(&root_cause(&error)))),
        reason = denial(tunnel) => Err(Failure::Refused(refusal(&reason))),
        () = sleep(TUNNEL_TIMEOUT) => Err(no_tunnel("timed out")),
    }
}

async fn open(connection: Connection) -> Result<Wire, Failure> {
    let opened = timeout(TUNNEL_TIMEOUT, Wire::open(connection)).await;
    opened.map_err(WireError::lost).flatten().map_err(unfinished_greeting)
}

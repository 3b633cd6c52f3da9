//! A link to a Presence relay's own endpoint: by UDP, or else tunnelled through its HTTP port.

use std::net::SocketAddr;
use std::time::Duration;

use iroh::endpoint::Connection;
use iroh::{Endpoint, EndpointAddr, EndpointId, RelayConfig, TransportAddr};
use presence_proto::link::{ALPN, Control};
use presence_proto::relay::page::Page;
use tokio::time::{sleep, timeout};
use tracing::debug;

use super::discovery::udp_addresses;
use super::event::RelayStatus;
use super::notice::Source;
use super::relay::{Failure, Relay, denial};
use super::wording::{quoted, refusal};
use super::{proxy, socket};
use crate::endpoint::{EndpointSpec, root_cause};
use crate::wire::{Wire, WireError};

/// Several round trips to anywhere. A slower UDP path still gets its chance beside the tunnel.
const UDP_TIMEOUT: Duration = Duration::from_secs(1);
/// TCP, TLS, WebSocket and QUIC handshakes, one after the other.
const TUNNEL_TIMEOUT: Duration = Duration::from_secs(6);
const GREETING_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns when the link has ended.
pub(super) async fn link(relay: &mut Relay, page: Page) -> Result<(), Failure> {
    let (wire, tunnel) = Box::pin(connect(relay, page)).await?;
    relay.report(RelayStatus::Linked).await;
    match relay.shared.run_link(wire, Source::Relay(relay.url.clone()), true, tunnel).await {
        Some(reason) => Err(Failure::Refused(refusal(&reason))),
        None => Ok(()),
    }
}

async fn connect(relay: &Relay, page: Page) -> Result<(Wire, Option<Endpoint>), Failure> {
    let addresses: Vec<SocketAddr> = match page.udp {
        Some(udp) => timeout(UDP_TIMEOUT, udp_addresses(&relay.url, udp)).await.unwrap_or_default(),
        None => Vec::new(),
    };
    let key = EndpointId::from_bytes(&page.key.0)
        .map_err(|_| Failure::Unreachable("its page names no valid key; check the URL".into()))?;
    let target = EndpointAddr::from_parts(key, addresses.into_iter().map(TransportAddr::Ip));
    if !target.is_empty()
        && let Ok(Ok(connection)) =
            timeout(UDP_TIMEOUT, relay.shared.endpoint().connect(target.clone(), ALPN)).await
    {
        return Ok((greet(relay, connection).await?, None));
    }

    debug!(url = %relay.url, "no UDP path to the relay; tunnelling");
    // A new endpoint each time, because iroh's own redial backs off too far and can get stuck.
    let spec = EndpointSpec {
        home: Some(relay.with_token(RelayConfig::new(relay.url.clone().into(), None))),
        proxy: proxy::for_url(&relay.url),
        ..socket::spec(&relay.shared.config, 0)
    };
    let tunnel = spec.bind().await.map_err(|error| Failure::Unreachable(error.to_string()))?;
    let greeted = async { greet(relay, connect_through(relay, &tunnel, target).await?).await };
    match greeted.await {
        Ok(wire) => Ok((wire, Some(tunnel))),
        Err(failure) => {
            relay.shared.tasks.spawn(socket::close(tunnel));
            Err(failure)
        }
    }
}

async fn connect_through(
    relay: &Relay,
    tunnel: &Endpoint,
    target: EndpointAddr,
) -> Result<Connection, Failure> {
    let no_tunnel = |cause: &str| {
        Failure::Unreachable(format!(
            "its page loads, but neither UDP nor a WebSocket gets through ({cause}); \
             let proxies on the way pass WebSocket upgrades of /relay"
        ))
    };
    let connecting = tunnel.connect(target.with_relay_url(relay.url.clone().into()), ALPN);
    tokio::select! {
        connected = connecting => connected.map_err(|error| no_tunnel(&quoted(&root_cause(&error)))),
        reason = denial(tunnel) => Err(Failure::Refused(refusal(&reason))),
        () = sleep(TUNNEL_TIMEOUT) => Err(no_tunnel("timed out")),
    }
}

async fn greet(relay: &Relay, connection: Connection) -> Result<Wire, Failure> {
    let exchange = async {
        let mut wire = Wire::open(connection).await?;
        wire.writer.control(Control::Hello { token: relay.shared.token_for(&relay.url) }).await?;
        Ok((wire.reader.greeting().await?, wire))
    };
    let error = match timeout(GREETING_TIMEOUT, exchange).await.map_err(WireError::lost).flatten() {
        Ok((Control::Welcome, wire)) => return Ok(wire),
        Ok((Control::Refused(reason), _)) => return Err(Failure::Refused(refusal(&reason))),
        Ok(_) => WireError::Unexpected,
        Err(error) => error,
    };
    // QUIC's errors repeat the reason with which the other end closed.
    let cause = if let WireError::Lost(cause) = &error { quoted(cause) } else { error.to_string() };
    Err(Failure::Unreachable(format!("it did not finish the greeting ({cause}); check the relay's log")))
}

//! Direct links between two nodes. They start with the same greeting as a link to a relay, but
//! without a token.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use iroh::endpoint::{Connection, Incoming, IncomingAddr};
use iroh::{Endpoint, EndpointAddr, EndpointId, TransportAddr};
use presence_proto::identity::MachineKey;
use presence_proto::link::{ALPN, Control};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tracing::debug;

use super::event::LinkEvent;
use super::notice::{Notice, Source};
use super::quic::{self, QuicWire};
use super::shared::Shared;
use super::upkeep;
use crate::wire::{ReadFrames, WireError, WriteFrames};

/// This leaves time for a few lost packets, and for joining a stock relay on the way.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) async fn dial(shared: Arc<Shared>, key: MachineKey, addresses: Vec<SocketAddr>) {
    match in_time(connect(&shared, key, addresses)).await {
        Ok(wire) => {
            shared.run_link(wire, Source::Machine(key), true).await;
        }
        Err(error) => {
            debug!(?key, %error, "dial failed");
            shared.emit(LinkEvent::DialFailed(key)).await;
        }
    }
}

async fn connect(
    shared: &Arc<Shared>,
    key: MachineKey,
    addresses: Vec<SocketAddr>,
) -> Result<QuicWire, WireError> {
    let id = EndpointId::from_bytes(&key.0).map_err(WireError::lost)?;
    let relays = shared
        .stock_relays()
        .clone()
        .into_iter()
        .map(TransportAddr::Relay);
    let peer = EndpointAddr::from_parts(
        id,
        addresses.into_iter().map(TransportAddr::Ip).chain(relays),
    );
    let endpoint = upkeep::endpoint(shared).await.map_err(WireError::lost)?;
    let connection = endpoint
        .connect(peer, ALPN)
        .await
        .map_err(WireError::lost)?;
    let mut wire = quic::open(connection).await?;
    wire.writer.control(Control::Hello { token: None }).await?;
    match wire.reader.greeting().await? {
        Control::Welcome => Ok(wire),
        _ => Err(WireError::Unexpected),
    }
}

/// Accepts links from other nodes until the endpoint closes.
pub(super) async fn accept(shared: &Arc<Shared>, endpoint: &Endpoint, inbound: &Arc<Semaphore>) {
    while let Some(incoming) = endpoint.accept().await {
        if !shared.accepts() {
            incoming.refuse();
            continue;
        }
        let Ok(permit) = inbound.clone().try_acquire_owned() else {
            incoming.refuse();
            continue;
        };
        let owner = shared.clone();
        shared.spawn(async move {
            match in_time(welcome(&owner, incoming)).await {
                Ok((wire, key)) => {
                    owner.run_link(wire, Source::Machine(key), false).await;
                }
                Err(error) => debug!(%error, "inbound link failed"),
            }
            drop(permit);
        });
    }
}

/// Completes the handshake of an admitted key, and refuses any other.
///
/// iroh offers our addresses as soon as it takes up a connection, before its own hooks can refuse.
/// It takes up a 0-RTT connection only once `handshake_completed` is polled after the handshake, so
/// the key is checked ahead of each poll. No early data is read.
async fn handshake(shared: &Shared, incoming: Incoming) -> Result<Connection, WireError> {
    let stranger = |id: EndpointId| {
        let key = MachineKey(*id.as_bytes());
        if shared.admits(key) { None } else { Some(key) }
    };
    let turn_away = |key| {
        shared.notices.post(Notice::StrangerDialled(key));
        Err(WireError::Lost(format!("{key} is not admitted")))
    };
    // A stock relay names the sender, so most strangers get no handshake at all.
    if let IncomingAddr::Relay { endpoint_id, .. } = incoming.remote_addr()
        && let Some(key) = stranger(endpoint_id)
    {
        incoming.refuse();
        return turn_away(key);
    }
    let early = incoming.accept().map_err(WireError::lost)?.into_0rtt();
    let proved_stranger = || {
        early
            .peer_identity()
            .and_then(|_| stranger(early.remote_id().ok()?))
    };
    let key = tokio::select! {
        biased;
        // This branch needs no waker, since the end of the handshake wakes the other one.
        key = poll_fn(|_| proved_stranger().map_or(Poll::Pending, Poll::Ready)) => key,
        completed = early.handshake_completed() => match proved_stranger() {
            Some(key) => key,
            None => return completed.map_err(WireError::lost),
        },
    };
    early.close(0u8.into(), b"");
    turn_away(key)
}

async fn welcome(shared: &Shared, incoming: Incoming) -> Result<(QuicWire, MachineKey), WireError> {
    let connection = handshake(shared, incoming).await?;
    let key = MachineKey(*connection.remote_id().as_bytes());
    let mut wire = quic::accept(connection).await?;
    let Control::Hello { .. } = wire.reader.greeting().await? else {
        return Err(WireError::Unexpected);
    };
    wire.writer.control(Control::Welcome).await?;
    Ok((wire, key))
}

async fn in_time<T>(handshake: impl Future<Output = Result<T, WireError>>) -> Result<T, WireError> {
    timeout(HANDSHAKE_TIMEOUT, Box::pin(handshake))
        .await
        .map_err(WireError::lost)?
}

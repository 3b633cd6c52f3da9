//! Links between two nodes. They greet as a node and a relay do, without a token.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use iroh::endpoint::Incoming;
use iroh::{Endpoint, EndpointAddr, EndpointId, TransportAddr};
use presence_proto::identity::MachineKey;
use presence_proto::link::{ALPN, Control, LinkEnd};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tracing::debug;

use super::LinkEvent;
use super::shared::Shared;
use crate::wire::{Wire, WireError};

/// Allows for a few lost packets, and for joining a stock relay on the way.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) async fn dial(shared: Arc<Shared>, key: MachineKey, addresses: Vec<SocketAddr>) {
    match in_time(connect(&shared, key, addresses)).await {
        Ok(wire) => drop(shared.run_link(wire, LinkEnd::Direct(key), true, None).await),
        Err(error) => {
            debug!(?key, %error, "dial failed");
            shared.emit(LinkEvent::DialFailed(key)).await;
        }
    }
}

async fn connect(shared: &Shared, key: MachineKey, addresses: Vec<SocketAddr>) -> Result<Wire, WireError> {
    let id = EndpointId::from_bytes(&key.0).map_err(WireError::lost)?;
    let relays = shared.stock_relays().clone().into_iter().map(TransportAddr::Relay);
    let peer = EndpointAddr::from_parts(id, addresses.into_iter().map(TransportAddr::Ip).chain(relays));
    let mut wire = Wire::open(shared.endpoint().connect(peer, ALPN).await.map_err(WireError::lost)?).await?;
    wire.writer.control(Control::Hello { token: None }).await?;
    match wire.reader.greeting().await? {
        Control::Welcome => Ok(wire),
        _ => Err(WireError::Unexpected),
    }
}

/// Returns when the endpoint closes.
pub(super) async fn accept(shared: &Arc<Shared>, endpoint: &Endpoint, inbound: &Arc<Semaphore>) {
    while let Some(incoming) = endpoint.accept().await {
        let Some(permit) = inbound.clone().try_acquire_owned().ok().filter(|_| shared.accepts()) else {
            incoming.refuse();
            continue;
        };
        let owner = shared.clone();
        shared.spawn(async move {
            match in_time(welcome(incoming)).await {
                Ok(wire) => {
                    let end = LinkEnd::Direct(wire.peer());
                    owner.run_link(wire, end, false, None).await;
                }
                Err(error) => debug!(%error, "inbound link failed"),
            }
            drop(permit);
        });
    }
}

async fn welcome(incoming: Incoming) -> Result<Wire, WireError> {
    let mut wire = Wire::accept(incoming.await.map_err(WireError::lost)?).await?;
    let Control::Hello { .. } = wire.reader.greeting().await? else { return Err(WireError::Unexpected) };
    wire.writer.control(Control::Welcome).await?;
    Ok(wire)
}

async fn in_time(handshake: impl Future<Output = Result<Wire, WireError>>) -> Result<Wire, WireError> {
    timeout(HANDSHAKE_TIMEOUT, Box::pin(handshake)).await.map_err(WireError::lost)?
}

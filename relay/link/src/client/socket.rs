//! The node's UDP endpoint: bound, watched for new addresses, and rebuilt on request.

use std::sync::Arc;
use std::time::Duration;

use iroh::{Endpoint, Watcher};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::shared::{Shared, is_https};
use super::{Bound, CLOSE_TIMEOUT, LinkConfig, LinkEvent, direct, proxy};
use crate::endpoint::{EndpointSpec, LinkError, Sockets};

/// Twice the direct links of a room, since both sides may dial at once.
const MAX_INBOUND: usize = 64;
/// The pause between attempts to replace a closed endpoint.
const REBIND_PAUSE: Duration = Duration::from_secs(2);

pub(super) fn spec(config: &LinkConfig, port: u16) -> EndpointSpec {
    let proxy = config.relays.iter().find_map(proxy::for_url);
    EndpointSpec {
        secret: config.secret,
        sockets: Sockets::new(config.bind, port),
        home: None,
        https: config.relays.iter().chain(&proxy).any(is_https),
        proxy,
    }
}

pub(super) async fn bind(config: &LinkConfig, port: Option<u16>) -> Result<Endpoint, LinkError> {
    if let Some(port) = port
        && let Ok(endpoint) = spec(config, port).bind().await
    {
        return Ok(endpoint);
    }
    spec(config, 0).bind().await
}

pub(super) fn bound(endpoint: &Endpoint) -> Bound {
    Bound {
        // IPv4 sorts first, and is the socket that must exist.
        port: endpoint.bound_sockets().into_iter().min().map_or(0, |socket| socket.port()),
        addresses: endpoint.addr().ip_addrs().copied().collect(),
    }
}

pub(super) async fn close(endpoint: Endpoint) {
    let _ = timeout(CLOSE_TIMEOUT, endpoint.close()).await;
}

/// Accepts links and reports addresses, on whichever endpoint is current.
pub(super) async fn keep(shared: Arc<Shared>) {
    let inbound = Arc::new(Semaphore::new(MAX_INBOUND));
    let mut reported = bound(&shared.endpoint());
    loop {
        let endpoint = shared.endpoint();
        tokio::select! {
            () = direct::accept(&shared, &endpoint, &inbound) => {}
            () = report_addresses(&shared, &endpoint, &mut reported) => {}
            () = shared.rebuild.notified() => {}
        }
        info!("replacing an endpoint that stays down");
        close(endpoint).await;
        let replacement = loop {
            match bind(&shared.config, Some(reported.port)).await {
                Ok(endpoint) => break endpoint,
                Err(error) => warn!(%error, "cannot replace the endpoint"),
            }
            sleep(REBIND_PAUSE).await;
        };
        shared.endpoint.send_replace(replacement);
    }
}

async fn report_addresses(shared: &Shared, endpoint: &Endpoint, reported: &mut Bound) {
    let mut addresses = endpoint.watch_addr();
    loop {
        let current = bound(endpoint);
        if current != *reported {
            shared.emit(LinkEvent::Bound(current.clone())).await;
            *reported = current;
        }
        if addresses.updated().await.is_err() {
            return;
        }
    }
}

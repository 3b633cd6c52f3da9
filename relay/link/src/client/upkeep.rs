//! The node's UDP endpoint: it accepts links, is watched for new addresses, and is rebuilt on request.

use std::sync::Arc;
use std::time::Duration;

use iroh::{Endpoint, Watcher};
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tracing::{info, warn};

use super::direct;
use super::event::{Bound, LinkEvent};
use super::shared::Shared;
use super::socket::{bind, bound, close};

/// Twice the direct links of a room, since both sides may dial at once.
const MAX_INBOUND: usize = 64;
/// The pause between attempts to replace a closed endpoint.
const REBIND_PAUSE: Duration = Duration::from_secs(2);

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

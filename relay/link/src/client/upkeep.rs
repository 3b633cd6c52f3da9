//! The node's UDP endpoint: it accepts links, is watched for new addresses, and is rebuilt on request.

use std::sync::Arc;
use std::time::Duration;

use iroh::{Endpoint, Watcher};
use tokio::sync::{Semaphore, watch};
use tokio::time::sleep;
use tracing::{info, warn};

use super::direct;
use super::endpoint::LinkError;
use super::event::{Bound, LinkEvent};
use super::shared::Shared;
use super::socket::{bind, bound, close};

/// Twice the direct links of a room, since both sides may dial at once.
const MAX_INBOUND: usize = 64;
/// The pause between attempts to replace a closed endpoint.
const REBIND_PAUSE: Duration = Duration::from_secs(2);

/// Returns a watch on the endpoint, which follows its replacements. The first call binds it.
pub(super) async fn endpoints(
    shared: &Arc<Shared>,
) -> Result<watch::Receiver<Endpoint>, LinkError> {
    let first = async || {
        let endpoint = Box::pin(bind(&shared.config, shared.config.port)).await?;
        Ok(start_upkeep(shared, endpoint, None))
    };
    Ok(shared.endpoint.get_or_try_init(first).await?.subscribe())
}

pub(super) async fn endpoint(shared: &Arc<Shared>) -> Result<Endpoint, LinkError> {
    Ok(endpoints(shared).await?.borrow().clone())
}

/// Takes over an endpoint that was bound at the start. Its first addresses are not reported, since
/// the node asks for them itself.
pub(super) fn adopt(shared: &Arc<Shared>, endpoint: Endpoint) {
    let known = Some(bound(&endpoint));
    shared
        .endpoint
        .set(start_upkeep(shared, endpoint, known))
        .expect("it is the first");
}

fn start_upkeep(
    shared: &Arc<Shared>,
    endpoint: Endpoint,
    reported: Option<Bound>,
) -> watch::Sender<Endpoint> {
    let current = watch::Sender::new(endpoint);
    shared.spawn(keep(shared.clone(), current.clone(), reported));
    current
}

/// Accepts links and reports addresses, on whichever endpoint is current.
async fn keep(shared: Arc<Shared>, current: watch::Sender<Endpoint>, mut reported: Option<Bound>) {
    let inbound = Arc::new(Semaphore::new(MAX_INBOUND));
    loop {
        let endpoint = current.borrow().clone();
        tokio::select! {
            () = direct::accept(&shared, &endpoint, &inbound) => {}
            () = report_addresses(&shared, &endpoint, &mut reported) => {}
            () = shared.rebuild.notified() => {}
        }
        info!("replacing an endpoint that stays down");
        close(endpoint).await;
        let replacement = loop {
            match bind(&shared.config, reported.as_ref().map(|bound| bound.port)).await {
                Ok(endpoint) => break endpoint,
                Err(error) => warn!(%error, "cannot replace the endpoint"),
            }
            sleep(REBIND_PAUSE).await;
        };
        current.send_replace(replacement);
    }
}

async fn report_addresses(shared: &Shared, endpoint: &Endpoint, reported: &mut Option<Bound>) {
    let mut addresses = endpoint.watch_addr();
    loop {
        let current = bound(endpoint);
        if reported.as_ref() != Some(&current) {
            shared.emit(LinkEvent::Bound(current.clone())).await;
            *reported = Some(current);
        }
        if addresses.updated().await.is_err() {
            return;
        }
    }
}

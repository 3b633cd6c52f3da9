//! Keeps one relay linked, for as long as the node runs.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use url::Url;

use super::discovery::{RelayKind, discover};
use super::event::RelayStatus;
use super::relay::{Failure, Relay};
use super::shared::Shared;
use super::{hub, stock};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// This pause and the timeouts of one failing attempt together bring a node back within 15 s of the
/// end of an outage.
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// The pause after a refusal is long, since a refusal lasts until a person acts.
const REFUSED_PAUSE: Duration = Duration::from_secs(30);

pub(super) async fn keep_linked(shared: Arc<Shared>, url: Url) {
    let mut relay = Relay::new(shared, url);
    let mut stock = stock::Membership::default();
    let mut pause = FIRST_PAUSE;
    loop {
        let started = Instant::now();
        let found = Box::pin(discover(&relay.url, &relay.shared.tls)).await;
        if !matches!(found, Ok(RelayKind::Stock)) {
            stock.leave(&relay).await;
        }
        let outcome = match found {
            Ok(RelayKind::Presence(page)) => {
                relay.report_version(page.version.clone());
                hub::link(&mut relay, page).await
            }
            Ok(RelayKind::Stock) => Box::pin(stock.hold(&mut relay)).await,
            Err(cause) => Err(Failure::Unreachable(cause)),
        };
        let held = outcome.is_ok() && started.elapsed() > LONGEST_PAUSE;
        pause = if held {
            FIRST_PAUSE
        } else {
            LONGEST_PAUSE.min(pause * 2)
        };
        let is_refused = matches!(outcome, Err(Failure::Refused(_) | Failure::AwaitsConsent));
        let wait = if is_refused { REFUSED_PAUSE } else { pause };
        match outcome {
            Ok(()) => {}
            Err(Failure::Unreachable(cause)) => relay.report(RelayStatus::Unreachable(cause)).await,
            Err(Failure::Refused(reason)) => relay.report(RelayStatus::Refused(reason)).await,
            Err(Failure::AwaitsConsent) => relay.report(RelayStatus::AwaitsConsent).await,
        }
        // Jitter keeps a whole team from returning in the same instant.
        sleep(wait.mul_f64(rand::random_range(0.5..1.0))).await;
    }
}

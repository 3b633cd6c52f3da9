//! A link to a Presence relay: the light link, or else the QUIC link that version 0.1.0 has.

use std::time::Duration;

use iroh::Endpoint;
use presence_proto::link::Control;
use tokio::time::timeout;
use tracing::info;

use super::discovery::Hub;
use super::event::RelayStatus;
use super::light::{self, Obstacle};
use super::notice::Source;
use super::relay::{Failure, Relay};
use super::wording::{quoted, refusal};
use super::{quic, socket};
use crate::wire::{Wire, WireError};

const GREETING_TIMEOUT: Duration = Duration::from_secs(5);
/// A QUIC link costs the relay ten times as much for as long as it lasts, so one mishap is no reason for it.
const LIGHT_ATTEMPTS: u32 = 3;

/// Returns when the link has ended.
pub(super) async fn link(relay: &mut Relay, hub: Hub) -> Result<(), Failure> {
    let (mut wire, tunnel) = Box::pin(connect(relay, &hub)).await?;
    if let Err(failure) = Box::pin(greet(relay, &mut wire)).await {
        if let Some(tunnel) = tunnel {
            relay.shared.tasks.spawn(socket::close(tunnel));
        }
        return Err(failure);
    }
    relay.light_failures = 0;
    relay.report(RelayStatus::Linked).await;
    match relay.shared.run_link(wire, Source::Relay(relay.url.clone()), true, tunnel).await {
        Some(reason) => Err(Failure::Refused(refusal(&reason))),
        None => Ok(()),
    }
}

/// Also returns an endpoint that exists for this link alone.
async fn connect(relay: &mut Relay, hub: &Hub) -> Result<(Wire, Option<Endpoint>), Failure> {
    let may_use_quic = hub.offer.quic && relay.shared.allows_quic();
    if let Some(key) = hub.offer.light {
        let obstacle = match light::connect(relay, &hub.base, key).await {
            Ok(wire) => {
                relay.light_failures = 0;
                return Ok((wire, None));
            }
            Err(obstacle) => obstacle,
        };
        relay.light_failures = match obstacle {
            Obstacle::Crowded => 0,
            Obstacle::Broken(_) => LIGHT_ATTEMPTS.min(relay.light_failures + 1),
            Obstacle::Barred(_) => LIGHT_ATTEMPTS,
        };
        let failure = Failure::from(obstacle);
        if !may_use_quic || relay.light_failures < LIGHT_ATTEMPTS {
            return Err(failure);
        }
        info!(url = %relay.url, ?failure, "no light link; trying QUIC");
    } else if !may_use_quic {
        return Err(Failure::Unreachable(
            "it offers only QUIC links, which `relay_quic = false` rules out; \
             remove that setting and run `presence up`, or ask the operator for the light link"
                .into(),
        ));
    }
    quic::connect(relay, hub).await
}

async fn greet(relay: &Relay, wire: &mut Wire) -> Result<(), Failure> {
    let exchange = async {
        wire.writer.control(Control::Hello { token: relay.shared.token_for(&relay.url) }).await?;
        wire.reader.greeting().await
    };
    let error = match timeout(GREETING_TIMEOUT, exchange).await.map_err(WireError::lost).flatten() {
        Ok(Control::Welcome) => return Ok(()),
        Ok(Control::Refused(reason)) => return Err(Failure::Refused(refusal(&reason))),
        Ok(_) => WireError::Unexpected,
        Err(error) => error,
    };
    Err(unfinished_greeting(error))
}

pub(super) fn unfinished_greeting(error: WireError) -> Failure {
    // QUIC's errors repeat the reason with which the other end closed.
    let cause = if let WireError::Lost(cause) = &error { quoted(cause) } else { error.to_string() };
    Failure::Unreachable(format!("it did not finish the greeting ({cause}); check the relay's log"))
}

//! Accepts nodes' links, and runs each from its greeting to its end.

use std::sync::Arc;
use std::time::Duration;

use iroh::Endpoint;
use iroh::endpoint::{Incoming, IncomingAddr};
use presence_link::wire::{Reader, Wire, WireError};
use presence_proto::link::{Control, LinkId, Message};
use presence_proto::record::RecordError;
use presence_proto::relay::{Input, Refusal};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tracing::{debug, info};

use crate::admission::{Admission, Seat, Source};
use crate::hub::Hub;
use crate::metrics::Metrics;
use crate::tokens::{Credential, Tokens};
use crate::tunnel::Tunnel;

/// A node gives up sooner.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// Refusing with a reason takes a handshake. Beyond this many at once, a node is refused without one.
const MAX_EXPLAINED_REFUSALS: usize = 64;

pub type Observer = Box<dyn Fn(&[u8]) + Send + Sync>;

pub struct Acceptor {
    pub hub: Arc<Hub>,
    pub tokens: Arc<Tokens>,
    pub tunnel: Tunnel,
    pub admission: Arc<Admission>,
    pub metrics: Arc<Metrics>,
    pub observer: Observer,
}

/// What a handshake occupies while it runs.
enum Place {
    Seated(#[expect(dead_code, reason = "held for its drop")] Seat),
    TurnedAway(Refusal, #[expect(dead_code, reason = "held for its drop")] OwnedSemaphorePermit),
}

impl Acceptor {
    pub async fn accept(self: Arc<Self>, endpoint: Endpoint, links: TaskTracker) {
        let explanations = Arc::new(Semaphore::new(MAX_EXPLAINED_REFUSALS));
        while let Some(incoming) = endpoint.accept().await {
            let source = match incoming.remote_addr() {
                IncomingAddr::Relay { endpoint_id, .. } => match self.tunnel.address_of(endpoint_id) {
                    Some(address) => Source::tunnel(address),
                    None => {
                        incoming.ignore();
                        continue;
                    }
                },
                IncomingAddr::Ip(address) if incoming.remote_addr_validated() => {
                    Source::address(address.ip())
                }
                // One more round trip, so that a forged sender cannot use up another address's seats.
                _ => {
                    let _ = incoming.retry();
                    continue;
                }
            };
            let place = match (self.admission.admit(source), explanations.clone().try_acquire_owned()) {
                (Ok(seat), _) => Place::Seated(seat),
                (Err(refusal), Ok(permit)) => Place::TurnedAway(refusal, permit),
                (Err(_), Err(_)) => {
                    incoming.refuse();
                    continue;
                }
            };
            links.spawn(self.clone().serve(Box::new(incoming), source, place));
        }
    }

    async fn serve(self: Arc<Self>, incoming: Box<Incoming>, source: Source, place: Place) {
        // Boxed, so that a link does not carry its handshake's memory for life.
        let (mut wire, credential) = match timeout(GREETING_TIMEOUT, Box::pin(greet(*incoming))).await {
            Ok(Ok(greeted)) => greeted,
            Ok(Err(error)) => return debug!(?source, %error, "greeting failed"),
            Err(_) => return debug!(?source, "greeting timed out"),
        };
        let verdict = match &place {
            Place::Seated(_) => self.tokens.check(credential),
            Place::TurnedAway(refusal, _) => Err(*refusal),
        };
        match verdict {
            Ok(()) => self.run(wire, source, credential).await,
            Err(refusal) => {
                self.metrics.refused(wire.peer(), refusal);
                let explain = async {
                    if wire.writer.control(Control::Refused(refusal.to_string().into())).await.is_ok() {
                        wire.writer.finish().await;
                    }
                };
                let _ = timeout(GREETING_TIMEOUT, explain).await;
            }
        }
    }

    async fn run(&self, wire: Wire, source: Source, credential: Credential) {
        let key = wire.peer();
        let Wire { mut reader, mut writer } = wire;
        info!(?key, ?source, "link up");
        let Some((joined, queue)) = self.hub.join(key, source) else { return };
        let link = joined.link;
        let reading = async {
            let refusal = tokio::select! {
                Err(error) = self.read(link, &mut reader) => match error {
                    WireError::Lost(_) => return,
                    _ => Refusal::BadMessage,
                },
                refusal = self.tokens.revocation(credential) => refusal,
            };
            self.hub.handle(Input::Refuse { link, refusal });
            // The writer ends the link once the refusal is delivered.
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = reading => {}
            () = queue.write_to(&mut writer, || self.hub.handle(Input::Flushed { link })) => {}
        }
        drop(joined);
        info!(?key, "link down");
    }

    async fn read(&self, link: LinkId, reader: &mut Reader) -> Result<std::convert::Infallible, WireError> {
        loop {
            let frame = reader.frame().await?;
            (self.observer)(&frame);
            self.metrics.received_bytes.inc_by(frame.len() as u64);
            let (message, skipped) = Message::decode_counting(&frame)?;
            // The sender must be told when its state is lost. Git still carries an added record.
            if skipped.oversize > 0 {
                return Err(RecordError::TooLarge.into());
            }
            self.metrics.unreadable_additions.inc_by(skipped.added as u64);
            if let Some(message) = message {
                self.hub.handle(Input::Received { link, message });
            }
            // QUIC streams do not yield by themselves, and one busy sender must not hold a thread.
            tokio::task::consume_budget().await;
        }
    }
}

async fn greet(incoming: Incoming) -> Result<(Wire, Credential), WireError> {
    let mut wire = Wire::accept(incoming.await.map_err(WireError::lost)?).await?;
    match wire.reader.greeting().await? {
        Control::Hello { token } => Ok((wire, Credential::new(token.as_deref()))),
        _ => Err(WireError::Unexpected),
    }
}

//! Runs each link, of any kind, from its greeting to its end.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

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

/// A node gives up sooner.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// Refusing with a reason takes a handshake. Beyond this many at once, a node is refused without one.
pub const MAX_EXPLAINED_REFUSALS: usize = 64;

pub type Observer = Box<dyn Fn(&[u8]) + Send + Sync>;
type Handshake = Pin<Box<dyn Future<Output = Result<Wire, WireError>> + Send>>;

pub struct Acceptor {
    pub hub: Arc<Hub>,
    pub tokens: Arc<Tokens>,
    pub admission: Arc<Admission>,
    pub explanations: Arc<Semaphore>,
    pub metrics: Arc<Metrics>,
    pub observer: Observer,
    pub links: TaskTracker,
}

/// What a link occupies, from the start of its handshake.
pub struct Place {
    source: Source,
    seat: Result<Seat, (Refusal, OwnedSemaphorePermit)>,
}

impl Acceptor {
    /// `None` if the link is to be refused without a handshake.
    pub fn place(&self, source: Source) -> Option<Place> {
        let seat = match self.admission.admit(source) {
            Ok(seat) => Ok(seat),
            Err(refusal) => {
                let Ok(permit) = self.explanations.clone().try_acquire_owned() else {
                    let reason = self.metrics.count_refusal(refusal);
                    debug!(?source, reason, "link refused");
                    return None;
                };
                Err((refusal, permit))
            }
        };
        Some(Place { source, seat })
    }

    pub fn spawn(
        self: &Arc<Self>,
        place: Place,
        handshake: impl Future<Output = Result<Wire, WireError>> + Send + 'static,
    ) {
        let (acceptor, handshake) = (self.clone(), Box::pin(handshake));
        self.links.spawn(async move {
            // Boxed, so that a link does not carry its greeting's memory for life.
            if let Some((wire, credential)) = &mut Box::pin(acceptor.admit(&place, handshake)).await {
                acceptor.run(wire, place.source, *credential).await;
            }
        });
    }

    async fn admit(&self, place: &Place, handshake: Handshake) -> Option<(Wire, Credential)> {
        let greeted = timeout(GREETING_TIMEOUT, greet(handshake)).await.map_err(WireError::lost).flatten();
        let note_failure = |error: &WireError| {
            self.metrics.failed_greetings.inc();
            debug!(source = ?place.source, %error, "greeting failed");
        };
        let (mut wire, credential) = greeted.inspect_err(note_failure).ok()?;
        let verdict = match &place.seat {
            Ok(_) => self.tokens.check(credential),
            Err((refusal, _)) => Err(*refusal),
        };
        let Err(refusal) = verdict else { return Some((wire, credential)) };
        self.metrics.refused(wire.peer(), refusal);
        let explain = async {
            if wire.writer.control(Control::Refused(refusal.to_string().into())).await.is_ok() {
                wire.writer.finish().await;
            }
        };
        let _ = timeout(GREETING_TIMEOUT, explain).await;
        None
    }

    async fn run(&self, wire: &mut Wire, source: Source, credential: Credential) {
        let key = wire.peer();
        let Wire { reader, writer } = wire;
        info!(?key, ?source, "link up");
        let Some((joined, queue)) = self.hub.join(key, source) else { return };
        let link = joined.link;
        let reading = async {
            let refusal = tokio::select! {
                Err(error) = self.read(link, reader) => match error {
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
            // First, or a sender that never pauses would use up the task's turn, and outlast its refusal.
            () = queue.write_to(writer, || self.hub.handle(Input::Flushed { link })) => {}
            () = reading => {}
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
            // Reading from a buffer does not yield, and one busy sender must not hold a thread.
            tokio::task::consume_budget().await;
        }
    }
}

async fn greet(handshake: Handshake) -> Result<(Wire, Credential), WireError> {
    let mut wire = handshake.await?;
    match wire.reader.greeting().await? {
        Control::Hello { token } => Ok((wire, Credential::new(token.as_deref()))),
        _ => Err(WireError::Unexpected),
    }
}

//! Runs each link from its greeting to its end.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use presence_link::wire::light::{Accepted, Reader};
use presence_link::wire::{ReadFrames, Wire, WireError, WriteFrames};
use presence_proto::link::{Control, LinkId, Message};
use presence_proto::record::RecordError;
use presence_proto::relay::token::TokenHash;
use presence_proto::relay::{Input, Refusal};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tracing::{debug, info};

use crate::admission::{Admission, Slot};
use crate::hub::Hub;
use crate::metrics::Metrics;
use crate::tokens::{Credential, Tokens};

/// This is longer than a node waits for a greeting.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// Refusing with a reason takes a handshake. Beyond this many at once, a node is refused without one.
pub const MAX_EXPLAINED_REFUSALS: usize = 64;

pub type Observer = Box<dyn Fn(&[u8]) + Send + Sync>;
type Handshake = Pin<Box<dyn Future<Output = Result<Accepted, WireError>> + Send>>;

pub struct Acceptor {
    pub hub: Arc<Hub>,
    pub tokens: Arc<Tokens>,
    pub admission: Arc<Admission>,
    pub explanations: Arc<Semaphore>,
    pub metrics: Arc<Metrics>,
    pub observer: Observer,
    pub links: TaskTracker,
}

/// A link that has been counted against the limits, from the start of its handshake.
pub struct Arrival {
    address: IpAddr,
    /// A link over a limit holds its refusal instead, with a permit to explain it.
    slot: Result<Slot, (Refusal, OwnedSemaphorePermit)>,
}

impl Acceptor {
    /// Counts a new link, or returns `None` if it must be refused without a handshake.
    pub fn arrive(&self, address: IpAddr) -> Option<Arrival> {
        let slot = match self.admission.admit(address) {
            Ok(slot) => Ok(slot),
            Err(refusal) => {
                let Ok(permit) = self.explanations.clone().try_acquire_owned() else {
                    let reason = self.metrics.count_refusal(refusal);
                    debug!(%address, reason, "link refused");
                    return None;
                };
                Err((refusal, permit))
            }
        };
        Some(Arrival { address, slot })
    }

    pub fn spawn(
        self: &Arc<Self>,
        arrival: Arrival,
        handshake: impl Future<Output = Result<Accepted, WireError>> + Send + 'static,
    ) {
        let acceptor = self.clone();
        let handshake = Box::pin(handshake);
        self.links.spawn(async move {
            // The future is boxed, so that a link holds its greeting's memory only while it greets.
            if let Some((accepted, credential)) =
                &mut Box::pin(acceptor.admit(&arrival, handshake)).await
            {
                acceptor.run(accepted, arrival.address, *credential).await;
            }
        });
    }

    async fn admit(
        &self,
        arrival: &Arrival,
        handshake: Handshake,
    ) -> Option<(Accepted, Credential)> {
        let greeted = timeout(GREETING_TIMEOUT, self.greet(handshake))
            .await
            .map_err(WireError::lost)
            .flatten();
        let note_failure = |error: &WireError| {
            self.metrics.failed_greetings.inc();
            debug!(address = %arrival.address, %error, "greeting failed");
        };
        let (mut accepted, credential) = greeted.inspect_err(note_failure).ok()?;
        let verdict = match &arrival.slot {
            Ok(_) => self.tokens.check(credential),
            Err((refusal, _)) => Err(*refusal),
        };
        let Err(refusal) = verdict else {
            return Some((accepted, credential));
        };
        self.metrics.refused(accepted.peer, refusal);
        let writer = &mut accepted.wire.writer;
        let explain = async {
            let message = Control::Refused(refusal.to_string().into());
            if writer.control(message).await.is_ok() {
                writer.finish().await;
            }
        };
        let _ = timeout(GREETING_TIMEOUT, explain).await;
        None
    }

    async fn greet(&self, handshake: Handshake) -> Result<(Accepted, Credential), WireError> {
        let mut accepted = handshake.await?;
        let Wire { reader, writer } = &mut accepted.wire;
        let mut greeting = reader.greeting().await?;
        let mut credential = Credential::Missing;
        if let Control::Challenge(challenge) = greeting {
            let proofs = self.tokens.prove(challenge, accepted.binding);
            writer.control(Control::Proofs(proofs)).await?;
            greeting = reader.greeting().await?;
            credential = Credential::Withheld;
        }
        let Control::Hello { token } = greeting else {
            return Err(WireError::Unexpected);
        };
        if let Some(token) = token {
            credential = Credential::Token(TokenHash::of(&token));
        }
        Ok((accepted, credential))
    }

    async fn run(&self, accepted: &mut Accepted, address: IpAddr, credential: Credential) {
        let key = accepted.peer;
        let Wire { reader, writer } = &mut accepted.wire;
        info!(?key, %address, "link up");
        let Some((joined, queue)) = self.hub.join(key) else {
            return;
        };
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
            // Writing comes first. Otherwise a sender that never pauses would use up the task's
            // turn, and never be sent its refusal.
            () = queue.write_to(writer, || self.hub.handle(Input::Flushed { link })) => {}
            () = reading => {}
        }
        drop(joined);
        info!(?key, "link down");
    }

    async fn read(
        &self,
        link: LinkId,
        reader: &mut Reader,
    ) -> Result<std::convert::Infallible, WireError> {
        loop {
            let frame = reader.frame().await?;
            (self.observer)(&frame);
            self.metrics.received_bytes.inc_by(frame.len() as u64);
            let (message, skipped) = Message::decode(&frame)?;
            // The sender must be told when its state is lost. A dropped addition needs no refusal,
            // since git still carries it.
            if skipped.oversize > 0 {
                return Err(RecordError::TooLarge.into());
            }
            self.metrics
                .unreadable_additions
                .inc_by(skipped.added as u64);
            if let Some(message) = message {
                self.hub.handle(Input::Received { link, message });
            }
            // Reading from a buffer does not yield, and one busy sender must not hold a thread.
            tokio::task::consume_budget().await;
        }
    }
}

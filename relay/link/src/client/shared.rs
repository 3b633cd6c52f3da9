//! What the tasks behind one [`super::Links`] share, and the life of an established link.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use iroh::{Endpoint, RelayConfig, RelayUrl};
use presence_proto::link::{Control, LinkEnd, LinkId, MAX_MESSAGE_BYTES, Message};
use presence_proto::text::Line;
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::debug;
use url::Url;

use super::{LinkConfig, LinkEvent};
use crate::outbox::{Outbox, outbox};
use crate::wire::{Reader, Wire, WireError};

/// A reader this far behind is better served by a new link, which starts from the latest records.
const MAX_QUEUED_BYTES: usize = 16 * MAX_MESSAGE_BYTES;

static NEXT_LINK: AtomicU64 = AtomicU64::new(1);

pub(super) struct Shared {
    pub config: LinkConfig,
    pub endpoint: watch::Sender<Endpoint>,
    /// Asks for a new endpoint in place of one that stays down.
    pub rebuild: Notify,
    pub tasks: TaskTracker,
    stock_relays: Mutex<BTreeSet<RelayUrl>>,
    outboxes: Mutex<HashMap<LinkId, Outbox>>,
    events: mpsc::Sender<LinkEvent>,
    opened: AtomicBool,
    stopped: CancellationToken,
}

impl Shared {
    pub fn new(config: LinkConfig, endpoint: Endpoint, events: mpsc::Sender<LinkEvent>) -> Self {
        Self {
            config,
            endpoint: watch::Sender::new(endpoint),
            rebuild: Notify::new(),
            tasks: TaskTracker::new(),
            stock_relays: Mutex::default(),
            outboxes: Mutex::default(),
            events,
            opened: AtomicBool::new(false),
            stopped: CancellationToken::new(),
        }
    }

    pub fn endpoint(&self) -> Endpoint {
        self.endpoint.borrow().clone()
    }

    /// True the first time.
    pub fn open(&self) -> bool {
        !self.opened.swap(true, Ordering::Relaxed)
    }

    pub fn accepts(&self) -> bool {
        self.config.direct && self.opened.load(Ordering::Relaxed)
    }

    pub fn stop(&self) {
        self.stopped.cancel();
        self.outboxes().clear();
    }

    /// Runs a task until it ends or the links stop.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopped.clone().run_until_cancelled_owned(Box::pin(task)));
    }

    pub async fn emit(&self, event: LinkEvent) {
        self.stopped.run_until_cancelled(self.events.send(event)).await;
    }

    pub fn send(&self, link: LinkId, encoded: Bytes) {
        let mut outboxes = self.outboxes();
        match outboxes.get(&link) {
            Some(outbox) if outbox.queued_bytes() < MAX_QUEUED_BYTES => outbox.push(encoded),
            _ => drop(outboxes.remove(&link)),
        }
    }

    pub fn close(&self, link: LinkId) {
        self.outboxes().remove(&link);
    }

    pub fn has_links(&self) -> bool {
        !self.outboxes().is_empty()
    }

    pub fn stock_relays(&self) -> MutexGuard<'_, BTreeSet<RelayUrl>> {
        self.stock_relays.lock().expect("no holder panics")
    }

    fn outboxes(&self) -> MutexGuard<'_, HashMap<LinkId, Outbox>> {
        self.outboxes.lock().expect("no holder panics")
    }

    pub fn with_token(&self, mut relay: RelayConfig) -> RelayConfig {
        relay.auth_token.clone_from(&self.config.token);
        relay
    }

    /// Runs a greeted link from `Up` to `Down`, and returns the relay's refusal if that ended it.
    ///
    /// The link has a task of its own, so that it still flushes when its caller is stopped.
    /// `tunnel` is an endpoint that exists for this link alone.
    pub async fn run_link(
        self: &Arc<Self>,
        wire: Wire,
        end: LinkEnd,
        dialled: bool,
        tunnel: Option<Endpoint>,
    ) -> Option<Line> {
        let link = LinkId(NEXT_LINK.fetch_add(1, Ordering::Relaxed));
        let (outbox, queue) = outbox();
        self.outboxes().insert(link, outbox);
        if self.stopped.is_cancelled() {
            self.close(link);
        }
        let shared = self.clone();
        let task = self.tasks.spawn(async move {
            let Wire { mut reader, mut writer } = wire;
            shared.emit(LinkEvent::Up { link, end, dialled }).await;
            let refusal = tokio::select! {
                biased;
                read = shared.read(link, &mut reader) => read.inspect_err(|error| debug!(%error, "link ended")).ok(),
                () = queue.write_to(&mut writer, || ()) => None,
            };
            drop(writer);
            shared.close(link);
            shared.emit(LinkEvent::Down { link }).await;
            if let Some(tunnel) = tunnel {
                shared.tasks.spawn(super::socket::close(tunnel));
            }
            refusal
        });
        task.await.ok().flatten()
    }

    async fn read(&self, link: LinkId, reader: &mut Reader) -> Result<Line, WireError> {
        loop {
            match Message::decode(&reader.frame().await?)? {
                Some(Message::Control(Control::Refused(reason))) => return Ok(reason),
                Some(message) => self.emit(LinkEvent::Received { link, message }).await,
                None => {}
            }
        }
    }
}

pub(super) fn is_https(url: &Url) -> bool {
    url.scheme() == "https"
}

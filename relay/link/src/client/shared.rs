//! What the tasks behind one [`super::Links`] share, and the life of an established link.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use iroh::{Endpoint, RelayUrl};
use presence_proto::identity::MachineKey;
use presence_proto::link::{Control, LinkEnd, LinkId, MAX_MESSAGE_BYTES, Message};
use presence_proto::text::Line;
use rustls::ClientConfig;
use tokio::runtime::Handle;
use tokio::sync::{Notify, OnceCell, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::debug;

use super::config::LinkConfig;
use super::event::LinkEvent;
use super::notice::{Notice, Notices, Source};
use crate::outbox::{Outbox, outbox};
use crate::wire::{ReadFrames, Wire, WireError, WriteFrames};

/// A reader this far behind is better served by a new link, which starts from the latest records.
const MAX_QUEUED_BYTES: usize = 16 * MAX_MESSAGE_BYTES;

static NEXT_LINK: AtomicU64 = AtomicU64::new(1);

pub(super) struct Shared {
    pub config: LinkConfig,
    pub tls: Arc<ClientConfig>,
    /// This is empty until something needs it: see [`super::upkeep::endpoint`].
    pub endpoint: OnceCell<watch::Sender<Endpoint>>,
    /// Asks for a new endpoint in place of one that stays down.
    pub rebuild: Notify,
    pub tasks: TaskTracker,
    pub notices: Notices,
    /// The keys that may dial this node.
    admitted: Mutex<BTreeSet<MachineKey>>,
    stock_relays: Mutex<BTreeSet<RelayUrl>>,
    outboxes: Mutex<HashMap<LinkId, Outbox>>,
    events: mpsc::Sender<LinkEvent>,
    opened: AtomicBool,
    stopped: CancellationToken,
    /// The runtime is kept so that any thread may call [`super::Links`].
    runtime: Handle,
}

impl Shared {
    pub fn new(
        config: LinkConfig,
        tls: Arc<ClientConfig>,
        events: mpsc::Sender<LinkEvent>,
        notices: Notices,
    ) -> Self {
        Self {
            config,
            tls,
            endpoint: OnceCell::new(),
            rebuild: Notify::new(),
            tasks: TaskTracker::new(),
            notices,
            admitted: Mutex::default(),
            stock_relays: Mutex::default(),
            outboxes: Mutex::default(),
            events,
            opened: AtomicBool::new(false),
            stopped: CancellationToken::new(),
            runtime: Handle::current(),
        }
    }

    pub fn endpoint(&self) -> Option<Endpoint> {
        Some(self.endpoint.get()?.borrow().clone())
    }

    /// Marks the links as open, and returns false if they already were.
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
        self.tasks.spawn_on(
            self.stopped
                .clone()
                .run_until_cancelled_owned(Box::pin(task)),
            &self.runtime,
        );
    }

    pub async fn emit(&self, event: LinkEvent) {
        self.stopped
            .run_until_cancelled(self.events.send(event))
            .await;
    }

    pub fn send(&self, link: LinkId, encoded: Bytes) {
        let mut outboxes = self.outboxes();
        match outboxes.get(&link) {
            Some(outbox) if outbox.queued_bytes() < MAX_QUEUED_BYTES => outbox.push(encoded),
            _ => {
                outboxes.remove(&link);
            }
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

    pub fn admit_only(&self, keys: BTreeSet<MachineKey>) {
        *self.admitted() = keys;
    }

    pub fn admits(&self, key: MachineKey) -> bool {
        self.admitted().contains(&key)
    }

    fn admitted(&self) -> MutexGuard<'_, BTreeSet<MachineKey>> {
        self.admitted.lock().expect("no holder panics")
    }

    /// Runs a greeted link from `Up` to `Down`, and returns the relay's refusal if that ended it.
    ///
    /// The link has a task of its own, so that it still flushes when its caller is stopped.
    pub async fn run_link(
        self: &Arc<Self>,
        wire: Wire<impl ReadFrames + 'static, impl WriteFrames + 'static>,
        source: Source,
        dialled: bool,
    ) -> Option<Line> {
        let link = LinkId(NEXT_LINK.fetch_add(1, Ordering::Relaxed));
        let (outbox, queue) = outbox();
        self.outboxes().insert(link, outbox);
        if self.stopped.is_cancelled() {
            self.close(link);
        }
        let end = match source {
            Source::Relay(_) => LinkEnd::Relay,
            Source::Machine(key) => LinkEnd::Direct(key),
        };
        let shared = self.clone();
        let task = self.tasks.spawn(async move {
            let Wire {
                mut reader,
                mut writer,
            } = wire;
            shared.emit(LinkEvent::Up { link, end, dialled }).await;
            let refusal = tokio::select! {
                biased;
                read = shared.read(link, source, &mut reader) => match read {
                    Ok(refusal) => Some(refusal),
                    Err(error) => {
                        debug!(%error, "link ended");
                        None
                    }
                },
                () = queue.write_to(&mut writer, || ()) => None,
            };
            drop((reader, writer));
            shared.close(link);
            shared.emit(LinkEvent::Down { link }).await;
            refusal
        });
        task.await.ok().flatten()
    }

    /// Passes messages on until the link fails, or until the other end refuses us and gives a
    /// reason.
    async fn read(
        &self,
        link: LinkId,
        source: Source,
        reader: &mut impl ReadFrames,
    ) -> Result<Line, WireError> {
        let mut told = false;
        loop {
            let (message, skipped) = Message::decode(&reader.frame().await?)?;
            if !told && (message.is_none() || skipped.total > 0) {
                told = self.notices.post(Notice::Skipped(source.clone()));
            }
            match message {
                Some(Message::Control(Control::Refused(reason))) => return Ok(reason),
                Some(message) => self.emit(LinkEvent::Received { link, message }).await,
                None => {}
            }
        }
    }
}

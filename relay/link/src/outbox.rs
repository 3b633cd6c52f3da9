//! A link's send queue: filled without waiting, and written in batches.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use presence_proto::budget::{Budget, Rate};
use presence_proto::time::Timestamp;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::wire::{LINGER, WireError, Writer};

/// A batch is copied once, so it stays small.
const BATCH_BYTES: usize = 32 * 1024;
/// A write costs far more than its bytes, so on a busy link small messages wait for company. One
/// node's changes come more slowly than this, and never wait.
const WRITE_RATE: Rate = Rate { interval: Duration::from_millis(40), burst: 20 };
/// All busy links write on one beat, so that they share their wake-ups.
static BEAT_BEGAN: LazyLock<Instant> = LazyLock::new(Instant::now);

enum Item {
    Message(Bytes),
    Marker,
}

/// Dropping it closes the link, after a bounded attempt to deliver what is queued.
pub struct Outbox {
    items: mpsc::UnboundedSender<Item>,
    queued_bytes: Arc<AtomicUsize>,
    _closing: DropGuard,
}

/// The end of an [`Outbox`] that the link's task holds.
pub struct Queue {
    items: mpsc::UnboundedReceiver<Item>,
    queued_bytes: Arc<AtomicUsize>,
    closing: CancellationToken,
}

pub fn outbox() -> (Outbox, Queue) {
    let (sender, items) = mpsc::unbounded_channel();
    let queue = Queue { items, queued_bytes: Arc::default(), closing: CancellationToken::new() };
    let outbox = Outbox {
        items: sender,
        queued_bytes: queue.queued_bytes.clone(),
        _closing: queue.closing.clone().drop_guard(),
    };
    (outbox, queue)
}

impl Outbox {
    /// The owner bounds the queue, by [`Self::queued_bytes`] or by [`Self::mark`].
    pub fn push(&self, encoded: Bytes) {
        self.queued_bytes.fetch_add(encoded.len(), Ordering::Relaxed);
        // A link that has ended reports that itself.
        let _ = self.items.send(Item::Message(encoded));
    }

    /// Asks for a call of `on_marker` once everything pushed so far is written.
    pub fn mark(&self) {
        let _ = self.items.send(Item::Marker);
    }

    pub fn queued_bytes(&self) -> usize {
        self.queued_bytes.load(Ordering::Relaxed)
    }
}

impl Queue {
    /// Writes until the [`Outbox`] is dropped or the link breaks.
    pub async fn write_to(mut self, writer: &mut Writer, on_marker: impl Fn()) {
        let closing = self.closing.clone();
        let abandoned = async {
            closing.cancelled().await;
            sleep(LINGER).await;
        };
        let delivered = async {
            if self.write_batches(writer, on_marker).await.is_ok() {
                writer.finish().await;
            }
        };
        tokio::select! {
            biased;
            () = delivered => {}
            () = abandoned => {}
        }
    }

    async fn write_batches(&mut self, writer: &mut Writer, on_marker: impl Fn()) -> Result<(), WireError> {
        let mut budget = Budget::default();
        let now = || Timestamp(0) + BEAT_BEGAN.elapsed();
        while let Some(first) = self.items.recv().await {
            let is_busy = budget.available_at(WRITE_RATE) > now();
            if is_busy && self.queued_bytes.load(Ordering::Relaxed) < BATCH_BYTES {
                let beat = (now().0 + 1).next_multiple_of(WRITE_RATE.interval.as_millis() as u64);
                sleep_until(*BEAT_BEGAN + Duration::from_millis(beat)).await;
            }
            budget.spend(now(), WRITE_RATE);
            let (mut batch, mut bytes, mut next) = (Vec::new(), 0, Some(first));
            while let Some(Item::Message(message)) = next {
                bytes += message.len();
                batch.push(message);
                next = if bytes < BATCH_BYTES { self.items.try_recv().ok() } else { None };
            }
            if !batch.is_empty() {
                writer.write(&batch).await?;
                self.queued_bytes.fetch_sub(bytes, Ordering::Relaxed);
            }
            if let Some(Item::Marker) = next {
                on_marker();
            }
        }
        Ok(())
    }
}

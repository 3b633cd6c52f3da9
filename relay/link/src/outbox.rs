//! A link's send queue: filled without waiting, and written in batches.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use presence_proto::budget::{Budget, Rate};
use presence_proto::time::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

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
    End,
}

/// Not a channel, since one of those keeps a few KiB while it is empty.
#[derive(Default)]
struct Shared {
    items: Mutex<VecDeque<Item>>,
    queued_bytes: AtomicUsize,
    pushed: Notify,
    closing: Notify,
}

/// Dropping it closes the link, after a bounded attempt to deliver what is queued.
pub struct Outbox(Arc<Shared>);

/// The end of an [`Outbox`] that the link's task holds.
pub struct Queue(Arc<Shared>);

pub fn outbox() -> (Outbox, Queue) {
    let shared = Arc::<Shared>::default();
    (Outbox(shared.clone()), Queue(shared))
}

impl Outbox {
    /// The owner bounds the queue, by [`Self::queued_bytes`] or by [`Self::mark`].
    pub fn push(&self, encoded: Bytes) {
        self.0.queued_bytes.fetch_add(encoded.len(), Ordering::Relaxed);
        self.0.push(Item::Message(encoded));
    }

    /// Asks for a call of `on_marker` once everything pushed so far is written.
    pub fn mark(&self) {
        self.0.push(Item::Marker);
    }

    pub fn queued_bytes(&self) -> usize {
        self.0.queued_bytes.load(Ordering::Relaxed)
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.0.push(Item::End);
        self.0.closing.notify_one();
    }
}

impl Shared {
    fn items(&self) -> MutexGuard<'_, VecDeque<Item>> {
        self.items.lock().expect("no holder panics")
    }

    fn push(&self, item: Item) {
        self.items().push_back(item);
        self.pushed.notify_one();
    }

    /// Leading messages, and the other item that follows them if there is one.
    fn take_batch(&self) -> (Vec<Bytes>, Option<Item>) {
        let (mut items, mut batch, mut bytes, mut last) = (self.items(), Vec::new(), 0, None);
        while last.is_none() && bytes < BATCH_BYTES {
            match items.pop_front() {
                Some(Item::Message(message)) => {
                    bytes += message.len();
                    batch.push(message);
                }
                None => break,
                other => last = other,
            }
        }
        if items.is_empty() {
            *items = VecDeque::new();
        }
        (batch, last)
    }
}

impl Queue {
    /// Writes until the [`Outbox`] is dropped or the link breaks.
    pub async fn write_to(self, writer: &mut Writer, on_marker: impl Fn()) {
        let abandoned = async {
            self.0.closing.notified().await;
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

    async fn write_batches(&self, writer: &mut Writer, on_marker: impl Fn()) -> Result<(), WireError> {
        let mut budget = Budget::default();
        let now = || Timestamp(0) + BEAT_BEGAN.elapsed();
        loop {
            if !self.has_items_by(writer.next_keep_alive()).await {
                writer.write(&[]).await?;
                continue;
            }
            let is_busy = budget.available_at(WRITE_RATE) > now();
            if is_busy && self.0.queued_bytes.load(Ordering::Relaxed) < BATCH_BYTES {
                let beat = (now().0 + 1).next_multiple_of(WRITE_RATE.interval.as_millis() as u64);
                sleep_until(*BEAT_BEGAN + Duration::from_millis(beat)).await;
            }
            budget.spend(now(), WRITE_RATE);
            let (batch, last) = self.0.take_batch();
            // Even with no message, since the next keep-alive is counted from here.
            if !batch.is_empty() || writer.next_keep_alive().is_some() {
                writer.write(&batch).await?;
            }
            self.0.queued_bytes.fetch_sub(batch.iter().map(Bytes::len).sum(), Ordering::Relaxed);
            match last {
                Some(Item::End) => return Ok(()),
                Some(_) => on_marker(),
                None => {}
            }
        }
    }

    async fn has_items_by(&self, deadline: Option<Instant>) -> bool {
        while self.0.items().is_empty() {
            match deadline {
                Some(deadline) if timeout_at(deadline, self.0.pushed.notified()).await.is_err() => {
                    return false;
                }
                Some(_) => {}
                None => self.0.pushed.notified().await,
            }
        }
        true
    }
}

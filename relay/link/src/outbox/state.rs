//! What waits in an outbox, and when it may be written.

use std::collections::VecDeque;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use presence_proto::budget::{Budget, Rate};
use presence_proto::time::Timestamp;
use tokio::time::Instant;

use crate::wire::light;

/// A batch is copied once, so it stays small.
const BATCH_BYTES: usize = 32 * 1024;
/// A write costs far more than its bytes, so on a busy link small messages wait to share one. One
/// node's changes come more slowly than this rate, and never wait.
const WRITE_RATE: Rate = Rate {
    interval: Duration::from_millis(40),
    burst: 20,
};
/// All busy links write at the same regular moments, called beats, so that they share their
/// wake-ups.
static BEAT_BEGAN: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(super) enum Item {
    Message(Bytes),
    Marker,
    /// A write by the shortcut has not gone through. The task's next write finishes it or gets its
    /// error.
    Unfinished,
    End,
}

pub(super) struct State {
    items: VecDeque<Item>,
    writes: Budget,
    /// This count includes the batch that is being written.
    pub queued_bytes: usize,
    pub written_at: Instant,
    /// This is present only while the link's task is idle, so that two tasks never write at once.
    pub shortcut: Option<light::Writer>,
}

impl State {
    pub fn new() -> Self {
        Self {
            items: VecDeque::new(),
            writes: Budget::default(),
            queued_bytes: 0,
            written_at: Instant::now(),
            shortcut: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn push(&mut self, item: Item) {
        if let Item::Message(message) = &item {
            self.queued_bytes += message.len();
        }
        self.items.push_back(item);
    }

    /// The beat that the next write must wait for, or `None` if it may happen at once.
    pub fn next_beat(&self, now: Instant) -> Option<Instant> {
        let now = beat_time(now);
        if self.writes.available_at(WRITE_RATE) <= now || self.queued_bytes >= BATCH_BYTES {
            return None;
        }
        let interval = WRITE_RATE.interval.as_millis() as u64;
        let beat = (now.0 + 1).next_multiple_of(interval);
        Some(*BEAT_BEGAN + Duration::from_millis(beat))
    }

    /// Takes the messages at the front of the queue, and the item that ended the batch if that is
    /// not a message.
    pub fn take_batch(&mut self, now: Instant) -> (Vec<Bytes>, Option<Item>) {
        self.writes.spend(beat_time(now), WRITE_RATE);
        let mut batch = Vec::new();
        let mut bytes = 0;
        let mut last = None;
        while last.is_none() && bytes < BATCH_BYTES {
            match self.items.pop_front() {
                Some(Item::Message(message)) => {
                    bytes += message.len();
                    batch.push(message);
                }
                None => break,
                other => last = other,
            }
        }
        if self.items.is_empty() {
            self.items = VecDeque::new();
        }
        (batch, last)
    }

    pub fn written(&mut self, batch: &[Bytes], now: Instant) {
        self.queued_bytes -= batch.iter().map(Bytes::len).sum::<usize>();
        self.written_at = now;
    }

    /// Writes one batch if it can. What it leaves is for the link's task.
    pub fn write_by_shortcut(&mut self) {
        let now = Instant::now();
        if self.is_empty() || self.next_beat(now).is_some() {
            return;
        }
        let Some(shortcut) = self.shortcut.take() else {
            return;
        };
        let (batch, last) = self.take_batch(now);
        if let Some(last) = last {
            self.items.push_front(last);
        }
        if shortcut.write_now(&batch) {
            self.shortcut = Some(shortcut);
        } else {
            self.items.push_front(Item::Unfinished);
        }
        self.written(&batch, now);
    }
}

fn beat_time(now: Instant) -> Timestamp {
    Timestamp(0) + now.duration_since(*BEAT_BEGAN)
}

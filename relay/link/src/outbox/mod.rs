//! A link's send queue: filled without waiting, and written in batches.
//!
//! The link's task does the writing. Waking that task costs as much as the rest of a delivery, so
//! while it is idle, whoever fills the queue of a light link may write to the socket directly. That
//! is the *shortcut*: see [`Outbox::stage`].

mod state;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use self::state::{Item, State};
use crate::wire::{LINGER, WireError, WriteFrames, light};

/// This is not a channel, since a channel keeps a few KiB while it is empty.
struct Shared {
    state: Mutex<State>,
    pushed: Notify,
    closing: Notify,
}

/// The end of the queue that is filled. Dropping it closes the link, after a bounded attempt to
/// deliver what is queued.
pub struct Outbox(Arc<Shared>);

/// The end of an [`Outbox`] that the link's task holds.
pub struct Queue(Arc<Shared>);

/// Dropping this sends the staged messages, which may take a system call, so hold no lock then.
pub struct Staged(Arc<Shared>);

pub fn outbox() -> (Outbox, Queue) {
    let shared = Arc::new(Shared {
        state: State::new().into(),
        pushed: Notify::new(),
        closing: Notify::new(),
    });
    (Outbox(shared.clone()), Queue(shared))
}

impl Outbox {
    /// The owner bounds the queue, by [`Self::queued_bytes`] or by [`Self::mark`].
    pub fn push(&self, encoded: Bytes) {
        self.0.push(Item::Message(encoded));
    }

    /// Like [`Self::push`], but holds the message back so that more can share its write. Returns
    /// `None` if other messages are already waiting, since it will leave with them.
    #[must_use]
    pub fn stage(&self, encoded: Bytes) -> Option<Staged> {
        let mut state = self.0.state();
        let is_first = state.is_empty();
        state.push(Item::Message(encoded));
        if is_first {
            Some(Staged(self.0.clone()))
        } else {
            None
        }
    }

    /// Asks for a call of `on_marker` once everything pushed so far is written.
    pub fn mark(&self) {
        self.0.push(Item::Marker);
    }

    pub fn queued_bytes(&self) -> usize {
        self.0.state().queued_bytes
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.0.push(Item::End);
        self.0.closing.notify_one();
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.write_by_shortcut();
        if !state.is_empty() {
            self.0.pushed.notify_one();
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        // A panic in one write must not spread to the hub, which drops every outbox under its own lock.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, item: Item) {
        self.state().push(item);
        self.pushed.notify_one();
    }
}

impl Queue {
    /// Writes until the [`Outbox`] is dropped or the link breaks.
    pub async fn write_to(self, writer: &mut impl WriteFrames, on_marker: impl Fn()) {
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

    async fn write_batches(
        &self,
        writer: &mut impl WriteFrames,
        on_marker: impl Fn(),
    ) -> Result<(), WireError> {
        loop {
            self.wait_for_work(writer).await;
            let beat = self.0.state().next_beat(Instant::now());
            if let Some(beat) = beat {
                sleep_until(beat).await;
            }
            let (batch, last) = self.0.state().take_batch(Instant::now());
            // An empty write is a keep-alive.
            if !batch.is_empty() || last.is_none() {
                writer.write(&batch).await?;
                self.0.state().written(&batch, Instant::now());
            }
            match last {
                Some(Item::End) => return Ok(()),
                Some(Item::Marker) => on_marker(),
                _ => {}
            }
        }
    }

    /// Returns when there is something to write, if only a keep-alive. The shortcut is open
    /// meanwhile.
    async fn wait_for_work(&self, writer: &impl WriteFrames) {
        loop {
            let keep_alive = {
                let mut state = self.0.state();
                let keep_alive = writer
                    .as_light()
                    .map(|_| light::keep_alive_after(state.written_at));
                if !state.is_empty() || keep_alive.is_some_and(|due| due <= Instant::now()) {
                    state.shortcut = None;
                    return;
                }
                state.shortcut = writer.as_light().cloned();
                keep_alive
            };
            match keep_alive {
                Some(due) => _ = timeout_at(due, self.0.pushed.notified()).await,
                None => self.0.pushed.notified().await,
            }
        }
    }
}

impl Drop for Queue {
    /// Drops the shortcut, which would keep the socket open for as long as the [`Outbox`] lives.
    fn drop(&mut self) {
        self.0.state().shortcut = None;
    }
}

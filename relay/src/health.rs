//! Whether the relay can still do its work.
//!
//! A panic in the task of one connection ends that connection. A panic in a part that all of them
//! need fails the relay. The relay stores nothing, so a restart repairs it fully.

use tokio_util::sync::{CancellationToken, DropGuardRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Serving,
    Draining,
    Failed,
}

#[derive(Clone, Default)]
pub struct Health {
    draining: CancellationToken,
    failed: CancellationToken,
}

impl Health {
    pub fn condition(&self) -> Condition {
        if self.failed.is_cancelled() {
            Condition::Failed
        } else if self.draining.is_cancelled() {
            Condition::Draining
        } else {
            Condition::Serving
        }
    }

    pub fn begin_drain(&self) {
        self.draining.cancel();
    }

    pub async fn failure(&self) {
        self.failed.cancelled().await;
    }

    /// Returns a guard that fails the relay if it is dropped without being disarmed, as in a panic.
    pub fn panic_guard(&self) -> DropGuardRef<'_> {
        self.failed.drop_guard_ref()
    }

    /// A task that fails the relay if it panics.
    pub fn essential<F: Future<Output = ()>>(&self, task: F) -> impl Future<Output = ()> + use<F> {
        let health = self.clone();
        async move {
            let panic_guard = health.panic_guard();
            task.await;
            panic_guard.disarm();
        }
    }
}

//! Whether the relay can still do its work.
//!
//! A panic in the task of one connection costs that connection. A panic in a part that all of them
//! need fails the relay. It stores nothing, so a new process is a whole repair.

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

    /// Fails the relay when it is dropped, as by a panic, without having been disarmed.
    pub fn tripwire(&self) -> DropGuardRef<'_> {
        self.failed.drop_guard_ref()
    }

    /// A task that fails the relay if it panics.
    pub fn essential<F: Future<Output = ()>>(&self, task: F) -> impl Future<Output = ()> + use<F> {
        let health = self.clone();
        async move {
            let tripwire = health.tripwire();
            task.await;
            tripwire.disarm();
        }
    }
}

//! Drives the state machine: every link's task feeds it, and its outputs go to the links' outboxes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use presence_link::outbox::{Outbox, Queue, Staged, outbox};
use presence_proto::identity::MachineKey;
use presence_proto::link::LinkId;
use presence_proto::relay::{Input, Limits, Output, Relay};
use presence_proto::time::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::health::Health;
use crate::metrics::Metrics;

pub struct Hub {
    state: Mutex<State>,
    /// The state machine's time counts from here, so that a change of the system's clock delays
    /// nobody.
    started: Instant,
    deadline_moved: Notify,
    metrics: Arc<Metrics>,
    health: Health,
}

struct State {
    relay: Relay,
    outboxes: HashMap<LinkId, (MachineKey, Outbox)>,
    /// These messages are sent once the lock is free, so that all of a step's output for one link
    /// shares a write.
    staged: Vec<Staged>,
    last_link: u64,
}

/// A link's membership of the hub. The link leaves when this is dropped, even by a panic in its
/// task.
pub struct Joined<'a> {
    hub: &'a Hub,
    pub link: LinkId,
}

impl Drop for Joined<'_> {
    fn drop(&mut self) {
        self.hub.with_state(|state| {
            state.outboxes.remove(&self.link);
            self.hub.step(state, Input::Down { link: self.link });
        });
        self.hub.metrics.links().dec();
    }
}

impl Hub {
    pub fn new(limits: Limits, metrics: Arc<Metrics>, health: Health) -> Arc<Self> {
        let state = Mutex::new(State {
            relay: Relay::new(limits),
            outboxes: HashMap::new(),
            staged: Vec::new(),
            last_link: 0,
        });
        Arc::new(Self {
            state,
            started: Instant::now(),
            deadline_moved: Notify::new(),
            metrics,
            health,
        })
    }

    /// Adds a link, or returns `None` if the hub has failed.
    pub fn join(&self, key: MachineKey) -> Option<(Joined<'_>, Queue)> {
        let (outbox, queue) = outbox();
        let link = self.with_state(|state| {
            self.metrics.links().inc();
            state.last_link += 1;
            let link = LinkId(state.last_link);
            state.outboxes.insert(link, (key, outbox));
            self.step(state, Input::Up { link, key });
            link
        })?;
        Some((Joined { hub: self, link }, queue))
    }

    pub fn handle(&self, input: Input) {
        self.with_state(|state| self.step(state, input));
    }

    /// Reads the state machine, or returns `None` if the hub has failed.
    pub fn inspect<T>(&self, look: impl FnOnce(&Relay) -> T) -> Option<T> {
        self.with_state(|state| look(&state.relay))
    }

    /// Tells the state machine when its deadlines pass. It has one only while some author is over
    /// its rate.
    pub async fn keep_deadlines(self: Arc<Self>) {
        while let Some(deadline) = self.inspect(Relay::next_deadline) {
            let moved = self.deadline_moved.notified();
            let Some(Timestamp(millis)) = deadline else {
                moved.await;
                continue;
            };
            let due = self.started + Duration::from_millis(millis);
            if timeout_at(due, moved).await.is_err() {
                self.handle(Input::Deadline);
            }
        }
    }

    fn step(&self, state: &mut State, input: Input) {
        let State {
            relay,
            outboxes,
            staged,
            ..
        } = state;
        let deadline = relay.next_deadline();
        relay.handle(input, Timestamp(0) + self.started.elapsed());
        if relay.next_deadline() != deadline {
            self.deadline_moved.notify_one();
        }
        while let Some(output) = relay.poll_output() {
            match output {
                Output::Send { link, encoded } => {
                    if let Some((_, outbox)) = outboxes.get(&link) {
                        self.metrics.sent_bytes.inc_by(encoded.len() as u64);
                        staged.extend(outbox.stage(encoded));
                    }
                }
                Output::Flush { link } => {
                    if let Some((_, outbox)) = outboxes.get(&link) {
                        outbox.mark();
                    }
                }
                Output::Close { link, refusal } => {
                    let removed = outboxes.remove(&link);
                    if let (Some((key, _)), Some(refusal)) = (removed, refusal) {
                        self.metrics.refused(key, refusal);
                    }
                }
            }
        }
    }

    /// A panic in `act` may leave the state half changed, so it fails the relay and nothing acts again.
    fn with_state<T>(&self, act: impl FnOnce(&mut State) -> T) -> Option<T> {
        let mut state = self.state.lock().ok()?;
        let panic_guard = self.health.panic_guard();
        let result = act(&mut state);
        panic_guard.disarm();
        let staged = std::mem::take(&mut state.staged);
        drop(state);
        drop(staged);
        Some(result)
    }
}

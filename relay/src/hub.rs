//! Drives the state machine: every link's task feeds it, and its outputs go to the links' outboxes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use presence_link::outbox::{Outbox, Queue, outbox};
use presence_proto::identity::MachineKey;
use presence_proto::link::LinkId;
use presence_proto::relay::{Input, Limits, Output, Relay, Stats};
use presence_proto::time::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::metrics::Metrics;

pub struct Hub {
    state: Mutex<State>,
    /// The machine's time counts from here, so that setting the clock delays nobody.
    started: Instant,
    deadline_moved: Notify,
    metrics: Arc<Metrics>,
}

struct State {
    relay: Relay,
    outboxes: HashMap<LinkId, (MachineKey, Outbox)>,
    last_link: u64,
}

impl Hub {
    pub fn new(limits: Limits, metrics: Arc<Metrics>) -> Arc<Self> {
        let state = Mutex::new(State { relay: Relay::new(limits), outboxes: HashMap::new(), last_link: 0 });
        Arc::new(Self { state, started: Instant::now(), deadline_moved: Notify::new(), metrics })
    }

    pub fn join(&self, key: MachineKey) -> (LinkId, Queue) {
        let (outbox, queue) = outbox();
        let mut state = self.state();
        state.last_link += 1;
        let link = LinkId(state.last_link);
        state.outboxes.insert(link, (key, outbox));
        self.step(&mut state, Input::Up { link, key });
        (link, queue)
    }

    pub fn leave(&self, link: LinkId) {
        let mut state = self.state();
        state.outboxes.remove(&link);
        self.step(&mut state, Input::Down { link });
    }

    pub fn handle(&self, input: Input) {
        self.step(&mut self.state(), input);
    }

    pub fn stats(&self) -> Stats {
        self.state().relay.stats()
    }

    /// Wakes only while some author is over its rate.
    pub async fn keep_deadlines(self: Arc<Self>) {
        loop {
            let deadline = self.state().relay.next_deadline();
            let moved = self.deadline_moved.notified();
            let Some(Timestamp(millis)) = deadline else {
                moved.await;
                continue;
            };
            if timeout_at(self.started + Duration::from_millis(millis), moved).await.is_err() {
                self.handle(Input::Deadline);
            }
        }
    }

    fn step(&self, State { relay, outboxes, .. }: &mut State, input: Input) {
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
                        outbox.push(encoded);
                    }
                }
                Output::Flush { link } => {
                    if let Some((_, outbox)) = outboxes.get(&link) {
                        outbox.mark();
                    }
                }
                Output::Close { link, refusal } => {
                    if let Some(((key, _), refusal)) = outboxes.remove(&link).zip(refusal) {
                        self.metrics.refused(key, refusal);
                    }
                }
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }
}

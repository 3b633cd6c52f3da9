//! Keeps the events of one agent in the order in which they came.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use presence_proto::text::Name;
use tokio::sync::Mutex;

#[derive(Default)]
pub struct Turns(RefCell<BTreeMap<Name, Weak<Mutex<()>>>>);

impl Turns {
    pub fn queue(&self, agent: &Name) -> Arc<Mutex<()>> {
        let mut queues = self.0.borrow_mut();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue: Arc<_> = queues
            .get(agent)
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        queues.insert(agent.clone(), Arc::downgrade(&queue));
        queue
    }
}

//! The daemon's only way to change the protocol's state machine.

use std::ops::Deref;

use presence_proto::addition::Added;
use presence_proto::journal::{self, Entry, Held, SessionRef};
use presence_proto::plan::{Draft, Refusal, TaskId};
use presence_proto::room::{Input, Output, Room};
use presence_proto::state::Work;
use presence_proto::text::Name;
use presence_proto::time::Timestamp;

use super::Cleared;
use crate::decisions::address::for_person;

/// Anyone may read the room, but nobody gets to borrow it mutably. So what it publishes has been [`Cleared`].
pub struct Protocol(Room);

impl Deref for Protocol {
    type Target = Room;

    fn deref(&self) -> &Room {
        &self.0
    }
}

/// What this machine says.
impl Protocol {
    pub fn set_work(&mut self, work: Cleared<Work>, added: Cleared<Added>, now: Timestamp) {
        self.0.set_work(work.0, added.0, now);
    }

    pub fn draft(
        &mut self,
        entry: Cleared<Entry>,
        person: Option<&Name>,
        private: bool,
        now: Timestamp,
    ) -> Result<Cleared<Held>, journal::Refusal> {
        self.0
            .draft(entry.0, for_person(person), private, now)
            .map(Cleared)
    }

    pub fn post(&mut self, held: Cleared<Held>, now: Timestamp) {
        self.0.post(held.0, now);
    }

    pub fn add_tasks(
        &mut self,
        drafts: Vec<Cleared<Draft>>,
        now: Timestamp,
    ) -> Result<Vec<TaskId>, Refusal> {
        self.0.add_tasks(
            &Vec::from_iter(drafts.into_iter().map(|draft| draft.0)),
            now,
        )
    }
}

/// These take no path and no content of this machine's, so they are passed on as they are.
impl Protocol {
    pub fn new(room: Room) -> Self {
        Self(room)
    }

    pub fn handle(&mut self, input: Input, now: Timestamp) {
        self.0.handle(input, now);
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        self.0.poll_output()
    }

    pub fn withhold_public(&mut self, withholds: bool, now: Timestamp) {
        self.0.withhold_public(withholds, now);
    }

    pub fn take_task(
        &mut self,
        id: TaskId,
        by: SessionRef,
        force: bool,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.0.take_task(id, by, force, now)
    }

    pub fn finish_task(
        &mut self,
        id: TaskId,
        by: Option<SessionRef>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.0.finish_task(id, by, now)
    }

    pub fn drop_task(&mut self, id: TaskId, session: &Name, now: Timestamp) -> Result<(), Refusal> {
        self.0.drop_task(id, session, now)
    }

    pub fn end_takes(&mut self, session: &Name, now: Timestamp) {
        self.0.end_takes(session, now);
    }

    pub fn forget_outcome(&mut self, id: TaskId, session: &Name) {
        self.0.forget_outcome(id, session);
    }
}

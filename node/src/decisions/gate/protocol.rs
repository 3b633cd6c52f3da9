//! The daemon's only way to change the protocol's state machine.

use std::ops::Deref;

use presence_proto::addition::Added;
use presence_proto::journal::{self, Entry, EntryContext, Held, SessionRef};
use presence_proto::plan::{Draft, Refusal, TaskId, Whereabouts};
use presence_proto::room::{Answer, AnyInput, Content, Input, NewEntry, Output, Room, TaskMove};
use presence_proto::state::Work;
use presence_proto::time::Timestamp;

use super::Cleared;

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
        self.0.handle(Content::Work(work.0, added.0), now);
    }

    pub fn draft(
        &mut self,
        entry: Cleared<Entry>,
        context: &Cleared<EntryContext>,
        private: bool,
        now: Timestamp,
    ) -> Result<Cleared<Held>, journal::Refusal> {
        let new = NewEntry::new(entry.0, context, private);
        match self.ask(Content::DraftEntry(Box::new(new)), now) {
            Answer::Drafted(held) => Ok(Cleared(*held?)),
            _ => unreachable!("the room answered another input"),
        }
    }

    pub fn post(&mut self, held: Cleared<Held>, now: Timestamp) {
        self.0.handle(Content::PostEntry(Box::new(held.0)), now);
    }

    pub fn finish_task(
        &mut self,
        id: TaskId,
        session: Option<SessionRef>,
        work: Option<Cleared<Whereabouts>>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let work = work.map(|work| Box::new(work.0));
        match self.ask(Content::FinishTask(id, session, work), now) {
            Answer::TaskMoved(result) => result,
            _ => unreachable!("the room answered another input"),
        }
    }

    pub fn add_tasks(
        &mut self,
        drafts: Vec<Cleared<Draft>>,
        now: Timestamp,
    ) -> Result<Vec<TaskId>, Refusal> {
        let drafts = drafts.into_iter().map(|draft| draft.0).collect();
        match self.ask(Content::AddTasks(drafts), now) {
            Answer::TasksAdded(ids) => ids,
            _ => unreachable!("the room answered another input"),
        }
    }
}

/// These carry no path and no text of this machine, so they need no clearing.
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

    pub fn move_task(&mut self, id: TaskId, how: TaskMove, now: Timestamp) -> Result<(), Refusal> {
        match self.ask(Input::MoveTask(id, how), now) {
            Answer::TaskMoved(result) => result,
            _ => unreachable!("the room answered another input"),
        }
    }

    fn ask(&mut self, input: impl Into<AnyInput>, now: Timestamp) -> Answer {
        self.0.handle(input, now);
        match self.0.poll_output() {
            Some(Output::Answer(answer)) => answer,
            _ => unreachable!("an answer is the next output after its input"),
        }
    }
}

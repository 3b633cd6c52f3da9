//! A room's writes to the store, and what follows when they fail.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use presence_proto::journal::{Arrival, Bookmarks, Held, JournalChanges};
use presence_proto::plan::PlanChanges;
use presence_proto::room::{Own, RosterChanges};
use presence_system::error::Error;
use presence_system::now;

use crate::daemon::store::Store;
use crate::decisions::documents::StoreStatus;
use crate::decisions::inbox::{Marks, Receipt};
use crate::settings::RoomSettings;

pub struct Storage {
    room: String,
    store: Rc<Store>,
    /// What the store has refused so far. A restart would forget it, and so contradict any record
    /// that was sent meanwhile: by using a version again, or by lacking an entry that it had confirmed.
    backlog: Backlog,
    status: StoreStatus,
    revision: u64,
}

#[derive(Default)]
struct Backlog {
    own: Option<Box<Own>>,
    rows: BTreeMap<Arrival, Option<Held>>,
    bookmarks: Option<Bookmarks>,
    plan: PlanChanges,
}

impl Storage {
    pub(super) fn new(room: &str, store: Rc<Store>) -> Self {
        Self {
            room: room.into(),
            store,
            backlog: Backlog::default(),
            status: StoreStatus::default(),
            revision: 0,
        }
    }

    pub(super) fn status(&self) -> &StoreStatus {
        &self.status
    }

    pub(super) fn revision(&self) -> u64 {
        self.revision
    }

    /// Takes the result of a write that nobody is waiting for. A failure becomes a warning in the
    /// view.
    pub fn note(&mut self, result: Result<()>) {
        let error = result.err().map(cause);
        self.set_status(StoreStatus {
            error,
            backlog_error: self.status.backlog_error.clone(),
        });
    }

    pub fn record(&mut self, Receipt { reader, marks }: Receipt) {
        if !marks.is_empty() {
            self.note(self.store.mark_told(&self.room, &reader, &marks, now()));
        }
    }

    pub(super) fn save_settings(&mut self, settings: &RoomSettings) {
        self.note(self.store.save_settings(&self.room, settings));
    }

    pub(super) fn save_roster(&mut self, changes: &RosterChanges) {
        self.note(self.store.save_roster(&self.room, changes));
    }

    pub(super) fn save_own(&mut self, own: Box<Own>) {
        self.backlog.own = Some(own);
        self.clear_backlog();
    }

    pub(super) fn save_journal(&mut self, changes: JournalChanges) {
        self.backlog.rows.extend(changes.entries);
        self.backlog.bookmarks = Some(changes.bookmarks);
        self.clear_backlog();
    }

    pub(super) fn save_plan(&mut self, changes: PlanChanges) {
        self.backlog.plan.extend(changes);
        self.clear_backlog();
    }

    pub(super) fn clear_backlog(&mut self) {
        let backlog_error = self.write_backlog().err().map(cause);
        self.set_status(StoreStatus {
            backlog_error,
            error: self.status.error.clone(),
        });
    }

    fn write_backlog(&mut self) -> Result<()> {
        let backlog = &self.backlog;
        if let Some(own) = &backlog.own {
            self.store.save_own(&self.room, own)?;
        }
        if let Some(bookmarks) = &backlog.bookmarks {
            self.store
                .save_journal(&self.room, &backlog.rows, bookmarks)?;
        }
        if !backlog.plan.is_empty() {
            self.store.save_plan(&self.room, &backlog.plan)?;
        }
        self.backlog = Backlog::default();
        Ok(())
    }

    fn set_status(&mut self, status: StoreStatus) {
        if status != self.status {
            if let Some(error) = status.backlog_error.as_ref().or(status.error.as_ref()) {
                tracing::error!(room = self.room, "cannot write to the store: {error}");
            }
            self.status = status;
            self.revision += 1;
        }
    }
}

impl Marks for Storage {
    /// If the store cannot be read, the answer is no, since telling a reader twice is better than
    /// never.
    fn has(&self, reader: Option<&str>, mark: &str) -> bool {
        self.store
            .was_told(&self.room, reader, mark)
            .unwrap_or(false)
    }
}

fn cause(error: anyhow::Error) -> String {
    match error.downcast_ref::<Error>() {
        Some(error) => error.cause().into(),
        None => error.root_cause().to_string(),
    }
}

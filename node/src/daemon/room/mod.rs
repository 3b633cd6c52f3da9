//! One room at run time: its state machine, with this machine's sessions, checkouts and links.

mod carrier;
mod checkouts;
mod handle;
mod links;
mod work;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use presence_proto::journal::{Arrival, Held};
use presence_proto::room::{GitError, Input, Room, Ticket};
use presence_proto::state::Work;
use presence_proto::time::Timestamp;
use tokio::sync::oneshot;

pub use self::checkouts::{Checkout, Route};
pub use self::handle::RoomHandle;
use self::links::Linking;
pub use self::work::checkout_id;
use crate::checkout::Watcher;
use crate::git::Environment;
use crate::home::Home;
use crate::now;
use crate::sessions::Sessions;
use crate::settings::{Globs, RoomSettings};
use crate::store::Store;

/// Timers stand still while the machine sleeps, so a long one must look at the clock in between.
const MAX_SLEEP: Duration = Duration::from_secs(20);

/// What all rooms share.
pub struct Services {
    pub home: Home,
    pub store: Rc<Store>,
    pub watcher: Watcher,
    /// This machine's secret for ids that stand for local paths.
    pub salt: String,
}

pub struct LiveRoom {
    pub id: String,
    pub settings: RoomSettings,
    pub protocol: Room,
    pub sessions: Sessions,
    pub checkouts: BTreeMap<PathBuf, Checkout>,
    /// This machine's sessions as peers see them.
    pub work: Work,
    pub linking: Linking,
    /// For git: that of the last command that needed the remote.
    pub environment: Environment,
    /// Why the last write to the store failed, until one succeeds.
    pub store_error: Option<String>,
    /// Rows of the journal that the store has refused.
    unsaved_entries: Vec<(Arrival, Option<Held>)>,
    pub services: Rc<Services>,
    pub opened_at: Timestamp,
    /// What any checkout of the room keeps private, since a worktree on an old branch may not know.
    exclude: Globs,
    checkouts_changed: bool,
    /// Counts local changes to the view, as the protocol counts remote ones.
    revision: u64,
    watchers: usize,
    waiting: BTreeMap<Ticket, oneshot::Sender<Result<(), GitError>>>,
    last_ticket: u64,
}

impl LiveRoom {
    fn load(
        id: &str,
        settings: RoomSettings,
        environment: Environment,
        services: Rc<Services>,
    ) -> Result<Self> {
        Ok(Self {
            id: id.into(),
            protocol: Room::new(
                settings.for_protocol(),
                services.store.protocol_state(id)?,
                rand::random(),
                now(),
            ),
            sessions: Sessions::load(id, services.store.clone())?,
            settings,
            checkouts: BTreeMap::new(),
            work: Work::default(),
            linking: Linking::default(),
            environment,
            store_error: None,
            unsaved_entries: Vec::new(),
            services,
            opened_at: now(),
            exclude: Globs::default(),
            checkouts_changed: false,
            revision: 0,
            watchers: 0,
            waiting: BTreeMap::new(),
            last_ticket: 0,
        })
    }

    pub fn input(&mut self, input: Input) {
        self.protocol.handle(input, now());
    }

    /// Takes effect only if it could be stored.
    pub fn configure(&mut self, settings: RoomSettings) -> Result<()> {
        self.store_settings(settings)?;
        self.input(Input::Settings(self.settings.for_protocol()));
        Ok(())
    }

    /// Like [`Self::configure`], but leaves telling the protocol for later.
    pub fn store_settings(&mut self, settings: RoomSettings) -> Result<()> {
        self.services.store.save_settings(&self.id, &settings)?;
        self.settings = settings;
        self.checkouts_changed = true;
        Ok(())
    }

    /// Differs whenever the view may.
    pub fn revision(&self) -> u64 {
        self.revision + self.protocol.revision()
    }

    pub fn is_dormant(&self) -> bool {
        !self.settings.up && !self.protocol.has_unpushed() && self.watchers == 0 && self.waiting.is_empty()
    }

    /// For writes that nobody is waiting for: a failure becomes a warning in the view.
    pub fn note_stored(&mut self, result: Result<()>) {
        let error = result.err().map(|error| format!("{:#}", error.root_cause()));
        if error != self.store_error {
            if let Some(error) = &error {
                tracing::error!(room = self.id, "cannot write to the store: {error}");
            }
            self.store_error = error;
            self.revision += 1;
        }
    }

    fn next_wake(&self) -> Timestamp {
        let look_around = now() + MAX_SLEEP;
        self.protocol.deadline().map_or(look_around, |deadline| deadline.min(look_around))
    }
}

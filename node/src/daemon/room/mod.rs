//! One room at run time: carries out what its state machine asks for, and feeds it what happens.

mod carrier;
mod checkouts;
mod links;
mod work;

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use presence_proto::room::{GitError, Input, Output, Room, Ticket};
use presence_proto::state::Work;
use presence_proto::time::Timestamp;
use tokio::sync::{Mutex, oneshot, watch};
use tokio::task::spawn_local;

pub use self::checkouts::{Checkout, Route};
use self::links::Linking;
pub use self::work::checkout_id;
use crate::checkout::Watcher;
use crate::git::{Environment, PrivateRepository};
use crate::home::Home;
use crate::now;
use crate::sessions::Sessions;
use crate::settings::{Globs, RoomSettings};
use crate::store::Store;

/// How often sessions' processes are looked for. A killed agent must be gone within two seconds.
const PROCESS_POLL: Duration = Duration::from_secs(1);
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
        let has_processes = self.sessions.live().any(|session| session.process.is_some());
        let look_around = now() + if has_processes { PROCESS_POLL } else { MAX_SLEEP };
        self.protocol.deadline().map_or(look_around, |deadline| deadline.min(look_around))
    }
}

struct Shared {
    room: RefCell<LiveRoom>,
    repository: Mutex<PrivateRepository>,
    updated: watch::Sender<()>,
}

/// The room is never borrowed across an `await`.
#[derive(Clone)]
pub struct RoomHandle(Rc<Shared>);

impl PartialEq for RoomHandle {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl RoomHandle {
    pub fn open(
        id: &str,
        settings: RoomSettings,
        environment: Environment,
        services: Rc<Services>,
    ) -> Result<Self> {
        let repository = Mutex::new(PrivateRepository::new(services.home.private_repository(id)));
        let room = LiveRoom {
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
            services,
            opened_at: now(),
            exclude: Globs::default(),
            checkouts_changed: false,
            revision: 0,
            watchers: 0,
            waiting: BTreeMap::new(),
            last_ticket: 0,
        };
        let handle =
            Self(Rc::new(Shared { room: RefCell::new(room), repository, updated: watch::Sender::new(()) }));
        spawn_local(handle.clone().keep_time());
        spawn_local(handle.clone().keep_links());
        spawn_local(handle.clone().follow_commits());
        Ok(handle)
    }

    pub fn read(&self) -> Ref<'_, LiveRoom> {
        self.0.room.borrow()
    }

    /// Changes the room, then does everything that follows from the change.
    pub fn update<T>(&self, change: impl FnOnce(&mut LiveRoom) -> T) -> T {
        let mut room = self.0.room.borrow_mut();
        let result = change(&mut room);
        room.publish_work();
        while let Some(output) = room.protocol.poll_output() {
            self.carry_out(&mut room, output);
        }
        self.0.updated.send_replace(());
        result
    }

    pub fn input(&self, input: Input) {
        self.update(|room| room.input(input));
    }

    /// Resolves once `condition` holds. It is tried again after each update.
    pub async fn until(&self, mut condition: impl FnMut(&LiveRoom) -> bool) {
        _ = self.0.updated.subscribe().wait_for(|()| condition(&self.read())).await;
    }

    pub async fn until_or(&self, timeout: Duration, condition: impl FnMut(&LiveRoom) -> bool) {
        _ = tokio::time::timeout(timeout, self.until(condition)).await;
    }

    /// Sends [`Input::Fetch`] or [`Input::Publish`] now, and resolves when git is done.
    pub fn sync(&self, request: fn(Ticket) -> Input) -> impl Future<Output = Result<(), GitError>> + use<> {
        let (sender, receiver) = oneshot::channel();
        self.update(|room| {
            room.last_ticket += 1;
            room.waiting.insert(Ticket(room.last_ticket), sender);
            room.input(request(Ticket(room.last_ticket)));
        });
        async { receiver.await.expect("a room answers every ticket") }
    }

    /// Keeps the room polling for as long as the result is held.
    pub fn watch(&self) -> impl Drop + use<> {
        struct Watching(RoomHandle);
        impl Drop for Watching {
            fn drop(&mut self) {
                // No `update`, since this also runs at shutdown, when nothing can be spawned.
                let mut room = self.0.0.room.borrow_mut();
                room.watchers -= 1;
                let watched = room.watchers > 0;
                room.input(Input::Watched(watched));
            }
        }
        self.update(|room| {
            room.watchers += 1;
            room.input(Input::Watched(true));
        });
        Watching(self.clone())
    }

    pub async fn shut_down(&self) {
        self.update(|room| {
            room.input(Input::Flush);
            room.linking.stop();
        });
        self.until(|room| room.linking.is_idle()).await;
    }

    fn carry_out(&self, room: &mut LiveRoom, output: Output) {
        match output {
            Output::SaveOwn(own) => room.note_stored(room.services.store.save_own(&room.id, &own)),
            Output::SaveRoster(changes) => {
                room.note_stored(room.services.store.save_roster(&room.id, &changes))
            }
            Output::SaveJournal(changes) => {
                room.note_stored(room.services.store.save_journal(&room.id, &changes))
            }
            Output::Fetch { known } => _ = spawn_local(self.clone().fetch(known)),
            Output::Push { name, lease, publication, at } => {
                _ = spawn_local(self.clone().push(name, lease, publication, at))
            }
            Output::Delete { name, lease } => {
                let handle = self.clone();
                spawn_local(async move { handle.delete(&[(name, lease)]).await });
            }
            Output::Rekeyed(key) => {
                tracing::warn!(
                    room = room.id,
                    ?key,
                    "a copy of this machine is running, so it took new keys"
                );
            }
            Output::Send { link, message } => room.linking.with(|links| links.send(link, message)),
            Output::Close(link) => room.linking.with(|links| links.close(link)),
            Output::Dial { key, addresses } => {
                if !room.linking.dial(key, addresses) {
                    room.input(Input::DialFailed(key));
                }
            }
            Output::Done(ticket, result) => {
                _ = room.waiting.remove(&ticket).map(|waiter| waiter.send(result))
            }
        }
    }

    async fn keep_time(self) {
        loop {
            let planned = self.read().next_wake();
            self.until_or(planned.since(now()), |room| room.next_wake() < planned).await;
            self.update(|room| {
                room.end_overdue_sessions();
                if room.protocol.needs_tick(now()) {
                    room.input(Input::Tick);
                }
            });
        }
    }
}

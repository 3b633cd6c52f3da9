//! The daemon's rooms, and the checkouts in them.

mod addresses;
mod places;
mod resume;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use presence_repo::git::{Connections, Environment, Repository};
use presence_repo::keep::Stores;
use presence_repo::watch;
use presence_repo::watch::Watcher;
use tokio::sync::mpsc;

pub use self::places::Asker;
use self::places::Place;
use super::room::{RoomHandle, Services};
use crate::daemon::store::Store;
use crate::decisions::guard::Stashes;
use crate::settings::home::Home;
use crate::settings::{self, RoomSettings};

pub struct Registry {
    services: Rc<Services>,
    rooms: RefCell<BTreeMap<String, RoomHandle>>,
    /// Where each checkout belongs. It is cached because asking git takes milliseconds, which a
    /// hook does not have.
    places: RefCell<BTreeMap<PathBuf, Rc<Place>>>,
    /// A shell line may reach the stash of any clone.
    pub stashes: RefCell<Stashes>,
}

impl Registry {
    pub fn open(home: Home) -> Result<(Self, mpsc::UnboundedReceiver<watch::Event>)> {
        let store = Rc::new(Store::open(&home.database())?);
        // A full disk must not keep us from showing what we have.
        _ = store.trim(presence_system::now());
        let (sender, events) = mpsc::unbounded_channel();
        let watcher = Watcher::start(move |event| _ = sender.send(event))?;
        let salt = store.remember("salt", &hex::encode(rand::random::<[u8; 16]>()))?;
        let kept = Stores::new(home.kept()).into();
        let services = Rc::new(Services {
            ssh: Connections::new(home.state()).into(),
            home,
            store,
            watcher,
            kept,
            salt,
        });
        Ok((
            Self {
                services,
                rooms: RefCell::default(),
                places: RefCell::default(),
                stashes: RefCell::default(),
            },
            events,
        ))
    }

    pub fn store(&self) -> &Store {
        &self.services.store
    }

    pub fn all(&self) -> Vec<RoomHandle> {
        self.rooms.borrow().values().cloned().collect()
    }

    pub async fn close_ssh_connections(&self) {
        self.services.ssh.close().await;
    }

    pub fn is_any_up(&self) -> bool {
        self.all().iter().any(|room| room.read().settings.up)
    }

    /// Tells hooks that a room has gone up or down, and so whether a daemon is worth starting.
    pub fn mark_up(&self) {
        self.places
            .borrow_mut()
            .retain(|_, place| place.asker == Asker::User);
        let home = &self.services.home;
        let shares_titles = self
            .all()
            .iter()
            .any(|room| room.read().settings.shares_titles());
        for (marker, is_set) in [
            (home.up_marker(), self.is_any_up()),
            (home.titles_marker(), shares_titles),
        ] {
            if is_set {
                _ = presence_system::open_private_file(&marker);
            } else {
                _ = fs::remove_file(marker);
            }
        }
    }

    /// The room of `repository`, which is only read until `up`.
    pub async fn enter(
        &self,
        repository: &Repository,
        environment: &Environment,
    ) -> Result<RoomHandle> {
        let place = self.place(repository, Asker::User, environment).await?;
        let room = self.room(place.room.as_ref().map_err(Clone::clone)?, environment)?;
        self.bind(&room, repository, &place);
        Ok(room)
    }

    /// Like [`Self::enter`], but leaves no trace of a repository whose room is not up.
    pub async fn enter_if_up(&self, repository: &Repository) -> Option<RoomHandle> {
        let place = match self.known_place(repository, Asker::Hook) {
            Some(place) => place,
            // A commit can carry a bare repository, with whatever config its author likes.
            None if repository.is_bare() => return None,
            None => self
                .place(repository, Asker::Hook, &Environment::current())
                .await
                .ok()?,
        };
        let room = self
            .rooms
            .borrow()
            .get(place.room.as_ref().ok()?)
            .filter(|room| room.read().settings.up)?
            .clone();
        self.bind(&room, repository, &place);
        Some(room)
    }

    pub fn bind(&self, room: &RoomHandle, repository: &Repository, place: &Place) {
        let is_current = room.read().is_current(repository, &place.route);
        if !is_current {
            // Without the note, a later `up` joins a renamed remote with new keys.
            _ = self.note_departure(repository, &room.read().id);
        }
        for other in self
            .all()
            .iter()
            .filter(|other| *other != room && other.read().holds(&repository.root))
        {
            other.update(|other| other.remove_checkout(&repository.root));
        }
        if !is_current {
            room.update(|room| room.add_checkout(repository, place.route.clone()));
        }
    }

    pub fn room(&self, id: &str, environment: &Environment) -> Result<RoomHandle> {
        if let Some(room) = self.rooms.borrow().get(id) {
            return Ok(room.clone());
        }
        let store = &self.services.store;
        let mut settings = match store.settings(id)? {
            Some(settings) => settings,
            None => {
                let settings = self.reader_settings()?;
                store.save_settings(id, &settings)?;
                settings
            }
        };
        settings.apply(environment)?;
        let room = RoomHandle::open(id, settings, environment.clone(), self.services.clone())?;
        self.rooms.borrow_mut().insert(id.into(), room.clone());
        Ok(room)
    }

    fn reader_settings(&self) -> Result<RoomSettings> {
        Ok(RoomSettings::reader(
            self.services
                .store
                .remember("host", &settings::host_label())?,
        ))
    }

    /// Hands what the watcher finds to the rooms.
    pub async fn follow_checkouts(&self, mut events: mpsc::UnboundedReceiver<watch::Event>) {
        while let Some(event) = events.recv().await {
            let root = match &event {
                watch::Event::Scanned(snapshot) => &snapshot.root,
                watch::Event::Gone(root) | watch::Event::Failed { root, .. } => root,
            };
            match self.all().into_iter().find(|room| room.read().holds(root)) {
                Some(room) => room.update(|room| room.checkout_event(event)),
                // This is a linked worktree, found through its clone. Once bound, it is scanned
                // with its own settings.
                None => {
                    if let Some(repository) =
                        Repository::containing(root).filter(|found| found.root == *root)
                    {
                        self.enter_if_up(&repository).await;
                    }
                }
            }
        }
    }
}

//! The daemon's rooms, and which checkout belongs to which.
//!
//! A room is one remote. Every clone and worktree of it is in that room without being told, unless
//! `up --remote` sent the repository to another.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use tokio::sync::mpsc;

use super::room::{RoomHandle, Route, Services};
use crate::checkout::{self, Watcher};
use crate::git::{Config, Environment, Remote, RemoteChoice, Repository};
use crate::home::Home;
use crate::platform;
use crate::settings::{self, RoomSettings};
use crate::store::Store;

/// Repositories whose place is remembered, most of them seen only by hooks and in no room.
const MAX_PLACES: usize = 1024;

pub struct Registry {
    services: Rc<Services>,
    rooms: RefCell<BTreeMap<String, RoomHandle>>,
    /// Asking git takes milliseconds, which a hook does not have.
    places: RefCell<BTreeMap<PathBuf, Rc<Place>>>,
}

/// Where a checkout belongs.
pub struct Place {
    /// The room of its default remote, or its own folder if it has none.
    pub origin: String,
    /// Otherwise, why it has no room.
    pub room: Result<String, String>,
    pub route: Option<Route>,
    /// Of the git config from which this was read.
    stamp: Option<SystemTime>,
}

impl Registry {
    pub fn open(home: Home) -> Result<(Self, mpsc::UnboundedReceiver<checkout::Event>)> {
        let store = Rc::new(Store::open(&home.database())?);
        // A full disk must not keep us from showing what we have.
        _ = store.trim(crate::now());
        let (sender, events) = mpsc::unbounded_channel();
        let watcher = Watcher::start(move |event| _ = sender.send(event))?;
        let salt = store.remember("salt", &hex::encode(rand::random::<[u8; 16]>()))?;
        let services = Rc::new(Services { home, store, watcher, salt });
        Ok((Self { services, rooms: Default::default(), places: Default::default() }, events))
    }

    /// Takes up the rooms that were active when the daemon last ran.
    pub async fn resume(&self) -> Result<()> {
        let (store, environment) = (&self.services.store, Environment::current());
        for id in store.active_rooms()? {
            for repository in store.checkouts(&id)? {
                if !repository.common_dir.exists() || !repository.root.exists() {
                    _ = store.remove_checkout(&repository.root);
                } else if let Err(error) = self.enter(&repository, &environment).await {
                    tracing::warn!(root = %repository.root.display(), "cannot resume a checkout: {error:#}");
                }
            }
            if let Err(error) = self.room(&id, &environment) {
                tracing::error!(room = id, "cannot resume a room: {error:#}");
            }
        }
        self.mark_up();
        Ok(())
    }

    pub fn all(&self) -> Vec<RoomHandle> {
        self.rooms.borrow().values().cloned().collect()
    }

    /// Tells hooks whether a daemon is worth starting.
    pub fn mark_up(&self) {
        let marker = self.services.home.up_marker();
        if self.all().iter().any(|room| room.read().settings.up) {
            _ = platform::open_private_file(&marker);
        } else {
            _ = fs::remove_file(marker);
        }
    }

    /// The room of `repository`, which is only read until `up`.
    pub async fn enter(&self, repository: &Repository, environment: &Environment) -> Result<RoomHandle> {
        let place = self.place(repository, environment).await?;
        let room = self.room(place.room.as_ref().map_err(|why| anyhow!("{why}"))?, environment)?;
        self.bind(&room, repository, &place);
        Ok(room)
    }

    /// Like [`Self::enter`], but leaves no trace of a repository whose room is not up.
    pub async fn enter_if_up(&self, repository: &Repository) -> Option<RoomHandle> {
        let place = match self.known_place(repository) {
            Some(place) => place,
            None => self.place(repository, &Environment::current()).await.ok()?,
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
        for other in self.all().iter().filter(|other| *other != room && other.read().holds(&repository.root))
        {
            other.update(|other| other.remove_checkout(&repository.root));
        }
        if !room.read().is_current(repository, &place.route) {
            room.update(|room| room.add_checkout(repository, place.route.clone()));
        }
    }

    pub fn room(&self, id: &str, environment: &Environment) -> Result<RoomHandle> {
        if let Some(room) = self.rooms.borrow().get(id) {
            return Ok(room.clone());
        }
        let store = &self.services.store;
        let mut settings = match store.rooms()?.into_iter().find(|(stored, _)| stored == id) {
            Some((_, settings)) => settings,
            None => {
                let settings = RoomSettings::reader(store.remember("host", &settings::host_label())?);
                store.save_settings(id, &settings)?;
                settings
            }
        };
        settings.apply(environment)?;
        let room = RoomHandle::open(id, settings, environment.clone(), self.services.clone())?;
        self.rooms.borrow_mut().insert(id.into(), room.clone());
        Ok(room)
    }

    fn known_place(&self, repository: &Repository) -> Option<Rc<Place>> {
        self.places
            .borrow()
            .get(&repository.root)
            .filter(|place| place.stamp == repository.config_stamp())
            .cloned()
    }

    async fn place(&self, repository: &Repository, environment: &Environment) -> Result<Rc<Place>> {
        if let Some(place) = self.known_place(repository) {
            return Ok(place);
        }
        let place = Rc::new(self.find_place(repository, None, environment).await?);
        let mut places = self.places.borrow_mut();
        if places.len() >= MAX_PLACES {
            places.clear();
        }
        places.insert(repository.root.clone(), place.clone());
        Ok(place)
    }

    /// Asks git afresh. `requested` is the argument of `--remote`.
    pub async fn find_place(
        &self,
        repository: &Repository,
        requested: Option<&str>,
        environment: &Environment,
    ) -> Result<Place> {
        let (root, stamp) = (&repository.root, repository.config_stamp());
        let config = Config::read(root, environment).await?;
        let follow = async |choice: RemoteChoice| {
            let remote = Remote::resolve(&choice, &config, root)?;
            anyhow::Ok((
                remote.room(&config, root, environment).await,
                Route { choice, address: remote.address().into() },
            ))
        };
        let default = async { follow(RemoteChoice::default_in(&config)?).await }.await;
        let origin = default
            .as_ref()
            .map_or_else(|_| repository.common_dir.display().to_string(), |(room, _)| room.clone());

        let adoption = self
            .services
            .store
            .rooms()?
            .into_iter()
            .find_map(|(id, mut settings)| Some((id, settings.adopted.remove(&origin)?)));
        let (room, route) = match (requested, adoption, default) {
            (Some(argument), ..) => follow(RemoteChoice::parse(argument, &config)?)
                .await
                .map(|(room, route)| (Ok(room), Some(route)))?,
            // Another clone may lack that remote, or mean something else by its name.
            (None, Some((room, choice)), _) => {
                let route = follow(choice).await.ok().filter(|(found, _)| *found == room);
                (Ok(room), route.map(|(_, route)| route))
            }
            (None, None, Ok((room, route))) => (Ok(room), Some(route)),
            (None, None, Err(why)) => (Err(format!("{why:#}")), None),
        };
        Ok(Place { origin, room, route, stamp })
    }

    /// Sends every checkout of `origin` to the room `id` from now on. Returns the rooms that it left.
    pub fn adopt(
        &self,
        origin: &str,
        id: &str,
        choice: &RemoteChoice,
        environment: &Environment,
    ) -> Result<Vec<RoomHandle>> {
        self.places.borrow_mut().clear();
        let mut left = Vec::new();
        for (stored, settings) in self.services.store.rooms()? {
            if stored != id && stored != origin && !settings.adopted.contains_key(origin) {
                continue;
            }
            let room = self.room(&stored, environment)?;
            let mut settings = room.read().settings.clone();
            settings.adopted.remove(origin);
            if stored != id {
                left.push(room.clone());
            } else if origin != id {
                settings.adopted.insert(origin.into(), choice.clone());
            }
            room.update(|room| room.configure(settings))?;
        }
        Ok(left)
    }

    pub fn forget_place(&self, root: &Path) {
        self.places.borrow_mut().remove(root);
    }

    /// Hands what the watcher finds to the rooms.
    pub async fn follow_checkouts(&self, mut events: mpsc::UnboundedReceiver<checkout::Event>) {
        while let Some(event) = events.recv().await {
            let root = match &event {
                checkout::Event::Scanned(snapshot) => &snapshot.root,
                checkout::Event::Gone(root) | checkout::Event::Failed { root, .. } => root,
            };
            match self.all().into_iter().find(|room| room.read().holds(root)) {
                Some(room) => room.update(|room| room.checkout_event(event)),
                // A linked worktree, found through its clone. Once bound, it is scanned with its own settings.
                None => {
                    if let Some(repository) = Repository::containing(root).filter(|found| found.root == *root)
                    {
                        self.enter_if_up(&repository).await;
                    }
                }
            }
        }
    }
}

//! Which room a checkout belongs to.
//!
//! A room is one remote. Every clone and worktree of it is in that room without being told, unless
//! `up --remote` sent the repository to another.

use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;

use anyhow::Result;
use presence_repo::git::{Config, Environment, Remote, RemoteChoice, Repository};
use presence_system::error::Error;

use super::Registry;
use crate::daemon::room::RoomHandle;
use crate::decisions::checkouts::Route;

/// How many repositories' places are remembered. Most are seen only by hooks, and are in no room.
const MAX_PLACES: usize = 1024;

/// Who wants to know where a checkout belongs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    User,
    /// A hook passes through repositories that nobody has vouched for, and must not run their
    /// `core.sshCommand`.
    Hook,
}

/// Where a checkout belongs.
pub struct Place {
    /// The room of its default remote, or its own folder if it has none.
    pub origin: String,
    /// The id of its room, or why it has none.
    pub room: Result<String, Error>,
    pub route: Option<Route>,
    /// Whether the route is that of its default remote.
    is_default: bool,
    /// The date of the git config from which this was read.
    stamp: Option<SystemTime>,
    /// What a hook found is good only for hooks, and only while the same rooms are up.
    pub(super) asker: Asker,
}

impl Registry {
    pub(super) fn known_place(&self, repository: &Repository, asker: Asker) -> Option<Rc<Place>> {
        let place = self.places.borrow().get(&repository.root)?.clone();
        let is_current = place.stamp == repository.config_stamp();
        let suits_asker = place.asker == Asker::User || place.asker == asker;
        if is_current && suits_asker {
            Some(place)
        } else {
            None
        }
    }

    pub(super) async fn place(
        &self,
        repository: &Repository,
        asker: Asker,
        environment: &Environment,
    ) -> Result<Rc<Place>> {
        if let Some(place) = self.known_place(repository, asker) {
            return Ok(place);
        }
        let place = Rc::new(
            self.find_place(repository, None, asker, environment)
                .await?,
        );
        let mut places = self.places.borrow_mut();
        if places.len() >= MAX_PLACES {
            places.clear();
        }
        places.insert(repository.root.clone(), place.clone());
        Ok(place)
    }

    /// Goes by git's settings, and by no remembered place. `requested` is the argument of `--remote`.
    pub async fn find_place(
        &self,
        repository: &Repository,
        requested: Option<&str>,
        asker: Asker,
        environment: &Environment,
    ) -> Result<Place> {
        let root = &repository.root;
        let stamp = repository.config_stamp();
        let config = Config::read(root, environment).await?;
        let follow = async |choice: RemoteChoice| {
            let remote = Remote::resolve(&choice, &config, root)?;
            let address = remote.address().to_owned();
            let name = if asker == Asker::User || self.may_be_alias_of_a_room(&address) {
                remote.room(&config, root, environment).await
            } else {
                address.clone()
            };
            let upstream =
                Remote::resolve(&RemoteChoice::Name("upstream".into()), &config, root).ok();
            let upstream = upstream
                .map(|upstream| upstream.address().to_owned())
                .filter(|upstream| {
                    *upstream != address && choice == RemoteChoice::Name("origin".into())
                });
            let route = Route {
                choice,
                address,
                url: remote.plain_url(),
                name,
                is_ssh: remote.fetches_by_ssh(),
                upstream,
            };
            anyhow::Ok((self.room_at(&route)?, route))
        };
        let default = async { follow(RemoteChoice::default_in(&config)?).await }.await;
        let origin = default.as_ref().map_or_else(
            |_| repository.common_dir.display().to_string(),
            |(room, _)| room.clone(),
        );

        let default_choice = default.as_ref().ok().map(|(_, route)| route.choice.clone());
        let adoption = self.services.store.adopter(&origin)?;
        let (room, route) = match (requested, adoption, default) {
            (Some(argument), ..) => follow(RemoteChoice::parse(argument, &config)?)
                .await
                .map(|(room, route)| (Ok(room), Some(route)))?,
            // Another clone may lack that remote, or mean something else by its name.
            (None, Some((room, choice)), _) => {
                let route = follow(choice)
                    .await
                    .ok()
                    .filter(|(found, _)| *found == room);
                (Ok(room), route.map(|(_, route)| route))
            }
            (None, None, Ok((room, route))) => (Ok(room), Some(route)),
            (None, None, Err(why)) => (Err(Error::of(&why)), None),
        };
        let is_default = route.as_ref().map(|route| &route.choice) == default_choice.as_ref();
        Ok(Place {
            origin,
            room,
            route,
            is_default,
            stamp,
            asker,
        })
    }

    /// An ssh alias stands only for a host, so the rest must be that of a room that is up.
    fn may_be_alias_of_a_room(&self, address: &str) -> bool {
        let has_same_path = |other: &str| other.split('/').skip(1).eq(address.split('/').skip(1));
        self.all().iter().any(|room| {
            let room = room.read();
            room.settings.up
                && room
                    .settings
                    .adopted
                    .keys()
                    .map(String::as_str)
                    .chain(room.addresses())
                    .any(has_same_path)
        })
    }

    /// Sends every checkout of the same origin to `place` from now on. Returns the rooms that it left.
    pub fn adopt(
        &self,
        place: &Place,
        id: &str,
        choice: &RemoteChoice,
        environment: &Environment,
    ) -> Result<Vec<RoomHandle>> {
        let origin = place.origin.as_str();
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
            } else {
                settings.remote_was_chosen = true;
                if !place.is_default {
                    settings.adopted.insert(origin.into(), choice.clone());
                }
            }
            room.update(|room| room.configure(settings))?;
        }
        Ok(left)
    }

    pub fn forget_place(&self, root: &Path) {
        self.places.borrow_mut().remove(root);
    }
}

//! One repository may have several addresses: over ssh and over the web, or before and after a
//! rename. All of them lead to one room, so that a machine has one name and one key there.
//!
//! A room's id is the first address that it had. Its settings list the addresses once they differ
//! from the id.
//!
//! Anyone can copy a ref, so finding ours at an address proves nothing. Keys follow only a clone that its user
//! has re-pointed, or an address that passes a trial: an empty ref that is pushed to one and found at the other.

use anyhow::Result;
use presence_proto::identity::MachineKey;
use presence_proto::publication::Contents;
use presence_proto::room::RemoteRef;
use presence_repo::git::{Environment, Fault, Repository};

use super::Registry;
use crate::daemon::room::RoomHandle;
use crate::decisions::checkouts::Route;
use crate::settings::RoomSettings;

impl Registry {
    /// The id of the room that `route` leads to.
    pub(super) fn room_at(&self, route: &Route) -> Result<String> {
        let store = &self.services.store;
        let address = &route.name;
        if let Some(id) = store.room_at(address)? {
            return Ok(id);
        }
        match store.settings(address)? {
            // That room has moved, and the address may be another repository's by now.
            Some(moved) if !moved.addresses.is_empty() => {
                let id = format!("{address}#{:08x}", rand::random::<u32>());
                let addresses = vec![address.clone()];
                store.save_settings(
                    &id,
                    &RoomSettings {
                        addresses,
                        ..self.reader_settings()?
                    },
                )?;
                Ok(id)
            }
            Some(settings) if settings.up => Ok(address.clone()),
            _ => match self.room_on_other_port(route) {
                Some(room) if !store.has_joined(address)? => {
                    self.add_address(&room, address)?;
                    Ok(room.read().id.clone())
                }
                _ => Ok(address.clone()),
            },
        }
    }

    /// Finds the room whose address differs only in its port, since one host serves ssh and the web
    /// on two ports. Two ports of the same kind do not count, because they may be two servers.
    fn room_on_other_port(&self, route: &Route) -> Option<RoomHandle> {
        let is_twin = |other: &Route| {
            other.is_ssh != route.is_ssh && without_port(&other.name) == without_port(&route.name)
        };
        self.all().into_iter().find(|room| {
            let room = room.read();
            room.settings.up
                && room
                    .checkouts
                    .values()
                    .filter_map(|checkout| checkout.route.as_ref())
                    .any(is_twin)
        })
    }

    fn add_address(&self, room: &RoomHandle, address: &str) -> Result<()> {
        let addresses = room
            .read()
            .addresses()
            .chain([address])
            .map(str::to_owned)
            .collect();
        self.set_addresses(room, addresses)
    }

    fn set_addresses(&self, room: &RoomHandle, addresses: Vec<String>) -> Result<()> {
        for other in self.all().iter().filter(|other| *other != room) {
            let mut settings = other.read().settings.clone();
            settings
                .addresses
                .retain(|address| !addresses.contains(address));
            if settings != other.read().settings {
                other.update(|other| other.store_settings(settings))?;
            }
        }
        self.places.borrow_mut().clear();
        room.update(|room| {
            room.store_settings(RoomSettings {
                addresses,
                ..room.settings.clone()
            })
        })
    }

    /// Notes where a clone was, for an `up` that follows `git remote set-url` only after other commands.
    pub(super) fn note_departure(&self, repository: &Repository, destination: &str) -> Result<()> {
        let store = &self.services.store;
        match store
            .room_of(&repository.root)?
            .filter(|id| id != destination)
        {
            Some(id) if store.has_joined(&id)? => store.set_fact(&former_room(repository), &id),
            _ => Ok(()),
        }
    }

    /// Before this machine joins `new`, whose remote has `refs`: if one of those is ours, the repository
    /// is one that we know by another address, or a copy of it. Returns the room to join.
    pub async fn recognise(
        &self,
        new: RoomHandle,
        refs: &[RemoteRef],
        repository: &Repository,
        route: &Route,
        environment: &Environment,
    ) -> Result<RoomHandle> {
        let store = &self.services.store;
        let mut keys = store.keys()?;
        keys.remove(&new.read().protocol.own().identity().key());
        let Some((ours, id)) = refs
            .iter()
            .find_map(|found| Some((found, keys.get(&author_of(found)?)?)))
        else {
            return Ok(new);
        };
        let known = self.room(id, environment)?;
        if !known.read().settings.up {
            self.enter_stored(id, repository, environment).await?;
        }
        let was_there = [
            store.room_of(&repository.root)?,
            store.fact(&former_room(repository))?,
        ]
        .contains(&Some(id.clone()));
        let mut way_there = new.access_by(&repository.root, route, environment).await?;
        way_there.environment = new.read().git.credentials.environment();
        let is_same = known.is_reached_by(&way_there).await;
        match &is_same {
            Some(Ok(true)) => self.add_address(&known, &route.name)?,
            // Anyone can copy our ref. So keys and messages follow only a clone that the user has re-pointed.
            None | Some(Err(_)) if was_there => {
                self.set_addresses(&known, vec![route.name.clone()])?;
                self.enter_stored(id, repository, environment).await?;
            }
            Some(Err(error)) if Fault::of(error) != Fault::NotFound => return Ok(new),
            // No room writes that ref here any more, and it would keep our name from us.
            _ => {
                _ = new
                    .delete_through(&way_there, &[(ours.name.clone(), ours.commit.clone())])
                    .await;
                return Ok(new);
            }
        }
        Ok(known)
    }

    /// Sends each stored checkout of a room, except those of one clone, to wherever it belongs now.
    async fn enter_stored(
        &self,
        id: &str,
        except: &Repository,
        environment: &Environment,
    ) -> Result<()> {
        for stored in self
            .services
            .store
            .checkouts(id)?
            .iter()
            .filter(|stored| stored.common_dir != except.common_dir)
        {
            // A checkout that is gone, or has lost its remote, leads nowhere.
            _ = self.enter(stored, environment).await;
        }
        Ok(())
    }
}

fn former_room(repository: &Repository) -> String {
    format!("former room of {}", repository.common_dir.display())
}

fn author_of(found: &RemoteRef) -> Option<MachineKey> {
    match found
        .publication
        .as_ref()?
        .as_ref()
        .ok()?
        .read(&found.name)
        .ok()?
    {
        Contents::Signed { header, .. } => Some(header.author),
        Contents::Harnery(_) => None,
    }
}

/// The host and the path of an address.
fn without_port(address: &str) -> (&str, &str) {
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let port = authority
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok());
    (port.map_or(authority, |(host, _)| host), path)
}

//! Takes up the rooms that were active when the daemon last ran.
//!
//! Loading a room from the store is quick, and makes its guard work. Asking git where its checkouts
//! lead is slow, so the rooms take turns at that, and one that a caller wants goes at once.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use presence_repo::git::{Environment, Repository};

use super::Registry;
use crate::daemon::room::RoomHandle;

/// The pause between two rooms, since each then scans, fetches and links.
const STAGGER: Duration = Duration::from_millis(60);

/// A room, and those of its stored checkouts that still exist.
pub struct Resumed(RoomHandle, Vec<Repository>);

impl Registry {
    pub fn resume(&self) -> Result<Vec<Resumed>> {
        let environment = Environment::current();
        let mut resumed = Vec::new();
        for id in self.services.store.active_rooms()? {
            match self.resume_room(&id, &environment) {
                Ok(room) => resumed.push(room),
                Err(error) => tracing::error!(room = id, "cannot resume a room: {error:#}"),
            }
        }
        self.mark_up();
        Ok(resumed)
    }

    fn resume_room(&self, id: &str, environment: &Environment) -> Result<Resumed> {
        let stored = self.services.store.checkouts(id)?.into_iter();
        let (present, gone): (Vec<_>, Vec<_>) =
            stored.partition(|stored| stored.common_dir.exists() && stored.root.exists());
        for repository in gone {
            _ = self.services.store.remove_checkout(&repository.root);
        }
        let room = self.room(id, environment)?;
        room.update(|room| room.resume_checkouts(&present));
        Ok(Resumed(room, present))
    }

    pub async fn find_routes(&self, resumed: Vec<Resumed>) {
        let environment = &Environment::current();
        let route = async |(Resumed(room, repositories), turn): (Resumed, u32)| {
            room.until_or(turn * STAGGER, |room| {
                room.checkouts.values().any(|checkout| checkout.is_placed)
            })
            .await;
            for repository in repositories {
                if let Err(error) = self.enter(&repository, environment).await {
                    tracing::warn!(root = %repository.root.display(), "cannot resume a checkout: {error:#}");
                    room.update(|room| room.set_checkout_aside(&repository.root));
                }
            }
            room.await_reading().await;
            room.update(|room| room.git.has_routes = true);
        };
        join_all(resumed.into_iter().zip(0..).map(route)).await;
    }
}

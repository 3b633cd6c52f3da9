//! The commands that act on a repository's room.
//!
//! `dispatch` hands each command to the file that carries it out. This file has what they share.

mod branches;
mod dispatch;
mod doctor;
mod follow;
mod join;
mod journal;
mod local_network;
mod locate;
mod marks;
mod overlap;
mod plan;
mod read;
mod roster;
mod sessions;
mod share;
mod verdict;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use presence_proto::journal::{EntryKind, Held};
use presence_proto::room::{GitError, Input, Ticket};
use presence_proto::time::Timestamp;
use presence_repo::git::{Environment, Repository};
use presence_system::error::Error;
use presence_system::now;
use tokio::time::timeout;

use super::room::RoomHandle;
use crate::api::List;
use crate::decisions::documents::Viewpoint;

/// How long an answer waits for a look at a working tree. A huge one is reported later.
const SCAN_TIMEOUT: Duration = Duration::from_secs(3);
/// How long an answer waits for a checkout's comparison with the others.
const COMPARE_TIMEOUT: Duration = Duration::from_secs(3);

/// How long an answer waits for the push of a CI job's handover.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(5);

/// A command's room, checkout and environment.
pub struct Context<'a> {
    pub room: RoomHandle,
    pub root: &'a Path,
    switched_at: Option<Timestamp>,
    environment: &'a Environment,
}

impl<'a> Context<'a> {
    fn new(room: RoomHandle, repository: &'a Repository, environment: &'a Environment) -> Self {
        Self {
            room,
            root: &repository.root,
            switched_at: repository.switched_at(),
            environment,
        }
    }

    /// Fetches or pushes now, with the caller's credentials.
    async fn sync(&self, request: fn(Ticket) -> Input) -> Result<()> {
        self.room
            .update(|room| room.use_credentials_of(self.environment));
        Ok(self
            .room
            .sync(request)
            .await
            .map_err(|error| self.git_error(&error))?)
    }

    /// A CI job may end with this very command, and then makes no later push. Returns a warning if
    /// this one fails.
    async fn push_handover_of_job(&self) -> Option<String> {
        let is_due = {
            let room = self.room.read();
            let is_unpushed = |held: &Held| {
                held.sending
                    .as_ref()
                    .is_some_and(|sending| sending.pushed_at.is_none())
            };
            let mut entries = room
                .protocol
                .journal()
                .by(room.protocol.own().identity().key());
            room.settings.flags.ephemeral
                && room.settings.up
                && entries.any(|held| held.entry.kind == EntryKind::Handover && is_unpushed(held))
        };
        if !is_due {
            return None;
        }
        if let Ok(Ok(())) = timeout(HANDOVER_TIMEOUT, self.sync(Input::Publish)).await {
            return None;
        }
        Some(
            "the handover is not on the remote yet. Run `presence down` before this job ends."
                .into(),
        )
    }

    fn git_error(&self, error: &GitError) -> Error {
        self.room.read().view().git_error(error)
    }

    /// Makes what has been stored survive a power cut too.
    async fn sync_store(&self) -> Result<()> {
        let store = self.room.read().services.store.clone();
        store.sync().await
    }

    /// Waits until the checkout has been looked at on its present branch, so that an answer has
    /// that branch and its files.
    async fn await_scan(&self) {
        let is_current = self
            .room
            .read()
            .checkouts
            .get(self.root)
            .is_none_or(|checkout| {
                let scanned_at = checkout
                    .snapshot
                    .as_ref()
                    .map(|snapshot| snapshot.scanned_at);
                scanned_at.is_some() && self.switched_at.filter(|at| *at <= now()) <= scanned_at
            });
        if !is_current {
            self.room.rescan(self.root, SCAN_TIMEOUT).await;
        }
    }
}

/// The room's list, with overlaps that are as recent as its sessions.
async fn compared_list(handle: &RoomHandle, viewpoint: Viewpoint<'_>) -> List {
    let is_compared = handle.compared(viewpoint.root, COMPARE_TIMEOUT).await;
    let mut list = handle.read().view().list(viewpoint);
    if !is_compared {
        list.warnings.push("this checkout is still being compared with the others, so overlaps may be missing. Ask again in a moment.".into());
    }
    list
}

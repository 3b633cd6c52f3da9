//! The commands that act on a repository's room.

mod doctor;
mod follow;
mod join;
mod journal;
mod read;
mod roster;
mod sessions;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use presence_proto::room::{Input, Ticket};
use presence_proto::time::Timestamp;

pub use self::sessions::is_within;
use super::Daemon;
use super::room::RoomHandle;
use super::server::Peer;
use super::view::git_advice;
use crate::api::{Command, CommitVerdict, RoomCall};
use crate::git::{Environment, Repository};
use crate::now;

/// How long an answer waits for a look at a working tree. A huge one is reported later.
const SCAN_TIMEOUT: Duration = Duration::from_secs(3);

/// A command's room, checkout and environment.
pub struct Context<'a> {
    pub room: RoomHandle,
    pub root: &'a Path,
    switched_at: Option<Timestamp>,
    environment: &'a Environment,
}

impl<'a> Context<'a> {
    fn new(room: RoomHandle, repository: &'a Repository, environment: &'a Environment) -> Self {
        Self { room, root: &repository.root, switched_at: repository.switched_at(), environment }
    }

    /// Fetches or pushes now, with the caller's credentials.
    async fn sync(&self, request: fn(Ticket) -> Input) -> Result<()> {
        self.room.update(|room| room.environment = self.environment.clone());
        self.room.sync(request).await.map_err(|error| anyhow!(git_advice(&self.room.read().id, &error)))
    }

    /// Waits until the checkout has been looked at on its present branch, so that an answer has
    /// that branch and its files.
    async fn await_scan(&self) {
        let is_current = self.room.read().checkouts.get(self.root).is_none_or(|checkout| {
            let scanned_at = checkout.snapshot.as_ref().map(|snapshot| snapshot.scanned_at);
            scanned_at.is_some() && self.switched_at.filter(|at| *at <= now()) <= scanned_at
        });
        if !is_current {
            self.room.rescan(self.root, SCAN_TIMEOUT).await;
        }
    }
}

impl Daemon {
    pub(super) async fn command(&self, call: RoomCall, peer: &Peer) -> Result<()> {
        let RoomCall { repository, environment, mut command } = call;
        let room = match &command {
            Command::Up { remote, .. } => {
                self.room_to_join(&repository, remote.as_deref(), &environment).await?
            }
            Command::Commit { .. } => match self.rooms.enter_if_up(&repository).await {
                Some(room) => room,
                None => return peer.answer(CommitVerdict::default()).await,
            },
            _ => self.rooms.enter(&repository, &environment).await?,
        };
        room.renew_ssh_agent(environment.ssh_agent());
        if let Some(caller) = command.caller_mut() {
            caller.drop_machine(&room.read().protocol.name().0, &room.read().sessions);
        }
        let context = Context::new(room, &repository, &environment);
        match command {
            Command::Up { flags, reset, .. } => peer.answer(self.up(&context, flags, reset).await?).await,
            Command::Down => peer.answer(self.down(&context).await?).await,
            Command::List { all, refresh } => peer.answer(context.list(all, refresh).await).await,
            Command::Watch { all } => context.watch(all, peer).await,
            Command::Follow { all } => context.follow(all, peer).await,
            Command::Peers { stale } => peer.answer(context.peers(stale).await).await,
            Command::Overlap { paths } => peer.answer(context.overlap(&paths).await).await,
            Command::Log { limit } => peer.answer(context.log(limit)?).await,
            Command::Publish { force } => peer.answer(context.publish(force).await?).await,
            Command::Fetch => peer.answer(context.fetch().await?).await,
            Command::Announce(announcement) => peer.answer(context.announce(announcement).await?).await,
            Command::End { caller, force_ancestor } => {
                peer.answer(context.end(&caller, force_ancestor)?).await
            }
            Command::Run { process, task } => peer.answer(context.run(process, task).await?).await,
            Command::Release { caller, paths, force } => {
                peer.answer(context.release(&caller, &paths, force)?).await
            }
            Command::Commit { caller, staged } => {
                context.room.before_commit(context.root, &caller, &staged, peer).await
            }
            Command::Journal(command) => context.journal(command, peer).await,
            Command::Members => peer.answer(context.members().await).await,
            Command::Forget { machine } => peer.answer(context.forget(&machine).await?).await,
            Command::Prune { older_than, delete } => {
                peer.answer(context.prune(older_than, delete).await?).await
            }
            Command::Doctor => peer.answer(context.doctor().await).await,
        }
    }
}

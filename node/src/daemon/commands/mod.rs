//! The commands that act on a repository's room.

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

use super::room::{Activity, RoomHandle};
use super::server::Requester;
use super::{Daemon, hooks};
use crate::api::socket::{Command, JournalCommand, RoomCall};
use crate::api::{CommitVerdict, List, request};
use crate::decisions::view::Viewpoint;

/// How long an answer waits for a look at a working tree. A huge one is reported later.
const SCAN_TIMEOUT: Duration = Duration::from_secs(3);
/// And for that checkout's comparison with the others.
const COMPARE_TIMEOUT: Duration = Duration::from_secs(3);

/// And for the push of a job's handover.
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

    /// A job may end with this very command, and then makes no later push. Returns a warning if this one fails.
    async fn push_handover_of_job(&self) -> Option<String> {
        let is_due = {
            let room = self.room.read();
            let is_unpushed = |held: &Held| {
                held.sending
                    .as_ref()
                    .is_some_and(|it| it.pushed_at.is_none())
            };
            let mut entries = room
                .protocol
                .journal()
                .by(room.protocol.own().identity().key());
            room.settings.flags.ephemeral
                && room.settings.up
                && entries.any(|held| held.entry.kind == EntryKind::Handover && is_unpushed(held))
        };
        if !is_due
            || matches!(
                timeout(HANDOVER_TIMEOUT, self.sync(Input::Publish)).await,
                Ok(Ok(()))
            )
        {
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

/// Commands that use git themselves need no retry beside their own, which would be a second prompt.
fn activity(command: &Command) -> Activity {
    match command {
        Command::List(request::List { refresh: false, .. })
        | Command::Watch(_)
        | Command::Follow(_)
        | Command::Announce(_)
        | Command::Run(_)
        | Command::Members => Activity::User,
        _ => Activity::Unattended,
    }
}

impl Daemon {
    pub(super) async fn command(&self, call: RoomCall, from: &Requester) -> Result<()> {
        let RoomCall {
            repository,
            environment,
            mut command,
        } = call;
        let room = match &command {
            Command::Up(up) => {
                self.room_to_join(&repository, up.remote.as_deref(), &environment)
                    .await?
            }
            Command::Commit(commit) => match self.rooms.enter_if_up(&repository).await {
                Some(room) => room,
                None => {
                    return from
                        .responder(commit)
                        .answer(&CommitVerdict::default())
                        .await;
                }
            },
            Command::Marks(marks) => match self.rooms.enter_if_up(&repository).await {
                Some(room) => room,
                None => return from.responder(marks).answer(&None).await,
            },
            _ => self.rooms.enter(&repository, &environment).await?,
        };
        room.note_caller(environment.ssh_agent(), activity(&command));
        if let Some(caller) = command.caller_mut() {
            caller.drop_machine(&room.read().protocol.name().0, &room.read().sessions);
        }
        let context = Context::new(room, &repository, &environment);
        match command {
            Command::Up(it) => {
                from.responder(&it)
                    .answer(&self.up(&context, it.flags, it.reset).await?)
                    .await
            }
            Command::Down => {
                from.responder(&request::Down)
                    .answer(&self.down(&context).await?)
                    .await
            }
            Command::List(it) => {
                from.responder(&it)
                    .answer(&context.list(it.selection, it.refresh).await)
                    .await
            }
            Command::Watch(it) => context.watch(it.0, from.responder(&it)).await,
            Command::Follow(it) => context.follow(it.0, from.responder(&it)).await,
            Command::Marks(it) => context.marks(&it.paths, from.responder(&it)).await,
            Command::Peers(it) => {
                from.responder(&it)
                    .answer(&context.peers(it.stale).await)
                    .await
            }
            Command::Overlap(it) => {
                from.responder(&it)
                    .answer(&context.overlap(&it).await)
                    .await
            }
            Command::Mute(it) => from.responder(&it).answer(&context.mute(&it).await?).await,
            Command::Locate(it) => {
                from.responder(&it)
                    .answer(&context.locate(&it).await?)
                    .await
            }
            Command::Share(it) => from.responder(&it).answer(&context.share(it).await?).await,
            Command::Withdraw => {
                from.responder(&request::Withdraw)
                    .answer(&context.withdraw().await?)
                    .await
            }
            Command::Log(it) => from.responder(&it).answer(&context.log(it.limit)?).await,
            Command::Publish(it) => {
                from.responder(&it)
                    .answer(&context.publish(it.force).await?)
                    .await
            }
            Command::Fetch => {
                from.responder(&request::Fetch)
                    .answer(&context.fetch().await?)
                    .await
            }
            Command::Announce(it) => {
                let responder = from.responder(&it);
                let announced = context.announce(it).await?;
                context.push_handover_of_job().await;
                responder.answer(&announced).await
            }
            Command::End(it) => {
                from.responder(&it)
                    .answer(&context.end(&it.caller, it.force_ancestor)?)
                    .await
            }
            Command::Run(it) => from.responder(&it).answer(&context.run(it).await?).await,
            Command::Release(it) => {
                from.responder(&it)
                    .answer(&context.release(&it.caller, &it.paths, it.force)?)
                    .await
            }
            Command::Commit(it) => {
                hooks::before_commit(&context.room, context.root, &it, from.responder(&it)).await
            }
            Command::Journal(JournalCommand::Post(it)) => {
                let responder = from.responder(&*it);
                let mut posted = context.post(*it).await?;
                posted.warnings.extend(context.push_handover_of_job().await);
                responder.answer(&posted).await
            }
            Command::Journal(JournalCommand::Inbox(it)) => {
                let responder = from.responder(&it);
                tokio::select! {
                    unread = context.inbox(&it.caller, it.wait) => responder.answer(&unread).await,
                    () = responder.gone() => Ok(()),
                }
            }
            Command::Journal(JournalCommand::MarkRead(it)) => {
                context.mark_read(&it.caller, &it.ids);
                from.responder(&it).answer(&()).await
            }
            Command::Journal(JournalCommand::Board(it)) => {
                from.responder(&it)
                    .answer(&context.board(it.thread.as_deref()).await?)
                    .await
            }
            Command::Plan(it) => context.plan(it, from).await,
            Command::Members => {
                from.responder(&request::Members)
                    .answer(&context.members().await)
                    .await
            }
            Command::Forget(it) => {
                from.responder(&it)
                    .answer(&context.forget(&it.machine, it.force).await?)
                    .await
            }
            Command::Prune(it) => {
                from.responder(&it)
                    .answer(&context.prune(it.older_than, it.delete).await?)
                    .await
            }
            Command::Doctor => {
                from.responder(&request::Doctor)
                    .answer(&context.doctor().await)
                    .await
            }
        }
    }
}

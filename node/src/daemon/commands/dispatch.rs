//! Finds the room that a command is about, runs the command there, and sends its answer.

use anyhow::Result;

use super::Context;
use crate::api::socket::{Command, JournalCommand, RoomCall};
use crate::api::{CommitVerdict, request};
use crate::daemon::room::Activity;
use crate::daemon::server::Requester;
use crate::daemon::{Daemon, hooks};

/// Whether a command shows that the user is present, so that a login which failed is tried again. A
/// command that uses git itself does not count, since the retry would be a second prompt.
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
    pub(in crate::daemon) async fn command(&self, call: RoomCall, from: &Requester) -> Result<()> {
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
            Command::Up(asked) => {
                from.responder(&asked)
                    .answer(&self.up(&context, asked.flags, asked.reset).await?)
                    .await
            }
            Command::Down => {
                from.responder(&request::Down)
                    .answer(&self.down(&context).await?)
                    .await
            }
            Command::List(asked) => {
                from.responder(&asked)
                    .answer(&context.list(asked.selection, asked.refresh).await)
                    .await
            }
            Command::Watch(asked) => context.watch(asked.0, from.responder(&asked)).await,
            Command::Follow(asked) => context.follow(asked.0, from.responder(&asked)).await,
            Command::Marks(asked) => context.marks(&asked.paths, from.responder(&asked)).await,
            Command::Peers(asked) => {
                from.responder(&asked)
                    .answer(&context.peers(asked.stale).await)
                    .await
            }
            Command::Overlap(asked) => {
                from.responder(&asked)
                    .answer(&context.overlap(&asked).await?)
                    .await
            }
            Command::Branches(asked) => {
                from.responder(&asked)
                    .answer(&context.branches(&asked).await?)
                    .await
            }
            Command::OwnCheckout(asked) => {
                from.responder(&asked)
                    .answer(&context.own_checkout(&asked.caller))
                    .await
            }
            Command::Mute(asked) => {
                from.responder(&asked)
                    .answer(&context.mute(&asked).await?)
                    .await
            }
            Command::Locate(asked) => {
                from.responder(&asked)
                    .answer(&context.locate(&asked).await?)
                    .await
            }
            Command::Share(asked) => {
                from.responder(&asked)
                    .answer(&context.share(asked).await?)
                    .await
            }
            Command::Withdraw => {
                from.responder(&request::Withdraw)
                    .answer(&context.withdraw().await?)
                    .await
            }
            Command::Log(asked) => {
                from.responder(&asked)
                    .answer(&context.log(asked.limit)?)
                    .await
            }
            Command::Publish(asked) => {
                from.responder(&asked)
                    .answer(&context.publish(asked.force).await?)
                    .await
            }
            Command::Fetch => {
                from.responder(&request::Fetch)
                    .answer(&context.fetch().await?)
                    .await
            }
            Command::Announce(asked) => {
                let responder = from.responder(&asked);
                let announced = context.announce(asked).await?;
                context.push_handover_of_job().await;
                responder.answer(&announced).await
            }
            Command::End(asked) => {
                from.responder(&asked)
                    .answer(&context.end(&asked.caller, asked.force_ancestor)?)
                    .await
            }
            Command::Run(asked) => {
                from.responder(&asked)
                    .answer(&context.run(asked).await?)
                    .await
            }
            Command::Release(asked) => {
                from.responder(&asked)
                    .answer(&context.release(&asked.caller, &asked.paths, asked.force)?)
                    .await
            }
            Command::Commit(asked) => {
                hooks::before_commit(&context.room, context.root, &asked, from.responder(&asked))
                    .await
            }
            Command::Journal(JournalCommand::Post(asked)) => {
                let responder = from.responder(&*asked);
                let mut posted = context.post(*asked).await?;
                posted.warnings.extend(context.push_handover_of_job().await);
                responder.answer(&posted).await
            }
            Command::Journal(JournalCommand::Inbox(asked)) => {
                let responder = from.responder(&asked);
                tokio::select! {
                    unread = context.inbox(&asked.caller, asked.wait) => responder.answer(&unread).await,
                    () = responder.gone() => Ok(()),
                }
            }
            Command::Journal(JournalCommand::Waiting(asked)) => {
                from.responder(&asked)
                    .answer(&context.waiting(&asked.caller))
                    .await
            }
            Command::Journal(JournalCommand::MarkRead(asked)) => {
                context.mark_read(&asked.caller, &asked.ids);
                from.responder(&asked).answer(&()).await
            }
            Command::Journal(JournalCommand::Board(asked)) => {
                from.responder(&asked)
                    .answer(&context.board(asked.thread.as_deref()).await?)
                    .await
            }
            Command::Plan(asked) => context.plan(asked, from).await,
            Command::Members => {
                from.responder(&request::Members)
                    .answer(&context.members().await)
                    .await
            }
            Command::Forget(asked) => {
                from.responder(&asked)
                    .answer(&context.forget(&asked.machine, asked.force).await?)
                    .await
            }
            Command::Prune(asked) => {
                from.responder(&asked)
                    .answer(&context.prune(asked.older_than, asked.delete).await?)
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

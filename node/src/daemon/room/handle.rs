//! The way to a room: feeds its state machine what happens, and carries out what that asks for.

use std::cell::{Ref, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use presence_proto::room::{GitError, Input, Output, Ticket};
use tokio::sync::{Mutex, MutexGuard, oneshot, watch};
use tokio::task::spawn_local;

use super::{LiveRoom, Services};
use crate::git::{Environment, PrivateRepository};
use crate::now;
use crate::settings::RoomSettings;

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
        let room = LiveRoom::load(id, settings, environment, services)?;
        let handle =
            Self(Rc::new(Shared { room: RefCell::new(room), repository, updated: watch::Sender::new(()) }));
        spawn_local(handle.clone().keep_time());
        spawn_local(handle.clone().follow_processes());
        spawn_local(handle.clone().keep_links());
        spawn_local(handle.clone().follow_commits());
        Ok(handle)
    }

    /// One git operation at a time.
    pub(super) async fn repository(&self) -> MutexGuard<'_, PrivateRepository> {
        self.0.repository.lock().await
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

    /// An ssh agent that has come back is the one reason to try a failed authentication unasked.
    pub fn renew_ssh_agent(&self, socket: Option<&str>) {
        let mut room = self.0.room.borrow_mut();
        let retry = room.environment.renew_ssh_agent(socket)
            && room.settings.up
            && room.summary().git.problem.is_some();
        drop(room);
        if retry {
            drop(self.sync(Input::Fetch));
        }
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
            Output::SaveJournal(mut changes) => {
                // Otherwise a later save would move the bookmarks past entries that a full disk refused.
                changes.entries.splice(..0, room.unsaved_entries.drain(..));
                let saved = room.services.store.save_journal(&room.id, &changes);
                if saved.is_err() {
                    room.unsaved_entries = changes.entries;
                }
                room.note_stored(saved)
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

    async fn follow_processes(self) {
        let processes = |room: &LiveRoom| {
            room.sessions.live().filter_map(|session| session.process).collect::<BTreeSet<_>>()
        };
        loop {
            let followed = processes(&self.read());
            let mut exits: FuturesUnordered<_> = followed.iter().map(|process| process.exit()).collect();
            loop {
                tokio::select! {
                    Some(()) = exits.next() => self.update(LiveRoom::end_overdue_sessions),
                    () = self.until(|room| processes(room) != followed) => break,
                }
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

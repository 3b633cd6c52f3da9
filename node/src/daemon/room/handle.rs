//! The handle through which the daemon reads and changes a room. After each change it brings the
//! derived parts up to date, and carries out what the protocol asks for.

use std::cell::{Ref, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use presence_proto::room::{GitError, GitErrorKind, Input, Output};
use presence_repo::git::Environment;
use presence_system::now;
use tokio::sync::{Mutex, MutexGuard, watch};
use tokio::task::spawn_local;

use super::{LiveRoom, Services};
use crate::daemon::refs::{PrivateRepository, ShareRepository};
use crate::decisions::guard::Holding;
use crate::settings::RoomSettings;

struct Shared {
    room: RefCell<LiveRoom>,
    repository: Mutex<PrivateRepository>,
    share_repository: Mutex<ShareRepository>,
    looks: Mutex<()>,
    updated: watch::Sender<()>,
}

/// The room is never borrowed across an `await`.
#[derive(Clone)]
pub struct RoomHandle(Rc<Shared>);

/// A job that reads a repository, and so must not run on the daemon's thread.
pub(super) enum RepositoryJob {
    ReleaseIfClean {
        root: PathBuf,
        holdings: Vec<Holding>,
    },
    ReportCommits {
        root: PathBuf,
        before: String,
        after: String,
    },
}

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
        let folder = services.home.private_repository(id);
        let share_repository = Mutex::new(ShareRepository::new(folder.with_extension("shares")));
        let repository = Mutex::new(PrivateRepository::new(folder));
        let mut room = LiveRoom::load(id, settings, environment, services)?;
        room.apply_privacy();
        room.publish_additions();

        let handle = Self(Rc::new(Shared {
            room: RefCell::new(room),
            repository,
            share_repository,
            looks: Mutex::new(()),
            updated: watch::Sender::new(()),
        }));
        handle.spawn_tasks();
        Ok(handle)
    }

    /// The lock lets only one git operation run at a time.
    pub(super) async fn repository(&self) -> MutexGuard<'_, PrivateRepository> {
        self.0.repository.lock().await
    }

    /// Hold this lock for the whole of any change to this machine's shares.
    pub(super) async fn share_repository(&self) -> MutexGuard<'_, ShareRepository> {
        self.0.share_repository.lock().await
    }

    /// Hooks look at files one at a time. When many want the same file, the first one's claim then
    /// spares the others their look.
    pub async fn turn_to_look(&self) -> MutexGuard<'_, ()> {
        self.0.looks.lock().await
    }

    pub fn read(&self) -> Ref<'_, LiveRoom> {
        self.0.room.borrow()
    }

    /// Changes the room, then does everything that follows from the change.
    pub fn update<T>(&self, change: impl FnOnce(&mut LiveRoom) -> T) -> T {
        let room = &mut *self.0.room.borrow_mut();
        let result = change(room);
        room.follow_takes();
        room.refresh_sides();
        while let Some(output) = room.protocol.poll_output() {
            self.carry_out(room, output);
        }
        room.sides.follow(&room.protocol, now());
        room.sides.follow_branches(room.pushed.revision());
        room.linking.follow_roster(&room.protocol);
        for job in room.jobs.drain(..) {
            spawn_local(self.clone().run(job));
        }
        self.0.updated.send_replace(());
        result
    }

    /// Changes the room, and leaves what follows to the next update. Use it for a change that
    /// nobody waits for, and in a destructor, which may run when nothing can be spawned.
    pub(super) fn update_without_effects<T>(&self, change: impl FnOnce(&mut LiveRoom) -> T) -> T {
        change(&mut self.0.room.borrow_mut())
    }

    pub fn input(&self, input: Input) {
        self.update(|room| room.input(input));
    }

    /// Resolves once `condition` holds. It is tried again after each update.
    pub async fn until(&self, mut condition: impl FnMut(&LiveRoom) -> bool) {
        _ = self
            .0
            .updated
            .subscribe()
            .wait_for(|()| condition(&self.read()))
            .await;
    }

    pub async fn until_or(&self, timeout: Duration, condition: impl FnMut(&LiveRoom) -> bool) {
        _ = tokio::time::timeout(timeout, self.until(condition)).await;
    }

    pub async fn shut_down(&self) {
        self.update(|room| {
            room.input(Input::Flush);
            room.linking.stop();
        });
        self.until(|room| room.linking.is_idle()).await;
    }

    async fn run(self, job: RepositoryJob) {
        match job {
            RepositoryJob::ReleaseIfClean { root, holdings } => {
                self.release_if_clean(root, holdings).await
            }
            RepositoryJob::ReportCommits {
                root,
                before,
                after,
            } => self.report_commits(root, before, after).await,
        }
    }

    fn carry_out(&self, room: &mut LiveRoom, output: Output) {
        let save_error = room.storage.status().backlog_error.clone();
        match output {
            Output::SaveOwn(own) => room.storage.save_own(own),
            Output::SaveRoster(changes) => room.storage.save_roster(&changes),
            Output::SaveJournal(changes) => room.storage.save_journal(changes),
            Output::SavePlan(changes) => room.storage.save_plan(changes),
            // While a save has failed, nothing is sent that a restart could contradict. The links
            // close too, and catch up later.
            Output::Send { .. } if save_error.is_some() => room.linking.note_unsent(),
            Output::Send { link, message } => room.linking.with(|links| links.send(link, message)),
            Output::Push {
                name,
                lease,
                publication,
                at,
            } => {
                if let Some(detail) = save_error {
                    let kind = GitErrorKind::Unreachable;
                    room.input(Input::Pushed(Err(GitError { kind, detail })));
                } else {
                    spawn_local(self.clone().push(name, lease, publication, at));
                }
            }
            Output::Fetch { known } => {
                spawn_local(self.clone().fetch(known));
            }
            Output::Delete { name, lease } => {
                let handle = self.clone();
                spawn_local(async move {
                    handle.delete(&[(name.clone(), lease)]).await?;
                    handle.delete_share_refs(&[name]).await
                });
            }
            Output::Rekeyed(key) => {
                tracing::warn!(
                    room = room.id,
                    ?key,
                    "a copy of this machine is running, so it took new keys"
                );
            }
            Output::Close(link) => room.linking.with(|links| links.close(link)),
            Output::Dial { key, addresses } => {
                if !room.linking.dial(key, addresses) {
                    room.input(Input::DialFailed(key));
                }
            }
            Output::Answer(_) => unreachable!("`Protocol` takes each answer at once"),
            Output::Done(ticket, result) => room.git.answer(ticket, result),
        }
    }
}

//! Runs the git operations that a room asks for, through one of its checkouts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use presence_proto::label::RefName;
use presence_proto::publication::{CommitId, Publication};
use presence_proto::room::{GitError, GitErrorKind, Input, RemoteRef, Ticket};
use presence_proto::time::Timestamp;
use presence_repo::git::{Access, Config, Environment, Remote};
use presence_system::memory;
use tokio::sync::oneshot;

use super::{Credentials, RoomHandle};
use crate::decisions::checkouts::Route;

/// Keeps one push's command line within every system's limit.
const DELETES_PER_PUSH: usize = 40;
/// After this many refusals, a reader pushes only when a command asks for it. The first may be a passing fault.
const MAX_REFUSALS: u32 = 3;
const NO_CLONE: &str = "no clone on this machine leads there any more";

pub struct GitCarrier {
    pub credentials: Credentials,
    /// This is false after a start, until git has said where each stored checkout leads.
    pub has_routes: bool,
    waiting: BTreeMap<Ticket, oneshot::Sender<Result<(), GitError>>>,
    last_ticket: u64,
    /// The pushes that the remote has refused since a command last asked for one.
    refusals: u32,
    /// How many views are open. They keep the room polling.
    watchers: usize,
}

impl GitCarrier {
    pub(super) fn new(credentials: Credentials) -> Self {
        Self {
            credentials,
            has_routes: true,
            waiting: BTreeMap::new(),
            last_ticket: 0,
            refusals: 0,
            watchers: 0,
        }
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.watchers > 0 || !self.waiting.is_empty()
    }

    pub(super) fn answer(&mut self, ticket: Ticket, result: Result<(), GitError>) {
        if let Some(waiter) = self.waiting.remove(&ticket) {
            _ = waiter.send(result);
        }
    }
}

impl RoomHandle {
    /// Sends [`Input::Fetch`] or [`Input::Publish`] now, and resolves when git is done.
    pub fn sync(
        &self,
        request: fn(Ticket) -> Input,
    ) -> impl Future<Output = Result<(), GitError>> + use<> {
        let (sender, receiver) = oneshot::channel();
        self.update(|room| {
            room.git.last_ticket += 1;
            let ticket = Ticket(room.git.last_ticket);
            room.git.waiting.insert(ticket, sender);
            let input = request(ticket);
            if matches!(input, Input::Publish(_)) {
                room.git.refusals = 0;
            }
            room.input(input);
        });
        async { receiver.await.expect("a room answers every ticket") }
    }

    /// Keeps the room polling for as long as the result is held.
    pub fn watch(&self) -> impl Drop + use<> {
        struct Watching(RoomHandle);
        impl Drop for Watching {
            fn drop(&mut self) {
                self.0.update_without_effects(|room| {
                    room.git.watchers -= 1;
                    room.input(Input::Watched(room.git.watchers > 0));
                });
            }
        }
        self.update(|room| {
            room.git.watchers += 1;
            room.input(Input::Watched(true));
        });
        Watching(self.clone())
    }

    /// Finds the way to the remote. It follows git's configuration, so a rotated
    /// password needs no restart.
    pub async fn access(&self) -> Result<Access, GitError> {
        self.until(|room| room.git.has_routes).await;
        let routes: Vec<_> = self
            .read()
            .checkouts
            .iter()
            .filter_map(|(root, checkout)| Some((root.clone(), checkout.route.clone()?)))
            .collect();
        let environment = self.read().git.credentials.environment();
        let mut detail = NO_CLONE.to_owned();
        for (root, route) in routes.into_iter().filter(|(root, _)| root.exists()) {
            let config = match Config::read(&root, &environment).await {
                Ok(config) => config,
                Err(error) => {
                    detail = format!("{error:#}");
                    continue;
                }
            };
            // After `git remote set-url`, the name leads somewhere that nobody asked us to publish.
            if let Ok(remote) = Remote::resolve(&route.choice, &config, &root)
                && remote.address() == route.address
            {
                return Ok(self.access_through(root, config, remote, environment));
            }
        }
        Err(GitError {
            kind: GitErrorKind::Unreachable,
            detail,
        })
    }

    /// Like [`Self::access`], for a route that the room does not use yet.
    pub async fn access_by(
        &self,
        root: &Path,
        route: &Route,
        environment: &Environment,
    ) -> anyhow::Result<Access> {
        let config = Config::read(root, environment).await?;
        let remote = Remote::resolve(&route.choice, &config, root)?;
        Ok(self.access_through(root.into(), config, remote, environment.clone()))
    }

    /// Fetches the presence refs that `access` leads to, without telling the protocol.
    pub async fn probe(&self, mut access: Access) -> Result<Vec<RemoteRef>, GitError> {
        self.log_in_anew_if_turned_away().await;
        self.update(|room| room.use_credentials_of(&access.environment));
        let fetch =
            async |access: &Access| self.repository().await.fetch(access, BTreeMap::new()).await;
        self.with_any_agent(&mut access, fetch).await
    }

    /// Whether `other` leads to this room's repository. `None` if no clone knows the way there any more.
    pub async fn is_reached_by(&self, other: &Access) -> Option<Result<bool, GitError>> {
        let ours = self.access().await.ok()?;
        Some(
            self.repository()
                .await
                .is_one_repository(other, &ours)
                .await,
        )
    }

    fn access_through(
        &self,
        root: PathBuf,
        config: Config,
        remote: Remote,
        environment: Environment,
    ) -> Access {
        let room = self.read();
        let settings = &room.settings;
        Access {
            root,
            config,
            remote,
            environment,
            timeout: settings.git_timeout,
            committer_email: settings.committer_email.clone(),
            connections: room.services.ssh.clone(),
        }
    }

    pub(super) async fn fetch(self, known: BTreeMap<RefName, CommitId>) {
        let fetch =
            async |access: &Access| self.repository().await.fetch(access, known.clone()).await;
        let result = self.operate("fetch", fetch).await;
        self.input(Input::Fetched(result));
        memory::trim();
    }

    pub(super) async fn push(
        self,
        name: RefName,
        lease: Option<CommitId>,
        publication: Publication,
        at: Timestamp,
    ) {
        let push = async |access: &Access| {
            self.repository()
                .await
                .push(access, &name, lease.as_ref(), publication.clone(), at)
                .await
        };
        let result = match self.standing_refusal() {
            Some(error) => Err(error),
            None => self.operate("push", push).await,
        };
        self.update(|room| {
            room.input(Input::Pushed(result));
            room.git.refusals += u32::from(room.view().is_reader());
        });
    }

    fn standing_refusal(&self) -> Option<GitError> {
        let room = self.read();
        if room.git.refusals < MAX_REFUSALS {
            return None;
        }
        room.view().refusal_of_reader().cloned()
    }

    /// Deletes the refs and their shares, and ends their memberships without waiting for a fetch.
    pub async fn remove_refs(&self, refs: &[(RefName, CommitId)]) -> Result<(), GitError> {
        for batch in refs.chunks(DELETES_PER_PUSH) {
            self.delete(batch).await?;
            let names: Vec<_> = batch.iter().map(|(name, _)| name.clone()).collect();
            self.input(Input::Deleted(names.clone()));
            self.delete_share_refs(&names).await?;
        }
        Ok(())
    }

    pub async fn delete_through(
        &self,
        access: &Access,
        refs: &[(RefName, CommitId)],
    ) -> Result<(), GitError> {
        self.repository().await.delete(access, refs).await
    }

    pub(super) async fn delete(&self, refs: &[(RefName, CommitId)]) -> Result<(), GitError> {
        self.operate("delete", async |access| {
            self.delete_through(access, refs).await
        })
        .await
    }

    pub(super) async fn operate<T>(
        &self,
        operation: &str,
        attempt: impl AsyncFn(&Access) -> Result<T, GitError>,
    ) -> Result<T, GitError> {
        let result = match self.access().await {
            Ok(mut access) => self.with_any_agent(&mut access, attempt).await,
            Err(error) => Err(error),
        };
        match result.as_ref().err() {
            Some(error) => tracing::warn!(
                room = self.read().id,
                "git {operation} failed: {}",
                error.detail
            ),
            None => tracing::debug!(room = self.read().id, "git {operation} succeeded"),
        }
        result
    }
}

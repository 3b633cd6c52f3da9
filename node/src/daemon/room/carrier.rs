//! Runs the git operations that a room asks for, through one of its checkouts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use presence_proto::label::RefName;
use presence_proto::publication::{CommitId, Publication};
use presence_proto::room::{GitError, GitErrorKind, Input, Ticket};
use presence_proto::time::Timestamp;
use tokio::sync::oneshot;

use super::RoomHandle;
use crate::daemon::checkouts::Route;
use crate::git::{Access, Config, Environment, Remote};
use crate::platform::memory;

pub struct GitCarrier {
    /// That of the last command that needed the remote.
    pub environment: Environment,
    /// False after a start, until git has said where each stored checkout leads.
    pub has_routes: bool,
    waiting: BTreeMap<Ticket, oneshot::Sender<Result<(), GitError>>>,
    last_ticket: u64,
    /// Open views, which keep the room polling.
    watchers: usize,
}

impl GitCarrier {
    pub(super) fn new(environment: Environment) -> Self {
        Self { environment, has_routes: true, waiting: BTreeMap::new(), last_ticket: 0, watchers: 0 }
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.watchers > 0 || !self.waiting.is_empty()
    }

    pub(super) fn answer(&mut self, ticket: Ticket, result: Result<(), GitError>) {
        _ = self.waiting.remove(&ticket).map(|waiter| waiter.send(result));
    }
}

impl RoomHandle {
    /// Sends [`Input::Fetch`] or [`Input::Publish`] now, and resolves when git is done.
    pub fn sync(&self, request: fn(Ticket) -> Input) -> impl Future<Output = Result<(), GitError>> + use<> {
        let (sender, receiver) = oneshot::channel();
        self.update(|room| {
            room.git.last_ticket += 1;
            let ticket = Ticket(room.git.last_ticket);
            room.git.waiting.insert(ticket, sender);
            room.input(request(ticket));
        });
        async { receiver.await.expect("a room answers every ticket") }
    }

    /// An ssh agent that has come back is the one reason to try a failed authentication unasked.
    pub fn renew_ssh_agent(&self, socket: Option<&str>) {
        let mut retry = false;
        self.update_without_effects(|room| {
            retry = room.git.environment.renew_ssh_agent(socket)
                && room.settings.up
                && room.view().git_problem().is_some();
        });
        if retry {
            drop(self.sync(Input::Fetch));
        }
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
    /// Reads the configuration anew each time, so a rotated password needs no restart.
    pub async fn access(&self) -> Result<Access, GitError> {
        self.until(|room| room.git.has_routes).await;
        let (routes, environment) = {
            let room = self.read();
            let routes = room
                .checkouts
                .iter()
                .filter_map(|(root, checkout)| Some((root.clone(), checkout.route.clone()?)));
            (routes.collect::<Vec<_>>(), room.git.environment.clone())
        };
        let mut detail = "no clone on this machine leads there any more".to_owned();
        for (root, route) in routes.into_iter().filter(|(root, _)| root.exists()) {
            let config = match Config::read(&root, &environment).await {
                Ok(config) => config,
                Err(error) => {
                    detail = format!("{error:#}");
                    continue;
                }
            };
            // After `git remote set-url`, the name leads somewhere that nobody asked us to publish.
            if let Some(remote) = Remote::resolve(&route.choice, &config, &root)
                .ok()
                .filter(|remote| remote.address() == route.address)
            {
                return Ok(self.access_through(root, config, remote, environment));
            }
        }
        Err(GitError { kind: GitErrorKind::Unreachable, detail })
    }

    /// Whether `route` leads to a repository that we can read, before anything comes to rely on it.
    pub async fn probe(&self, root: &Path, route: &Route, environment: &Environment) -> anyhow::Result<()> {
        let config = Config::read(root, environment).await?;
        let remote = Remote::resolve(&route.choice, &config, root)?;
        let access = self.access_through(root.into(), config, remote, environment.clone());
        let fetched = self.repository().await.fetch(&access, BTreeMap::new()).await;
        fetched.map(drop).map_err(|error| anyhow::anyhow!(error.detail))
    }

    fn access_through(
        &self,
        root: PathBuf,
        config: Config,
        remote: Remote,
        environment: Environment,
    ) -> Access {
        let settings = &self.read().settings;
        Access {
            root,
            config,
            remote,
            environment,
            timeout: settings.git_timeout,
            committer_email: settings.committer_email.clone(),
        }
    }

    pub(super) async fn fetch(self, known: BTreeMap<RefName, CommitId>) {
        let result = async { self.repository().await.fetch(&self.access().await?, known).await }.await;
        self.log("fetch", result.as_ref().err());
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
        let push = async {
            self.repository().await.push(&self.access().await?, &name, lease.as_ref(), publication, at).await
        };
        let result = push.await;
        self.log("push", result.as_ref().err());
        self.input(Input::Pushed(result));
    }

    pub async fn delete(&self, refs: &[(RefName, CommitId)]) -> Result<(), GitError> {
        let result = self.repository().await.delete(&self.access().await?, refs).await;
        self.log("delete", result.as_ref().err());
        result
    }

    fn log(&self, operation: &str, error: Option<&GitError>) {
        match error {
            Some(error) => tracing::warn!(room = self.read().id, "git {operation} failed: {}", error.detail),
            None => tracing::debug!(room = self.read().id, "git {operation} succeeded"),
        }
    }
}

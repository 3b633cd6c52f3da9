//! Whose environment and ssh agent git runs with, and when a failed login is tried again.

use presence_proto::room::{GitError, Input, Problem};
use presence_repo::git::{Access, Environment, Fault, SshAgents};
use presence_system::now;

use super::{LiveRoom, RoomHandle};
use crate::daemon::store::Store;

/// Whether a call shows that the user is at the machine, and can answer a prompt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    User,
    /// An agent works on while the user is away.
    Unattended,
}

pub struct Credentials {
    /// The environment of the last command that needed the remote.
    environment: Environment,
    agents: SshAgents,
    /// The ssh agent that is saved in the store.
    remembered: Option<String>,
}

impl Credentials {
    pub(super) fn load(
        room: &str,
        environment: Environment,
        store: &Store,
    ) -> anyhow::Result<Self> {
        let remembered = store.fact(&fact_name(room))?;
        let mut agents = SshAgents::default();
        if let Some(socket) = &remembered {
            agents.offer(socket);
        }
        if let Some(socket) = environment.ssh_agent() {
            agents.offer(socket);
        }
        Ok(Self {
            environment,
            agents,
            remembered,
        })
    }

    pub fn environment(&self) -> Environment {
        self.environment
            .clone()
            .with_ssh_agent(self.agents.preferred())
    }
}

fn fact_name(room: &str) -> String {
    format!("ssh agent of {room}")
}

impl LiveRoom {
    /// Switches to the credentials of a command that needs the remote now, and whose user is
    /// waiting for it.
    pub fn use_credentials_of(&mut self, environment: &Environment) {
        let credentials = &mut self.git.credentials;
        credentials.environment = environment.clone();
        if let Some(socket) = environment.ssh_agent() {
            credentials.agents.offer(socket);
        }
        self.forgive_failed_logins();
    }

    fn forgive_failed_logins(&mut self) {
        self.git.credentials.agents.forgive();
        self.services.ssh.forget_denials();
    }

    fn adopt_ssh_agent(&mut self, socket: &str) {
        let credentials = &mut self.git.credentials;
        credentials.agents.worked(socket);
        if credentials.remembered.replace(socket.into()).as_deref() != Some(socket) {
            self.storage
                .note(self.services.store.set_fact(&fact_name(&self.id), socket));
        }
    }

    fn git_fault(&self) -> Option<Fault> {
        match self.protocol.problems().next()? {
            Problem::Fetch(error) | Problem::Push(error) => Some(Fault::of(error)),
            _ => None,
        }
    }
}

impl RoomHandle {
    /// Takes a caller's ssh agent. A login that failed is tried again with a new agent, or for an active user.
    pub fn note_caller(&self, ssh_agent: Option<&str>, activity: Activity) {
        let mut retry = false;
        self.update_without_effects(|room| {
            let fault = if room.settings.up {
                room.git_fault()
            } else {
                None
            };
            let agents = &mut room.git.credentials.agents;
            let is_new = ssh_agent.is_some_and(|socket| agents.offer(socket));
            let Some(fault) = fault else {
                return agents.recovered();
            };
            if fault.is_about_ssh_login() && activity == Activity::User && agents.take_retry(now())
            {
                room.forgive_failed_logins();
                retry = true;
            }
            retry |= is_new && fault.depends_on_key();
        });
        if retry {
            // After a failed fetch, a push begins with another.
            drop(self.sync(Input::Publish));
        }
    }

    /// Closes the shared ssh connections after a refused login. One that logged in as the wrong
    /// account would otherwise outlast the user's fix.
    pub async fn log_in_anew_if_turned_away(&self) {
        if self.read().git_fault().is_some_and(Fault::depends_on_key) {
            let connections = self.read().services.ssh.clone();
            connections.close().await;
        }
    }

    /// Runs `attempt` with one ssh agent after another, until the remote lets us in.
    pub(super) async fn with_any_agent<T>(
        &self,
        access: &mut Access,
        attempt: impl AsyncFn(&Access) -> Result<T, GitError>,
    ) -> Result<T, GitError> {
        let untried = || {
            self.read()
                .git
                .credentials
                .agents
                .untried()
                .map(str::to_owned)
        };
        let mut best_error = None;
        loop {
            let socket = untried().or(access.environment.ssh_agent().map(str::to_owned));
            let socket = match socket {
                Some(socket) if access.remote.uses_ssh() => socket,
                _ => return attempt(access).await,
            };
            access.environment =
                std::mem::take(&mut access.environment).with_ssh_agent(Some(&socket));
            let error = match attempt(access).await {
                Ok(done) => {
                    self.update_without_effects(|room| room.adopt_ssh_agent(&socket));
                    return Ok(done);
                }
                Err(error) if Fault::of(&error).depends_on_key() => error,
                Err(error) => return Err(error),
            };
            self.update_without_effects(|room| room.git.credentials.agents.failed(&socket));
            // The error of an agent that had a key says more than the errors of those that had
            // none.
            if untried().is_none() {
                return Err(best_error.unwrap_or(error));
            }
            if best_error.is_none() && Fault::of(&error) != Fault::NoKey {
                best_error = Some(error);
            }
        }
    }
}

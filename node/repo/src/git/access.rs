//! Reaches a remote as one of the user's clones would: with its URL, credentials, proxy and ssh command.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::Duration;

use presence_proto::git_error::{GitError, GitErrorKind};

use super::askpass::Credential;
use super::failure::{self, Fault, Operation, Stopped};
use super::ssh::Ssh;
use super::timed::{self, MAX_OUTPUT_BYTES};
use super::{Config, Connections, Environment, Remote, command};

/// The name that the remote has in the git commands that run in a [`super::Cache`].
pub const REMOTE: &str = "presence";

/// A small download can inflate to gigabytes. Git stops at an object larger than this.
const MAX_ALLOCATION: &str = "64m";
const FETCH_SETTINGS: &[(&str, &str)] = &[
    // This keeps what arrives in one file, whose growth can be watched.
    ("fetch.unpackLimit", "1"),
    // Git streams a blob above this size, which would then escape the limit on memory.
    ("core.bigFileThreshold", "4000m"),
    ("core.deltaBaseCacheLimit", "8m"),
    ("pack.threads", "1"),
];

/// How one of the user's clones reaches the remote.
#[derive(Clone)]
pub struct Access {
    /// Git runs here, since a relative URL or credential helper starts from the clone.
    pub root: PathBuf,
    pub config: Config,
    pub remote: Remote,
    pub environment: Environment,
    pub timeout: Duration,
    pub committer_email: String,
    pub connections: Arc<Connections>,
}

impl Access {
    /// Runs a git command that reaches the remote.
    pub(super) async fn run(
        &self,
        operation: Operation,
        arguments: &[OsString],
        timeout: Duration,
    ) -> Result<Output, Stopped> {
        let result = self.run_with(None, operation, arguments, timeout).await;
        if let Err(Stopped::Failed(error)) = &result
            && Fault::of(error) == Fault::NoPassword
            && let Some(credential) = Credential::ask(self, self.remote.url_for(operation)).await?
        {
            return self
                .run_with(Some(&credential), operation, arguments, timeout)
                .await;
        }
        result
    }

    async fn run_with(
        &self,
        credential: Option<&Credential>,
        operation: Operation,
        arguments: &[OsString],
        timeout: Duration,
    ) -> Result<Output, Stopped> {
        let url = self.remote.url_for(operation);
        let password = credential.map_or(url.password(), |given| Some(&given.password));
        let run = async |ssh_command: Option<String>| {
            let mut git = self.git(operation);
            if let Some(line) = ssh_command {
                git.env("GIT_SSH_COMMAND", line)
                    .env("GIT_SSH_VARIANT", "ssh");
            }
            if let Some(credential) = credential {
                credential.give_to(&mut git);
            }
            git.args(arguments);
            match timed::run_on_network(git, timeout).await {
                Ok(output) => check(operation, output, password),
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                    Err(Stopped::TimedOut(timeout))
                }
                Err(error) => Err(Stopped::Failed(GitError {
                    kind: GitErrorKind::Unreachable,
                    detail: format!("cannot run git: {error}"),
                })),
            }
        };
        let ssh = Ssh {
            config: &self.config,
            root: &self.root,
            environment: &self.environment,
        };
        match self.connections.to(url, ssh).await {
            Some(connection) => connection.run(timeout, run).await,
            None => run(None).await,
        }
    }

    /// Git with the user's settings for reaching the remote, and none of their other settings.
    fn git(&self, operation: Operation) -> Command {
        let remote_settings: Vec<_> = self
            .remote
            .settings
            .iter()
            .map(|(key, value)| (format!("remote.{REMOTE}.{key}"), value))
            .collect();
        let mut settings: Vec<_> = self.config.transport().collect();
        for (key, value) in &remote_settings {
            settings.push((key.as_str(), value.as_str()));
        }
        if operation == Operation::Push {
            return command::with_settings(&self.environment, &self.root, &settings);
        }
        // People set this buffer to hundreds of megabytes, which the limit on memory would refuse.
        settings.retain(|(key, _)| !key.ends_with(".postbuffer"));
        settings.extend_from_slice(FETCH_SETTINGS);
        let mut git = command::with_settings(&self.environment, &self.root, &settings);
        git.env("GIT_ALLOC_LIMIT", MAX_ALLOCATION);
        git
    }
}

/// Returns the output of a run that succeeded, or else the reason why it failed, with `password` removed.
fn check(operation: Operation, output: Output, password: Option<&str>) -> Result<Output, Stopped> {
    if output.stdout.len() as u64 >= MAX_OUTPUT_BYTES {
        let limit = MAX_OUTPUT_BYTES >> 20;
        return Err(Stopped::Failed(GitError {
            kind: GitErrorKind::Refused,
            detail: format!("its list of refs is over the limit of {limit} MiB"),
        }));
    }
    if output.status.success() {
        return Ok(output);
    }
    if failure::is_over_memory_limit(&output) {
        return Err(Stopped::TooLarge);
    }
    Err(failure::explain(operation, &output, password).into())
}

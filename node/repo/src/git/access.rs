//! Git with the user's way to the remote.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Output;
use std::sync::Arc;
use std::time::Duration;

use presence_proto::room::{GitError, GitErrorKind};
use tokio::process::Command;

use super::cache::Stopped;
use super::command::MAX_OUTPUT_BYTES;
use super::failure::{self, Operation};
use super::ssh::Ssh;
use super::{Config, Connections, Environment, Remote, command};

/// Git takes this on Windows too, where several of its builds fail on `NUL`.
const NULL_DEVICE: &str = "/dev/null";

/// What the remote is called in [`Access::git`].
pub const REMOTE: &str = "presence";

/// A small download can inflate to gigabytes. Git stops at an object larger than this.
const MAX_ALLOCATION: &str = "64m";
const FETCH_SETTINGS: &[(&str, &str)] = &[
    // Keeps what arrives in one file, whose growth can be watched.
    ("fetch.unpackLimit", "1"),
    // A larger blob is streamed, and so would escape the limit on memory.
    ("core.bigFileThreshold", "4000m"),
    ("core.deltaBaseCacheLimit", "8m"),
    ("pack.threads", "1"),
];
const QUIET_SETTINGS: &[(&str, &str)] = &[
    ("core.hooksPath", NULL_DEVICE),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("credential.interactive", "false"),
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
    pub async fn run(
        &self,
        operation: Operation,
        arguments: &[OsString],
        timeout: Duration,
    ) -> Result<Output, Stopped> {
        let url = self.remote.url_for(operation);
        let run = async |ssh_command: Option<String>| {
            let mut git = self.git(operation);
            if let Some(line) = ssh_command {
                git.env("GIT_SSH_COMMAND", line)
                    .env("GIT_SSH_VARIANT", "ssh");
            }
            git.args(arguments);
            match command::run_on_network(git, timeout).await {
                Ok(output) if output.stdout.len() as u64 >= MAX_OUTPUT_BYTES => {
                    let detail = format!(
                        "its list of refs is over the limit of {} MiB",
                        MAX_OUTPUT_BYTES >> 20
                    );
                    Err(GitError {
                        kind: GitErrorKind::Refused,
                        detail,
                    }
                    .into())
                }
                Ok(output) if output.status.success() => Ok(output),
                Ok(output) if failure::is_over_memory_limit(&output) => Err(Stopped::TooLarge),
                Ok(output) => Err(failure::explain(operation, &output, url.password()).into()),
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                    Err(Stopped::TimedOut(timeout))
                }
                Err(error) => {
                    let detail = format!("cannot run git: {error}");
                    Err(GitError {
                        kind: GitErrorKind::Unreachable,
                        detail,
                    }
                    .into())
                }
            }
        };
        let ssh = Ssh {
            config: &self.config,
            root: &self.root,
            environment: &self.environment,
        };
        match self.connections.to(url, ssh).await {
            Some(connection) => connection.carry(timeout, run).await,
            None => run(None).await,
        }
    }

    /// Git with the user's way to the remote, and none of their other configuration.
    fn git(&self, operation: Operation) -> Command {
        let remote: Vec<_> = self
            .remote
            .settings
            .iter()
            .map(|(key, value)| (format!("remote.{REMOTE}.{key}"), value))
            .collect();
        let remote = remote
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()));
        let settings = self.config.transport().chain(remote);
        if operation == Operation::Push {
            return self.git_with(settings);
        }
        // People set this buffer to hundreds of megabytes, which the limit would refuse.
        let settings = settings.filter(|(key, _)| !key.ends_with(".postbuffer"));
        let mut git = self.git_with(settings.chain(FETCH_SETTINGS.iter().copied()));
        git.env("GIT_ALLOC_LIMIT", MAX_ALLOCATION);
        git
    }

    pub fn git_with<'a>(&self, settings: impl Iterator<Item = (&'a str, &'a str)>) -> Command {
        let settings: Vec<_> = settings.chain(QUIET_SETTINGS.iter().copied()).collect();
        let mut git = self.environment.command("git", &self.root);
        git.env("GIT_CONFIG_GLOBAL", NULL_DEVICE)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env_remove("GIT_CONFIG_PARAMETERS");
        // In the environment, not the arguments, where other users could read a password.
        git.env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (index, (key, value)) in settings.into_iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        git
    }
}

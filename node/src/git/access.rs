//! Git with the user's way to the remote.

use std::path::PathBuf;
use std::time::Duration;

use tokio::process::Command;

use super::failure::Operation;
use super::{Config, Environment, Remote};
use crate::platform::NULL_DEVICE;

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
pub struct Access {
    /// Git runs here, since a relative URL or credential helper starts from the clone.
    pub root: PathBuf,
    pub config: Config,
    pub remote: Remote,
    pub environment: Environment,
    pub timeout: Duration,
    pub committer_email: String,
}

impl Access {
    /// Git with the user's way to the remote, and none of their other configuration.
    pub(super) fn git(&self, operation: Operation) -> Command {
        let remote: Vec<_> = self
            .remote
            .settings
            .iter()
            .map(|(key, value)| (format!("remote.{REMOTE}.{key}"), value))
            .collect();
        let remote = remote.iter().map(|(key, value)| (key.as_str(), value.as_str()));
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

    pub(super) fn git_with<'a>(&self, settings: impl Iterator<Item = (&'a str, &'a str)>) -> Command {
        let settings: Vec<_> = settings.chain(QUIET_SETTINGS.iter().copied()).collect();
        let mut git = self.environment.command("git", &self.root);
        git.env("GIT_CONFIG_GLOBAL", NULL_DEVICE)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env_remove("GIT_CONFIG_PARAMETERS");
        // In the environment, not the arguments, where other users could read a password.
        git.env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (index, (key, value)) in settings.into_iter().enumerate() {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        git
    }
}

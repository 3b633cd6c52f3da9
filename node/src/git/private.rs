//! A room's private bare repository, through which it fetches and pushes.
//!
//! It is only a cache. So there is one remedy for old objects, temporary packs and the locks of a
//! killed git alike: start afresh.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use presence_proto::label::{REF_PREFIX, RefName};
use presence_proto::publication::{CommitId, Publication};
use presence_proto::room::{GitError, GitErrorKind, RemoteRef};
use presence_proto::time::Timestamp;
use tokio::process::Command;

use super::command::{self, LOCAL_TIMEOUT};
use super::failure::{self, Operation};
use super::{Config, Environment, Remote, objects};
use crate::platform::NULL_DEVICE;

const REMOTE: &str = "presence";
/// Starting afresh costs one fetch of every ref, so it waits for several times that many updates.
const UPDATES_PER_REF: usize = 8;
const MIN_UPDATES: usize = 32;
const HASH_MISMATCH: &[&str] = &["mismatched algorithms", "hash algorithm"];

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

pub struct PrivateRepository {
    path: PathBuf,
    /// `None` when the folder must be made anew.
    updates_left: Option<usize>,
    /// The remote's hash function is not the clone's.
    other_hash: bool,
}

impl PrivateRepository {
    pub fn new(path: PathBuf) -> Self {
        Self { path, updates_left: None, other_hash: false }
    }

    pub async fn fetch(
        &mut self,
        access: &Access,
        known: BTreeMap<RefName, CommitId>,
    ) -> Result<Vec<RemoteRef>, GitError> {
        let refspec = format!("+{REF_PREFIX}*:{REF_PREFIX}*");
        let arguments =
            ["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", REMOTE, &refspec];
        self.updates_left.take_if(|left| *left == 0);
        let afresh = self.updates_left.is_none();
        self.with_either_hash(async |this| this.run(access, Operation::Fetch, &arguments).await).await?;
        let refs = self.with_objects(move |path| objects::read_refs(path, &known)).await?;
        if afresh {
            self.updates_left = Some(MIN_UPDATES.max(refs.len() * UPDATES_PER_REF));
        }
        self.count_updates(refs.iter().filter(|fetched| fetched.publication.is_some()).count());
        Ok(refs)
    }

    pub async fn push(
        &mut self,
        access: &Access,
        name: &RefName,
        lease: Option<&CommitId>,
        publication: Publication,
        at: Timestamp,
    ) -> Result<CommitId, GitError> {
        self.with_either_hash(async |this| {
            this.prepare(access).await?;
            let (publication, email) = (publication.clone(), access.committer_email.clone());
            let commit =
                this.with_objects(move |path| objects::write(path, &publication, &email, at)).await?;
            this.count_updates(1);
            this.update_refs(access, &commit.0, &[(name, lease)]).await.map(|()| commit)
        })
        .await
    }

    /// Deletes each ref that is still at the given commit.
    pub async fn delete(&mut self, access: &Access, refs: &[(RefName, CommitId)]) -> Result<(), GitError> {
        let leases: Vec<_> = refs.iter().map(|(name, lease)| (name, Some(lease))).collect();
        self.update_refs(access, "", &leases).await
    }

    /// The only push there is, and it reaches nothing outside [`REF_PREFIX`].
    async fn update_refs(
        &mut self,
        access: &Access,
        source: &str,
        refs: &[(&RefName, Option<&CommitId>)],
    ) -> Result<(), GitError> {
        let leases = refs.iter().map(|(name, lease)| {
            format!("--force-with-lease={}:{}", name.full(), lease.map_or("", |commit| &commit.0))
        });
        let refspecs = refs.iter().map(|(name, _)| format!("{source}:{}", name.full()));
        let arguments: Vec<_> = leases.chain([REMOTE.to_owned()]).chain(refspecs).collect();
        let arguments: Vec<_> =
            ["push", "--porcelain"].into_iter().chain(arguments.iter().map(String::as_str)).collect();
        self.run(access, Operation::Push, &arguments).await
    }

    /// Git finds that the remote hashes differently only when it has an object to move.
    async fn with_either_hash<T>(
        &mut self,
        attempt: impl AsyncFn(&mut Self) -> Result<T, GitError>,
    ) -> Result<T, GitError> {
        match attempt(self).await {
            Err(error) if HASH_MISMATCH.iter().any(|phrase| error.detail.contains(phrase)) => {
                (self.other_hash, self.updates_left) = (!self.other_hash, None);
                attempt(self).await
            }
            result => result,
        }
    }

    fn count_updates(&mut self, updates: usize) {
        self.updates_left = self.updates_left.map(|left| left.saturating_sub(updates));
    }

    async fn with_objects<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&std::path::Path) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, GitError> {
        let path = self.path.clone();
        let result =
            tokio::task::spawn_blocking(move || work(&path)).await.unwrap_or_else(|panic| Err(panic.into()));
        result.map_err(|error| self.broken(format!("{error:#}")))
    }

    fn broken(&mut self, detail: String) -> GitError {
        self.updates_left = None;
        GitError { kind: GitErrorKind::Unreachable, detail }
    }

    async fn prepare(&mut self, access: &Access) -> Result<(), GitError> {
        if self.updates_left.is_some() && self.path.is_dir() {
            return Ok(());
        }
        // If it cannot be removed, `git init` says why or makes do with it.
        _ = fs::remove_dir_all(&self.path);
        let sha256 = (access.config.get("extensions.objectformat") == Some("sha256")) != self.other_hash;
        let mut git = access.git();
        git.args(["init", "--quiet", "--bare", "--template="]).arg(&self.path);
        git.env("GIT_DEFAULT_HASH", if sha256 { "sha256" } else { "sha1" })
            .env("GIT_DEFAULT_REF_FORMAT", "files");
        match command::run(git, LOCAL_TIMEOUT).await {
            Ok(output) if output.status.success() => {
                self.updates_left = Some(MIN_UPDATES);
                Ok(())
            }
            Ok(output) => Err(self.broken(failure::explain(Operation::Fetch, &output, None).detail)),
            Err(error) => Err(self.broken(format!("cannot run git: {error}"))),
        }
    }

    async fn run(
        &mut self,
        access: &Access,
        operation: Operation,
        arguments: &[&str],
    ) -> Result<(), GitError> {
        self.prepare(access).await?;
        let mut git = access.git();
        git.arg("--git-dir").arg(&self.path).args(arguments);
        match command::run(git, access.timeout).await {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => {
                let error = failure::explain(operation, &output, access.remote.url.password());
                // A fetch that broke off may have left half a pack.
                let broke_off = operation == Operation::Fetch && error.kind == GitErrorKind::Unreachable;
                Err(if broke_off { self.broken(error.detail) } else { error })
            }
            Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                _ = fs::remove_dir_all(&self.path);
                Err(self.broken(format!("no answer within {} s", access.timeout.as_secs())))
            }
            Err(error) => Err(self.broken(format!("cannot run git: {error}"))),
        }
    }
}

impl Access {
    /// Git with the user's way to the remote, and none of their other configuration.
    fn git(&self) -> Command {
        let remote: Vec<_> = self
            .remote
            .settings
            .iter()
            .map(|(key, value)| (format!("remote.{REMOTE}.{key}"), value))
            .collect();
        let remote = remote.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        self.git_with(self.config.transport().chain(remote))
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

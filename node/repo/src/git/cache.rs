//! A private bare repository through which we fetch and push.
//!
//! It holds nothing that cannot be fetched again. So old objects, half-written packs and the locks of a
//! killed git all have one remedy: delete the repository and start afresh.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use gix::hash::Kind;
use presence_proto::git_error::{GitError, GitErrorKind};
use tokio::task::spawn_blocking;

use super::access::{Access, REMOTE};
use super::command;
use super::failure::{self, Operation, Stopped};
use super::private::{self, Layout};
use super::timed::{self, LOCAL_TIMEOUT};

/// Starting afresh costs one fetch of every ref, so we wait for several times that many updates.
const UPDATES_PER_REF: usize = 8;
const MIN_UPDATES: usize = 32;
/// We start afresh sooner when the packs take this much disk, or are so many that they slow git down.
const MAX_PACK_BYTES: u64 = 64 << 20;
const MAX_PACK_FILES: usize = 600;
/// Git cannot limit a download, so we watch it grow.
const MEASURE_EVERY: Duration = Duration::from_millis(50);

pub struct Cache {
    path: PathBuf,
    /// How many refs were written since the repository was made, or `None` if it must be made anew.
    updates: Option<usize>,
    /// The remote's hash function is not the clone's.
    other_hash: bool,
    /// A lasting cache is costly to fill, so it is kept over a restart and after a download that broke off.
    is_lasting: bool,
}

impl Cache {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            updates: None,
            other_hash: false,
            is_lasting: false,
        }
    }

    pub(crate) fn lasting(path: PathBuf) -> Self {
        Self {
            updates: Some(0),
            is_lasting: true,
            ..Self::new(path)
        }
    }

    pub fn count_updates(&mut self, updates: usize) {
        self.updates = self.updates.map(|before| before + updates);
    }

    /// Has the next run start afresh, if that is due for a remote with this many refs.
    pub async fn renew_if_worn(&mut self, refs: usize) {
        let packs = self.pack_sizes("").await;
        let is_worn = self.updates >= Some(refs + MIN_UPDATES.max(refs * UPDATES_PER_REF))
            || packs.len() > MAX_PACK_FILES
            || packs.iter().sum::<u64>() > MAX_PACK_BYTES;
        if is_worn {
            self.updates = None;
        }
    }

    pub fn hash(&self, access: &Access) -> Kind {
        let is_sha256 = access.config.get("extensions.objectformat") == Some("sha256");
        if is_sha256 != self.other_hash {
            Kind::Sha256
        } else {
            Kind::Sha1
        }
    }

    pub fn switch_hash(&mut self) {
        self.other_hash = !self.other_hash;
        self.updates = None;
    }

    /// Runs `attempt`, and once more with the other hash function if the remote turns out to use that. Git
    /// notices the difference only when it has an object to transfer.
    pub async fn with_either_hash<T>(
        &mut self,
        attempt: impl AsyncFn(&mut Self) -> Result<T, Stopped>,
    ) -> Result<T, Stopped> {
        match attempt(self).await {
            Err(Stopped::Failed(error)) if failure::is_hash_mismatch(&error) => {
                self.switch_hash();
                attempt(self).await
            }
            result => result,
        }
    }

    /// Runs `git fetch`, which may download `max_bytes` at most.
    pub async fn download(
        &mut self,
        access: &Access,
        wanted: &[String],
        max_bytes: u64,
        timeout: Duration,
    ) -> Result<(), Stopped> {
        self.download_with(access, &[], wanted, max_bytes, timeout)
            .await
    }

    /// Like [`Self::download`], with further settings for git, each in the form `key=value`.
    pub(crate) async fn download_with(
        &mut self,
        access: &Access,
        settings: &[&str],
        wanted: &[String],
        max_bytes: u64,
        timeout: Duration,
    ) -> Result<(), Stopped> {
        self.prepare(access).await?;
        self.remove_leftovers().await;
        let mut arguments = Vec::new();
        for setting in settings {
            arguments.extend(["-c", *setting]);
        }
        arguments.extend([
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--no-write-fetch-head",
            REMOTE,
        ]);
        arguments.extend(wanted.iter().map(String::as_str));
        let before: u64 = self.pack_sizes("").await.iter().sum();
        let overflow = async {
            loop {
                tokio::time::sleep(MEASURE_EVERY).await;
                if self.pack_sizes("tmp_").await.iter().sum::<u64>() > max_bytes {
                    break;
                }
            }
        };
        let result = tokio::select! {
            output = self.git(access, Operation::Fetch, arguments, timeout) => output,
            () = overflow => Err(Stopped::TooLarge),
        };
        // A fast download can end between two measurements.
        let after: u64 = self.pack_sizes("").await.iter().sum();
        let result = if after > before + max_bytes {
            Err(Stopped::TooLarge)
        } else {
            result
        };
        self.clean_up_after(Operation::Fetch, result)
            .await
            .map(drop)
    }

    /// Runs a git command that downloads no objects, and returns its standard output.
    pub async fn run(
        &mut self,
        access: &Access,
        operation: Operation,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<Vec<u8>, GitError> {
        self.prepare(access).await?;
        let result = self.git(access, operation, arguments, access.timeout).await;
        Ok(self.clean_up_after(operation, result).await?.stdout)
    }

    /// Runs `work` on another thread with the path of the repository. If it fails, we start afresh.
    pub async fn with_objects<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Path) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, GitError> {
        let path = self.path.clone();
        let result = spawn_blocking(move || work(&path))
            .await
            .unwrap_or_else(|panic| Err(panic.into()));
        result.map_err(|error| self.broken(format!("{error:#}")))
    }

    /// Makes the repository, unless it is there and fit for use.
    pub async fn prepare(&mut self, access: &Access) -> Result<(), GitError> {
        if self.updates.is_some() && self.path.is_dir() {
            return Ok(());
        }
        let mut version = command::as_caller(&access.environment, &access.root);
        version.arg("version");
        // If git cannot be run at all, the next step says so.
        if let Ok(output) = timed::run(version, LOCAL_TIMEOUT).await {
            failure::check_version(&String::from_utf8_lossy(&output.stdout))?;
        }
        // If it cannot be removed, `git init` says why or makes do with it.
        self.remove().await;
        let git = command::with_settings(&access.environment, &access.root, &[]);
        let init = private::init_command(git, &self.path, self.hash(access), Layout::Bare);
        match timed::run(init, LOCAL_TIMEOUT).await {
            Ok(output) if output.status.success() => {
                self.updates = Some(0);
                Ok(())
            }
            Ok(output) => {
                Err(self.broken(failure::explain(Operation::Fetch, &output, None).detail))
            }
            Err(error) => Err(self.broken(format!("cannot run git: {error}"))),
        }
    }

    async fn git(
        &self,
        access: &Access,
        operation: Operation,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
        timeout: Duration,
    ) -> Result<Output, Stopped> {
        let mut all: Vec<OsString> = vec!["--git-dir".into(), self.path.clone().into()];
        all.extend(
            arguments
                .into_iter()
                .map(|argument| argument.as_ref().to_owned()),
        );
        access.run(operation, &all, timeout).await
    }

    /// A git that was killed, or a fetch that broke off, may have left half a pack.
    async fn clean_up_after<T>(
        &mut self,
        operation: Operation,
        result: Result<T, Stopped>,
    ) -> Result<T, Stopped> {
        let broke_off = result.as_ref().is_err_and(|stopped| match stopped {
            Stopped::Failed(error) => {
                operation == Operation::Fetch && error.kind == GitErrorKind::Unreachable
            }
            Stopped::TooLarge | Stopped::TimedOut(_) => true,
        });
        if broke_off && self.is_lasting {
            self.remove_leftovers().await;
        } else if broke_off {
            self.remove().await;
        }
        result
    }

    fn broken(&mut self, detail: String) -> GitError {
        self.updates = None;
        GitError {
            kind: GitErrorKind::Unreachable,
            detail,
        }
    }

    /// Removes the partial packs and locks that a killed fetch leaves behind in a lasting cache.
    async fn remove_leftovers(&self) {
        if !self.is_lasting {
            return;
        }
        let path = self.path.clone();
        let remove = move || {
            for file in presence_system::entries(&path.join("objects/pack")) {
                if file.file_name().to_string_lossy().starts_with("tmp_") {
                    _ = fs::remove_file(file.path());
                }
            }
            for lock in ["shallow.lock", "config.lock"] {
                _ = fs::remove_file(path.join(lock));
            }
        };
        _ = spawn_blocking(remove).await;
    }

    pub(crate) async fn remove(&mut self) {
        self.updates = None;
        let path = self.path.clone();
        _ = spawn_blocking(|| fs::remove_dir_all(path)).await;
    }

    /// The size of each file in the pack folder whose name starts with `prefix`.
    pub(crate) async fn pack_sizes(&self, prefix: &'static str) -> Vec<u64> {
        let folder = self.path.join("objects/pack");
        let measure = move || {
            presence_system::entries(&folder)
                .filter(|file| file.file_name().to_string_lossy().starts_with(prefix))
                .filter_map(|file| Some(file.metadata().ok()?.len()))
                .collect()
        };
        spawn_blocking(measure).await.unwrap_or_default()
    }
}

//! One private ssh connection to each host, shared by all runs of git.
//!
//! Every new connection asks the user's ssh agent for a signature, and for many people that means a
//! fingerprint, a password or a touch of their key. OpenSSH can keep a connection open behind a socket.
//! Ours is in the state folder, so the user's own ssh never finds it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gix::url::Scheme;
use interprocess::local_socket::tokio::Stream;
use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::{GenericFilePath, ToFsName};
use presence_proto::git_error::{GitError, GitErrorKind};
use presence_proto::time::Timestamp;
use presence_system::{now, shell_word, short_hash};

use super::command::program_as_caller;
use super::failure::{Fault, Stopped, UNANSWERED};
use super::timed::{self, LOCAL_TIMEOUT};
use super::{Config, Environment};

/// The length of a socket's name, with the suffix that ssh adds while it makes the socket.
const SOCKET_NAME_BYTES: usize = "/ssh-".len() + 12 + 17;
/// The connection stays open for longer than any pause between two polls or keep-alive pushes.
const SHARE: &str = "-o ControlMaster=auto -o ControlPersist=15m";
/// A connection that sleep or a new network has broken ends within git's default timeout.
const NOTICE_BREAKS: &str = "-o ServerAliveInterval=12 -o ServerAliveCountMax=2";
/// The user's settings for a host may add forwardings and the like to their own logins. Those must not stay
/// open all day on our connection, and it must not change the user's files.
const ONLY_GIT: &str = "-o ClearAllForwardings=yes -o ForwardAgent=no -o ForwardX11=no -o PermitLocalCommand=no \
                        -o AddKeysToAgent=no -o UpdateHostKeys=no";
/// A server allows ten sessions on a connection by default. Past that, ssh would log in anew for each run.
const MAX_RUNS: usize = 8;
/// After a failed login, no room on that host tries again for this long. The time ends before the next
/// automatic retry.
const DENIAL_STANDS_FOR: Duration = Duration::from_secs(30 * 60);

/// The ssh that git would run in a clone.
pub struct Ssh<'a> {
    pub config: &'a Config,
    pub root: &'a Path,
    pub environment: &'a Environment,
}

/// What `ssh -G` prints: every setting that applies to one host.
pub struct HostSettings(String);

impl HostSettings {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0
            .lines()
            .find_map(|line| line.strip_prefix(key)?.strip_prefix(' '))
    }
}

impl Ssh<'_> {
    fn own_command(&self) -> Option<&str> {
        self.environment
            .get("GIT_SSH_COMMAND")
            .or(self.config.get("core.sshcommand"))
    }

    fn program(&self) -> &str {
        self.environment.get("GIT_SSH").unwrap_or("ssh")
    }

    fn shell_line(&self) -> String {
        self.own_command()
            .map_or_else(|| shell_word(self.program()), str::to_owned)
    }

    /// Asks ssh for a host's settings, without connecting to it. Returns `None` unless `url` is an ssh URL.
    pub async fn settings_for(&self, url: &gix::Url) -> Option<HostSettings> {
        let host = url
            .host()
            .filter(|host| url.scheme == Scheme::Ssh && !host.starts_with('-'))?;
        let mut ssh = match self.own_command() {
            Some(line) => {
                let mut shell = program_as_caller("sh", self.environment, self.root);
                shell.args(["-c", &format!("{line} \"$@\""), "ssh"]);
                shell
            }
            None => program_as_caller(self.program(), self.environment, self.root),
        };
        ssh.args(["-G", "-o", "ControlMaster=auto"]);
        if let Some(user) = url.user() {
            ssh.args(["-l", user]);
        }
        if let Some(port) = url.port {
            ssh.args(["-p", &port.to_string()]);
        }
        ssh.arg(host);
        let output = timed::run(ssh, LOCAL_TIMEOUT).await.ok()?;
        Some(HostSettings(String::from_utf8_lossy(&output.stdout).into()))
    }
}

/// All of a daemon's connections. The default shares none, as on Windows, whose ssh cannot.
#[derive(Default)]
pub struct Connections {
    state: PathBuf,
    folder: Option<PathBuf>,
    by_socket: Mutex<BTreeMap<PathBuf, Arc<Connection>>>,
}

pub struct Connection {
    socket: PathBuf,
    /// The user's ssh command.
    line: String,
    environment: Environment,
    /// Where the user's own ssh would share a connection to that host.
    users_socket: Option<PathBuf>,
    /// This lock is held while logging in, so that runs which start together cost one signature.
    login: tokio::sync::Mutex<()>,
    runs: tokio::sync::Semaphore,
    denial: Mutex<Option<(Timestamp, GitError)>>,
}

impl Connections {
    pub fn new(state: &Path) -> Self {
        let folder = presence_system::socket_folder(state, SOCKET_NAME_BYTES).ok();
        Self {
            state: state.into(),
            folder,
            ..Self::default()
        }
    }

    /// Returns the connection for `url`, if it is reached through OpenSSH and the user's command leaves sharing to us.
    pub(super) async fn to(&self, url: &gix::Url, ssh: Ssh<'_>) -> Option<Arc<Connection>> {
        let folder = self.folder.as_ref()?;
        let settings = ssh.settings_for(url).await?;
        if settings.get("controlmaster") != Some("auto") {
            return None;
        }
        let has_relative_key = settings
            .0
            .lines()
            .filter_map(|line| line.strip_prefix("identityfile "))
            .any(|key| !key.starts_with(['/', '~']));
        let key_folder = if has_relative_key {
            Some(ssh.root)
        } else {
            None
        };
        let line = ssh.shell_line();
        let agent = ssh.environment.ssh_agent();
        // The socket's name covers all that decides who we are to the host, since two aliases with two
        // keys are two accounts.
        let who = (&self.state, &line, &settings.0, agent, key_folder);
        let socket = folder.join(format!("ssh-{}", short_hash(format!("{who:?}"))));
        let new = || Connection {
            socket: socket.clone(),
            line,
            environment: ssh.environment.clone(),
            users_socket: settings.get("controlpath").map(PathBuf::from),
            login: Default::default(),
            runs: tokio::sync::Semaphore::new(MAX_RUNS),
            denial: Default::default(),
        };
        let mut by_socket = self.by_socket.lock().ok()?;
        let connection = by_socket
            .entry(socket.clone())
            .or_insert_with(|| new().into());
        Some(connection.clone())
    }

    /// The user is there to answer their agent, so the next run tries to log in again.
    pub fn forget_denials(&self) {
        for connection in self.all() {
            connection.set_denial(None);
        }
    }

    /// Has each connection end as soon as the runs that are using it have ended.
    pub async fn close(&self) {
        for connection in self.all() {
            let Connection {
                socket,
                environment,
                ..
            } = &*connection;
            if !socket.exists() {
                continue;
            }
            let mut ssh = program_as_caller("ssh", environment, Path::new("/"));
            ssh.args([
                "-F",
                "none",
                "-O",
                "stop",
                "-S",
                &without_tokens(socket),
                "any",
            ]);
            _ = timed::run(ssh, LOCAL_TIMEOUT).await;
        }
    }

    fn all(&self) -> Vec<Arc<Connection>> {
        self.by_socket
            .lock()
            .map(|all| all.values().cloned().collect())
            .unwrap_or_default()
    }
}

impl Connection {
    /// Calls `git` with an ssh command that uses this connection, and that opens it if need be.
    pub async fn run<T>(
        &self,
        timeout: Duration,
        git: impl AsyncFn(Option<String>) -> Result<T, Stopped>,
    ) -> Result<T, Stopped> {
        let through =
            async |options: &str| git(Some(format!("{} {options} {ONLY_GIT}", self.line))).await;
        let socket = shell_word(&without_tokens(&self.socket));
        let connect_secs = timeout.as_secs().div_ceil(3);
        let ours = format!("-S {socket} {SHARE} {NOTICE_BREAKS} -o ConnectTimeout={connect_secs}");

        let _turn = self.runs.acquire().await;
        let login = self.login.lock().await;
        if self.is_open().await {
            drop(login);
            return through(&ours).await;
        }
        let denial = match self.standing_denial() {
            Some(denial) => denial,
            None => match through(&ours).await {
                // Ssh would have given up on a silent host by now, so it was waiting for the user.
                Err(Stopped::TimedOut(_)) if !self.is_open().await => self.deny(GitError {
                    kind: GitErrorKind::Authentication,
                    detail: format!("{UNANSWERED} within {} s", timeout.as_secs()),
                }),
                Err(Stopped::Failed(error)) if Fault::of(&error).is_about_ssh_login() => {
                    self.deny(error)
                }
                result => return result,
            },
        };
        drop(login);
        // Where a login takes a typed password or code, only the user's own connection gets there.
        if Fault::of(&denial) == Fault::NoKey
            && self
                .users_socket
                .as_ref()
                .is_some_and(|socket| socket.exists())
        {
            return through("-o ControlMaster=no").await;
        }
        Err(denial.into())
    }

    /// A reboot leaves the socket's file behind, so only an answer counts.
    async fn is_open(&self) -> bool {
        let Ok(name) = self.socket.as_path().to_fs_name::<GenericFilePath>() else {
            return false;
        };
        Stream::connect(name).await.is_ok()
    }

    fn deny(&self, error: GitError) -> GitError {
        self.set_denial(Some((now(), error.clone())));
        error
    }

    fn set_denial(&self, denial: Option<(Timestamp, GitError)>) {
        if let Ok(mut held) = self.denial.lock() {
            *held = denial;
        }
    }

    fn standing_denial(&self) -> Option<GitError> {
        let (at, error) = self.denial.lock().ok()?.clone()?;
        if (at..at + DENIAL_STANDS_FOR).contains(&now()) {
            Some(error)
        } else {
            None
        }
    }
}

/// In a socket's path, ssh takes `%h` and the like for the host's name.
fn without_tokens(socket: &Path) -> String {
    socket.to_string_lossy().replace('%', "%%")
}

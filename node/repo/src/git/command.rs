//! Runs `git` and `ssh` so that they can neither prompt nor outlive their time.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::task::spawn_blocking;

/// For commands that read local files only.
pub const LOCAL_TIMEOUT: Duration = Duration::from_secs(10);
pub const SSH_AGENT: &str = "SSH_AUTH_SOCK";
/// A remote chooses how much it says.
pub const MAX_OUTPUT_BYTES: u64 = 4 << 20;

/// Git sets these for one command, and its hooks and aliases pass them on. Kept, they would point us into
/// the user's repository, or make that command's options last.
pub const ONE_COMMAND_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_AUTHOR_DATE",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_DATE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_EDITOR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_PROTOCOL",
    "GIT_PROTOCOL_FROM_USER",
    "GIT_QUARANTINE_PATH",
    "GIT_REFLOG_ACTION",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const NO_PROMPTS: &[(&str, &str)] = &[
    ("GIT_TERMINAL_PROMPT", "0"),
    // Empty, it also overrides `core.askPass` and `SSH_ASKPASS`.
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
];

/// A caller's variables. The daemon's own go stale, `SSH_AUTH_SOCK` first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn current() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }

    /// `None` leaves it as it is.
    pub fn with_ssh_agent(mut self, socket: Option<&str>) -> Self {
        self.0
            .extend(socket.map(|socket| (SSH_AGENT.into(), socket.into())));
        self
    }

    pub fn ssh_agent(&self) -> Option<&str> {
        self.get(SSH_AGENT)
    }

    pub(super) fn command(&self, program: &str, dir: &Path) -> Command {
        // Traces would put headers and credentials into our error messages.
        let inherited = self.0.iter().filter(|(name, _)| {
            !(ONE_COMMAND_VARIABLES.contains(&name.as_str())
                || name.starts_with("GIT_TRACE")
                || *name == "GIT_CURL_VERBOSE")
        });
        let mut command = Command::new(program);
        command
            .current_dir(dir)
            .env_clear()
            .envs(inherited)
            .envs(NO_PROMPTS.iter().copied());
        command.env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0");
        command
    }
}

/// Ends the whole process group, also when the future that runs it is dropped.
struct Running(Box<dyn ChildWrapper>);

impl Drop for Running {
    fn drop(&mut self) {
        if self.0.id().is_some() {
            _ = self.0.start_kill();
        }
    }
}

/// Fails with [`io::ErrorKind::TimedOut`] after `timeout`.
pub async fn run(command: Command, timeout: Duration) -> io::Result<Output> {
    finish(spawn_blocking(|| start(command)).await??, timeout).await
}

/// Like [`run`], for a command that may hang: it also ends when the daemon is killed.
pub async fn run_on_network(command: Command, timeout: Duration) -> io::Result<Output> {
    let start_tethered = || {
        // Without a tether the command still works.
        start(command).map(|child| (child.0.id().map(presence_system::tether), child))
    };
    let (_tether, child) = spawn_blocking(start_tethered).await??;
    finish(child, timeout).await
}

/// Waits for the disk until the program is loaded, so the thread that answers hooks must not call it.
fn start(mut command: Command) -> io::Result<Running> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut command = CommandWrap::from(command);
    presence_system::isolate(&mut command);
    Ok(Running(command.spawn()?))
}

async fn finish(mut child: Running, timeout: Duration) -> io::Result<Output> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let pipes = (child.0.stdout().take(), child.0.stderr().take());
    let finished = async {
        let reading =
            async { tokio::join!(read(pipes.0, &mut stdout), read(pipes.1, &mut stderr)) };
        let mut reading = std::pin::pin!(reading);
        // Only for the program itself: a credential cache or an ssh master that it started lives
        // on, and may keep the pipes open.
        tokio::select! {
            _ = &mut reading => child.0.inner_mut().wait().await,
            status = child.0.inner_mut().wait() => {
                _ = tokio::time::timeout(Duration::from_millis(200), reading).await;
                status
            }
        }
    };
    let status = tokio::time::timeout(timeout, finished).await??;
    Ok(Output {
        status,
        stdout,
        stderr,
    })
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) {
    if let Some(pipe) = pipe {
        _ = pipe.take(MAX_OUTPUT_BYTES).read_to_end(into).await;
    }
}

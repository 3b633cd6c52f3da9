//! Runs `git` or `ssh` in the background, and ends it when its time is up.

use std::io;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::spawn_blocking;

/// The time allowed to a command that reads only local files.
pub const LOCAL_TIMEOUT: Duration = Duration::from_secs(10);
/// A remote chooses how much it says, so we stop reading here.
pub const MAX_OUTPUT_BYTES: u64 = 4 << 20;
/// How long we go on reading a program's output after it has ended.
const LAST_OUTPUT_WITHIN: Duration = Duration::from_millis(200);

/// Dropping this ends the whole process group, so a cancelled future leaves no process behind.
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
    let start_tethered = || -> io::Result<_> {
        let child = start(command)?;
        // If no tether can be made, the command still works.
        let tether = child.0.id().map(presence_system::tether);
        Ok((tether, child))
    };
    let (_tether, child) = spawn_blocking(start_tethered).await??;
    finish(child, timeout).await
}

/// This blocks until the program is loaded from disk, so the thread that answers hooks must not call it.
fn start(mut command: Command) -> io::Result<Running> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut command = CommandWrap::from(tokio::process::Command::from(command));
    presence_system::isolate(&mut command);
    Ok(Running(command.spawn()?))
}

async fn finish(mut child: Running, timeout: Duration) -> io::Result<Output> {
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let stdout_pipe = child.0.stdout().take();
    let stderr_pipe = child.0.stderr().take();
    let finished = async {
        let reading = async {
            tokio::join!(
                read(stdout_pipe, &mut stdout),
                read(stderr_pipe, &mut stderr)
            )
        };
        let mut reading = std::pin::pin!(reading);
        // We wait only for the program itself. A credential cache or an ssh master that it started
        // lives on, and may keep the pipes open.
        tokio::select! {
            _ = &mut reading => child.0.inner_mut().wait().await,
            status = child.0.inner_mut().wait() => {
                _ = tokio::time::timeout(LAST_OUTPUT_WITHIN, reading).await;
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

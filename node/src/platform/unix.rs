//! Linux and macOS.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use interprocess::local_socket::{GenericFilePath, Name, ToFsName};
use process_wrap::tokio::{CommandWrap, ProcessSession};
use rustix::process;
use tokio::signal::unix::{SignalKind, signal};

use super::Process;
use crate::home::short_hash;

pub const NULL_DEVICE: &str = "/dev/null";
/// `sun_path` on macOS, less its terminator. Linux allows four more.
const MAX_SOCKET_PATH_BYTES: usize = 103;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    // A backup restored under another umask has wider permissions.
    fs::set_permissions(path, Permissions::from_mode(0o700))
}

pub fn permissions(mode: u32) -> Option<Permissions> {
    Some(Permissions::from_mode(mode))
}

/// Opens for appending.
pub fn open_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

/// The socket is private because its folder is.
pub fn socket_name(state: &Path) -> io::Result<Name<'static>> {
    let mut path = state.join("daemon.sock");
    if path.as_os_str().len() > MAX_SOCKET_PATH_BYTES {
        path = short_private_dir()?.join(short_hash(state.as_os_str().as_encoded_bytes()));
    }
    path.to_fs_name::<GenericFilePath>()
}

/// Not `TMPDIR`: a hook and a shell may disagree on that, and must find one daemon.
fn short_private_dir() -> io::Result<PathBuf> {
    let user = process::geteuid().as_raw();
    let dir = PathBuf::from(format!("/tmp/presence-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
    let found = dir.symlink_metadata()?;
    if found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0 {
        Ok(dir)
    } else {
        Err(io::Error::other(format!(
            "{} is not private to you. Remove it, or set PRESENCE_HOME to a shorter path",
            dir.display()
        )))
    }
}

/// In a group of its own, the daemon outlives an agent that ends its hooks' group.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

/// For a daemon that does not answer. Its store is safe against this.
pub fn kill(target: Process) -> io::Result<()> {
    let pid =
        i32::try_from(target.pid).ok().and_then(process::Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(process::kill_process(pid, process::Signal::KILL)?)
}

/// Without a terminal, git and ssh cannot prompt. As a group, they can be ended together.
pub fn isolate(command: &mut CommandWrap) {
    command.wrap(ProcessSession);
}

/// The shell that owns the calling terminal.
pub fn terminal_owner() -> Option<Process> {
    File::open("/dev/tty").ok()?;
    Process::find(process::getsid(None).ok()?.as_raw_nonzero().get().unsigned_abs())
}

/// Resolves when the daemon is asked to stop. A closed terminal stops only a foreground one.
pub fn termination(detached: bool) -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv(), if !detached => {}
        }
    })
}

/// Becomes `command`, which so gets our pid and signals, and gives our exit status.
pub fn hand_over(mut command: Command) -> io::Result<std::process::ExitCode> {
    Err(command.exec())
}

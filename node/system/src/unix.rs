//! The system calls for Linux and macOS. `windows.rs` has the same functions for Windows.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::traits::Stream as _;
use interprocess::local_socket::{GenericFilePath, ListenerOptions, Stream, ToFsName};
use process_wrap::tokio::{CommandWrap, ProcessGroup, ProcessSession};
use rustix::io::{FdFlags, fcntl_getfd};
use rustix::process;
use tokio::signal::unix::{SignalKind, signal};

use super::{Process, System};

/// The longest path that a socket can have on macOS. Linux allows four bytes more.
const MAX_SOCKET_PATH_BYTES: usize = 103;
/// This is far more than the daemon needs, and less than the most that macOS grants.
const WANTED_OPEN_FILES: u64 = 8192;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    // A backup restored under another umask has wider permissions.
    fs::set_permissions(path, Permissions::from_mode(0o700))
}

pub fn permissions(mode: u32) -> Option<Permissions> {
    Some(Permissions::from_mode(mode))
}

pub fn is_executable(file: &fs::Metadata) -> bool {
    file.mode() & 0o100 != 0
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Opens for appending.
pub fn open_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
}

/// The socket is private because its folder is. `id` is a short name that stands for `state`.
pub fn listen(state: &Path, id: &str) -> io::Result<Listener> {
    let name = socket_file(state, id)?.to_fs_name::<GenericFilePath>()?;
    ListenerOptions::new()
        .name(name)
        .try_overwrite(true)
        .create_tokio()
}

pub fn connect(state: &Path, id: &str) -> io::Result<Stream> {
    Stream::connect(socket_file(state, id)?.to_fs_name::<GenericFilePath>()?)
}

pub fn socket_file(state: &Path, id: &str) -> io::Result<PathBuf> {
    let path = state.join("daemon.sock");
    Ok(if path.as_os_str().len() > MAX_SOCKET_PATH_BYTES {
        short_private_dir()?.join(id)
    } else {
        path
    })
}

/// Returns a private folder whose path is short enough for a socket with a name of `name_bytes`.
pub fn socket_folder(state: &Path, name_bytes: usize) -> io::Result<PathBuf> {
    if state.as_os_str().len() + name_bytes > MAX_SOCKET_PATH_BYTES {
        short_private_dir()
    } else {
        Ok(state.into())
    }
}

/// Tells a file that is held open from another that has taken its name.
pub fn file_identity(metadata: &fs::Metadata) -> u64 {
    metadata.ino()
}

/// We ignore `TMPDIR`, because a hook and a shell may disagree on it, and both must find the same daemon.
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

/// In a session of its own, the daemon has no terminal, and outlives an agent that ends its hooks' group.
#[allow(unsafe_code, reason = "`setsid` is safe between a fork and an exec")]
pub fn spawn_detached(command: &mut Command) -> io::Result<std::process::Child> {
    unsafe { command.pre_exec(|| Ok(process::setsid().map(drop)?)) }.spawn()
}

/// Closes all but the standard streams that our starter left open, such as a lock or a pipe that someone
/// reads to its end. Call it before any thread is started.
#[allow(
    unsafe_code,
    reason = "nothing in this process owns a descriptor that stays open across an exec"
)]
pub fn close_inherited_descriptors() {
    let listing = if System::NATIVE == System::Linux {
        "/proc/self/fd"
    } else {
        "/dev/fd"
    };
    let entries = fs::read_dir(listing).into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok());
    for number in numbers.filter(|number| *number > 2) {
        let flags = fcntl_getfd(unsafe { BorrowedFd::borrow_raw(number) });
        if flags.is_ok_and(|flags| !flags.contains(FdFlags::CLOEXEC)) {
            drop(unsafe { OwnedFd::from_raw_fd(number) });
        }
    }
}

/// Ends a daemon that does not answer. Its store is safe against this.
pub fn kill(target: Process) -> io::Result<()> {
    let pid = i32::try_from(target.pid)
        .ok()
        .and_then(process::Pid::from_raw)
        .ok_or(io::ErrorKind::InvalidInput)?;
    Ok(process::kill_process(pid, process::Signal::KILL)?)
}

/// Without a terminal, git and ssh cannot prompt. As a group, they can be ended together.
pub fn isolate(command: &mut CommandWrap) {
    // Leaving a terminal takes a fork, which copies the daemon's page tables, so we do it only if there is one.
    if fs::File::open("/dev/tty").is_ok() {
        command.wrap(ProcessSession);
    } else {
        command.wrap(ProcessGroup::leader());
    }
}

/// Ties `process` to us. If we die in any way while the result is alive, the process ends, with its
/// descendants and any group that it leads. Waiting for the result ends them too.
///
/// The result is a shell that waits for our end of a pipe to close, since macOS cannot tie a child to its parent.
pub fn tether(process: u32) -> io::Result<tokio::process::Child> {
    // A stopped process starts no further child while its children are listed.
    const SCRIPT: &str = r#"
        end() {
            kill -s STOP "$1" || return
            for child in $(cat /proc/"$1"/task/*/children || pgrep -P "$1"); do end "$child"; done
            kill -s KILL "$1"
        }
        read line; end "$0"; kill -s KILL -- "-$0""#;
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell
        .args(["-c", SCRIPT, &process.to_string()])
        .env_clear()
        .current_dir("/");
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    shell.process_group(0).kill_on_drop(true).spawn()
}

/// Starts a shell that removes `folder` if we die in any way. Kill the shell to call that off.
pub fn janitor(folder: &Path) -> io::Result<std::process::Child> {
    let mut shell = Command::new("/bin/sh");
    shell
        .args([
            "-c",
            r#"read line; sleep 1; chmod -R u+rwX "$0"; rm -rf -- "$0""#,
        ])
        .arg(folder)
        .current_dir("/");
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
}

/// Raises the limit as far as the hard limit allows, since macOS starts a program with only 256 open files.
pub fn raise_open_file_limit() {
    let limit = process::getrlimit(process::Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(WANTED_OPEN_FILES);
    if limit.current.is_some_and(|current| current < wanted) {
        // A failure is harmless, since the daemon also works with few descriptors.
        _ = process::setrlimit(
            process::Resource::Nofile,
            process::Rlimit {
                current: Some(wanted),
                ..limit
            },
        );
    }
}

/// The shell that owns the calling terminal.
pub fn terminal_owner() -> Option<Process> {
    File::open("/dev/tty").ok()?;
    let session_leader = process::getsid(None).ok()?;
    Process::find(session_leader.as_raw_nonzero().get().unsigned_abs())
}

/// Resolves when the daemon is asked to stop. A closed terminal stops only a foreground one.
pub fn termination(detached: bool) -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv(), if !detached => {}
        }
    })
}

/// Returns the code that a shell would report, which is 128 plus the signal for a killed process.
pub fn exit_code(status: std::process::ExitStatus) -> u8 {
    use std::os::unix::process::ExitStatusExt;
    status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .unwrap_or(1) as u8
}

/// Replaces this process with `command`, which gets our pid and signals, and decides our exit status.
pub fn hand_over(mut command: Command) -> io::Result<std::process::ExitCode> {
    Err(command.exec())
}

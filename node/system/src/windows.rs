//! The system calls for Windows. `unix.rs` has the same functions for Linux and macOS.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::{ListenerOptions, Stream};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use process_wrap::tokio::{CommandWrap, JobObject};

use super::{Process, pipe, process};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;
const HANDLE_FLAG_INHERIT: u32 = 1;

/// Folders in a user's profile inherit an access list for that user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Files have no modes here.
pub fn permissions(_mode: u32) -> Option<fs::Permissions> {
    None
}

pub fn is_executable(_file: &fs::Metadata) -> bool {
    true
}

/// Making a link needs developer mode, or an administrator.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_dir() {
        symlink_dir(target, link)
    } else {
        symlink_file(target, link)
    }
}

/// Opens for appending. Locking needs read access too.
pub fn open_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .create(true)
        .read(true)
        .append(true)
        .open(path)
}

/// By default anyone may read from a pipe. This one's access list has only our user.
pub fn listen(state: &Path, id: &str) -> io::Result<Listener> {
    let user =
        process::own_user().ok_or_else(|| io::Error::other("Windows does not say who you are"))?;
    let list = widestring::U16CString::from_str_truncate(format!("D:P(A;;GA;;;{user})"));
    let options =
        ListenerOptions::new().security_descriptor(SecurityDescriptor::deserialize(&list)?);
    pipe::listen(&socket_file(state, id)?, options)
}

pub fn connect(state: &Path, id: &str) -> io::Result<Stream> {
    pipe::connect(&socket_file(state, id)?)
}

/// A pipe is not a file, so this file holds the name of the pipe to use.
pub fn socket_file(state: &Path, _id: &str) -> io::Result<PathBuf> {
    Ok(state.join("daemon.pipe"))
}

/// The daemon gets a hidden console, which git then shares instead of opening windows.
#[allow(
    unsafe_code,
    reason = "the function checks its handle, and changes only a flag on it"
)]
pub fn detach(command: &mut Command) {
    unsafe extern "system" {
        safe fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
    }
    // Whoever reads our output to its end would otherwise wait for the daemon.
    for handle in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0);
    }
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

/// A program cannot list its handles. [`detach`] keeps the standard ones from the daemon.
pub fn close_inherited_descriptors() {}

/// Ends a daemon that does not answer. Its store is safe against this.
pub fn kill(target: Process) -> io::Result<()> {
    Command::new("taskkill")
        .args(["/F", "/PID", &target.pid.to_string()])
        .output()
        .map(drop)
}

/// As a job, git and its children can be ended together.
pub fn isolate(command: &mut CommandWrap) {
    command.wrap(JobObject);
}

/// Here git outlives a killed daemon: a job that ended with us would take credential caches along.
pub fn tether(_process: u32) -> io::Result<tokio::process::Child> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Here the temporary folder of a killed process stays until the next one is made.
pub fn janitor(_folder: &Path) -> io::Result<std::process::Child> {
    Err(io::ErrorKind::Unsupported.into())
}

/// There is no such limit here.
pub fn raise_open_file_limit() {}

/// The shell that owns the calling terminal.
pub fn terminal_owner() -> Option<Process> {
    if !io::IsTerminal::is_terminal(&io::stdin()) {
        return None;
    }
    Process::ancestors().next().map(|ancestor| ancestor.process)
}

/// Resolves when the daemon is asked to stop.
pub fn termination(_detached: bool) -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}

/// A code that does not fit in a byte becomes 1, so that it stays a failure.
pub fn exit_code(status: std::process::ExitStatus) -> u8 {
    status
        .code()
        .and_then(|code| code.try_into().ok())
        .unwrap_or(1)
}

/// Runs `command` and exits with its code. Ctrl-C reaches it through the console, and spares us.
pub fn hand_over(mut command: Command) -> io::Result<std::process::ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let _ignored = runtime.block_on(async { tokio::signal::windows::ctrl_c() })?;
    std::process::exit(command.status()?.code().unwrap_or(1))
}

/// Nothing can take the name of a file that is held open.
pub fn file_identity(_metadata: &std::fs::Metadata) -> u64 {
    0
}

/// OpenSSH for Windows cannot share a connection.
pub fn socket_folder(_state: &Path, _name_bytes: usize) -> io::Result<std::path::PathBuf> {
    Err(io::ErrorKind::Unsupported.into())
}

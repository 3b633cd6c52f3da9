//! The system calls for Windows. `unix.rs` has the same functions for Linux and macOS.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::{ListenerOptions, Stream};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use process_wrap::tokio::{CommandWrap, JobObject};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW,
};

use super::{Process, pipe, process};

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
    let user = process::own_user()?;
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

/// Outside its starter's job, the daemon outlives an agent that ends that job. It gets a hidden console,
/// which git then shares instead of opening windows.
#[allow(
    unsafe_code,
    reason = "the function checks its handle, and changes only a flag on it"
)]
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // Whoever reads our output to its end would otherwise wait for the daemon.
    for handle in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let hidden = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
    match command
        .creation_flags(hidden | CREATE_BREAKAWAY_FROM_JOB)
        .spawn()
    {
        // Some jobs let nothing leave. There the daemon lasts as long as the job, and the next command starts another.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            command.creation_flags(hidden).spawn()
        }
        spawned => spawned,
    }
}

/// A program cannot list its handles. [`spawn_detached`] keeps the standard ones from the daemon.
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

#[cfg(test)]
#[allow(unsafe_code, reason = "the standard library has no jobs")]
mod tests {
    use std::process::Stdio;
    use std::ptr;

    use windows_sys::Win32::System::JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
        SetInformationJobObject,
    };
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    use super::*;

    #[test]
    fn a_detached_process_leaves_the_job_if_it_may_and_starts_either_way() {
        let job = unsafe { CreateJobObjectW(ptr::null(), ptr::null()) };
        assert_ne!(
            unsafe { AssignProcessToJobObject(job, GetCurrentProcess()) },
            0
        );

        for (flags, should_stay) in [(0, true), (JOB_OBJECT_LIMIT_BREAKAWAY_OK, false)] {
            let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
            limits.BasicLimitInformation.LimitFlags = flags;
            let class = JobObjectExtendedLimitInformation;
            let size = size_of_val(&limits) as u32;
            let is_set =
                unsafe { SetInformationJobObject(job, class, (&raw const limits).cast(), size) };
            assert_ne!(is_set, 0);

            let mut shell = Command::new("cmd");
            shell.stdin(Stdio::piped()).stdout(Stdio::null());
            let mut child = spawn_detached(&mut shell).unwrap();
            let mut is_in_job = 0;
            let is_known = unsafe { IsProcessInJob(child.as_raw_handle(), job, &mut is_in_job) };
            child.wait().unwrap();
            assert_ne!(is_known, 0);
            assert_eq!(is_in_job != 0, should_stay);
        }
    }

    #[tokio::test]
    async fn our_own_user_may_connect_to_the_pipe() {
        let state = tempfile::tempdir().unwrap();
        let _listener = listen(state.path(), "").unwrap();
        connect(state.path(), "").unwrap();
    }
}

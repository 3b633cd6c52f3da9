//! Finds running processes, and tells each apart from a later one with the same pid.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(any(target_os = "linux", windows)), path = "macos.rs")]
mod native;

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[cfg(windows)]
pub(super) use self::native::own_user;
use self::native::{command_line, inspect};

/// This is deeper than any real chain of shells and wrappers.
const MAX_ANCESTORS: usize = 32;
/// How often we check a process where the system does not announce its exit. A killed agent must be
/// noticed within two seconds.
const EXIT_POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// The start time, in the system's own unit. It is greater for a later process, such as one with a reused pid.
    pub started: u64,
}

pub struct Ancestor {
    pub process: Process,
    pub name: String,
    parent: Option<u32>,
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        inspect(pid).map(|found| found.process)
    }

    pub fn is_running(self) -> bool {
        Self::find(self.pid) == Some(self)
    }

    /// Waits until the process has ended.
    pub async fn exit(self) {
        #[cfg(target_os = "linux")]
        self.announced_exit().await;
        while self.is_running() {
            tokio::time::sleep(EXIT_POLL).await;
        }
    }

    /// Waits for the kernel to announce the exit, which spares an idle daemon its most frequent wake-up. It
    /// returns at once on a kernel before 5.3, and when such waits already hold a quarter of the
    /// descriptors that we may open.
    #[cfg(target_os = "linux")]
    async fn announced_exit(self) -> Option<()> {
        use std::sync::LazyLock;

        use rustix::process::{Pid, PidfdFlags, Resource, getrlimit, pidfd_open};
        use tokio::sync::Semaphore;

        static DESCRIPTORS: LazyLock<Semaphore> = LazyLock::new(|| {
            let limit = getrlimit(Resource::Nofile)
                .current
                .and_then(|limit| u16::try_from(limit).ok());
            Semaphore::new(usize::from(limit.unwrap_or(u16::MAX) / 4))
        });
        let _descriptor = DESCRIPTORS.try_acquire().ok()?;
        let pid = Pid::from_raw(self.pid.try_into().ok()?)?;
        let handle = pidfd_open(pid, PidfdFlags::empty()).ok()?;
        // The handle can be treated as a pipe, which becomes readable when the process ends.
        let handle = tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(handle).ok()?;
        // The pid may have been reused before the handle was opened.
        if !self.is_running() {
            return None;
        }
        handle.readable().await.ok()
    }

    /// Our parent, its parent, and so on.
    pub fn ancestors() -> impl Iterator<Item = Ancestor> {
        ancestors_of(std::process::id(), inspect)
    }

    pub fn command_line(self) -> Vec<OsString> {
        command_line(self.pid).unwrap_or_default()
    }
}

/// Windows goes on naming a parent that has ended, whose pid may since have gone to a younger process.
fn ancestors_of(
    pid: u32,
    inspect: impl Fn(u32) -> Option<Ancestor>,
) -> impl Iterator<Item = Ancestor> {
    let link = |child: &Ancestor| Some((child.parent?, child.process.started));
    let mut next = inspect(pid).as_ref().and_then(link);
    let parents = std::iter::from_fn(move || {
        let (pid, child_started) = next.take()?;
        let mut parent = inspect(pid).filter(|parent| parent.process.started <= child_started)?;
        next = link(&parent);
        parent
            .name
            .truncate(parent.name.trim_end_matches(".exe").len());
        Some(parent)
    });
    parents.take(MAX_ANCESTORS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_is_another_process() {
        let this = Process::find(std::process::id()).unwrap();
        assert!(this.is_running());
        assert!(
            !Process {
                started: this.started + 1,
                ..this
            }
            .is_running()
        );
    }

    #[test]
    fn a_child_names_its_parent_and_is_gone_once_it_has_ended() {
        use std::process::{Command, Stdio};

        let shell = if cfg!(windows) { "cmd" } else { "sh" };
        let mut child = Command::new(shell)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let process = Process::find(child.id()).unwrap();
        let parent = ancestors_of(child.id(), inspect).next().unwrap();
        assert_eq!(Some(parent.process), Process::find(std::process::id()));
        assert!(parent.name.starts_with("presence"), "{}", parent.name);

        // This closes the shell's input. On Windows, `child` keeps the ended process in the system's table.
        child.wait().unwrap();
        assert!(!process.is_running());
    }

    #[test]
    fn a_command_line_is_split_into_its_words() {
        let this = Process::find(std::process::id()).unwrap();
        assert_eq!(this.command_line(), Vec::from_iter(std::env::args_os()));
    }

    #[test]
    fn ancestors_have_plain_names_and_end_at_a_reused_pid() {
        let table = [
            ("presence.exe", 30),
            ("env.exe", 30),
            ("claude.exe", 20),
            ("stranger.exe", 25),
        ];
        let inspect = |pid: u32| {
            let (name, started) = *table.get(pid as usize)?;
            Some(Ancestor {
                process: Process { pid, started },
                name: name.into(),
                parent: Some(pid + 1),
            })
        };
        assert_eq!(
            Vec::from_iter(ancestors_of(0, inspect).map(|it| it.name)),
            ["env", "claude"]
        );
    }
}

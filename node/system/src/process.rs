//! Finds running processes, and tells each apart from a later one with the same pid.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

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

/// Start times from `sysinfo` move with the wall clock on Linux. Ticks since boot do not.
#[cfg(target_os = "linux")]
fn inspect(pid: u32) -> Option<Ancestor> {
    let stat = read_proc(pid, "stat")?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    let state = fields.next()?;
    let parent = fields.next()?;
    let started = fields.nth(17)?;
    let has_ended = matches!(state, "Z" | "X");
    if has_ended {
        return None;
    }
    let process = Process {
        pid,
        started: started.parse().ok()?,
    };
    Some(Ancestor {
        process,
        name: name.into(),
        parent: parent.parse().ok(),
    })
}

#[cfg(target_os = "linux")]
fn command_line(pid: u32) -> Option<Vec<OsString>> {
    let bytes = read_proc(pid, "cmdline")?;
    Some(
        String::from_utf8_lossy(&bytes)
            .split_terminator('\0')
            .map(OsString::from)
            .collect(),
    )
}

/// A file in `/proc` gives no size, so `fs::read` would take it in many small steps. Each hook reads several.
#[cfg(target_os = "linux")]
fn read_proc(pid: u32, name: &str) -> Option<Vec<u8>> {
    use std::io::Read;

    const USUAL_BYTES: usize = 1024;
    /// Of a command line, only the start matters.
    const MAX_BYTES: u64 = 64 * 1024;
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    let file = std::fs::File::open(format!("/proc/{pid}/{name}")).ok()?;
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

#[cfg(not(target_os = "linux"))]
fn inspect(pid: u32) -> Option<Ancestor> {
    with_process(pid, sysinfo::ProcessRefreshKind::nothing(), |found| {
        Ancestor {
            process: Process {
                pid,
                started: found.start_time(),
            },
            name: found.name().to_string_lossy().into_owned(),
            parent: found.parent().map(sysinfo::Pid::as_u32),
        }
    })
}

#[cfg(not(target_os = "linux"))]
fn command_line(pid: u32) -> Option<Vec<OsString>> {
    let wanted = sysinfo::ProcessRefreshKind::nothing().with_cmd(sysinfo::UpdateKind::Always);
    with_process(pid, wanted, |found| found.cmd().to_vec())
}

/// The security identifier of the user that we run as.
#[cfg(windows)]
pub(super) fn own_user() -> Option<String> {
    let wanted = sysinfo::ProcessRefreshKind::nothing().with_user(sysinfo::UpdateKind::Always);
    with_process(std::process::id(), wanted, |found| {
        found.user_id().map(|user| user.to_string())
    })?
}

#[cfg(not(target_os = "linux"))]
fn with_process<T>(
    pid: u32,
    wanted: sysinfo::ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    let pid = sysinfo::Pid::from_u32(pid);
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::Some(&[pid]), true, wanted);
    system
        .process(pid)
        .filter(|found| found.status() != sysinfo::ProcessStatus::Zombie)
        .map(read)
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

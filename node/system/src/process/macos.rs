//! Reads processes through `sysinfo`.

use std::ffi::OsString;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};

use super::{Ancestor, Process};

pub fn inspect(pid: u32) -> Option<Ancestor> {
    with_process(pid, ProcessRefreshKind::nothing(), |found| Ancestor {
        process: Process {
            pid,
            started: found.start_time(),
        },
        name: found.name().to_string_lossy().into_owned(),
        parent: found.parent().map(Pid::as_u32),
    })
}

pub fn command_line(pid: u32) -> Option<Vec<OsString>> {
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    with_process(pid, wanted, |found| found.cmd().to_vec())
}

fn with_process<T>(
    pid: u32,
    wanted: ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    let pid = Pid::from_u32(pid);
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    system
        .process(pid)
        .filter(|found| found.status() != ProcessStatus::Zombie)
        .map(read)
}

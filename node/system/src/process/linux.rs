//! Reads processes from `/proc`.

use std::ffi::OsString;
use std::io::Read;

use super::{Ancestor, Process};

/// Start times from `sysinfo` move with the wall clock on Linux. Ticks since boot do not.
pub fn inspect(pid: u32) -> Option<Ancestor> {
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

pub fn command_line(pid: u32) -> Option<Vec<OsString>> {
    let bytes = read_proc(pid, "cmdline")?;
    Some(
        String::from_utf8_lossy(&bytes)
            .split_terminator('\0')
            .map(OsString::from)
            .collect(),
    )
}

/// A file in `/proc` gives no size, so `fs::read` would take it in many small steps. Each hook reads several.
fn read_proc(pid: u32, name: &str) -> Option<Vec<u8>> {
    const USUAL_BYTES: usize = 1024;
    /// Of a command line, only the start matters.
    const MAX_BYTES: u64 = 64 * 1024;
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    let file = std::fs::File::open(format!("/proc/{pid}/{name}")).ok()?;
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

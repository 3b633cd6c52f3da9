//! The lowest layer of the node: the system calls that differ between Linux, macOS and Windows, the
//! clock, and the type of error that every layer above reports.

pub mod error;
mod files;
pub mod memory;
mod paths;
#[cfg(any(windows, all(test, target_os = "linux")))]
mod pipe;
mod process;
mod text;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::time::SystemTime;

use presence_proto::time::Timestamp;

pub use self::files::{changed_at, create_link, entries, mode};
pub use self::paths::real_path;
pub use self::process::Process;
pub use self::text::{first_of, shell_word, short_hash, size};
#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

/// What differs between systems is decided by this value, so that tests can try each on any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

impl System {
    pub const NATIVE: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Linux
    };
}

/// Lowers the priority of the calling thread and of the programs that it starts. It does nothing outside
/// Linux, since other systems would slow down the whole process.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

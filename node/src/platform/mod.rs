//! The system calls that differ between Linux, macOS and Windows.

mod files;
pub mod memory;
mod paths;
#[cfg(any(windows, all(test, target_os = "linux")))]
mod pipe;
mod process;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use self::files::{changed_at, create_link, mode};
pub use self::paths::real_path;
pub use self::process::Process;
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

/// For the calling thread and the programs that it starts. Only Linux keeps this apart for each thread.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

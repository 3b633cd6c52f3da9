//! The system calls that differ between Linux, macOS and Windows.

pub mod memory;
mod process;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use self::process::Process;
#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

/// For the calling thread and the programs that it starts. Only Linux keeps this apart for each thread.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

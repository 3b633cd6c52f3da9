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

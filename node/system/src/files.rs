//! Lists folders, makes links, and reads what only Unix records about a file, with a substitute on Windows.

use std::fs::{DirEntry, Metadata};
use std::io;
use std::path::Path;
use std::time::SystemTime;

/// Lists a folder, and skips what cannot be read. A missing folder has no entries.
pub fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// When the file was last written, renamed or given other permissions. No program can set this date.
#[cfg(unix)]
pub fn changed_at(file: &Metadata) -> SystemTime {
    use std::os::unix::fs::MetadataExt;
    let seconds = u64::try_from(file.ctime()).unwrap_or_default();
    SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds, file.ctime_nsec() as u32)
}

#[cfg(windows)]
pub fn changed_at(file: &Metadata) -> SystemTime {
    let written = file.modified().ok().max(file.created().ok());
    written.unwrap_or(SystemTime::UNIX_EPOCH)
}

/// The file's permission bits.
#[cfg(unix)]
pub fn mode(file: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(file) & 0o777
}

#[cfg(windows)]
pub fn mode(_file: &Metadata) -> u32 {
    0o644
}

#[cfg(unix)]
pub fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
pub fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, link)
}

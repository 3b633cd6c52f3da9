//! A temporary folder that is removed even if we are killed, since it may hold a peer's source.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Child;

use anyhow::{Result, anyhow};
use presence_system::error::Error;

const PREFIX: &str = "presence-";
/// The folder's owner keeps this file in it locked.
const IN_USE: &str = "scratch.lock";

pub struct TemporaryFolder {
    path: PathBuf,
    _lock: Option<File>,
    /// A process that removes the folder if we die.
    janitor: Option<Child>,
}

impl TemporaryFolder {
    pub fn new() -> Result<Self> {
        remove_abandoned();
        let made = tempfile::Builder::new()
            .prefix(PREFIX)
            .tempdir()
            .map_err(|error| {
                Error::system("cannot make a temporary folder")
                    .because(error)
                    .hint("Set TMPDIR to a writable folder.")
            })?;
        let path = made.keep();
        let mut folder = Self {
            janitor: presence_system::janitor(&path).ok(),
            _lock: None,
            path,
        };
        presence_system::create_private_dir(&folder.path)?;
        // The file gets its name once it is locked, so that nobody takes the folder for abandoned.
        let unnamed = folder.path.join("unlocked");
        let lock = File::create(&unnamed)?;
        if lock.try_lock().is_ok() {
            fs::rename(unnamed, folder.path.join(IN_USE))?;
            folder._lock = Some(lock);
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Dropping the folder does the same, but says nothing if that fails.
    pub fn remove(self) -> Result<()> {
        remove(&self.path).map_err(|error| {
            anyhow!(
                "cannot remove {}: {error}. Remove it yourself.",
                self.path.display()
            )
        })
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        _ = remove(&self.path);
        if let Some(janitor) = &mut self.janitor {
            _ = janitor.kill();
            _ = janitor.wait();
        }
    }
}

/// Removes the folders of earlier commands that had no janitor, as on Windows, or were killed together with it.
fn remove_abandoned() {
    for entry in presence_system::entries(&std::env::temp_dir()) {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        let lock = entry.path().join(IN_USE);
        if is_ours && lock.is_file() && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
            _ = remove(&entry.path());
        }
    }
}

fn remove(folder: &Path) -> std::io::Result<()> {
    if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
        return Ok(());
    }
    // Go, for example, makes the folders of its cache read-only.
    make_writable(folder);
    fs::remove_dir_all(folder)
}

fn make_writable(folder: &Path) {
    _ = presence_system::create_private_dir(folder);
    for entry in presence_system::entries(folder) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}

//! Hook events that wait on disk for a daemon, so that a cold start loses none.

use std::fs;
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::api::HookCall;
use crate::settings::home::Home;

/// A daemon that cannot start must not let hooks fill the disk.
const MAX_WAITING: usize = 1000;
/// An event older than this says nothing about what is going on now.
const STALE_AFTER: Duration = Duration::from_secs(3600);

pub fn put(home: &Home, call: &HookCall) -> Result<()> {
    let spool = home.spool();
    presence_system::create_private_dir(&spool)?;
    ensure!(
        fs::read_dir(&spool)?.count() < MAX_WAITING,
        "the spool is full"
    );
    let mut file = tempfile::NamedTempFile::new_in(home.state())?;
    file.write_all(&serde_json::to_vec(call)?)?;
    let name = format!("{:020}-{}", presence_system::now().0, std::process::id());
    file.persist(spool.join(name))?;
    Ok(())
}

/// Yields the waiting events, oldest first, and removes each as it is read.
pub fn take(home: &Home) -> impl Iterator<Item = HookCall> + use<> {
    let mut paths: Vec<_> = fs::read_dir(home.spool())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths.into_iter().filter_map(|path| {
        let modified = path.metadata().ok()?.modified().ok()?;
        let age = modified.elapsed().unwrap_or_default();
        let bytes = fs::read(&path).ok()?;
        fs::remove_file(&path).ok()?;
        if age >= STALE_AFTER {
            return None;
        }
        let mut call: HookCall = serde_json::from_slice(&bytes).ok()?;
        // Nobody hears this answer: the hook has exited, or will send the event again.
        call.event.hears = false;
        Some(call)
    })
}

//! Hook events that wait on disk for a daemon, so that a cold start loses none.

use std::fs;
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::api::HookCall;
use crate::settings::home::Home;

/// A daemon that cannot start must not let hooks fill the disk.
const MAX_WAITING: usize = 1000;
/// After this an event says nothing about what is going on now.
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
    file.persist(spool.join(format!(
        "{:020}-{}",
        presence_system::now().0,
        std::process::id()
    )))?;
    Ok(())
}

/// Oldest first. Each is removed as it is read.
pub fn take(home: &Home) -> impl Iterator<Item = HookCall> + use<> {
    let mut paths: Vec<_> = fs::read_dir(home.spool())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths.into_iter().filter_map(|path| {
        let age = path
            .metadata()
            .ok()?
            .modified()
            .ok()?
            .elapsed()
            .unwrap_or_default();
        let bytes = fs::read(&path).ok()?;
        fs::remove_file(&path).ok()?;
        let mut call: HookCall = serde_json::from_slice(&bytes)
            .ok()
            .filter(|_| age < STALE_AFTER)?;
        // Its hook has gone, or will send the event again to hear the answer.
        call.event.hears = false;
        Some(call)
    })
}

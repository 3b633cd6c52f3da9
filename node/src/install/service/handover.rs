//! Leaves the daemon's work to the service, where one is installed.
//!
//! A service's daemon that makes way for an upgrade exits with 0, so its manager does not restart it.
//! The daemon that is then started on demand would run unsupervised until the next login.

use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::manager::{Call, Manager};
use super::{folders, service_name};
use crate::install::program;

/// This covers the old daemon's shutdown, or systemd's pause after a crash. A command waits longer
/// for us.
const TIMEOUT: Duration = Duration::from_secs(8);
/// A request to start does nothing while the manager believes that the old daemon still runs, so it
/// is repeated.
const ASK_EVERY: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(5);

/// Starts the service, and returns true once `is_served` does. Returns false if no service would
/// run this program for this home, or if it does not start.
pub fn start_service(is_served: impl Fn() -> bool) -> bool {
    let manager = Manager::NATIVE;
    let name = service_name();
    let definition = manager
        .file(&name)
        .ok()
        .and_then(|file| fs::read_to_string(file).ok());
    let is_ours =
        definition
            .zip(program::lasting_path().ok())
            .is_some_and(|(definition, program)| {
                stands_for(manager, &definition, program.as_ref(), &folders())
            });
    if !is_ours {
        return false;
    }
    let Some(start) = manager.start(&name) else {
        return false;
    };
    let is_started = ask_until(&start, is_served);
    if !is_started {
        tracing::warn!(
            "`{}` started no daemon, so this one runs unsupervised",
            start.line()
        );
    }
    is_started
}

/// Whether the service would run this program with these folders. Another program may be older, and
/// would be told to stop again. Other folders would be another home.
pub(super) fn stands_for(
    manager: Manager,
    definition: &str,
    program: &Path,
    folders: &[(&str, Option<String>)],
) -> bool {
    let named = manager
        .program_in(definition)
        .and_then(|named| fs::canonicalize(named).ok());
    named.is_some_and(|named| program.canonicalize().is_ok_and(|program| program == named))
        && folders.iter().all(|(name, value)| match value {
            Some(value) => definition.contains(&manager.assignment(name, value)),
            None => !definition.contains(name),
        })
}

fn ask_until(start: &Call, is_served: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + TIMEOUT;
    let mut next_request = Instant::now();
    let mut request: Option<Child> = None;
    while !is_served() && Instant::now() < deadline {
        match request.as_mut().map(Child::try_wait) {
            Some(Ok(None)) => {}
            Some(Ok(Some(status))) if status.success() => request = None,
            Some(_) => return false,
            None if Instant::now() < next_request => {}
            None => {
                let Ok(started) = start.command().spawn() else {
                    return false;
                };
                request = Some(started);
                next_request = Instant::now() + ASK_EVERY;
            }
        }
        thread::sleep(POLL);
    }
    if let Some(mut unanswered) = request {
        _ = unanswered.kill().and_then(|()| unanswered.wait());
    }
    is_served()
}

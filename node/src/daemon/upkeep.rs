//! Keeps the daemon fit to serve: it mends what it can of its home, and otherwise leaves.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, panic, process, thread};

use anyhow::{Result, bail};
use presence_repo::branches::remove_orphaned_caches;
use presence_system::Process;
use presence_system::error::Error;

use super::Daemon;
use crate::api::client;
use crate::settings::home::Home;

const CHECK_EVERY: Duration = Duration::from_secs(5);
/// The number of checks between two looks at whether anyone needs this daemon.
const CHECKS_PER_ROUND: usize = 60;
const MAX_LOG_BYTES: u64 = 1 << 20;

/// The files that the daemon holds open. Once one is deleted or replaced, the daemon's copy is one
/// that no other process can reach.
pub struct Anchors {
    lock: Anchor,
    store: Anchor,
    socket: Option<Anchor>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Store,
    Lock,
    /// Only the socket is lost, which the daemon can make again.
    Socket,
}

struct Anchor {
    path: PathBuf,
    identity: Cell<Option<u64>>,
}

impl Anchor {
    fn at(path: PathBuf) -> Self {
        Self {
            identity: Cell::new(identity(&path)),
            path,
        }
    }

    fn is_lost(&self) -> bool {
        identity(&self.path) != self.identity.get()
    }
}

/// This never opens the file: closing a second descriptor would end SQLite's locks.
fn identity(path: &Path) -> Option<u64> {
    path.metadata()
        .ok()
        .map(|found| presence_system::file_identity(&found))
}

impl Anchors {
    pub fn of(home: &Home) -> Self {
        Self {
            lock: Anchor::at(home.lock_file()),
            store: Anchor::at(home.database()),
            socket: home.socket_file().map(Anchor::at),
        }
    }

    pub fn loss(&self) -> Option<Loss> {
        if self.store.is_lost() {
            Some(Loss::Store)
        } else if self.lock.is_lost() {
            Some(Loss::Lock)
        } else if self.has_lost_socket() {
            Some(Loss::Socket)
        } else {
            None
        }
    }

    pub fn has_lost_socket(&self) -> bool {
        self.socket.as_ref().is_some_and(Anchor::is_lost)
    }

    pub fn renew_socket(&self) {
        if let Some(socket) = &self.socket {
            socket.identity.set(identity(&socket.path));
        }
    }
}

/// Returns when an anchor is lost, or nobody needs this daemon any more.
pub async fn run(daemon: &Daemon, detached: bool) {
    let home = &daemon.home;
    loop {
        let log = home.log_file();
        if log
            .metadata()
            .is_ok_and(|found| found.len() > MAX_LOG_BYTES)
        {
            _ = fs::copy(&log, log.with_extension("old")).and_then(|_| fs::write(&log, ""));
        }
        let repositories = home.private_repositories();
        tokio::task::spawn_blocking(move || remove_orphaned_caches(&repositories));
        for _ in 0..CHECKS_PER_ROUND {
            tokio::time::sleep(CHECK_EVERY).await;
            if daemon.anchors.loss().is_some() {
                return;
            }
            if !home.process_file().exists() {
                _ = write_process_file(home);
            }
            if !home.up_marker().exists() && daemon.rooms.is_any_up() {
                daemon.rooms.mark_up();
            }
        }
        // The memory that large answers have used goes back to the system.
        presence_system::memory::trim();
        if detached
            && daemon
                .rooms
                .all()
                .iter()
                .all(|room| room.read().is_dormant())
        {
            return;
        }
    }
}

pub fn write_process_file(home: &Home) -> Result<()> {
    Ok(fs::write(home.process_file(), own_process()?)?)
}

fn own_process() -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&Process::find(process::id()))?)
}

/// Ends the daemon. A service manager restarts one that fails, but a daemon that was started on
/// demand has to start its own successor.
pub fn leave(home: &Home, loss: Option<Loss>, detached: bool) -> Result<()> {
    if fs::read(home.process_file()).ok() == own_process().ok() {
        _ = fs::remove_file(home.process_file());
    }
    match loss {
        None | Some(Loss::Socket) => Ok(()),
        Some(Loss::Lock) if detached => client::start_daemon(home).map(drop),
        Some(Loss::Lock | Loss::Store) => bail!(
            Error::system(format!(
                "files in {} were deleted or replaced",
                home.state().display()
            ))
            .hint("Run `presence up` to go on.")
        ),
    }
}

/// A task that panics would be gone for good, and leave its room half working. A new daemon starts
/// from the store, with the next hook or command. Other threads report their own failures.
pub fn exit_on_panic() {
    let (report, ours) = (panic::take_hook(), thread::current().id());
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        if thread::current().id() == ours {
            process::exit(101);
        }
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It runs itself again, since the hook is the whole process's.
    #[test]
    fn a_panic_in_a_task_ends_the_process_and_one_in_a_worker_does_not() {
        const NAME: &str = "daemon::upkeep::tests::a_panic_in_a_task_ends_the_process_and_one_in_a_worker_does_not";
        if std::env::var_os("PRESENCE_TEST_PANICS").is_none() {
            let mut again = process::Command::new(std::env::current_exe().unwrap());
            let ran = again
                .args(["--exact", NAME, "--nocapture"])
                .env("PRESENCE_TEST_PANICS", "1")
                .output()
                .unwrap();
            let said = String::from_utf8_lossy(&ran.stderr);
            assert!(
                ran.status.code() == Some(101)
                    && said.contains("in a task")
                    && !said.contains("went on"),
                "{said}"
            );
            return;
        }
        exit_on_panic();
        tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap()
            .block_on(async {
                tokio::task::spawn_blocking(|| panic!("in a worker"))
                    .await
                    .unwrap_err();
                tokio::spawn(async { panic!("in a task") })
                    .await
                    .unwrap_err();
                eprintln!("went on");
            });
    }
}

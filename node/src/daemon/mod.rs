//! The background node: one process for all of a user's repositories, on one thread.
//!
//! `server` takes requests, `registry` finds the room that each is about, and `commands` and
//! `hooks` act on that `room`, answering from its `view`.

mod commands;
mod hooks;
mod journal;
mod registry;
mod room;
mod server;
mod view;

use std::fs::{self, File, TryLockError};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use self::registry::Registry;
use crate::api::socket::Build;
use crate::client::{Connection, START_POLL};
use crate::home::Home;
use crate::platform::{self, Process};
use crate::spool;

/// iroh warns of every peer that vanishes, which is routine here.
const DEFAULT_LOG: &str = "error,presence=info";
const MAX_LOG_BYTES: u64 = 1 << 20;
/// How long a daemon that is making way may take.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(10);
const CHORES_EVERY: Duration = Duration::from_secs(300);

pub struct Daemon {
    home: Home,
    build: Build,
    rooms: Registry,
    /// Hook events are applied in the order in which they came.
    hook_turn: tokio::sync::Mutex<()>,
    stopping: CancellationToken,
    /// The socket is closed, so a caller that is turned away now will start a successor.
    deaf: CancellationToken,
}

/// Who started the daemon.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Starter {
    User,
    /// A command or a hook. This daemon leaves when it has nothing to do.
    Demand,
    /// It would retry for ever if finding another daemon were a failure.
    ServiceManager,
}

pub fn run(starter: Starter) -> Result<()> {
    let home = Home::locate()?;
    home.prepare()?;
    platform::raise_open_file_limit();
    let filter = std::env::var("PRESENCE_LOG").unwrap_or_else(|_| DEFAULT_LOG.into());
    let filter = EnvFilter::try_new(filter)
        .context("PRESENCE_LOG is not a log filter. Set it to one such as `debug`")?;
    tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).with_writer(std::io::stderr).init();

    let Some(_lock) = take_lock(&home)? else {
        ensure!(starter != Starter::User, "a daemon is already running. Stop it with `presence node stop`.");
        return forward_spool(&home);
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(4).build()?;
    let result = tokio::task::LocalSet::new().block_on(&runtime, serve(home, starter == Starter::Demand));
    runtime.shutdown_background();
    result
}

/// `None` when another daemon serves this home.
fn take_lock(home: &Home) -> Result<Option<File>> {
    let lock = platform::open_private_file(&home.lock_file())?;
    let deadline = Instant::now() + HANDOVER_TIMEOUT;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(Some(lock)),
            Err(TryLockError::Error(error)) => {
                return Err(error).context("cannot lock the state folder. Set PRESENCE_HOME to a local disk");
            }
            Err(TryLockError::WouldBlock)
                if Instant::now() > deadline || Connection::open(home)?.is_some() =>
            {
                return Ok(None);
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(START_POLL * 5),
        }
    }
}

/// The hook that started us may have left its event just after the other daemon looked for it.
fn forward_spool(home: &Home) -> Result<()> {
    let mut calls = spool::take(home);
    while let Some(mut daemon) = Connection::open(home)?
        && let Some(call) = calls.next()
    {
        daemon.ask(call)?;
    }
    Ok(())
}

async fn serve(home: Home, detached: bool) -> Result<()> {
    let termination = platform::termination(detached)?;
    fs::write(home.process_file(), serde_json::to_vec(&Process::find(std::process::id()))?)?;

    let (rooms, checkout_events) = Registry::open(home.clone())?;
    let (stopping, deaf) = Default::default();
    let daemon = Rc::new(Daemon {
        home,
        build: Build::current(),
        rooms,
        hook_turn: Default::default(),
        stopping,
        deaf,
    });
    // Callers queue from here on, so a hook that cannot connect knows that its event will be read.
    let listener = server::listen(&daemon.home)?;
    daemon.rooms.resume().await?;
    spawn_local({
        let daemon = daemon.clone();
        async move { daemon.rooms.follow_checkouts(checkout_events).await }
    });
    daemon.read_spool().await;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");

    tokio::select! {
        () = server::accept(daemon.clone(), listener) => {}
        () = termination => {}
        () = daemon.stopping.cancelled() => {}
        () = chores(&daemon, detached) => {}
    }
    daemon.deaf.cancel();
    join_all(daemon.rooms.all().iter().map(room::RoomHandle::shut_down)).await;
    // Lets the last answers out.
    tokio::time::sleep(Duration::from_millis(5)).await;
    _ = fs::remove_file(daemon.home.process_file());
    tracing::info!("stopped");
    Ok(())
}

/// Returns when nobody needs this daemon any more.
async fn chores(daemon: &Daemon, detached: bool) {
    loop {
        let log = daemon.home.log_file();
        if log.metadata().is_ok_and(|found| found.len() > MAX_LOG_BYTES) {
            _ = fs::copy(&log, log.with_extension("old")).and_then(|_| fs::write(&log, ""));
        }
        tokio::time::sleep(CHORES_EVERY).await;
        let home_is_gone = !daemon.home.lock_file().exists();
        if home_is_gone || (detached && daemon.rooms.all().iter().all(|room| room.read().is_dormant())) {
            return;
        }
    }
}

//! The background node: one process for all of a user's repositories.
//!
//! `server` takes requests, `registry` finds the room that each is about, and `commands` and `hooks`
//! act on that `room`. They share one thread, on which nothing reads a repository or waits for the disk.

mod commands;
mod hooks;
mod refs;
mod registry;
mod room;
mod server;
mod stand_in;
mod store;
mod upkeep;

use std::fs::{File, TryLockError};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;
use presence_system::error::Error;
use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::writer::MakeWriterExt;

use self::hooks::Turns;
use self::registry::Registry;
pub use self::stand_in::Surroundings;
use self::upkeep::{Anchors, Loss};
use crate::api::client::{Connection, START_POLL};
use crate::api::socket::Build;
use crate::api::spool;
use crate::install;
use crate::settings::home::Home;

/// iroh warns of every peer that vanishes, which is routine here.
const DEFAULT_LOG: &str = "error,presence=info";

/// How long a daemon may take to stop, when another is to take its place.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(10);
/// A hook's look at a file must not queue behind the comparisons of many rooms.
const MAX_WORKERS: usize = 128;

pub struct Daemon {
    home: Home,
    build: Build,
    rooms: Registry,
    anchors: Anchors,
    hook_turns: Turns,
    /// This is held while the spool is read, so that events which waited on disk come before any
    /// that a hook brings later.
    spool_turn: tokio::sync::Mutex<()>,
    stopping: CancellationToken,
    /// This is cancelled once the socket is closed, so a caller that is turned away now will start
    /// a successor.
    socket_closed: CancellationToken,
}

/// Who started the daemon.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Starter {
    User,
    /// A command or a hook. This daemon leaves when it has nothing to do.
    Demand,
    /// A service manager, which would retry for ever if finding another daemon were a failure.
    ServiceManager,
}

pub fn run(starter: Starter) -> Result<()> {
    if starter == Starter::Demand {
        presence_system::close_inherited_descriptors();
    }
    let home = Home::locate()?;
    home.prepare()?;
    presence_system::raise_open_file_limit();
    start_log(&home, starter)?;
    if let Err(error) = install::update_copy() {
        tracing::warn!("{error:#}");
    }
    if starter == Starter::Demand
        && install::start_service(|| matches!(Connection::open(&home), Ok(Some(_))))
    {
        return forward_spool(&home);
    }

    let Some(_lock) = take_lock(&home)? else {
        ensure!(
            starter != Starter::User,
            Error::daemon("a daemon is already running").hint("Stop it with `presence node stop`.")
        );
        return forward_spool(&home);
    };
    upkeep::exit_on_panic();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MAX_WORKERS)
        .build()?;
    let result =
        tokio::task::LocalSet::new().block_on(&runtime, serve(home, starter == Starter::Demand));
    runtime.shutdown_background();
    if let (Err(error), Starter::ServiceManager) = (&result, starter) {
        tracing::error!("{error:#}");
    }
    result
}

fn start_log(home: &Home, starter: Starter) -> Result<()> {
    let filter = std::env::var("PRESENCE_LOG").unwrap_or_else(|_| DEFAULT_LOG.into());
    let filter = EnvFilter::try_new(filter).map_err(|error| {
        Error::invalid("PRESENCE_LOG is not a log filter")
            .because(error)
            .hint("Set it to one such as `debug`.")
    })?;
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(false);
    match starter {
        // Of the managers, only systemd keeps what a service prints.
        Starter::ServiceManager => log
            .with_writer(std::io::stderr.and(presence_system::open_private_file(&home.log_file())?))
            .init(),
        Starter::User | Starter::Demand => log.with_writer(std::io::stderr).init(),
    }
    Ok(())
}

/// Returns `None` when another daemon serves this home.
fn take_lock(home: &Home) -> Result<Option<File>> {
    let lock = presence_system::open_private_file(&home.lock_file())?;
    let deadline = Instant::now() + HANDOVER_TIMEOUT;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(Some(lock)),
            Err(TryLockError::Error(error)) => {
                bail!(
                    Error::system("cannot lock the state folder")
                        .because(error)
                        .hint("Set PRESENCE_HOME to a local disk.")
                );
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
    let termination = presence_system::termination(detached)?;
    upkeep::write_process_file(&home)?;
    let (rooms, checkout_events) = Registry::open(home.clone())?;
    // Callers queue from here on, so a hook that cannot connect knows that its event will be read.
    let mut listener = server::listen(&home)?;
    let anchors = Anchors::of(&home);
    let daemon = Rc::new(Daemon {
        home,
        build: Build::current(),
        rooms,
        anchors,
        hook_turns: Turns::default(),
        spool_turn: tokio::sync::Mutex::new(()),
        stopping: CancellationToken::new(),
        socket_closed: CancellationToken::new(),
    });
    let resumed = daemon.rooms.resume()?;
    let background = spawn_local({
        let daemon = daemon.clone();
        async move {
            let start = async {
                daemon.read_spool().await;
                daemon.rooms.find_routes(resumed).await;
            };
            tokio::join!(
                start,
                daemon.rooms.follow_checkouts(checkout_events),
                daemon.rooms.store().keep_log_short()
            );
        }
    });
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");

    tokio::pin!(termination);
    loop {
        tokio::select! {
            () = server::accept(&daemon, &listener) => {}
            () = &mut termination => break,
            () = daemon.stopping.cancelled() => break,
            () = upkeep::run(&daemon, detached) => {}
        }
        if daemon.anchors.loss() != Some(Loss::Socket) {
            break;
        }
        drop(listener);
        listener = server::listen(&daemon.home)?;
        daemon.anchors.renew_socket();
    }
    let loss = daemon.anchors.loss();
    match loss {
        // Dropping the listener would remove the socket of a successor, in a folder that was made
        // anew.
        Some(Loss::Lock | Loss::Store) if daemon.anchors.has_lost_socket() => {
            std::mem::forget(listener)
        }
        _ => drop(listener),
    }
    daemon.socket_closed.cancel();
    join_all(daemon.rooms.all().iter().map(room::RoomHandle::shut_down)).await;
    background.abort();
    daemon.rooms.close_ssh_connections().await;
    // This pause lets the last answers be written.
    tokio::time::sleep(Duration::from_millis(5)).await;
    tracing::info!("stopped");
    upkeep::leave(&daemon.home, loss, detached)
}

//! The daemon's side of its socket.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use interprocess::local_socket::ListenerOptions;
use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::traits::tokio::Listener as _;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::Daemon;
use super::view::Viewpoint;
use crate::api::{Envelope, Glance, NodeStatus, Request, Response, SCHEMA};
use crate::home::Home;

/// More than any command line holds.
const MAX_REQUEST_BYTES: u64 = 16 << 20;

/// Call it with the lock held: it replaces the socket of a daemon that was killed.
pub fn listen(home: &Home) -> Result<Listener> {
    let listener = ListenerOptions::new().name(home.socket()?).try_overwrite(true).create_tokio();
    listener.context("cannot create the daemon's socket. Set PRESENCE_HOME to a folder on a local disk")
}

pub async fn accept(daemon: Rc<Daemon>, listener: Listener) {
    loop {
        match listener.accept().await {
            Ok(stream) => {
                _ = tokio::task::spawn_local(converse(daemon.clone(), Peer { stream, line: Cell::default() }))
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a command");
                // Out of descriptors, most likely, which trying again at once does not mend.
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

/// The command at the other end.
pub struct Peer {
    stream: Stream,
    /// Kept between answers, since a watched list can take a megabyte, and fresh pages are slow.
    line: Cell<Vec<u8>>,
}

impl Peer {
    pub async fn answer(&self, answer: impl Serialize) -> Result<()> {
        self.write(Response::Ok(answer)).await
    }

    pub async fn gone(&self) {
        _ = (&self.stream).read_u8().await;
    }

    async fn write(&self, response: Response<impl Serialize>) -> Result<()> {
        let mut line = self.line.take();
        line.clear();
        serde_json::to_writer(&mut line, &response)?;
        line.push(b'\n');
        (&self.stream).write_all(&line).await?;
        self.line.set(line);
        Ok(())
    }
}

async fn converse(daemon: Rc<Daemon>, peer: Peer) {
    if let Err(error) = handle(&daemon, &peer).await {
        _ = peer.write(Response::<()>::Error(format!("{error:#}"))).await;
    }
}

async fn handle(daemon: &Daemon, peer: &Peer) -> Result<()> {
    let mut line = String::new();
    BufReader::new((&peer.stream).take(MAX_REQUEST_BYTES)).read_line(&mut line).await?;
    let envelope: Envelope<&RawValue> =
        serde_json::from_str(&line).context("the request is too large. Name fewer files")?;
    match serde_json::from_str(envelope.request.get()) {
        Ok(Request::Status) => peer.answer(status(daemon)).await,
        Ok(Request::Stop) => {
            daemon.stopping.cancel();
            peer.answer(()).await
        }
        // Whatever its version: a prompt would not start the successor of a daemon that it sent away.
        Ok(Request::Glance(root)) => peer.answer(glance(daemon, &root)).await,
        _ if envelope.build > daemon.build => {
            daemon.stopping.cancel();
            daemon.deaf.cancelled().await;
            peer.write(Response::<()>::Outdated).await
        }
        Ok(Request::Hook(call)) => {
            daemon.read_spool().await;
            daemon.hook(*call, Some(peer)).await
        }
        Ok(Request::Room(call)) => daemon.command(*call, peer).await,
        Ok(Request::FollowAll { here, all }) => daemon.follow_all(here, all, peer).await,
        Err(_) => anyhow::bail!(
            "the daemon is of a newer version than this command. Upgrade it, or run `presence node stop`."
        ),
    }
}

fn status(daemon: &Daemon) -> NodeStatus {
    NodeStatus {
        schema: SCHEMA,
        running: true,
        pid: Some(std::process::id()),
        version: Some(env!("CARGO_PKG_VERSION").into()),
        log: daemon.home.log_file(),
        rooms: daemon.rooms.all().iter().map(|room| room.read().summary()).filter(|room| room.up).collect(),
    }
}

fn glance(daemon: &Daemon, root: &Path) -> Option<Glance> {
    let room = daemon.rooms.all().into_iter().find(|room| room.read().holds(root))?;
    let room = room.read();
    let mut list = room.settings.up.then(|| room.list(Viewpoint::of(root)))?;
    list.drop_repeats();
    Some(Glance::of(&list))
}

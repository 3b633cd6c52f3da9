//! The daemon's side of its socket.

use std::cell::Cell;
use std::marker::PhantomData;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::traits::tokio::Listener as _;
use presence_system::error::Error;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::Daemon;
use super::upkeep::Loss;
use crate::api::socket::{Call, Envelope, Response};
use crate::api::{NodeStatus, Request, SCHEMA, request};
use crate::settings::home::Home;

/// This is more than any command line holds.
const MAX_REQUEST_BYTES: u64 = 16 << 20;

pub fn listen(home: &Home) -> Result<Listener> {
    Ok(home.listen().map_err(|error| {
        Error::system("cannot create the daemon's socket")
            .because(error)
            .hint("Set PRESENCE_HOME to a folder on a local disk.")
    })?)
}

pub async fn accept(daemon: &Rc<Daemon>, listener: &Listener) {
    loop {
        match listener.accept().await {
            Ok(stream) => {
                _ = tokio::task::spawn_local(converse(daemon.clone(), Requester::new(stream)))
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a command");
                // Most likely no file descriptors are left, which trying again at once does not
                // mend.
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

/// The command, hook or view at the other end of one connection.
pub struct Requester {
    stream: Stream,
    /// The buffer is kept between answers, since a watched list can take a megabyte, and fresh
    /// pages are slow.
    line: Cell<Vec<u8>>,
}

/// The way back to a requester. It takes only `A`, the answer to what was asked.
pub struct Responder<'a, A> {
    requester: &'a Requester,
    answer: PhantomData<fn(A)>,
}

impl<A: Serialize> Responder<'_, A> {
    pub async fn answer(&self, answer: &A) -> Result<()> {
        self.requester.write(Response::Ok(answer)).await
    }

    /// Returns when the requester has hung up.
    pub async fn gone(&self) {
        _ = (&self.requester.stream).read_u8().await;
    }
}

impl Requester {
    fn new(stream: Stream) -> Self {
        Self {
            stream,
            line: Cell::default(),
        }
    }

    pub fn responder<R: Request>(&self, _request: &R) -> Responder<'_, R::Answer> {
        Responder {
            requester: self,
            answer: PhantomData,
        }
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

async fn converse(daemon: Rc<Daemon>, requester: Requester) {
    if let Err(error) = handle(&daemon, &requester).await {
        _ = requester
            .write(Response::<()>::Failed(Error::of(&error)))
            .await;
    }
}

async fn handle(daemon: &Daemon, requester: &Requester) -> Result<()> {
    let mut line = String::new();
    BufReader::new((&requester.stream).take(MAX_REQUEST_BYTES))
        .read_line(&mut line)
        .await?;
    let envelope: Envelope<&RawValue> = serde_json::from_str(&line)
        .map_err(|_| Error::invalid("the request is too large").hint("Name fewer files."))?;
    match serde_json::from_str(envelope.request.get()) {
        Ok(Call::Status) => {
            requester
                .responder(&request::Status)
                .answer(&status(daemon))
                .await
        }
        Ok(Call::Stop) => {
            daemon.stopping.cancel();
            requester.responder(&request::Stop).answer(&()).await
        }
        // A shell prompt is answered whatever its version, since it would not start a successor if
        // this daemon stopped for it.
        Ok(Call::Glance(asked)) => {
            requester
                .responder(&asked)
                .answer(&daemon.glance(&asked.0).await)
                .await
        }
        Ok(Call::GlanceAll(asked)) => {
            requester
                .responder(&asked)
                .answer(&daemon.glance_all(asked.here.as_deref()).await)
                .await
        }
        _ if envelope.build > daemon.build
            || daemon
                .anchors
                .loss()
                .is_some_and(|loss| loss != Loss::Socket) =>
        {
            daemon.stopping.cancel();
            daemon.socket_closed.cancelled().await;
            requester.write(Response::<()>::Outdated).await
        }
        Ok(Call::Hook(call)) => {
            daemon.read_spool().await;
            let responder = requester.responder(&*call);
            daemon.hook(*call, Some(responder)).await
        }
        Ok(Call::Room(call)) => daemon.command(*call, requester).await,
        Ok(Call::FollowAll(asked)) => {
            let responder = requester.responder(&asked);
            daemon
                .follow_all(asked.here.as_deref(), asked.selection, responder)
                .await
        }
        Err(_) => bail!(Error::newer_daemon()),
    }
}

fn status(daemon: &Daemon) -> NodeStatus {
    NodeStatus {
        schema: SCHEMA,
        running: true,
        pid: Some(std::process::id()),
        version: Some(env!("CARGO_PKG_VERSION").into()),
        log: daemon.home.log_file(),
        rooms: daemon
            .rooms
            .all()
            .iter()
            .map(|room| room.read().view().summary())
            .filter(|room| room.up)
            .collect(),
    }
}

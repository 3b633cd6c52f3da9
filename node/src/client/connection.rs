//! One connection to a daemon that is already listening.

use std::io::{self, BufRead, BufReader, Write};

use anyhow::{Result, bail};
use interprocess::local_socket::Stream;
use interprocess::local_socket::traits::Stream as _;
use serde_json::value::RawValue;

use super::{Answer, Query};
use crate::api::Request;
use crate::api::socket::{Build, Call, Envelope, Response};
use crate::error::{Error, Kind};
use crate::home::Home;

const READ_BUFFER_BYTES: usize = 64 * 1024;

pub struct Connection {
    stream: BufReader<Stream>,
    line: String,
}

pub fn departed() -> Error {
    Error::new(Kind::Departed, "the daemon stopped").hint("Run the command again.")
}

impl Connection {
    /// `None` when no daemon listens.
    pub fn open(home: &Home) -> Result<Option<Self>> {
        match Stream::connect(home.socket()?) {
            Ok(stream) => Ok(Some(Self {
                stream: BufReader::with_capacity(READ_BUFFER_BYTES, stream),
                line: String::new(),
            })),
            Err(error)
                if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) =>
            {
                Ok(None)
            }
            Err(error) => bail!(
                Error::system("cannot reach the daemon's socket")
                    .because(error)
                    .hint("Check that PRESENCE_HOME is a folder of yours.")
            ),
        }
    }

    pub fn ask<R: Request + Into<Call>>(&mut self, request: R) -> Result<R::Answer> {
        let query = Query::new(request);
        self.send(&query)?;
        self.receive(&query)?.parse()
    }

    pub fn send<A>(&mut self, query: &Query<A>) -> Result<()> {
        // Named pipes have no timeouts.
        _ = self.stream.get_ref().set_recv_timeout(query.call.patience());
        let envelope = Envelope { build: Build::current(), request: &query.call, typed_errors: true };
        let mut line = serde_json::to_vec(&envelope)
            .map_err(|_| Error::invalid("a path here is not UTF-8").hint("Rename it."))?;
        line.push(b'\n');
        Ok(self.stream.get_mut().write_all(&line).map_err(|_| departed())?)
    }

    /// The next answer to the query that was sent.
    pub fn receive<A>(&mut self, _sent: &Query<A>) -> Result<Answer<'_, A>> {
        self.line.clear();
        match self.stream.read_line(&mut self.line) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
                let hint = "Run `presence node stop`, then try again.";
                bail!(Error::daemon("the daemon does not answer").hint(hint))
            }
            Ok(0) | Err(_) => bail!(departed()),
            Ok(_) => {}
        }
        match serde_json::from_str::<Response<&RawValue>>(&self.line).map_err(|_| departed())? {
            Response::Ok(answer) => Ok(Answer::new(answer.get())),
            Response::Failed(error) => bail!(error),
            Response::Error(worded) => bail!(Error::new(Kind::Other, worded)),
            Response::Outdated => bail!(departed()),
        }
    }
}

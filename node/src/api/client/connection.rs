//! One connection to a daemon that is already listening.

use std::io::{self, BufRead, BufReader, Write};

use anyhow::{Result, bail, ensure};
use presence_system::System;
use presence_system::error::{Error, Kind};
use serde_json::value::RawValue;

use super::timed::{Timed, is_timeout};
use super::{Answer, Query};
use crate::api::Request;
use crate::api::socket::{Build, Call, Envelope, Response};
use crate::settings::home::Home;

const READ_BUFFER_BYTES: usize = 64 * 1024;

pub struct Connection {
    stream: BufReader<Timed>,
    line: String,
}

pub fn departed() -> Error {
    Error::new(Kind::Departed, "the daemon stopped").hint("Run the command again.")
}

/// Explains a failure to read from the socket or write to it.
fn broken(error: &io::Error) -> Error {
    if is_timeout(error) {
        Error::daemon("the daemon does not answer")
            .hint("Run `presence node stop`, then try again.")
    } else {
        departed()
    }
}

impl Connection {
    /// `None` when no daemon listens.
    pub fn open(home: &Home) -> Result<Option<Self>> {
        let home = home.clone();
        match Timed::open(System::NATIVE, move || home.connect()) {
            Ok(stream) => Ok(Some(Self {
                stream: BufReader::with_capacity(READ_BUFFER_BYTES, stream),
                line: String::new(),
            })),
            Err(error)
                if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) =>
            {
                Ok(None)
            }
            Err(error) if is_timeout(&error) => bail!(broken(&error)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => bail!(
                Error::system("cannot reach the daemon's socket").because(error).hint(
                    "In an agent's sandbox, use the tools of the `presence` MCP server instead. Elsewhere, check that PRESENCE_HOME is a folder of yours."
                )
            ),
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
        self.stream.get_mut().set_limit(query.call.patience());
        let envelope = Envelope {
            build: Build::current(),
            request: &query.call,
        };
        let mut line = serde_json::to_vec(&envelope)
            .map_err(|_| Error::invalid("a path here is not UTF-8").hint("Rename it."))?;
        line.push(b'\n');
        let written = self.stream.get_mut().write_all(&line);
        Ok(written.map_err(|error| broken(&error))?)
    }

    /// Reads the next answer. The query that was sent serves only to give the answer its type.
    pub fn receive<A>(&mut self, _sent: &Query<A>) -> Result<Answer<'_, A>> {
        self.line.clear();
        let read = self.stream.read_line(&mut self.line);
        let length = read.map_err(|error| broken(&error))?;
        ensure!(length > 0, departed());
        match serde_json::from_str::<Response<&RawValue>>(&self.line).map_err(|_| departed())? {
            Response::Ok(answer) => Ok(Answer::new(answer.get())),
            Response::Failed(error) => bail!(error),
            Response::Outdated => bail!(departed()),
        }
    }
}

//! The caller's side of the daemon's socket, for commands, hooks, views and the MCP server.
//!
//! It needs no async runtime, so it starts fast.

pub mod compose;
mod connection;
mod start;
mod timed;

use std::borrow::Cow;
use std::marker::PhantomData;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use presence_repo::git::{Environment, Repository};
use presence_system::error::{Error, Kind};
use serde::de::DeserializeOwned;

pub use self::connection::{Connection, departed};
pub use self::start::{PROGRAM, START_POLL, start_daemon};
use crate::api::Request;
use crate::api::socket::{Call, Command, RoomCall};
use crate::settings::home::Home;

/// The time that a new daemon gets to take over from one that has left.
const SUCCESSOR_WAIT: Duration = Duration::from_secs(1);
/// A killed daemon's socket takes connections until the system has cleared the process away. With
/// pauses that double, this many attempts wait two seconds for that.
const MAX_ATTEMPTS: u32 = 11;

/// Asks about the repository of the current folder.
pub fn ask<R: Request + Into<Command>>(request: R) -> Result<Answer<'static, R::Answer>> {
    Query::here(request)?.ask()
}

/// A request that is ready to be sent, and is answered with an `A`.
pub struct Query<A> {
    call: Call,
    answer: PhantomData<fn() -> A>,
}

impl<A> Query<A> {
    pub fn new(request: impl Request<Answer = A> + Into<Call>) -> Self {
        Self {
            call: request.into(),
            answer: PhantomData,
        }
    }

    pub fn about(
        repository: Repository,
        request: impl Request<Answer = A> + Into<Command>,
    ) -> Self {
        let call = RoomCall {
            repository,
            environment: Environment::current(),
            command: request.into(),
        };
        Self {
            call: Call::Room(Box::new(call)),
            answer: PhantomData,
        }
    }

    /// Builds a query about the repository of the current folder.
    pub fn here(request: impl Request<Answer = A> + Into<Command>) -> Result<Self> {
        Ok(Self::about(Repository::current()?, request))
    }

    /// Starts or replaces the daemon as needed.
    pub fn ask(&self) -> Result<Answer<'static, A>> {
        Ok(self.first_answer()?.0)
    }

    /// Hands each answer to `show` until that fails. It carries on if the daemon crashes or is
    /// replaced.
    pub fn follow(&self, mut show: impl FnMut(&Answer<A>) -> Result<()>) -> Result<()> {
        loop {
            let (first, mut connection) = self.first_answer()?;
            show(&first)?;
            loop {
                match connection.receive(self) {
                    Ok(answer) => show(&answer)?,
                    Err(error) if Kind::of(&error) == Kind::Departed => break,
                    Err(error) => return Err(error),
                }
            }
            let home = Home::locate()?;
            thread::sleep(SUCCESSOR_WAIT);
            // A daemon that was asked to stop removes this file, and must not be brought back.
            ensure!(
                home.process_file().exists(),
                Error::daemon("the daemon was stopped").hint("Run the command again to start it.")
            );
        }
    }

    /// Repeats the request while daemons leave without answering it. That is safe even for a post,
    /// which a daemon recognises when it comes again.
    fn first_answer(&self) -> Result<(Answer<'static, A>, Connection)> {
        let home = Home::locate()?;
        let mut attempts = 0;
        let mut was_sent = false;
        let error = loop {
            let attempt = start::connect(&home).and_then(|mut connection| {
                connection.send(self)?;
                was_sent = true;
                let json = connection.receive(self)?.json.into_owned();
                Ok((Answer::new(json), connection))
            });
            attempts += 1;
            match attempt {
                Ok(answered) => return Ok(answered),
                Err(error) if Kind::of(&error) != Kind::Departed || attempts == MAX_ATTEMPTS => {
                    break error;
                }
                Err(_) => thread::sleep(START_POLL * (1 << (attempts - 1))),
            }
        };
        let is_in_doubt = was_sent && matches!(Kind::of(&error), Kind::Departed | Kind::Daemon);
        ensure!(
            !(is_in_doubt && self.call.is_post()),
            Error::of(&error)
                .hint("The message may have been posted. Look at `presence board` before you post it again.")
                .tool_hint("The message may have been posted. Look at `board` before you post it again.")
        );
        Err(error)
    }
}

/// An `A` as the daemon wrote it. `--json` prints that, with any fields that a newer daemon has added.
pub struct Answer<'a, A> {
    json: Cow<'a, str>,
    document: PhantomData<fn() -> A>,
}

impl<'a, A> Answer<'a, A> {
    fn new(json: impl Into<Cow<'a, str>>) -> Self {
        Self {
            json: json.into(),
            document: PhantomData,
        }
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    pub fn parse(&self) -> Result<A>
    where
        A: DeserializeOwned,
    {
        Ok(serde_json::from_str(&self.json)
            .map_err(|error| Error::newer_daemon().because(error))?)
    }
}

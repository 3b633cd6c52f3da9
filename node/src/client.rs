//! The command's side of the daemon's socket. It needs no async runtime, so it starts fast.

use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use interprocess::local_socket::Stream;
use interprocess::local_socket::traits::Stream as _;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::api::{Build, Command, Envelope, Request, Response, RoomCall};
use crate::git::{Environment, Repository};
use crate::home::Home;
use crate::platform;

/// Covers an old daemon's shutdown and a new one's start on a busy machine.
const START_TIMEOUT: Duration = Duration::from_secs(15);
pub const START_POLL: Duration = Duration::from_millis(2);
const SUCCESSOR_WAIT: Duration = Duration::from_secs(1);
const READ_BUFFER_BYTES: usize = 64 * 1024;

/// After an upgrade Linux says only that the running file is deleted, so a long-lived command asks early.
pub static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());

pub struct Connection {
    stream: BufReader<Stream>,
    line: String,
}

/// The daemon left, or is leaving, without acting on the request.
#[derive(Debug, thiserror::Error)]
#[error("the daemon stopped. Run the command again")]
pub struct Departed;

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
            Err(error) => Err(error)
                .context("cannot reach the daemon's socket. Check that PRESENCE_HOME is a folder of yours"),
        }
    }

    fn open_or_start(home: &Home) -> Result<Self> {
        if let Some(connection) = Self::open(home)? {
            return Ok(connection);
        }
        let mut daemon = start_daemon(home)?;
        let deadline = Instant::now() + START_TIMEOUT;
        // One that exits with success has lost the race to another, which will do as well.
        while Instant::now() < deadline && daemon.try_wait()?.is_none_or(|status| status.success()) {
            if let Some(connection) = Self::open(home)? {
                return Ok(connection);
            }
            thread::sleep(START_POLL);
        }
        let log = fs::read_to_string(home.log_file()).unwrap_or_default();
        match log.lines().last().and_then(|line| line.strip_prefix("error: ")) {
            Some(cause) => bail!("the daemon did not start: {cause}"),
            None => bail!("the daemon did not start. Run `presence node run` to see why."),
        }
    }

    pub fn send(&mut self, request: &Request) -> Result<()> {
        // Named pipes have no timeouts.
        _ = self.stream.get_ref().set_recv_timeout(request.patience());
        let mut line = serde_json::to_vec(&Envelope { build: Build::current(), request })
            .context("a path here is not UTF-8. Rename it")?;
        line.push(b'\n');
        self.stream.get_mut().write_all(&line).map_err(|_| Departed.into())
    }

    /// The next answer, as the JSON that the daemon wrote.
    pub fn receive(&mut self) -> Result<&str> {
        self.line.clear();
        match self.stream.read_line(&mut self.line) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
                bail!("the daemon does not answer. Run `presence node stop`, then try again.")
            }
            Ok(0) | Err(_) => bail!(Departed),
            Ok(_) => {}
        }
        match serde_json::from_str::<Response<&RawValue>>(&self.line).map_err(|_| Departed)? {
            Response::Ok(answer) => Ok(answer.get()),
            Response::Error(message) => Err(anyhow!(message)),
            Response::Outdated => bail!(Departed),
        }
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        self.send(request)?;
        parse(self.receive()?)
    }

    /// Starts or replaces the daemon as needed. Returns the first answer, and the way to more.
    pub fn call(request: &Request) -> Result<(String, Self)> {
        let home = Home::locate()?;
        let attempt = || {
            let mut connection = Self::open_or_start(&home)?;
            connection.send(request)?;
            anyhow::Ok((connection.receive()?.to_owned(), connection))
        };
        attempt().or_else(|error| if error.is::<Departed>() { attempt() } else { Err(error) })
    }

    /// Hands each answer to `show` until that fails. It outlives a daemon that crashes or is replaced.
    pub fn follow(request: &Request, mut show: impl FnMut(&str) -> Result<()>) -> Result<()> {
        loop {
            let (first, mut connection) = Self::call(request)?;
            show(&first)?;
            loop {
                match connection.receive() {
                    Ok(answer) => show(answer)?,
                    Err(error) if error.is::<Departed>() => break,
                    Err(error) => return Err(error),
                }
            }
            let home = Home::locate()?;
            thread::sleep(SUCCESSOR_WAIT);
            // A daemon that was asked to stop removes this file, and must not be brought back.
            ensure!(
                home.process_file().exists(),
                "the daemon was stopped. Run the command again to start it."
            );
        }
    }
}

pub fn in_repository(repository: Repository, command: Command) -> Request {
    Request::Room(Box::new(RoomCall { repository, environment: Environment::current(), command }))
}

/// Runs a command on the repository of the current folder, and returns the answer's JSON.
pub fn call(command: Command) -> Result<String> {
    call_in(Repository::current()?, command)
}

pub fn call_in(repository: Repository, command: Command) -> Result<String> {
    Ok(Connection::call(&in_repository(repository, command))?.0)
}

pub fn parse<T: DeserializeOwned>(answer: &str) -> Result<T> {
    serde_json::from_str(answer).context(
        "the daemon is of a newer version than this command. Upgrade it, or run `presence node stop`",
    )
}

pub fn start_daemon(home: &Home) -> Result<Child> {
    home.prepare()?;
    let log = platform::open_private_file(&home.log_file())?;
    let program = PROGRAM.as_ref().context("cannot find this program's file. Run `presence node run`")?;
    let mut command = std::process::Command::new(program);
    command.args(["node", "run", "--detached"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    // Elsewhere, it would keep the caller's folder from being removed or unmounted.
    command.current_dir(home.state()).envs(home.explicit().map(|path| ("PRESENCE_HOME", path)));
    platform::detach(&mut command);
    command.spawn().context("cannot start the daemon. Run `presence node run` to see why")
}

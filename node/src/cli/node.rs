//! `presence node`: runs, stops or inspects the daemon.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use clap::Subcommand;
use presence_system::Process;
use presence_system::error::{Error, Kind};

use super::{Format, print, print_json};
use crate::api::client::{Connection, Query, START_POLL};
use crate::api::{NodeStatus, SCHEMA, request};
use crate::daemon::{self, Starter};
use crate::settings::home::Home;
use crate::views::render;

/// Closing links takes three seconds at worst.
const STOP_TIMEOUT: Duration = Duration::from_secs(6);

#[derive(Subcommand)]
pub enum Node {
    /// Run the daemon in the foreground. Other commands start one by themselves
    Run {
        #[arg(long, hide = true)]
        detached: bool,
        #[arg(long, hide = true, conflicts_with = "detached")]
        service: bool,
    },
    /// Stop the daemon. The next command or hook starts it again
    Stop,
    /// Show whether the daemon is running, without starting it
    Status(Format),
}

impl Node {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Run { detached: true, .. } => daemon::run(Starter::Demand),
            Self::Run { service: true, .. } => daemon::run(Starter::ServiceManager),
            Self::Run { .. } => daemon::run(Starter::User),
            Self::Stop => stop(&Home::locate()?),
            Self::Status(format) => {
                let status = status(&Home::locate()?)?;
                if format.json {
                    print_json(&serde_json::to_string(&status)?)
                } else {
                    print(&render::node(&status))
                }
            }
        }
    }
}

pub fn status(home: &Home) -> Result<NodeStatus> {
    match Connection::open(home)? {
        Some(mut connection) => connection.ask(request::Status),
        None => Ok(NodeStatus {
            schema: SCHEMA,
            running: false,
            pid: None,
            version: None,
            log: home.log_file(),
            rooms: Vec::new(),
        }),
    }
}

fn stop(home: &Home) -> Result<()> {
    // The socket is tried first, since the process file may have been copied from another machine.
    let mut connection = match Connection::open(home) {
        Ok(None) => return print("The daemon is not running.\n"),
        // The daemon listens, but hangs and takes no further caller.
        Err(error) if Kind::of(&error) == Kind::Daemon => None,
        opened => opened?,
    };
    let process: Option<Process> = fs::read(home.process_file())
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let wait_for_exit = || {
        let deadline = Instant::now() + STOP_TIMEOUT;
        while process.is_some_and(Process::is_running) && Instant::now() < deadline {
            thread::sleep(START_POLL);
        }
        !process.is_some_and(Process::is_running)
    };
    if let Some(connection) = &mut connection {
        _ = connection.send(&Query::new(request::Stop));
    }
    if let Some(process) = process
        && !wait_for_exit()
    {
        presence_system::kill(process)?;
        ensure!(
            wait_for_exit(),
            Error::daemon(format!("the daemon (pid {}) does not stop", process.pid))
                .hint("Check whether its disk is hanging.")
        );
    }
    print("Stopped the daemon.\n")
}

//! Starts the daemon when none is listening.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, bail};
use presence_repo::git::ONE_COMMAND_VARIABLES;
use presence_system::error::Error;

use super::Connection;
use crate::settings::home::Home;

/// Covers an old daemon's shutdown and a new one's start on a busy machine.
const START_TIMEOUT: Duration = Duration::from_secs(15);
pub const START_POLL: Duration = Duration::from_millis(2);
const SEE_WHY: &str = "Run `presence node run` to see why.";

/// The path of this program. After an upgrade, Linux reports only that the running file was
/// deleted, so a long-lived command must read this early.
pub static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());

pub fn connect(home: &Home) -> Result<Connection> {
    if let Some(connection) = Connection::open(home)? {
        return Ok(connection);
    }
    let mut daemon = start_daemon(home)?;
    let deadline = Instant::now() + START_TIMEOUT;
    // A daemon that exits with success has lost the race to another, which serves as well.
    while Instant::now() < deadline && daemon.try_wait()?.is_none_or(|status| status.success()) {
        if let Some(connection) = Connection::open(home)? {
            return Ok(connection);
        }
        thread::sleep(START_POLL);
    }
    // A daemon's standard error is its log, so the last line is what it would have told a terminal.
    let log = fs::read_to_string(home.log_file()).unwrap_or_default();
    let error = Error::daemon("the daemon did not start");
    match log
        .lines()
        .last()
        .and_then(|line| line.strip_prefix("error: "))
    {
        Some(last_words) => bail!(error.because(last_words)),
        None => bail!(error.hint(SEE_WHY)),
    }
}

pub fn start_daemon(home: &Home) -> Result<Child> {
    home.prepare()?;
    let log = presence_system::open_private_file(&home.log_file())?;
    let Some(program) = PROGRAM.as_ref() else {
        bail!(Error::system("cannot find this program's file").hint("Run `presence node run`."))
    };
    let mut command = Command::new(program);
    command
        .args(["node", "run", "--detached"])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(log);
    // In the caller's folder, the daemon would keep that from being removed or unmounted.
    command.current_dir(home.state());
    if let Some(path) = home.explicit() {
        command.env("PRESENCE_HOME", path);
    }
    // The rest of the environment stays, since credential helpers need it.
    for name in ONE_COMMAND_VARIABLES {
        command.env_remove(name);
    }
    let spawned = presence_system::spawn_detached(&mut command);
    Ok(spawned.map_err(|error| {
        Error::daemon("cannot start the daemon")
            .because(error)
            .hint(SEE_WHY)
    })?)
}

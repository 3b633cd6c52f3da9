//! Commands that start, change and end sessions.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use presence_proto::session::TaskState;
use presence_proto::text::{Line, Name};
use presence_repo::git::Repository;
use presence_system::Process;
use presence_system::error::Error;
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};

use super::{ERROR, Format, diagnose, note};
use crate::api::client::{Query, compose};
use crate::api::{Announced, Announcement, ListedSession, Released, client, request};
use crate::sessions::Caller;
use crate::settings;

/// What shells exit with when they cannot find, or cannot run, a command.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

#[derive(Args)]
pub struct Session {
    /// The session's id or name [default: $PRESENCE_SESSION, else the calling agent or shell]
    #[arg(long, value_name = "ID", value_parser = session_id)]
    session: Option<String>,
}

impl Session {
    pub fn caller(&self) -> Caller {
        Caller::current(self.session.as_deref())
    }
}

fn session_id(text: &str) -> Result<String, String> {
    if text.is_empty() || Name::new(text).as_str() != text {
        return Err(format!(
            "an id is 1 to {} printable characters",
            Name::MAX_CHARS
        ));
    }
    Ok(text.into())
}

fn task_state() -> impl TypedValueParser<Value = TaskState> {
    PossibleValuesParser::new(["active", "blocked", "paused", "done"])
        .try_map(|state| TaskState::deserialize(StrDeserializer::<value::Error>::new(&state)))
}

fn task_line(task: &str, state: Option<TaskState>) -> Result<Line> {
    let line = compose::task_line(task, state)?;
    if !compose::fits_a_line(task) {
        note(&format!(
            "the task was cut to {} characters.",
            Line::MAX_CHARS
        ));
    }
    Ok(line)
}

#[derive(Args)]
pub struct Announce {
    /// What you are working on, in a line
    task: Option<String>,
    #[command(flatten)]
    session: Session,
    /// A file that you are changing or will change; repeat it for several. Replaces earlier ones
    #[arg(long = "file", value_name = "PATH", num_args = 1)]
    files: Vec<PathBuf>,
    /// Withdraw the files announced earlier
    #[arg(long, conflicts_with = "files")]
    no_files: bool,
    /// How the task stands
    #[arg(long, value_parser = task_state())]
    state: Option<TaskState>,
    /// Let a forked agent speak for the session that it was forked from
    #[arg(long)]
    force_ancestor: bool,
    #[command(flatten)]
    format: Format,
}

impl Announce {
    pub fn run(self) -> Result<()> {
        let repository = Repository::current()?;
        if let Some(reason) = settings::switched_off(&repository.root) {
            note(&format!("nothing was announced, because {reason}."));
            return Ok(());
        }
        let caller = self.session.caller();
        let task = match &self.task {
            Some(task) => Some(task_line(task, self.state)?),
            None => None,
        };
        let files = if self.no_files || !self.files.is_empty() {
            Some(repository.all_relative(&self.files)?)
        } else {
            None
        };
        let announcement = Announcement {
            caller,
            task,
            state: self.state,
            files,
            force_ancestor: self.force_ancestor,
        };
        let answer = Query::about(repository, announcement).ask()?;
        self.format.print(&answer, |Announced { session, shared, .. }| {
            if !shared {
                note("only this machine sees it until you run `presence up`, with the right to push.");
            }
            if matches!(self.state, Some(TaskState::Done | TaskState::Paused)) && session.branch.is_none() {
                note("no handoff was left, since HEAD is on no branch. Use `presence post handover TEXT`.");
            }
            let task = session.task.as_deref().unwrap_or("no task");
            match session.state {
                TaskState::Active => format!("{}: {task}\n", session.address),
                state => format!("{}: {task} [{}]\n", session.address, state.as_str()),
            }
        })
    }
}

#[derive(Args)]
pub struct End {
    #[command(flatten)]
    session: Session,
    /// Let a forked agent end the session that it was forked from
    #[arg(long)]
    force_ancestor: bool,
    #[command(flatten)]
    format: Format,
}

impl End {
    pub fn run(self) -> Result<()> {
        let answer = client::ask(request::End {
            caller: self.session.caller(),
            force_ancestor: self.force_ancestor,
        })?;
        self.format.print(&answer, |session: ListedSession| {
            format!("Ended {}.\n", session.address)
        })
    }
}

#[derive(Args)]
pub struct Run {
    /// What the command is for [default: the program's name]
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let (program, arguments) = self
            .command
            .split_first()
            .context("name a command to run")?;
        let mut command = std::process::Command::new(program);
        command.args(arguments);
        let repository = Repository::current()?;
        if settings::switched_off(&repository.root).is_none() {
            // The default task leaves out the arguments, which may hold a prompt, a path or a secret.
            let name = Path::new(program)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            let task = task_line(self.task.as_deref().unwrap_or(&name), None)?;
            let process = Process::find(std::process::id()).ok_or_else(|| {
                Error::system("cannot inspect this process").hint("Check that /proc is mounted.")
            })?;
            let request = request::Run {
                process,
                task,
                pane: crate::sessions::tmux::Pane::current(),
            };
            let answer = Query::about(repository, request).ask();
            match answer.and_then(|answer| answer.parse()) {
                Ok(announced) => _ = command.env("PRESENCE_SESSION", announced.session.id.as_str()),
                Err(error) => super::warn(&[format!(
                    "running without a session: {}",
                    super::worded(&error)
                )]),
            }
        }
        Ok(presence_system::hand_over(command).unwrap_or_else(|error| cannot_run(program, &error)))
    }
}

pub fn cannot_run(program: &OsString, error: &std::io::Error) -> ExitCode {
    let advice = "Check its name, and that it is on PATH.";
    diagnose(
        ERROR,
        "error",
        &format!("cannot run {}: {error}. {advice}", program.display()),
    );
    if error.kind() == std::io::ErrorKind::NotFound {
        NOT_FOUND.into()
    } else {
        NOT_EXECUTABLE.into()
    }
}

#[derive(Args)]
pub struct Release {
    /// Files or folders [default: all]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    session: Session,
    /// Release them whichever session holds them
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    format: Format,
}

impl Release {
    pub fn run(self) -> Result<()> {
        let paths = Repository::current()?.all_relative(&self.paths)?;
        let answer = client::ask(request::Release {
            caller: self.session.caller(),
            paths,
            force: self.force,
        })?;
        self.format
            .print(&answer, |Released { released, .. }| match &released[..] {
                [] => "Nothing was held.\n".into(),
                paths => paths
                    .iter()
                    .map(|path| format!("Released {path}\n"))
                    .collect(),
            })
    }
}

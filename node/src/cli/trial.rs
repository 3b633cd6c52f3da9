//! `try`: merges both sides in a temporary folder, and runs the user's command there.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::pin::{Pin, pin};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use futures_util::FutureExt;
use process_wrap::tokio::CommandWrap;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::sessions::cannot_run;
use super::{note, print, warn};
use crate::git::{ONE_COMMAND_VARIABLES, Repository};
use crate::patch::Trial;
use crate::render::{self, ERROR, GOOD, count};
use crate::scene::clean;
use crate::{client, platform};

/// What a shell exits with after Ctrl-C.
const INTERRUPTED: u8 = 130;
/// For a command that the terminal has interrupted too, to clean up after itself.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Try {
    /// The other side, as `overlap` names it: Wren@laptop, @laptop or origin/topic
    with: String,
    /// Your build or tests. This runs the other side's code, as checking out its branch would
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Try {
    pub fn run(self) -> Result<ExitCode> {
        let repository = Repository::current()?;
        let subfolder = repository.relative(&std::env::current_dir()?)?;
        let located = client::locate(&repository, &self.with, &[])?;
        warn(&located.warnings);
        let with = clean(&located.with);
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            // From here on a signal does not end us, so that the folder goes in any case.
            let mut interrupted = pin!(platform::termination(false)?);
            let merged = spawn_blocking(move || Trial::merge(&repository.root, &located)).await?;
            tokio::task::yield_now().await;
            if interrupted.as_mut().now_or_never().is_some() {
                return Ok(INTERRUPTED.into());
            }
            let trial = merged?;
            warn(&render::left_out(&trial.left_out));
            if trial.brings_trunk {
                note(&format!(
                    "{with} builds on commits of the trunk that this checkout lacks, so those are merged too."
                ));
            }
            let cleanly =
                if trial.left_out.is_empty() { "cleanly" } else { "cleanly, but for what is left out" };
            let code = if !trial.conflicts.is_empty() {
                let lines = String::from_iter(trial.conflicts.iter().map(|line| format!("{line}\n")));
                let total = count(trial.conflicts.len(), "conflict");
                print(&format!("{ERROR}Merging with {with} gives {total}.{ERROR:#}\n{lines}"))?;
                ExitCode::FAILURE
            } else if let Some((program, arguments)) = self.command.split_first() {
                note(&format!(
                    "this checkout and {with} merge {cleanly}. Running the command on the result."
                ));
                let folder = Some(trial.root().join(&*subfolder)).filter(|it| it.is_dir());
                run(program, arguments, folder.as_deref().unwrap_or(trial.root()), interrupted).await?
            } else {
                print(&format!("{GOOD}This checkout and {with} merge {cleanly}.{GOOD:#}\n"))?;
                ExitCode::SUCCESS
            };
            trial.remove().map(|()| code)
        })
    }
}

async fn run(
    program: &OsString,
    arguments: &[OsString],
    folder: &Path,
    interrupted: Pin<&mut impl Future<Output = ()>>,
) -> Result<ExitCode> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).current_dir(folder).env("PWD", folder);
    // In a git hook or alias, these lead back to the user's repository.
    ONE_COMMAND_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    let (mut command, has_terminal) = (CommandWrap::from(command), io::stdin().is_terminal());
    // A terminal interrupts all that the command has started. Without one, we end that as a group.
    if !has_terminal {
        platform::isolate(&mut command);
    }
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return Ok(cannot_run(program, &error)),
    };
    let code = tokio::select! {
        status = child.inner_mut().wait() => platform::exit_code(status?),
        () = interrupted => {
            _ = timeout(if has_terminal { GRACE } else { Duration::ZERO }, child.inner_mut().wait()).await;
            INTERRUPTED
        }
    };
    _ = child.start_kill();
    _ = timeout(GRACE, child.wait()).await;
    Ok(code.into())
}

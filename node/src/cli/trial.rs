//! `try`: merges other sides with this checkout in a temporary folder, and runs the user's command there.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::pin::{Pin, pin};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use futures_util::FutureExt;
use presence_repo::git::{ONE_COMMAND_VARIABLES, Repository};
use presence_repo::patch::{Redirect, Side, Trial};
use process_wrap::tokio::{CommandWrap, KillOnDrop};
use tokio::process::Command;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::sessions::cannot_run;
use super::{COULD_NOT_TELL, note, print, warn};
use crate::api::request;
use crate::views::render;
use crate::views::render::{ERROR, GOOD, WARNING, count};
use crate::views::scene::clean;

/// What a shell exits with after Ctrl-C.
const INTERRUPTED: u8 = 130;
/// After Ctrl-C in a terminal, the command gets this long to clean up after itself.
const GRACE: Duration = Duration::from_secs(2);

const DETAILS: &str = "\
The command tests the merge, even if your environment names your checkout:
  A variable such as PYTHONPATH, a link or an editable Python install is pointed at the merge.
  An ignored folder on PATH, such as build/bin, is too, so the command has to build it.
  A command that names the checkout, or a program that was built there, is refused.
  A path inside a script or a settings file is not seen, and `python -I` is not redirected.

The folder is a repository with the branches `ours` and `theirs`, and without your history or tags.
Submodules and filtered files are copied from your checkout, without the other side's changes.
The folder is removed afterwards. On Windows, that of a killed trial stays until the next one.";

#[derive(Args)]
#[command(after_long_help = DETAILS)]
pub struct Try {
    /// The other sides, which are merged in turn: Wren@laptop, @laptop or any branch
    #[arg(required = true)]
    with: Vec<String>,
    /// Your build or tests. This runs the other side's code, as checking out its branch would
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Try {
    pub fn run(self) -> Result<ExitCode> {
        let repository = Repository::current()?;
        let subfolder = repository.relative(&std::env::current_dir()?)?;
        let mut sides = Vec::new();
        let mut is_behind = false;
        for with in &self.with {
            let request = request::Locate {
                with: with.clone(),
                paths: Vec::new(),
                refresh: sides.is_empty(),
            };
            let located = crate::views::diff::locate(&repository, request)?;
            warn(&located.warnings);
            is_behind |= located.share.is_some_and(|share| share.behind);
            sides.push(located.side);
        }
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(async {
                // From here on a signal does not end this process, so that the folder is always removed.
                let mut interrupted = pin!(presence_system::termination(false)?);
                let root = repository.root.clone();
                let (merged, sides) =
                    spawn_blocking(move || (Trial::merge(&root, &sides), sides)).await?;
                tokio::task::yield_now().await;
                if interrupted.as_mut().now_or_never().is_some() {
                    return Ok(INTERRUPTED.into());
                }
                let trial = merged?;
                let code = self
                    .judge(
                        &trial,
                        &repository.root,
                        &subfolder,
                        &sides,
                        is_behind,
                        interrupted,
                    )
                    .await?;
                trial.remove().map(|()| code)
            })
    }

    /// Reports the merge, and runs the command on it if it is clean.
    async fn judge(
        &self,
        trial: &Trial,
        root: &Path,
        subfolder: &str,
        sides: &[Side],
        is_share_behind: bool,
        interrupted: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<ExitCode> {
        let with = names(sides);
        warn(&render::left_out(&trial.left_out));
        if let Some(side) = &trial.brings_trunk {
            note(&format!(
                "{} builds on commits of the trunk that this checkout lacks, so those are merged too.",
                clean(side)
            ));
        }
        // A closed pipe must not turn the verdict into a success, so a failure to print is ignored.
        if !trial.conflicts.is_empty() {
            let lines: String = trial
                .conflicts
                .iter()
                .map(|line| format!("{line}\n"))
                .collect();
            let total = count(trial.conflicts.len(), "conflict");
            let last = clean(&sides[trial.merged].with);
            let after = match &sides[..trial.merged] {
                [] => String::new(),
                earlier => format!(", after {}", names(earlier)),
            };
            _ = print(&format!(
                "{ERROR}Merging with {last} gives {total}{after}.{ERROR:#}\n{lines}"
            ));
            return Ok(ExitCode::FAILURE);
        }
        let doubt = if is_share_behind {
            Some("a share is behind its checkout")
        } else if !trial.left_out.is_empty() {
            Some("some changes are left out")
        } else {
            None
        };
        let Some((program, arguments)) = self.command.split_first() else {
            let Some(doubt) = doubt else {
                print(&format!(
                    "{GOOD}This checkout and {with} merge cleanly.{GOOD:#}\n"
                ))?;
                return Ok(ExitCode::SUCCESS);
            };
            _ = print(&format!(
                "{WARNING}Could not tell: there is no conflict with {with} so far, but {doubt}.{WARNING:#}\n"
            ));
            return Ok(COULD_NOT_TELL.into());
        };

        let redirect = Redirect::prepare(trial, root, sides, &self.command)?;
        for text in &redirect.notes {
            note(text);
        }
        note(&format!(
            "running the command on the merge of this checkout and {with}."
        ));
        let same_folder = trial.root().join(subfolder);
        let folder = if same_folder.is_dir() {
            same_folder.as_path()
        } else {
            trial.root()
        };
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(folder)
            .envs(&redirect.variables)
            .env("PWD", folder);
        let code = run(command, program, interrupted).await?;
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
        if let Some(file) = redirect.imported_from_checkout() {
            warn(&[format!(
                "could not tell: the command passed, but Python imported {} from a checkout and not from the merge. \
                 Where the command sets PYTHONPATH, add to it, as in `PYTHONPATH=src:$PYTHONPATH`.",
                file.display()
            )]);
        } else if let Some(doubt) = doubt {
            warn(&[format!(
                "could not tell: the command passed on what there is of {with}, but {doubt}."
            )]);
        } else {
            return Ok(code);
        }
        Ok(COULD_NOT_TELL.into())
    }
}

fn names(sides: &[Side]) -> String {
    let names: Vec<_> = sides.iter().map(|side| clean(&side.with)).collect();
    names.join(", ")
}

async fn run(
    mut command: Command,
    program: &OsString,
    interrupted: Pin<&mut impl Future<Output = ()>>,
) -> Result<ExitCode> {
    // In a git hook or alias, these variables would lead git back to the user's repository.
    for name in ONE_COMMAND_VARIABLES {
        command.env_remove(name);
    }
    let mut command = CommandWrap::from(command);
    // On Windows, this ends the command's job object when this process ends.
    command.wrap(KillOnDrop);
    // A terminal's Ctrl-C reaches all that the command has started. Without a terminal, the command
    // gets a process group of its own, so that we can end all of that together.
    let has_terminal = io::stdin().is_terminal();
    if !has_terminal {
        presence_system::isolate(&mut command);
    }
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return Ok(cannot_run(program, &error)),
    };
    let tether = child.id().and_then(|id| presence_system::tether(id).ok());
    let code = tokio::select! {
        status = child.inner_mut().wait() => presence_system::exit_code(status?),
        () = interrupted => {
            let grace = if has_terminal { GRACE } else { Duration::ZERO };
            let is_running = timeout(grace, child.inner_mut().wait()).await.is_err();
            if let Some(mut tether) = tether
                && is_running
            {
                _ = tether.wait().await;
            }
            INTERRUPTED
        }
    };
    _ = child.start_kill();
    _ = timeout(GRACE, child.wait()).await;
    Ok(code.into())
}

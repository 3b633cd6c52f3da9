//! `plan` and its subcommands, which show and change the room's shared checklist.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use anyhow::Result;
use clap::{Args, Subcommand};
use presence_repo::git::Repository;
use presence_system::error::Error;

use super::sessions::Session;
use super::{COULD_NOT_TELL, Format, warn};
use crate::api;
use crate::api::client::{Query, compose};
use crate::api::{AddTask, After, MoveTask, NewTask, OneTask, ShowPlan, Verb, client};
use crate::cli::checklist;
use crate::views::render;
use crate::views::render::Audience;

/// This is far more than is needed for the 200 tasks that one import may add.
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Plan {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Action {
    /// Add a task
    Add {
        /// What is to be done, in at most 500 characters
        text: String,
        /// A task that must be done first; repeat it for several
        #[arg(long, value_name = "ID")]
        after: Vec<String>,
        /// A file or folder that it will change; repeat it for several
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        format: Format,
    },
    /// Add the items of a Markdown list as tasks
    #[command(after_long_help = include_str!("checklist/import.txt"))]
    Import {
        /// The file, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Take a ready task as this session's; exits 1 if it gets none, and 3 while the take is provisional
    Take {
        #[command(flatten)]
        target: Target,
        /// Take it although it is waiting, or taken by someone else, who is then told
        #[arg(long, requires = "id")]
        force: bool,
    },
    /// Mark a task as done
    Done(Target),
    /// Give a task back, so that it is ready again
    Drop(Target),
}

#[derive(Args)]
struct Target {
    /// The task's id, or the start of it [default: a ready one for `take`, and otherwise the session's own]
    id: Option<String>,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    format: Format,
}

impl Plan {
    pub fn run(self) -> Result<ExitCode> {
        match self.action {
            None => {
                let caller = self.session.caller();
                self.format.print(&client::ask(ShowPlan { caller })?, table)
            }
            Some(Action::Add {
                text,
                after,
                files,
                format,
            }) => {
                let repository = repository()?;
                let task = NewTask {
                    text: compose::task_text(&text)?,
                    after: after.into_iter().map(After::Id).collect(),
                    files: repository.all_relative(&files)?,
                    line: None,
                    rest_in: None,
                };
                format.print(
                    &Query::about(repository, AddTask(task)).ask()?,
                    |OneTask { task, warnings, .. }| {
                        warn(&warnings);
                        render::added_task(&task)
                    },
                )
            }
            Some(Action::Import { file, format }) => {
                let repository = repository()?;
                let request = checklist::tasks(&read(&file)?, &file, &repository)?;
                format.print(&Query::about(repository, request).ask()?, table)
            }
            Some(Action::Take { target, force }) => return target.run(Verb::Take { force }),
            Some(Action::Done(target)) => return target.run(Verb::Done),
            Some(Action::Drop(target)) => return target.run(Verb::Drop),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Target {
    fn run(self, verb: Verb) -> Result<ExitCode> {
        let request = MoveTask {
            caller: self.session.caller(),
            verb,
            id: self.id,
        };
        let answer = Query::about(repository()?, request).ask()?;
        let printed = self.format.print(&answer, |moved: OneTask| {
            warn(&moved.warnings);
            render::moved_task(verb, &moved, Audience::of_stdout())
        });
        // The verdict comes before a failure to print, since a closed pipe would count as a success.
        if matches!(verb, Verb::Take { .. }) && answer.parse()?.task.provisional {
            return Ok(COULD_NOT_TELL.into());
        }
        printed.map(|()| ExitCode::SUCCESS)
    }
}

fn table(plan: api::Plan) -> String {
    warn(&plan.warnings);
    render::plan(&plan.tasks, plan.warnings.is_empty(), Audience::of_stdout())
}

fn repository() -> Result<Repository> {
    compose::for_plan(Repository::current()?)
}

fn read(path: &Path) -> Result<String> {
    let read = || {
        let file: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(fs::File::open(path)?)
        };
        let text = io::read_to_string(file.take(MAX_FILE_BYTES + 1))?;
        if text.len() as u64 > MAX_FILE_BYTES {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(text)
        }
    };
    read().map_err(|error: io::Error| {
        let cause = format!("cannot read {}: {error}", path.display());
        Error::invalid(cause)
            .hint("Name a Markdown file of up to 1 MiB, saved as UTF-8.")
            .into()
    })
}

//! The command line: its grammar, and one function that turns an outcome into an exit code.

mod branches;
mod checklist;
mod doctor;
mod help;
mod hook;
mod journal;
mod manuals;
mod node;
mod patches;
mod plan;
mod queries;
mod restore;
mod room;
mod sessions;
mod status;
mod trial;
mod views;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::LazyLock;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use presence_proto::text::Text;
use presence_system::error::{Error, Reader};
use serde::de::DeserializeOwned;

use crate::api::client;
use crate::api::client::Answer;
use crate::install;
use crate::views::render::{ERROR, WARNING};

/// The exit code for "could not tell": nothing was found wrong, but the answer is not sure or not complete.
/// It is not 0, so that `presence … && next` goes on only after a sure answer.
const COULD_NOT_TELL: u8 = 3;

/// Shows who is working on what in this git repository, across machines and coding agents.
#[derive(Parser)]
#[command(
    name = "presence",
    version,
    after_help = "Start with `presence up` in a clone, then `presence overlap` or `presence list`.\n`presence help COMMAND` explains a command."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Each command must also be listed in `help::GROUPS`.
#[derive(Subcommand)]
enum Command {
    /// Start sharing this machine's sessions through the repository's remote
    Up(room::Up),
    /// Stop sharing, and withdraw this machine's sessions
    Down(Format),
    /// Show the sessions here and on other machines
    List(queries::List),
    /// Follow the sessions as they change
    Watch(views::Watch),
    /// Serve a live page of the sessions, to this machine only
    Web(views::Web),
    /// Mark overlaps in an editor, as a language server on standard input and output
    Lsp {
        /// Some editors always pass this
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print one line of counts for a prompt or a status bar
    Status(status::Status),
    /// Say what you are working on
    Announce(sessions::Announce),
    /// End a session
    End(sessions::End),
    /// Run a command as a session that ends with it
    Run(sessions::Run),
    /// Show where this checkout's work overlaps that of others
    Overlap(queries::Overlap),
    /// Show all unmerged work, in an order in which it can land
    Branches(branches::Branches),
    /// Show the other side's change, as a patch
    Diff(patches::Diff),
    /// Let the members read this checkout's change as it is now
    Share(patches::Share),
    /// Merge with other sides in a temporary folder, and run a command there
    Try(trial::Try),
    /// Give up claims on files in this checkout
    Release(sessions::Release),
    /// List uncommitted work that has been destroyed, or bring it back
    Restore(restore::Restore),
    /// Leave a message for other sessions
    Post(journal::Post),
    /// Show the messages that this session has not read
    Inbox(journal::Inbox),
    /// Show the room's messages, open ones first
    Board(journal::Board),
    /// Show the shared checklist, or add, take and finish its tasks
    Plan(plan::Plan),
    /// Serve these commands to a coding agent, as MCP tools on standard input and output
    Mcp,
    /// Connect coding agents, or git's pre-commit hook
    Hooks(install::HooksCommand),
    /// Start the daemon at login
    Service(install::ServiceCommand),
    /// Check that everything works, and say how to mend what does not
    Doctor(Format),
    /// Show what this machine's sessions have done
    Log(queries::Log),
    /// Show the machines that have a ref on the remote
    Members(Format),
    /// Remove a machine from the room
    Forget(room::Forget),
    /// Remove the refs of machines that have long been silent
    Prune(room::Prune),
    /// Push this machine's state now
    Publish(room::Sync),
    /// Fetch the other machines' state and the remote's branches now
    Fetch(room::Sync),
    /// Show other machines as Harnery does
    Peers(queries::Peers),
    /// Run, stop or inspect the daemon
    #[command(subcommand)]
    Node(node::Node),
    /// Print the script that completes commands in a shell
    Completions(manuals::Completions),
    /// Write the man pages into a folder
    Man(manuals::Man),
    /// Handle one event of a coding agent or of git, from standard input; always exits 0
    Hook {
        /// claude, codex, copilot, cursor, gemini, opencode or git
        client: String,
    },
}

#[derive(Args, Clone, Copy)]
struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Format {
    /// Prints the daemon's answer as it is, or as `render` puts it.
    fn print<A: DeserializeOwned>(
        self,
        answer: &Answer<A>,
        render: impl FnOnce(A) -> String,
    ) -> Result<()> {
        if self.json {
            print_json(answer.json())
        } else {
            print(&render(answer.parse()?))
        }
    }
}

pub fn main() -> ExitCode {
    // A hook bypasses clap, which exits 2 on bad usage. To an agent, that code means "block".
    let mut arguments = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned());
    if arguments.next().as_deref() == Some("hook")
        && let client = arguments.next().unwrap_or_default()
        && !matches!(client.as_str(), "--help" | "-h")
    {
        return hook::run(&client);
    }
    LazyLock::force(&client::PROGRAM);
    // Only a command line that ends in help or a usage error pays for laying out the groups.
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        help::grouped(Cli::command())
            .try_get_matches()
            .err()
            .unwrap_or(error)
            .exit()
    });
    run(cli.command).unwrap_or_else(|error| {
        let io_error = error.downcast_ref::<io::Error>();
        if io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        diagnose(ERROR, "error", &worded(&error));
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Up(up) => up.run(),
        Command::Down(format) => room::down(format),
        Command::List(list) => list.run(),
        Command::Watch(watch) => watch.run(),
        Command::Web(web) => web.run(),
        Command::Lsp { .. } => crate::views::lsp::run(),
        Command::Status(status) => status.run(),
        Command::Announce(announce) => announce.run(),
        Command::End(end) => end.run(),
        Command::Run(run) => return run.run(),
        Command::Overlap(overlap) => return overlap.run(),
        Command::Branches(branches) => branches.run(),
        Command::Diff(diff) => diff.run(),
        Command::Share(share) => share.run(),
        Command::Try(trial) => return trial.run(),
        Command::Release(release) => release.run(),
        Command::Restore(restore) => return restore.run(),
        Command::Post(post) => post.run(),
        Command::Inbox(inbox) => inbox.run(),
        Command::Board(board) => board.run(),
        Command::Plan(plan) => return plan.run(),
        Command::Mcp => crate::mcp::run(),
        Command::Hooks(hooks) => hooks.run(),
        Command::Service(service) => service.run(),
        Command::Doctor(format) => return doctor::run(format),
        Command::Log(log) => log.run(),
        Command::Members(format) => room::members(format),
        Command::Forget(forget) => forget.run(),
        Command::Prune(prune) => prune.run(),
        Command::Publish(sync) => sync.publish(),
        Command::Fetch(sync) => sync.fetch(),
        Command::Peers(peers) => peers.run(),
        Command::Node(node) => node.run(),
        Command::Completions(completions) => completions.run(),
        Command::Man(man) => man.run(),
        Command::Hook { client } => return Ok(hook::run(&client)),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn worded(error: &anyhow::Error) -> String {
    Error::of(error).worded_for(Reader::Shell)
}

/// Colours are dropped unless the output is a terminal that wants them.
fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    Ok(stdout.flush()?)
}

fn print_json(json: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{json}")?)
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        diagnose(WARNING, "warning", warning);
    }
}

fn note(text: &str) {
    diagnose(anstyle::Style::new().bold(), "note", text);
}

/// Prints to stderr. The text is cleaned, since it may quote a remote, a relay or a file name.
fn diagnose(style: anstyle::Style, level: &str, text: &str) {
    let lines: Vec<_> = text
        .lines()
        .map(|line| Text::<2000>::new(line).to_string())
        .collect();
    _ = writeln!(
        anstream::stderr(),
        "{style}{level}:{style:#} {}",
        lines.join("\n")
    );
}

//! The `presence` command, and the daemon that it starts.
//!
//! Each module uses only those that stand above it in this table. Below them all are the crates
//! `presence-repo`, which reads repositories, and `presence-system`.
//!
//! | Module | Job |
//! |---|---|
//! | `settings` | The state folder and the settings files. |
//! | `agents` | Each coding agent's hook format. |
//! | `sessions` | This machine's sessions, and the events that they follow from. |
//! | `api` | The requests to the daemon, the documents that answer them, and the client that asks. |
//! | `views` | The ways of showing a document: as text, full-screen, on a page or in an editor. |
//! | `install` | Edits the agents' settings, git's hook and the service files. |
//! | `decisions` | What is refused, told, shown and published. It takes data and the time, and does no I/O. |
//! | `daemon` | Runs the rooms, and carries out those decisions. |
//! | `mcp`, `cli` | Parse a tool call or a command line, and print its answer. |

// `clippy.toml` lists what `decisions` must not call. The other modules may.
#![allow(clippy::disallowed_methods)]

mod agents;
mod api;
mod cli;
mod daemon;
#[deny(clippy::disallowed_methods)]
mod decisions;
mod install;
mod mcp;
mod sessions;
mod settings;
mod views;

use std::process::ExitCode;

fn main() -> ExitCode {
    cli::main()
}

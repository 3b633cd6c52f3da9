//! The `presence` command, and the daemon that it starts.
//!
//! Data flows one way. Sources (`cli`, `agents`, `checkout`) become events in `sessions`, kept in
//! `store`. The `daemon` hands this machine's state to its carriers (`git` and links), and answers
//! with the documents in `api`. `scene` puts a room into words, which `render`, `tui` and `web` lay out.
//! `mcp` hands the documents to a model, and `lsp` to an editor. All of those reach the daemon through `client`.

mod agents;
mod api;
mod checklist;
mod checkout;
mod cli;
mod client;
mod daemon;
mod error;
mod git;
mod home;
mod keep;
mod lsp;
mod mcp;
mod notice;
mod patch;
mod platform;
mod pushed;
mod render;
mod scene;
mod sessions;
mod settings;
mod spool;
mod store;
mod surrogates;
mod timeouts;
mod tmux;
mod tui;
mod web;
mod wiring;

use std::process::ExitCode;
use std::time::SystemTime;

use presence_proto::time::Timestamp;

fn main() -> ExitCode {
    cli::main()
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

//! Commands that only look.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::{Format, warn};
use crate::api::{self, request};
use crate::client;
use crate::git::Repository;
use crate::render::{self, Audience};

#[derive(Args)]
pub struct List {
    /// Include machines that are offline
    #[arg(long)]
    all: bool,
    /// Fetch from the remote first
    #[arg(long)]
    refresh: bool,
    #[command(flatten)]
    format: Format,
}

impl List {
    pub fn run(self) -> Result<()> {
        self.format.print(&client::ask(request::List { all: self.all, refresh: self.refresh })?, render_list)
    }
}

pub fn render_list(mut list: api::List) -> String {
    list.drop_repeats();
    warn(&list.warnings);
    let table = render::list(&list, render::width()) + &render::open_entries(&list.journal, render::width());
    framed(table, list.open_entries_total > 0 || list.sessions.iter().any(|session| !session.local))
}

fn framed(table: String, has_peers_words: bool) -> String {
    if has_peers_words { Audience::of_stdout().frame(table) } else { table }
}

#[derive(Args)]
pub struct Peers {
    /// Include machines that are offline
    #[arg(long)]
    stale: bool,
    #[command(flatten)]
    format: Format,
}

impl Peers {
    pub fn run(self) -> Result<()> {
        self.format.print(&client::ask(request::Peers { stale: self.stale })?, |peers| {
            framed(render::peers(&peers), !peers.machines.is_empty())
        })
    }
}

#[derive(Args)]
pub struct Overlap {
    /// Only these files or folders. A file counts as yours even if you have not changed it yet
    paths: Vec<PathBuf>,
    /// Exit 1 if there is any overlap
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    format: Format,
}

impl Overlap {
    pub fn run(self) -> Result<ExitCode> {
        let answer =
            client::ask(request::Overlap { paths: Repository::current()?.all_relative(&self.paths)? })?;
        let found = answer.parse()?;
        warn(&found.warnings);
        self.format.print(&answer, |found| framed(render::overlaps(&found), !found.overlaps.is_empty()))?;
        Ok(if self.check && !found.overlaps.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

#[derive(Args)]
pub struct Log {
    /// How many of the latest events to show
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: u32,
    #[command(flatten)]
    format: Format,
}

impl Log {
    pub fn run(self) -> Result<()> {
        self.format.print(&client::ask(request::Log { limit: self.limit })?, |log| render::log(&log))
    }
}

//! The commands that stay open and follow a room.

use std::io::{self, IsTerminal};
use std::thread;

use anyhow::Result;
use clap::Args;
use tokio::sync::watch;

use super::queries::{Choice, every_room, render_list, render_rooms};
use super::{Format, note, print, warn, worded};
use crate::api::client::Query;
use crate::api::request;
use crate::views::notice::Notifier;
use crate::views::scene::Showing;
use crate::views::{scene, tui, web};

#[derive(Args)]
pub struct Watch {
    #[command(flatten)]
    choice: Choice,
    /// Ring, set the terminal's title and raise a desktop notice when something waits for you
    #[arg(long)]
    notify: bool,
    /// Show every room that is up on this machine, from any folder
    #[arg(long)]
    all_rooms: bool,
    /// Print the list again at each change, as for a pipe, instead of taking the whole screen
    #[arg(long)]
    plain: bool,
    /// Print the document of `list --json` on one line, at the start and at each change
    #[arg(long, conflicts_with = "plain")]
    json: bool,
}

impl Watch {
    pub fn run(self) -> Result<()> {
        let Self {
            choice,
            notify,
            all_rooms,
            plain,
            json,
        } = self;
        let feed = || {
            let selection = choice.with_plan();
            if all_rooms {
                scene::feed(every_room(selection))
            } else {
                scene::feed(Query::here(request::Follow(selection))?)
            }
        };
        if !plain && !json && io::stdin().is_terminal() && io::stdout().is_terminal() {
            return tui::run(feed()?, notify);
        }
        if notify {
            let feed = feed()?;
            thread::spawn(move || keep_notifying(feed));
        }
        let format = Format { json };
        if all_rooms {
            every_room(choice.selection()).follow(|answer| format.print(answer, render_rooms))
        } else {
            let query = Query::here(request::Watch(choice.selection()))?;
            query.follow(|answer| format.print(answer, |list| render_list(list) + "\n"))
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn keep_notifying(feed: watch::Receiver<Showing>) {
    let mut notifier = Notifier::new(feed);
    loop {
        if let Err(error) = notifier.step().await {
            warn(&[worded(&error)]);
        }
    }
}

#[derive(Args)]
pub struct Web {
    #[command(flatten)]
    choice: Choice,
    /// Listen on this port of 127.0.0.1 instead of any free one
    #[arg(long)]
    port: Option<u16>,
}

impl Web {
    pub fn run(self) -> Result<()> {
        let server = web::Server::bind(self.port.unwrap_or(0))?;
        let feed = scene::feed(Query::here(request::Follow(self.choice.with_plan()))?)?;
        print(&format!("{}\n", server.address()?))?;
        if io::stdout().is_terminal() {
            note("anyone on this machine who has that address can read the page. Ctrl-C stops it.");
        }
        server.serve(feed, Query::here(request::Branches::default())?)
    }
}

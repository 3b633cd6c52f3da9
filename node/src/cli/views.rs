//! The commands that stay open and follow a room.

use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::Args;

use super::queries::render_list;
use super::{Format, note, print};
use crate::api::{Rooms, request};
use crate::client::Query;
use crate::git::Repository;
use crate::render::STRONG;
use crate::{scene, tui, web};

#[derive(Args)]
pub struct Watch {
    /// Include machines that are offline
    #[arg(long)]
    all: bool,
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
        let Self { all, all_rooms, plain, json } = self;
        let format = Format { json };
        let every_room =
            || Query::new(request::FollowAll { here: Repository::current().ok().map(|here| here.root), all });
        if !plain && !json && io::stdin().is_terminal() && io::stdout().is_terminal() {
            tui::run(scene::feed(if all_rooms {
                every_room()
            } else {
                Query::here(request::Follow { all })?
            })?)
        } else if all_rooms {
            every_room().follow(|answer| format.print(answer, render_rooms))
        } else {
            let query = Query::here(request::Watch { all })?;
            query.follow(|answer| format.print(answer, |list| render_list(list) + "\n"))
        }
    }
}

fn render_rooms(Rooms { rooms, .. }: Rooms) -> String {
    if rooms.is_empty() {
        return "No room is up. Run `presence up` in a clone.\n".into();
    }
    let titled = rooms.into_iter().map(|list| (scene::clean(&list.room.remote), render_list(list)));
    titled.map(|(remote, list)| format!("{STRONG}# {remote}{STRONG:#}\n{list}\n")).collect()
}

#[derive(Args)]
pub struct Web {
    /// Include machines that are offline
    #[arg(long)]
    all: bool,
    /// Listen on this port of 127.0.0.1 instead of any free one
    #[arg(long)]
    port: Option<u16>,
}

impl Web {
    pub fn run(self) -> Result<()> {
        let server = web::Server::bind(self.port.unwrap_or(0))?;
        let feed = scene::feed(Query::here(request::Follow { all: self.all })?)?;
        print(&format!("{}\n", server.address()?))?;
        if io::stdout().is_terminal() {
            note("anyone on this machine who has that address can read the page. Ctrl-C stops it.");
        }
        server.serve(feed)
    }
}

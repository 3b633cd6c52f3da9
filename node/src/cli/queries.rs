//! The commands that report on a room: `list`, `peers`, `overlap` and `log`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use presence_repo::git::Repository;
use presence_system::now;

use super::{COULD_NOT_TELL, Format, note, print, print_json, warn};
use crate::api::client::Query;
use crate::api::{self, LogReport, Rooms, Selection, Verdict, client, request};
use crate::cli::hook::timeouts;
use crate::settings::home::Home;
use crate::views::render;
use crate::views::render::{Audience, STRONG};
use crate::views::scene::{Ages, Scene, clean};

#[derive(Args)]
pub struct Choice {
    /// Include machines that are offline
    #[arg(long)]
    all: bool,
    /// Only your own sessions, on any machine, going by git's user.name
    #[arg(long)]
    mine: bool,
}

impl Choice {
    pub fn selection(&self) -> Selection {
        Selection {
            all: self.all,
            mine: self.mine,
            pairs: true,
            plan: false,
        }
    }

    /// A view that stays open also shows the plan.
    pub fn with_plan(&self) -> Selection {
        Selection {
            plan: true,
            ..self.selection()
        }
    }
}

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    choice: Choice,
    /// Show every room that is up on this machine, from any folder
    #[arg(long, conflicts_with = "refresh")]
    all_rooms: bool,
    /// Fetch from the remote first
    #[arg(long)]
    refresh: bool,
    #[command(flatten)]
    format: Format,
}

impl List {
    pub fn run(self) -> Result<()> {
        let selection = self.choice.selection();
        if self.all_rooms {
            return self
                .format
                .print(&every_room(selection).ask()?, render_rooms);
        }
        let request = request::List {
            selection,
            refresh: self.refresh,
        };
        self.format.print(&client::ask(request)?, render_list)
    }
}

pub fn every_room(selection: Selection) -> Query<Rooms> {
    Query::new(request::FollowAll {
        here: Repository::current().ok().map(|here| here.root),
        selection,
    })
}

pub fn render_rooms(Rooms { rooms, .. }: Rooms) -> String {
    if rooms.is_empty() {
        return "No room is up. Run `presence up` in a clone.\n".into();
    }
    let mut text = String::new();
    for list in rooms {
        let remote = clean(&list.room.remote);
        text += &format!("{STRONG}# {remote}{STRONG:#}\n{}\n", render_list(list));
    }
    text
}

pub fn render_list(list: api::List) -> String {
    warn(&list.warnings);
    let has_peers_words =
        list.open_entries_total > 0 || list.sessions.iter().any(|session| !session.local);
    framed(
        render::list(&Scene::of(list, Ages::InSeconds), render::width()),
        has_peers_words,
    )
}

fn framed(table: String, has_peers_words: bool) -> String {
    if has_peers_words {
        Audience::of_stdout().frame(table)
    } else {
        table
    }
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
        self.format.print(
            &client::ask(request::Peers { stale: self.stale })?,
            |peers| framed(render::peers(&peers), !peers.machines.is_empty()),
        )
    }
}

#[derive(Args)]
pub struct Overlap {
    /// Only these files or folders. A file counts as yours even if you have not changed it yet
    paths: Vec<PathBuf>,
    /// The overlaps of every checkout of this repository on this machine
    #[arg(long, conflicts_with_all = ["mute", "unmute"])]
    all: bool,
    /// Only this side, such as Wren@laptop or origin/topic, or this source: trunk, branch, session or parked
    #[arg(long, value_name = "WITH", conflicts_with_all = ["all", "mute", "unmute"])]
    with: Option<String>,
    /// Fetch and compare everything. Exit 1 for an overlap that is neither quiet nor muted, and 3 if it could not tell
    #[arg(long)]
    check: bool,
    /// Fetch the other machines and the remote's branches first
    #[arg(long)]
    refresh: bool,
    /// Silence the overlaps with this side, such as Wren@laptop or origin/topic, until it changes those files again
    #[arg(long, value_name = "WITH", conflicts_with_all = ["check", "refresh", "unmute"])]
    mute: Option<String>,
    /// Undo --mute
    #[arg(long, value_name = "WITH", conflicts_with_all = ["check", "refresh"])]
    unmute: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Overlap {
    pub fn run(self) -> Result<ExitCode> {
        let paths = Repository::current()?.all_relative(&self.paths)?;
        let is_on = self.mute.is_some();
        if let Some(with) = self.mute.or(self.unmute) {
            let answer = client::ask(request::Mute { with, paths, is_on })?;
            self.format
                .print(&answer, |muted| render::muted(&muted.overlaps))?;
            return Ok(ExitCode::SUCCESS);
        }
        let answer = client::ask(request::Overlap {
            paths,
            missing_paths: request::Overlap::missing_among(&self.paths, ".".as_ref()),
            with: self.with.clone(),
            refresh: self.refresh,
            check: self.check,
            all: self.all,
        })?;
        let found = answer.parse()?;
        warn(&found.warnings);
        let printed = self.format.print(&answer, |found| {
            let text = if self.all {
                render::all_overlaps(&found)
            } else {
                render::overlaps(&found, self.with.as_deref())
            };
            framed(text, !found.overlaps.is_empty())
        });
        // The verdict comes before a failure to print, since a closed pipe would count as a success.
        match found.verdict() {
            Verdict::Overlaps if self.check => Ok(ExitCode::FAILURE),
            Verdict::Incomplete(_) if self.check => Ok(COULD_NOT_TELL.into()),
            _ => printed.map(|()| ExitCode::SUCCESS),
        }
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
        let log = client::ask(request::Log { limit: self.limit })?.parse()?;
        let hook_timeouts = timeouts::count(&Home::locate()?, now());
        if self.format.json {
            return print_json(&serde_json::to_string(&LogReport { log, hook_timeouts })?);
        }
        print(&render::log(&log))?;
        if let Some(sentence) = render::hook_timeouts(hook_timeouts) {
            note(&sentence);
        }
        Ok(())
    }
}

//! The commands that join and leave a room, manage its machines, and push or fetch at once.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use presence_proto::state::Visibility;
use presence_repo::git::{Environment, Repository};
use url::Url;

use super::{Format, print_json, warn};
use crate::api::client::compose;
use crate::api::socket::Command;
use crate::api::{Member, Members, Pruned, Request, RoomSummary, Synced, client, request};
use crate::settings::{self, Flags};
use crate::views::render;

#[derive(Args)]
pub struct Up {
    /// Get updates within a second through this relay; repeat it for several
    #[arg(long, value_name = "URL", value_parser = settings::parse_relay)]
    relay: Vec<Url>,
    /// Stop using relays
    #[arg(long, conflicts_with = "relay")]
    no_relay: bool,
    /// Link straight to other machines where the network allows; implied by --relay
    #[arg(long, overrides_with = "no_direct")]
    direct: bool,
    /// Never link straight to other machines
    #[arg(long)]
    no_direct: bool,
    /// Let anyone who can fetch read this machine's sessions, as Harnery needs
    #[arg(long, conflicts_with = "sealed")]
    open: bool,
    /// Let only machines that can push read them, which is the default
    #[arg(long)]
    sealed: bool,
    /// Keep the presence refs on this remote instead of origin
    #[arg(long, value_name = "NAME|URL")]
    remote: Option<String>,
    /// List an agent that has no task under its title, or the first line of its first prompt
    #[arg(long, overrides_with = "no_titles")]
    titles: bool,
    /// Stop sharing titles
    #[arg(long)]
    no_titles: bool,
    /// For a CI job or a sandbox: its ref goes at `down`, or after an hour of silence
    #[arg(long)]
    ephemeral: bool,
    /// Forget the token and the flags, but for --remote, that an earlier `up` was given
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    format: Format,
}

impl Up {
    pub fn run(self) -> Result<()> {
        if let Some(reason) = settings::switched_off(&Repository::current()?.root) {
            bail!(compose::switched_off("Presence is switched off", reason));
        }
        // A flag that is `None` was not given, and keeps its value from an earlier `up`.
        let relays = if self.no_relay || !self.relay.is_empty() {
            Some(self.relay)
        } else {
            None
        };
        let visibility = if self.sealed {
            Some(Visibility::Sealed)
        } else if self.open {
            Some(Visibility::Open)
        } else {
            None
        };
        let flags = Flags {
            relays,
            direct: switch(self.direct, self.no_direct),
            visibility,
            relay_token: Environment::current()
                .get("PRESENCE_RELAY_TOKEN")
                .map(|token| token.trim_start_matches('\u{feff}').into()),
            ephemeral: self.ephemeral,
            titles: switch(self.titles, self.no_titles),
        };
        // A remote that is a path is made absolute, so that it means the same from any folder.
        let absolute = |remote: String| match std::path::absolute(&remote) {
            Ok(path) if remote.contains(['/', '\\']) && Path::new(&remote).exists() => {
                path.display().to_string()
            }
            _ => remote,
        };
        let answer = client::ask(request::Up {
            flags,
            reset: self.reset,
            remote: self.remote.map(absolute),
        })?;
        self.format
            .print(&answer, |joined| render::joined(&joined))?;
        warn(&answer.parse()?.list.warnings);
        Ok(())
    }
}

/// Reads a pair of flags such as `--direct` and `--no-direct`.
fn switch(on: bool, off: bool) -> Option<bool> {
    if on || off { Some(on) } else { None }
}

pub fn down(format: Format) -> Result<()> {
    format.print(&client::ask(request::Down)?, |room: RoomSummary| {
        if room.ephemeral && room.member {
            return format!(
                "{} has stopped. Its ref stays on {} for the shares, messages or tasks that it has left. \
                 A member removes it later: after an hour at the soonest, and once those have lapsed.\n",
                room.machine, room.remote
            );
        }
        let had_ref = room.git.pushed_secs_ago.is_some();
        let next = if room.ephemeral && had_ref { "Its ref is gone." } else { "`presence up` resumes." };
        format!("{} shares nothing on {} any more. {next}\n", room.machine, room.remote)
    })
}

pub fn members(format: Format) -> Result<()> {
    let answer = client::ask(request::Members)?;
    format.print(&answer, |room: Members| {
        warn(&room.warnings);
        if room.members.is_empty() {
            "No machine has joined. `presence up` joins.\n".into()
        } else {
            render::members(&room.members) + &render::relay_versions(&room.relays)
        }
    })
}

#[derive(Args)]
pub struct Forget {
    /// As `presence members` shows it
    machine: String,
    /// Also if it has left a share or a message, which may then be lost
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    format: Format,
}

impl Forget {
    pub fn run(self) -> Result<()> {
        let answer = client::ask(request::Forget {
            machine: self.machine,
            force: self.force,
        })?;
        self.format.print(&answer, |Member { machine, .. }| {
            format!(
                "Removed {machine}. It gets no key to what this machine shares from now on; the others follow at their next fetch.\n\
                 Revoke its push access too, or it can join again. While it can fetch, it still reads what open machines share.\n"
            )
        })
    }
}

#[derive(Args)]
pub struct Prune {
    /// Only refs that have not changed for this long
    #[arg(long, value_name = "DURATION", default_value = "30d", value_parser = humantime::parse_duration)]
    older_than: Duration,
    /// Delete them, instead of only showing them
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

impl Prune {
    pub fn run(self) -> Result<()> {
        let answer = client::ask(request::Prune {
            older_than: self.older_than,
            delete: self.yes,
        })?;
        self.format.print(&answer, |pruned| self.report(&pruned))
    }

    fn report(&self, pruned: &Pruned) -> String {
        warn(&pruned.warnings);
        let mut listing = String::new();
        if !pruned.refs.is_empty() {
            listing += &render::members(&pruned.refs);
        }
        for name in &pruned.orphaned_shares {
            listing += &format!("the share of {name}, which has left\n");
        }
        if listing.is_empty() && !pruned.warnings.is_empty() {
            "Nothing else is to be deleted.\n".into()
        } else if listing.is_empty() {
            let age = render::age(self.older_than.as_secs());
            format!("No other machine has been silent for {age}.\n")
        } else if pruned.deleted {
            format!("Deleted:\n{listing}")
        } else {
            format!("Would delete:\n{listing}Add --yes to do so.\n")
        }
    }
}

/// These two print JSON in any case, as Harnery's do.
#[derive(Args)]
pub struct Sync {
    /// Make `publish` push even if nothing has changed; `fetch` always runs
    #[arg(long)]
    force: bool,
    #[arg(long, hide = true)]
    json: bool,
}

impl Sync {
    pub fn publish(self) -> Result<()> {
        sync(request::Publish { force: self.force })
    }

    pub fn fetch(self) -> Result<()> {
        sync(request::Fetch)
    }
}

fn sync(request: impl Request<Answer = Synced> + Into<Command>) -> Result<()> {
    match settings::switched_off(&Repository::current()?.root) {
        Some(reason) => print_json(&serde_json::to_string(&Synced::Skipped {
            reason: format!("disabled: {reason}"),
        })?),
        None => print_json(client::ask(request)?.json()),
    }
}

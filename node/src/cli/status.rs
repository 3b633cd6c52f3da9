//! `presence status`: runs before every prompt, so it starts nothing and never makes anyone wait.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use presence_repo::git::Repository;

use super::{Format, note, print, print_json};
use crate::api::client::Connection;
use crate::api::{Glance, request};
use crate::settings;
use crate::settings::home::Home;
use crate::views::scene;

/// A prompt waits no longer than a hook does.
const DEADLINE: Duration = Duration::from_millis(150);

#[derive(Args)]
pub struct Status {
    /// A folder in the checkout
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Count every room that is up on this machine, from any folder
    #[arg(long)]
    all_rooms: bool,
    #[command(flatten)]
    format: Format,
}

impl Status {
    pub fn run(self) -> Result<()> {
        // The request runs on its own thread, since even connecting can block on a daemon that hangs.
        let (sender, answer) = mpsc::channel();
        thread::spawn(move || sender.send(ask(self.folder, self.all_rooms)));
        match answer.recv_timeout(DEADLINE).ok().flatten() {
            glance if self.format.json => print_json(&serde_json::to_string(&glance)?),
            Some(glance) => {
                let phrases: Vec<_> = scene::tally(&glance)
                    .into_iter()
                    .map(|phrase| phrase.text)
                    .collect();
                print(&(phrases.join(", ") + "\n"))
            }
            None => {
                // A prompt reads from a pipe. Only a person is told why there is nothing.
                if io::stdout().is_terminal() {
                    note("no running daemon reports on this folder. Run `presence up` in a clone.");
                }
                Ok(())
            }
        }
    }
}

fn ask(folder: PathBuf, all_rooms: bool) -> Option<Glance> {
    if settings::process_switched_off() {
        return None;
    }
    let mut connection = Connection::open(&Home::locate().ok()?).ok()??;
    let here = Repository::containing(&std::path::absolute(folder).ok()?)
        .map(|repository| repository.root);
    if all_rooms {
        connection.ask(request::GlanceAll { here })
    } else {
        connection.ask(request::Glance(here?))
    }
    .ok()?
}

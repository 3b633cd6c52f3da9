//! Keeps a view supplied with scenes, across the daemon's restarts, and says when they are out of date.

use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, thread};

use anyhow::Result;
use serde::Serialize;
use tokio::sync::watch;

use super::{Ages, Scene, clean};
use crate::api::client::{Answer, Connection, Query};
use crate::api::{Rooms, request};
use crate::settings::home::Home;

const RETRY: Duration = Duration::from_secs(1);
/// A quiet room and a daemon that hangs both send nothing, so the daemon is asked whether it is there.
const BETWEEN_CHECKS: Duration = Duration::from_secs(4);
const HUNG_AFTER: Duration = Duration::from_secs(6);

/// All that a view shows at one moment: a scene for each room.
#[derive(Clone, Serialize)]
pub struct Showing {
    pub scenes: Vec<Scene>,
    pub trouble: Option<Trouble>,
}

/// Why the scenes are out of date.
#[derive(Clone, PartialEq, Serialize)]
#[serde(into = "String")]
pub enum Trouble {
    Stopped,
    Hung,
    Failed(String),
}

/// Waits for the first answer, so that a mistake such as a missing remote is an ordinary error.
pub fn feed(query: Query<Rooms>) -> Result<watch::Receiver<Showing>> {
    let home = Home::locate()?;
    let (latest, receiver) = watch::channel(Showing::of(&query.ask()?)?);
    thread::spawn({
        let home = home.clone();
        let latest = latest.clone();
        move || keep_checking(&home, &latest)
    });
    thread::spawn(move || {
        let show = |answer: &Answer<Rooms>| {
            _ = latest.send(Showing::of(answer)?);
            Ok(())
        };
        let is_listening = || matches!(Connection::open(&home), Ok(Some(_)));
        while let Err(error) = query.follow(show) {
            let trouble = if is_listening() {
                Trouble::Failed(clean(&format!("{error:#}")))
            } else {
                Trouble::Stopped
            };
            latest.send_modify(|showing| showing.trouble = Some(trouble));
            thread::sleep(RETRY);
            // Whoever stopped the daemon does not want a forgotten window to start it again.
            while !is_listening() {
                thread::sleep(RETRY);
            }
        }
    });
    Ok(receiver)
}

/// Marks the scenes as out of date while the daemon does not answer, and clears that once it does.
fn keep_checking(home: &Home, latest: &watch::Sender<Showing>) {
    let replace = |old: Option<Trouble>, new: Option<Trouble>| {
        latest.send_if_modified(|showing| {
            if showing.trouble != old {
                return false;
            }
            showing.trouble = new;
            true
        })
    };
    loop {
        thread::sleep(BETWEEN_CHECKS);
        let (sender, answered) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(move || {
                if let Ok(Some(mut connection)) = Connection::open(home)
                    && connection.ask(request::Status).is_ok()
                {
                    replace(Some(Trouble::Hung), None);
                }
                sender.send(())
            });
            if answered.recv_timeout(HUNG_AFTER).is_err() {
                replace(None, Some(Trouble::Hung));
            }
        });
    }
}

impl Showing {
    fn of(answer: &Answer<Rooms>) -> Result<Self> {
        let scenes = answer
            .parse()?
            .rooms
            .into_iter()
            .map(|list| Scene::of(list, Ages::InMinutes))
            .collect();
        Ok(Self {
            scenes,
            trouble: None,
        })
    }

    /// Returns a title for the terminal. It holds only counts and no peer's text, since some
    /// terminals can be made to type their title back as input.
    pub fn title(&self) -> String {
        let mut parts = Vec::new();
        if self.trouble.is_some() {
            parts.push("Out of date");
        }
        let headlines = self.scenes.iter().flat_map(|scene| &scene.headlines);
        parts.extend(headlines.map(String::as_str));
        parts.push("Presence");
        parts.join(" · ")
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Stopped => "the daemon is not running. `presence list` starts it.",
            Self::Hung => {
                "the daemon does not answer. Run `presence node stop`, and then `presence list`."
            }
            Self::Failed(why) => why,
        })
    }
}

impl From<Trouble> for String {
    fn from(trouble: Trouble) -> Self {
        trouble.to_string()
    }
}

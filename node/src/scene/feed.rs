//! Keeps a view supplied with scenes, across the daemon's restarts.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use tokio::sync::watch;

use super::{Ages, Scene, clean};
use crate::api::Rooms;
use crate::client::{Answer, Connection, Query};
use crate::home::Home;

const RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize)]
pub struct Showing {
    pub scenes: Vec<Scene>,
    /// Why the scenes are out of date, if they are.
    pub trouble: Option<String>,
}

/// Waits for the first answer, so that a mistake such as a missing remote is an ordinary error.
pub fn feed(query: Query<Rooms>) -> Result<watch::Receiver<Showing>> {
    let home = Home::locate()?;
    let (latest, receiver) = watch::channel(Showing::of(&query.ask()?)?);
    thread::spawn(move || {
        let show = |answer: &Answer<Rooms>| Showing::of(answer).map(|showing| _ = latest.send(showing));
        let is_listening = || matches!(Connection::open(&home), Ok(Some(_)));
        while let Err(error) = query.follow(show) {
            let trouble = match is_listening() {
                true => clean(&format!("{error:#}")),
                false => "the daemon is not running. `presence list` starts it.".into(),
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

impl Showing {
    fn of(answer: &Answer<Rooms>) -> Result<Self> {
        let scenes = answer.parse()?.rooms.into_iter().map(|list| Scene::of(list, Ages::InMinutes)).collect();
        Ok(Self { scenes, trouble: None })
    }
}

//! A `presence-relay` process.

use std::fs::File;
use std::path::PathBuf;

use crate::{Running, World, binary};

/// Dropping it kills the relay.
pub struct Relay {
    pub url: String,
    pub process: Running,
    /// Its stderr.
    pub log: PathBuf,
}

impl Relay {
    /// On a free port.
    pub fn start(world: &World) -> Self {
        Self::with(world, &["--listen", "127.0.0.1:0"])
    }

    pub fn with(world: &World, arguments: &[&str]) -> Self {
        let log = world.path(&format!("relay-{}.log", rand::random::<u32>()));
        let process = Running::start(
            world
                .command(binary("presence-relay"))
                .args(arguments)
                .stderr(File::create(&log).unwrap()),
        );
        let url = process.line().rsplit(' ').next().unwrap().to_owned();
        Self { url, process, log }
    }

    /// `127.0.0.1:PORT`, to start another relay in this one's place.
    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }
}

//! What the sections measure with.

pub mod agent;
pub mod crowd;
pub mod member;
pub mod probe;
pub mod project;
pub mod stopwatch;
pub mod tap;
pub mod team;
mod work;

use std::fmt;
use std::sync::LazyLock;

use presence_tests::{Relay, World};
use tokio::runtime::{Builder, Runtime};

/// One thread, so that the load leaves a core to what is measured.
pub static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Path {
    Udp,
    Tcp,
}

impl Path {
    /// A relay with the default settings, but for the limits that a whole fleet on loopback would meet.
    pub fn relay(self, world: &World) -> Relay {
        self.relay_at(world, "127.0.0.1:0")
    }

    pub fn relay_at(self, world: &World, address: &str) -> Relay {
        let tcp_only = format!("--tcp-only={}", self == Self::Tcp);
        let limits = ["--max-links=20000", "--max-connections-per-address=20000"];
        Relay::with(world, &[&["--listen", address, &tcp_only], &limits[..]].concat())
    }

    /// A link that finds UDP too slow takes the other path, and would spoil the figure.
    pub fn assert_taken(self, relay: &Relay) {
        let log = std::fs::read_to_string(&relay.log).unwrap();
        assert_eq!(log.contains("Tunnel("), self == Self::Tcp, "a link took the other path");
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Udp { "UDP" } else { "TCP" })
    }
}

//! What the sections measure with.

pub mod agent;
pub mod crowd;
pub mod fleet;
mod harnery;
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
    Light,
    /// QUIC by UDP
    Udp,
    /// QUIC through the HTTP port
    Tcp,
}

impl Path {
    /// A relay with the default settings, but for the limits that a whole fleet on loopback would meet.
    pub fn relay(self, world: &World) -> Relay {
        self.relay_at(world, "127.0.0.1:0")
    }

    pub fn relay_at(self, world: &World, address: &str) -> Relay {
        let path: &[_] = match self {
            Self::Light => &[],
            Self::Udp => &["--only-link=quic"],
            Self::Tcp => &["--only-link=quic", "--tcp-only"],
        };
        let limits =
            ["--max-links=20000", "--max-connections-per-address=20000", "--max-stored-bytes=1073741824"];
        Relay::with(world, &[&["--listen", address], path, &limits[..]].concat())
    }

    /// A link that finds its path too slow takes another, and would spoil the figure.
    pub fn assert_taken(self, relay: &Relay) {
        let log = std::fs::read_to_string(&relay.log).unwrap();
        for (path, source) in [(Self::Light, "Light("), (Self::Udp, "Address("), (Self::Tcp, "Tunnel(")] {
            assert_eq!(log.contains(source), self == path, "a link took another path");
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Light => "Light",
            Self::Udp => "UDP",
            Self::Tcp => "TCP",
        })
    }
}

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

use std::sync::LazyLock;

use presence_tests::{Relay, World};
use tokio::runtime::{Builder, Runtime};

/// One thread, so that the load leaves a core to what is measured.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .unwrap()
});

/// A relay with the default settings, but for the limits that a whole fleet on loopback would meet.
pub fn relay(world: &World) -> Relay {
    relay_at(world, "127.0.0.1:0")
}

pub fn relay_at(world: &World, address: &str) -> Relay {
    let limits = [
        "--max-links=20000",
        "--max-connections-per-address=20000",
        "--max-stored-bytes=1073741824",
    ];
    Relay::with(world, &[&["--listen", address], &limits[..]].concat())
}

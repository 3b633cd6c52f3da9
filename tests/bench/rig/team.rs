//! A live room: a remote, a relay, and a crowd that real nodes can join.

use std::thread::sleep;
use std::time::{Duration, Instant};

use presence_tests::{Machine, PATIENCE, Relay, World};

use super::crowd::Crowd;
pub use super::work::{CONTESTED_FILE, SESSIONS};

/// Each look takes some of the daemon's time.
const LOOK_EVERY: Duration = Duration::from_millis(50);

pub struct Team {
    _crowd: Crowd,
    pub world: World,
    pub relay: Relay,
    /// Simulated and real.
    members: usize,
}

impl Team {
    pub fn gather(size: usize) -> Self {
        let world = World::default();
        let relay = super::relay(&world);
        Self {
            _crowd: Crowd::gather(&world, &relay.url, size),
            world,
            relay,
            members: size,
        }
    }

    /// A new real node, and the time from the start of its `up` until every member is live to it.
    pub fn join(&mut self, label: &str) -> (Machine, Duration) {
        let machine = self.world.machine(label);
        let url = self.relay.url.clone();
        let took = self.admit(&machine, &url);
        (machine, took)
    }

    pub fn admit(&mut self, machine: &Machine, relay: &str) -> Duration {
        let started = Instant::now();
        machine.up(&["--relay", relay, "--no-direct"]);
        self.members += 1;
        loop {
            let roster = machine.json(&["members"]);
            let members = roster["members"].as_array().unwrap();
            if members
                .iter()
                .filter(|member| member["status"] == "live")
                .count()
                == self.members
            {
                return started.elapsed();
            }
            assert!(
                started.elapsed() < PATIENCE,
                "not every member is live: {roster}"
            );
            sleep(LOOK_EVERY);
        }
    }
}

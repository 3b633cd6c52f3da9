//! How soon a peer's status follows a crash, a silence, and the end of an outage.

use std::thread::sleep;
use std::time::{Duration, Instant};

use presence_tests::{Machine, Relay, World, signal};

use crate::rig::{relay, relay_at};

/// Longer than a link's timeout, and long enough for redialling to have slowed down.
const LONG_OUTAGE: Duration = Duration::from_secs(45);
const LOOK_EVERY: Duration = Duration::from_millis(100);
const GIVE_UP: Duration = Duration::from_secs(120);

pub type Timings = [(&'static str, Duration); 2];

pub fn death() -> Timings {
    let (_world, _relay, [desk, laptop]) = pair();
    let daemon = laptop.daemon_pid().unwrap();
    signal(daemon, "KILL");
    let killed = Instant::now();
    let until = |holds: fn(&str) -> bool| {
        await_session(&desk, holds);
        killed.elapsed()
    };
    [
        (
            "A killed node is not live after",
            until(|seen| !seen.ends_with("live")),
        ),
        ("It is hidden after", until(str::is_empty)),
    ]
}

/// A stopped process closes nothing, like a machine whose lid is shut. It stops just after it has spoken,
/// which is the worst moment.
pub fn silence() -> (&'static str, Duration) {
    let (_world, _relay, [desk, laptop]) = pair();
    let daemon = laptop.daemon_pid().unwrap();
    laptop.announce("s", "last words");
    await_session(&desk, |seen| seen == "last words live");
    signal(daemon, "STOP");
    let stopped = Instant::now();
    await_session(&desk, |seen| !seen.ends_with("live"));
    let took = stopped.elapsed();
    signal(daemon, "CONT");
    ("A node that falls silent is not live after", took)
}

/// From the start of a killed relay's successor, until a change made meanwhile has arrived live.
pub fn outages() -> Timings {
    [
        (
            "Live again after a relay's crash and restart",
            Duration::ZERO,
        ),
        ("The same, after 45 s without it", LONG_OUTAGE),
    ]
    .map(|(measure, outage)| {
        let (world, relay, [desk, laptop]) = pair();
        let address = relay.address().to_owned();
        drop(relay);
        laptop.announce("s", "during");
        sleep(outage);
        let _relay = relay_at(&world, &address);
        let ended = Instant::now();
        await_session(&desk, |seen| seen == "during live");
        (measure, ended.elapsed())
    })
}

fn pair() -> (World, Relay, [Machine; 2]) {
    let world = World::default();
    let relay = relay(&world);
    let [desk, laptop] = world.team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"]);
    laptop.announce("s", "before");
    await_session(&desk, |seen| seen == "before live");
    (world, relay, [desk, laptop])
}

/// `holds` is given the task and status of the one session, or nothing while none is listed.
fn await_session(machine: &Machine, holds: impl Fn(&str) -> bool) {
    let started = Instant::now();
    loop {
        let list = machine.list();
        let words =
            ["task", "status"].map(|field| list["sessions"][0][field].as_str().unwrap_or_default());
        if holds(words.join(" ").trim()) {
            return;
        }
        assert!(started.elapsed() < GIVE_UP, "{list}");
        sleep(LOOK_EVERY);
    }
}

//! A harness for the real binaries: scratch machines, remotes and relays, all on loopback.
//!
//! No command that it starts sees the developer's home, git config or daemon.
//!
//! `PRESENCE_BINARIES=DIR` tests other binaries, such as a release's. To keep a new test quick and steady:
//!
//! - Wait for a result, and assert no speed.
//! - Let the rows of a table share one `World`, since most of the CPU time goes to starting processes.
//! - Unless the schedule is what you test, call `Machine::sync` instead of waiting for a push or a poll.
//! - If it reads a hook's answer, use a `patient` machine, whose hooks do not give up after 150 ms.

mod binaries;
mod certificate;
mod editor;
mod http_remote;
mod machine;
mod process;
mod relay;
mod sample;
mod world;

use std::fmt::Debug;
use std::thread;
use std::time::{Duration, Instant};

pub use binaries::{binary, cargo, cargo_build};
pub use certificate::Certificate;
pub use editor::Editor;
pub use http_remote::{HttpRemote, Policy};
pub use machine::{Machine, tasks};
pub use process::{Ran, Running, signal};
pub use relay::Relay;
pub use world::World;

/// How long a test waits for what must happen. Far above any promise, so a busy machine passes.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Repeats `look` until `holds`, and fails with the last thing seen if that never happens.
#[track_caller]
pub fn eventually<T: Debug>(what: &str, look: impl FnMut() -> T, holds: impl Fn(&T) -> bool) -> T {
    within(PATIENCE, what, look, holds)
}

#[track_caller]
pub fn within<T: Debug>(
    limit: Duration,
    what: &str,
    mut look: impl FnMut() -> T,
    holds: impl Fn(&T) -> bool,
) -> T {
    let started = Instant::now();
    loop {
        let seen = look();
        if holds(&seen) {
            return seen;
        }
        assert!(
            started.elapsed() < limit,
            "gave up waiting until {what}; last saw {seen:#?}"
        );
        // A look usually starts a process, which takes the CPU from what is awaited.
        let pause = started.elapsed() / 4;
        thread::sleep(pause.clamp(Duration::from_millis(10), Duration::from_millis(500)));
    }
}

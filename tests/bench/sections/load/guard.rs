//! The guard against many edits at once, and just after the daemon's start.

use std::io::Write;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use presence_tests::{Machine, PATIENCE};

use super::{Figure, Sizes};
use crate::figures::{Samples, millis};
use crate::rig::agent;
use crate::rig::project::{self, is_refusal};

const EDITORS: usize = 30;
/// For all the hooks to start and wait for their input.
const LINE_UP: Duration = Duration::from_millis(300);
const COLD_STARTS: usize = 5;
const GUARDED_WITHIN: Duration = Duration::from_millis(300);

pub fn simultaneous_edits(&Sizes { files, rounds, .. }: &Sizes) -> Figure {
    assert!(
        rounds <= files,
        "each round needs a file of its own: lower --rounds"
    );
    let machine = project::machine(files);
    let sound = (0..rounds)
        .filter(|&round| edits_let_through(&machine, &project::file(round)) == 1)
        .count();
    Figure {
        measure: format!("Rounds in which exactly one of {EDITORS} simultaneous edits passes"),
        measured: format!("{sound} of {rounds}"),
        limit: "all".into(),
        is_met: sound == rounds,
    }
}

fn edits_let_through(machine: &Machine, file: &str) -> usize {
    let start = |editor| {
        let mut hook = machine.presence(&["hook", "claude"]);
        let mut hook = hook
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let [attempt, _] = agent::edit(machine, &format!("editor-{editor}"), file);
        hook.stdin
            .as_mut()
            .unwrap()
            .write_all(attempt.to_string().as_bytes())
            .unwrap();
        hook
    };
    let mut hooks: Vec<Child> = (0..EDITORS).map(start).collect();
    sleep(LINE_UP);
    // A hook acts when its input ends.
    hooks.iter_mut().for_each(|hook| drop(hook.stdin.take()));
    let answers = hooks
        .into_iter()
        .map(|hook| hook.wait_with_output().unwrap().stdout);
    answers
        .filter(|answer| !is_refusal(&String::from_utf8_lossy(answer)))
        .count()
}

pub fn cold_start(&Sizes { files, rooms, .. }: &Sizes) -> Figure {
    let machine = project::machine(files);
    let world = &machine.world;
    let join = |number| {
        let (remote, clone) = (format!("remote-{number}.git"), format!("clone-{number}"));
        world.git(
            &world.path(""),
            &["clone", "-q", "--bare", "remote.git", &remote],
        );
        world.git(&world.path(""), &["clone", "-q", &remote, &clone]);
        let room = machine.at(world.path(&clone));
        room.up(&[]);
        room
    };
    let others: Vec<_> = (1..rooms).map(join).collect();
    // The rooms take turns, since the daemon opens them in some order.
    let callers = others.iter().chain([&machine]).cycle().take(COLD_STARTS);
    let gaps = Samples(callers.map(time_without_guard).collect());
    let slowest = gaps.percentile(100);
    Figure {
        measure: format!("Guard after a cold start, {rooms} rooms"),
        measured: format!("{}, slowest {}", millis(gaps.median()), millis(slowest)),
        limit: millis(GUARDED_WITHIN),
        is_met: slowest <= GUARDED_WITHIN,
    }
}

/// From the start of the hook that starts the daemon, to the end of the first that refuses.
fn time_without_guard(machine: &Machine) -> Duration {
    let attempt = project::hold_a_file(machine);
    project::rest(machine);
    machine.stop_daemon();
    let started = Instant::now();
    while !is_refusal(&machine.hook("claude", &attempt)) {
        assert!(
            started.elapsed() < PATIENCE,
            "the held file is never refused"
        );
    }
    started.elapsed()
}

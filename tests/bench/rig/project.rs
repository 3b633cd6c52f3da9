//! The repository that is worked on, and the steps that several measures share.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use presence_tests::{Machine, World, eventually, within};
use serde_json::Value;

use super::agent;
use super::probe::Probe;

const FILES_PER_FOLDER: usize = 20;
const FUNCTIONS_PER_FILE: usize = 40;
/// Longer than the pause between two scans of a checkout.
const QUIET_FOR: Duration = Duration::from_millis(1200);
const REST_WITHIN: Duration = Duration::from_secs(600);

pub fn file(number: usize) -> String {
    format!("src/part_{}/file_{number}.rs", number / FILES_PER_FOLDER)
}

/// With `mark` in its middle line.
pub fn source(number: usize, mark: &str) -> String {
    let line = |line| {
        let mark = if line == FUNCTIONS_PER_FILE / 2 {
            mark
        } else {
            ""
        };
        format!("fn step_{number}_{line}() -> &'static str {{ {mark:?} }}\n")
    };
    (0..FUNCTIONS_PER_FILE).map(line).collect()
}

/// Writes the [`source`] of each of the `files` under `root`.
pub fn write(root: &Path, files: Range<usize>, mark: &str) {
    for number in files {
        let path = root.join(file(number));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, source(number, mark)).unwrap();
    }
}

/// A machine that is up, in a clone of a new remote with that many files.
pub fn machine(files: usize) -> Machine {
    let machine = World::default().machine("desk");
    // Git would otherwise pack the new objects in the background, during a measure.
    machine.git(&["config", "--global", "maintenance.auto", "false"]);
    write(&machine.repo, 0..files, "");
    machine.git(&["add", "."]);
    machine.git(&["commit", "-qm", "Add the sources"]);
    machine.git(&["push", "-q"]);
    machine.up(&[]);
    rest(&machine);
    machine
}

/// Waits until the daemon has nothing left to do, and returns the CPU time that it has used so far.
pub fn rest(machine: &Machine) -> Duration {
    let probe = Probe::of(machine.daemon_pid().unwrap());
    let used_meanwhile = || {
        let before = probe.total_cpu();
        sleep(QUIET_FOR);
        probe.total_cpu() - before
    };
    within(REST_WITHIN, "the daemon rests", used_meanwhile, |used| {
        *used < QUIET_FOR / 50
    });
    probe.total_cpu()
}

pub fn is_refusal(answer: &str) -> bool {
    answer.contains(r#""deny""#)
}

/// Has one agent hold a new file. Returns another agent's attempt to edit it.
pub fn hold_a_file(machine: &Machine) -> Value {
    const HELD: &str = "held.txt";
    let [_, edited] = agent::edit(machine, "holder", HELD);
    let [attempt, _] = agent::edit(machine, "intruder", HELD);
    machine.write(HELD, "held\n");
    machine.hook("claude", &edited);
    machine.sees_session("the file is held", |session| {
        session["id"] == "holder" && session["files"][0] == HELD
    });
    eventually(
        "the guard refuses",
        || machine.hook("claude", &attempt),
        |answer| is_refusal(answer),
    );
    attempt
}

//! Agents and people appear by themselves, are warned of overlap, and keep out of each other's way.

#![cfg(unix)]

pub mod agent;
mod breaks;
mod briefing;
mod checkouts;
mod claims;
mod commits;
mod diagnosis;
mod duplicates;
mod events;
mod hooks;
mod keeping;
mod latency;
mod lineage;
mod moved;
mod numbers;
mod overlap;
mod parked;
mod processes;
mod quiet;
mod refusals;
mod tasks;
#[cfg(target_os = "linux")]
mod turmoil;
mod warnings;

use std::fs;
use std::time::{Duration, SystemTime};

use presence_tests::{Machine, Relay, World, eventually};
use serde_json::Value;

use self::agent::{Agent, CLIENTS, Event};

/// Has 40 lines, `// line 1` and so on.
pub const SOURCE: &str = "src/lib.rs";

/// A machine that is up, with no peer.
fn alone() -> Machine {
    let machine = World::default().machine("desk");
    machine.up(&[]);
    patient(machine)
}

/// Two machines on a live link.
fn pair() -> (Relay, Machine, Machine) {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, laptop] = world
        .team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"])
        .map(patient);
    (relay, desk, laptop)
}

/// Its hooks wait for their answer however busy this computer is.
pub fn patient(mut machine: Machine) -> Machine {
    machine.set("PRESENCE_HOOK_TIMEOUT_MS", 30_000);
    machine
}

fn sessions(machine: &Machine) -> Vec<Value> {
    machine.list()["sessions"].as_array().unwrap().clone()
}

/// As `machine` lists it now.
pub fn session(machine: &Machine, id: &str) -> Option<Value> {
    sessions(machine)
        .into_iter()
        .find(|session| session["id"] == id)
}

/// Waits until the session `id` lists exactly `files`.
#[track_caller]
fn sees_files(machine: &Machine, id: &str, files: &[&str]) -> Value {
    let what = format!("{id} lists {files:?}");
    machine.sees_session(&what, |session| {
        session["id"] == id && session["files"] == Value::from(files)
    })
}

/// Waits for a checkout session with exactly `files`.
#[track_caller]
fn sees_checkout(machine: &Machine, files: &[&str]) -> Value {
    let what = format!("a checkout lists {files:?}");
    machine.sees_session(&what, |session| {
        session["kind"] == "checkout" && session["files"] == Value::from(files)
    })
}

/// Waits until `presence overlap` shows exactly these pairs of level and path.
#[track_caller]
pub fn sees_overlaps(machine: &Machine, expected: &[&str]) {
    let rows = || {
        let found = machine.json(&["overlap"]);
        let row = |row: &Value| format!("{} {}", text(&row["level"]), text(&row["path"]));
        let mut rows: Vec<_> = found["overlaps"]
            .as_array()
            .unwrap()
            .iter()
            .map(row)
            .collect();
        rows.dedup();
        rows
    };
    eventually(&format!("the overlaps are {expected:?}"), rows, |rows| {
        rows == expected
    });
}

/// Waits until `presence overlap` has exactly one row, and it is from `source`.
#[track_caller]
fn sees_one_from(machine: &Machine, source: &str) -> Value {
    let rows = || machine.json(&["overlap"])["overlaps"].take();
    eventually(&format!("one row, from {source}"), rows, |rows| {
        rows[0]["source"] == source && rows[1].is_null()
    })[0]
        .take()
}

/// Makes the uncommitted files so old that their checkout has no session.
fn leave_for(machine: &Machine, hours: u64, files: &[&str]) {
    let then = SystemTime::now() - Duration::from_secs(hours * 3600);
    for path in files {
        fs::File::options()
            .write(true)
            .open(machine.repo.join(path))
            .unwrap()
            .set_modified(then)
            .unwrap();
    }
}

/// The content of [`SOURCE`] with one line replaced.
pub fn with_line(machine: &Machine, number: u32, line: &str) -> String {
    let source = fs::read_to_string(machine.repo.join(SOURCE)).unwrap();
    source.replace(&format!("// line {number}\n"), &format!("{line}\n"))
}

pub fn commit_all(machine: &Machine) {
    machine.git(&["add", "--all"]);
    machine.git(&["commit", "--quiet", "--message", "Work"]);
}

/// Commits `files` on `main`, and brings that to `other`.
fn share(machine: &Machine, other: &Machine, files: &[(&str, &str)]) {
    files
        .iter()
        .for_each(|(path, content)| machine.write(path, content));
    commit_all(machine);
    machine.git(&["push", "--quiet"]);
    other.git(&["pull", "--quiet"]);
}

/// The inotify watches of its daemon.
#[cfg(target_os = "linux")]
fn watches(machine: &Machine) -> usize {
    let descriptors =
        fs::read_dir(format!("/proc/{}/fdinfo", machine.daemon_pid().unwrap())).unwrap();
    let details = descriptors.filter_map(|entry| fs::read_to_string(entry.ok()?.path()).ok());
    details
        .map(|text| text.matches("inotify wd:").count())
        .sum()
}

fn store(machine: &Machine) -> rusqlite::Connection {
    rusqlite::Connection::open(machine.home.join("state/presence.db")).unwrap()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is no text"))
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

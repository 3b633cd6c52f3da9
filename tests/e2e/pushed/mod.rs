//! One person runs Presence, and their colleagues only push.

#![cfg(unix)]

mod autostash;
mod bases;
mod clones;
mod gate;
mod limits;
mod names;
mod next_steps;
mod rounds;
mod waves;
mod whose;
mod worktrees;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use presence_tests::{Machine, Ran, World, eventually};
use serde_json::Value;

use crate::sessions::agent::{Agent, Event};
use crate::sessions::{SOURCE, assert_has, commit_all, patient, text};

const NO_ROWS: [&str; 0] = [];

/// A machine that is up, and a colleague who has git alone.
fn two_people() -> (Machine, Machine) {
    let world = World::default();
    (up(world.machine("desk")), world.machine("colleague"))
}

fn up(machine: Machine) -> Machine {
    machine.up(&[]);
    patient(machine)
}

/// The arguments are split at spaces.
#[track_caller]
fn git(machine: &Machine, arguments: &str) -> String {
    machine.git(&Vec::from_iter(arguments.split(' ')))
}

/// The content of [`SOURCE`] with these lines, counted from 1, replaced by `line`.
fn changed(machine: &Machine, numbers: &[usize], line: &str) -> String {
    let source = fs::read_to_string(machine.repo.join(SOURCE)).unwrap();
    let lines = (1..).zip(source.lines());
    lines
        .map(|(number, old)| format!("{}\n", if numbers.contains(&number) { line } else { old }))
        .collect()
}

fn edit(machine: &Machine, numbers: &[usize], line: &str) {
    machine.write(SOURCE, changed(machine, numbers, line));
}

fn push_as(machine: &Machine, branch: &str) {
    commit_all(machine);
    git(
        machine,
        &format!("push --quiet --force origin HEAD:refs/heads/{branch}"),
    );
}

/// Pushes a change to one line as `branch`, on top of the remote's branch `from`.
fn push_edit(colleague: &Machine, from: &str, branch: &str, number: usize) {
    git(colleague, &format!("fetch --quiet origin {from}"));
    git(colleague, "checkout --quiet --detach FETCH_HEAD");
    edit(colleague, &[number], &format!("// changed for {branch}"));
    push_as(colleague, branch);
}

fn refreshed(machine: &Machine) -> Value {
    machine.json(&["overlap", "--refresh"])
}

/// As in `trunk origin/main [[5,5]]`, and sorted.
fn rows_of(found: &Value) -> Vec<String> {
    let row = |row: &Value| {
        format!(
            "{} {} {}",
            text(&row["source"]),
            text(&row["with"]),
            row["lines"]
        )
    };
    let mut rows = Vec::from_iter(found["overlaps"].as_array().unwrap().iter().map(row));
    rows.sort();
    rows
}

/// After a fetch that must leave nothing out.
#[track_caller]
fn rows(machine: &Machine) -> Vec<String> {
    let found = refreshed(machine);
    assert_eq!(
        found["compared"]["gaps"],
        Value::Array(Vec::new()),
        "{found}"
    );
    rows_of(&found)
}

/// Runs the command in a row's next step as a shell would.
#[track_caller]
fn take_next_step(machine: &Machine, row: &Value) -> Ran {
    let [_, command, _] = Vec::from_iter(text(&row["next"]).split('`'))[..] else {
        panic!("{row}")
    };
    Ran::of(machine.command("sh").args(["-c", command]))
}

/// Everything in and under `folder`.
fn entries(folder: &Path) -> BTreeMap<PathBuf, fs::Metadata> {
    let (mut entries, mut pending) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        pending.extend(
            fs::read_dir(&path)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path()),
        );
        entries.extend(path.symlink_metadata().map(|metadata| (path, metadata)));
    }
    entries
}

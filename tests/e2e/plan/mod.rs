//! The shared checklist.

#[cfg(unix)]
mod agents;
mod commands;
#[cfg(unix)]
mod inheriting;
mod lasting;
mod taking;
mod team;

use presence_tests::{Machine, eventually};
use serde_json::Value;

/// Returns the task's id.
#[track_caller]
pub fn add(machine: &Machine, arguments: &[&str]) -> String {
    id_of(&machine.json(&[&["plan", "add"], arguments].concat()))
}

fn id_of(task: &Value) -> String {
    task["id"].as_str().unwrap().into()
}

fn tasks(machine: &Machine) -> Vec<Value> {
    machine.json(&["plan"])["tasks"].as_array().unwrap().clone()
}

/// Waits until the plan has the task, and it satisfies `holds`.
#[track_caller]
pub fn sees_task(machine: &Machine, id: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let look = || tasks(machine).into_iter().find(|task| task["id"] == id);
    eventually("the task is as expected", look, |task| {
        task.as_ref().is_some_and(&holds)
    })
    .unwrap()
}

/// By git, now, so that each machine has read all others.
fn sync(machines: &[&Machine]) {
    (0..2).for_each(|_| machines.iter().for_each(|machine| machine.sync()));
}

/// A take that gets a task, whose exit code must say whether it is sure.
#[track_caller]
fn take(machine: &Machine, arguments: &[&str]) -> Value {
    let ran = machine.run(&[&["plan", "take", "--json"], arguments].concat());
    let task: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:#?}"));
    assert_eq!(
        ran.code,
        Some(if task["provisional"] == true { 3 } else { 0 }),
        "{ran:#?}"
    );
    task
}

/// Makes the take sure without waiting for a push to be earned.
#[track_caller]
fn take_surely(machine: &Machine, id: &str, session: &str, flags: &[&str]) -> Value {
    if take(machine, &[&[id, "--session", session], flags].concat())["provisional"] == true {
        machine.ok(&["publish"]);
    }
    sees_task(machine, id, |task| {
        task["standing"] == "taken" && task["provisional"] == false
    })
}

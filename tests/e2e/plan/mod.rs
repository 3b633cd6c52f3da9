//! The shared checklist.

#[cfg(unix)]
mod agents;
mod commands;
mod lasting;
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
    eventually("the task is as expected", look, |task| task.as_ref().is_some_and(&holds)).unwrap()
}

/// By git, now, so that each machine has read all others.
fn sync(machines: &[&Machine]) {
    (0..2).for_each(|_| machines.iter().for_each(|machine| machine.sync()));
}

/// Makes the take sure without waiting for a push to be earned.
#[track_caller]
fn take_surely(machine: &Machine, id: &str, session: &str, flags: &[&str]) -> Value {
    if machine.json(&[&["plan", "take", id, "--session", session], flags].concat())["provisional"] == true {
        machine.ok(&["publish"]);
    }
    sees_task(machine, id, |task| task["standing"] == "taken" && task["provisional"] == false)
}

//! Messages between sessions.

mod addresses;
mod checkpoints;
mod conversation;
mod delivery;
#[cfg(unix)]
mod in_force;
pub mod mcp;
mod repeats;
mod urgency;

use presence_tests::{Machine, eventually};
use serde_json::Value;

/// Returns the entry's id.
#[track_caller]
pub fn post(machine: &Machine, arguments: &[&str]) -> String {
    machine.json(&[&["post"], arguments].concat())["id"]
        .as_str()
        .unwrap()
        .into()
}

fn entries(document: Value) -> Vec<Value> {
    document["entries"].as_array().unwrap().clone()
}

fn texts(document: Value) -> Vec<String> {
    entries(document)
        .iter()
        .map(|entry| entry["text"].as_str().unwrap().into())
        .collect()
}

#[track_caller]
pub fn inbox(machine: &Machine, session: &str) -> Vec<String> {
    texts(machine.json(&["inbox", "--session", session]))
}

/// Waits until the board has the entry, and it satisfies `holds`.
#[track_caller]
pub fn on_board(machine: &Machine, id: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let look = || {
        entries(machine.json(&["board"]))
            .into_iter()
            .find(|entry| entry["id"] == id)
    };
    eventually("the entry is on the board", look, |entry| {
        entry.as_ref().is_some_and(&holds)
    })
    .unwrap()
}

/// By git, now.
fn carry(from: &Machine, to: &Machine) {
    from.ok(&["publish"]);
    to.ok(&["fetch"]);
}

/// Starts a session, and returns its address.
fn start(machine: &Machine, session: &str) -> String {
    machine.announce(session, "Work")["address"]
        .as_str()
        .unwrap()
        .into()
}

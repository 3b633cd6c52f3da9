//! `diff`, `share` and `try`, from a warning to its resolution.

#![cfg(unix)]

mod reading;
mod redirects;
mod sharing;
mod trials;

use std::fs;

use presence_tests::{Machine, Ran, Relay, World, eventually};
use serde_json::Value;

use crate::sessions::agent::{Agent, Event};
use crate::sessions::patient;

const LIBRARY: &str = "pub fn parse_token(text: &str) -> usize {\n    text.len()\n}\n";
const CHANGED: &str = "pub fn parse_token(text: &str, strict: bool) -> usize {\n    text.len() + usize::from(strict)\n}\n";
const CALLER: &str =
    "mod auth;\n\n#[test]\nfn counts() {\n    assert_eq!(auth::parse_token(\"ab\"), 2);\n}\n";

fn shell(machine: &Machine, line: &str) -> Ran {
    Ran::of(machine.command("sh").args(["-c", line]))
}

fn commit(machine: &Machine, message: &str) {
    machine.git(&["add", "--all"]);
    machine.git(&["commit", "-qm", message]);
}

/// Puts a file on `main`, for machines that clone later.
fn land(world: &World, files: &[(&str, &[u8])]) {
    let author = world.machine("author");
    files
        .iter()
        .for_each(|(path, content)| author.write(path, content));
    commit(&author, "Land a change");
    author.git(&["push", "-q"]);
}

fn read(machine: &Machine, path: &str) -> String {
    fs::read_to_string(machine.repo.join(path)).unwrap()
}

fn paths(document: &Value, list: &str) -> Vec<String> {
    document[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].as_str().unwrap().to_owned())
        .collect()
}

fn share_refs(world: &World) -> String {
    world.remote_git(
        &[
            "for-each-ref",
            "--format=%(refname:lstrip=3)",
            "refs/harnery/presence-shares/",
        ],
        "",
    )
}

/// Of everything in the working tree, as git would commit it.
fn tree(machine: &Machine) -> String {
    machine.git(&["add", "--all"]);
    machine.git(&["write-tree"])
}

fn from_a_warning_to_its_resolution(
    world: &World,
    flags: &[&str],
    carry: impl Fn(&Machine, &Machine),
) {
    land(world, &[("src/auth.rs", LIBRARY.as_bytes())]);
    let [desk, laptop] = world.team(["desk", "laptop"], flags).map(patient);
    let wren = desk.announce("wren", "Stricter tokens")["address"]
        .as_str()
        .unwrap()
        .to_owned();
    desk.write("src/auth.rs", CHANGED);
    let agent = Agent::new(&laptop, "claude", "fox");
    agent.send(Event::Start);
    laptop.write("src/check.rs", CALLER);
    let overlaps = || {
        desk.json(&["overlap"]);
        carry(&desk, &laptop);
        laptop.json(&["overlap"])["overlaps"].take()
    };
    let rows = eventually("the warning", overlaps, |rows| rows[0]["level"] == "symbol");
    let command = format!("presence diff {wren} src/auth.rs");
    assert!(rows[0]["diff"].is_null(), "it cannot be read yet");
    assert!(
        !laptop.ok(&["list"]).contains("src/check.rs, src/auth.rs"),
        "our file is listed as theirs"
    );
    let briefing = agent.send(Event::Prompt);
    assert!(
        !briefing.contains(&command) && !briefing.contains("presence try"),
        "{briefing}"
    );

    let refusal = shell(&laptop, &command);
    refusal.fails_with(&["on that machine only", "presence post question", &wren]);
    assert!(
        desk.ok(&["share", "--session", "wren"])
            .contains("src/auth.rs")
    );
    eventually("the offer", overlaps, |rows| rows[0]["diff"] == command);
    assert!(
        shell(&laptop, &command)
            .ok()
            .contains("+pub fn parse_token(text: &str, strict: bool)")
    );

    let rustc = Ran::of(std::process::Command::new("rustc").args(["--print", "sysroot"])).ok();
    let tests = format!(
        "{}/bin/rustc --test --out-dir \"$(mktemp -d -p ..)\" src/check.rs",
        rustc.trim()
    );
    shell(&laptop, &tests).ok();
    let trial = laptop.run(&["try", &wren, "--", "sh", "-c", &tests]);
    assert!(
        trial.code == Some(1) && trial.stderr.contains("takes 2 arguments"),
        "{trial:#?}"
    );

    shell(&laptop, &format!("presence diff {wren} | git apply")).ok();
    assert_eq!(read(&laptop, "src/auth.rs"), CHANGED);
    laptop.write("src/check.rs", CALLER.replace("\"ab\"", "\"ab\", false"));
    laptop.ok(&["try", &wren, "--", "sh", "-c", &tests]);
    let is_clear = |rows: &Value| {
        rows.as_array()
            .unwrap()
            .iter()
            .all(|row| row["level"] == "file")
    };
    eventually("the warning clears", overlaps, is_clear);
}

#[test]
fn a_changed_signature_is_shared_read_tried_and_applied_by_git_alone() {
    from_a_warning_to_its_resolution(&World::default(), &["--no-direct"], |from, to| {
        from.ok(&["publish"]);
        to.ok(&["fetch"]);
    });
}

#[test]
fn a_changed_signature_is_shared_read_tried_and_applied_by_relay() {
    let world = World::default();
    let relay = Relay::start(&world);
    from_a_warning_to_its_resolution(&world, &["--relay", &relay.url, "--no-direct"], |_, _| {});
}

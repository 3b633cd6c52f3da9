//! Frozen definitions, what later sessions inherit, and messages for one checkout.

use presence_tests::World;
use serde_json::json;

use super::checkpoints::hear;
use super::mcp::Client;
use super::*;
use crate::sessions::agent::{Agent, Event};
use crate::sessions::{assert_has, patient};

fn team() -> [Machine; 2] {
    World::default()
        .team(["desk", "laptop"], &["--no-direct"])
        .map(patient)
}

#[test]
fn a_change_to_a_frozen_signature_is_told_to_both_and_any_other_change_to_neither() {
    let [desk, laptop] = team();
    let source = |parameters: &str, body: &str| {
        format!("pub fn parse_token({parameters}) {{{body}}}\npub fn other() {{}}\n")
    };
    desk.write("src/auth.rs", source("text: &str", ""));
    desk.git(&["add", "."]);
    desk.git(&["commit", "-qm", "Auth"]);
    desk.git(&["push", "-q"]);
    laptop.git(&["pull", "-q"]);
    let author = Agent::working_on(&desk, "author", "Call the parser");
    let editor = Agent::working_on(&laptop, "editor", "Tidy");
    let _bystander = Agent::working_on(&laptop, "bystander", "Read");
    editor
        .edit("src/auth.rs", &source("text: &str", "one()"))
        .unwrap();
    let editors = format!("{}@laptop", editor.name());
    carry(&laptop, &desk);

    let freeze = |file: &str| {
        author.shell(&format!(
            "presence post freeze 'I am adding callers' --json --file {file}"
        ))
    };
    freeze("src/auth.rs:parse_tokens").fails_with(&["nothing named parse_tokens"]);
    freeze("README.md:Sample").fails_with(&["does not read the definitions"]);
    let posted = freeze("src/auth.rs:parse_token").json();
    let id = posted["id"].as_str().unwrap();
    assert_eq!(
        [&posted["files"], &posted["definitions"]],
        [&json!(["src/auth.rs"]), &json!(["src/auth.rs:parse_token"])]
    );
    assert_eq!(posted["unacknowledged"], json!([editors]));
    carry(&desk, &laptop);
    let heard = editor
        .edit("src/auth.rs", &source("text: &str", "two()"))
        .unwrap();
    assert!(!heard.contains("freeze"), "{heard}");

    let heard = editor
        .edit("src/auth.rs", &source("text: &str, strict: bool", ""))
        .unwrap();
    assert_has(
        &heard,
        &["changes \"parse_token\"", id, "\"I am adding callers\""],
    );
    assert!(!editor.send(Event::AfterShell).contains("freeze"));
    editor
        .shell(&format!("presence post ack Sorry --re {id}"))
        .ok();
    carry(&laptop, &desk);
    assert_has(
        &author.send(Event::AfterShell),
        &[&format!("{editors} changes \"parse_token\""), "your freeze"],
    );
    assert!(!author.send(Event::AfterShell).contains("freeze"));
    on_board(&desk, id, |entry| entry.get("unacknowledged").is_none());
}

#[test]
fn a_machine_that_joins_after_the_author_has_left_gets_what_stands() {
    let [desk, laptop] = team();
    let old = post(&desk, &["decision", "Use tabs", "--file", "src"]);
    post(&desk, &["decision", "Use spaces", "--re", &old]);
    post(&desk, &["decision", "Release on Mondays"]);
    let tension = post(&desk, &["tension", "Two parsers", "--file", "README.md"]);
    desk.ok(&["down"]);
    laptop.sync();
    let newcomer = desk.world.machine("newcomer");
    newcomer.up(&["--no-direct"]);
    laptop.sync();
    newcomer.sync();

    let at_start = hear(&newcomer, "one", "SessionStart", None);
    assert!(
        at_start.contains("Mondays") && !at_start.contains("Use "),
        "{at_start}"
    );
    let at_edit = hear(&newcomer, "one", "PostToolUse", Some("src/lib.rs"));
    assert!(
        at_edit.contains("from @desk")
            && at_edit.contains("Use spaces")
            && !at_edit.contains("tabs"),
        "{at_edit}"
    );
    on_board(&newcomer, &tension, |entry| entry["open"] == true);
    post(&newcomer, &["decision", "One parser", "--re", &tension]);
    carry(&newcomer, &laptop);
    let at_edit = hear(&laptop, "two", "PostToolUse", Some("README.md"));
    assert!(
        at_edit.contains("One parser") && !at_edit.contains("Two parsers"),
        "{at_edit}"
    );
}

#[test]
fn the_next_session_on_a_branch_gets_its_last_reflection() {
    let [desk, laptop] = team();
    for machine in [&desk, &laptop] {
        machine.git(&["switch", "-qc", "login"]);
    }
    for text in ["The cache was a mistake", "Mock the clock"] {
        post(&desk, &["reflection", text, "--session", "one"]);
    }
    desk.ok(&[
        "announce",
        "Half done",
        "--state",
        "paused",
        "--session",
        "one",
    ]);
    carry(&desk, &laptop);
    // Someone else on that machine reads them first, as notes to the room.
    laptop.git(&["switch", "-q", "main"]);
    assert_eq!(inbox(&laptop, "nobody").len(), 2);
    laptop.ok(&["inbox"]);
    laptop.git(&["switch", "-q", "login"]);
    laptop.ok(&["inbox", "--peek"]);

    let heard = hear(&laptop, "next", "SessionStart", None);
    assert_has(&heard, &["Half done", "Mock the clock"]);
    assert!(!heard.contains("cache"), "{heard}");
    assert!(!hear(&laptop, "later", "SessionStart", None).contains("Mock the clock"));
}

#[test]
fn one_checkout_can_be_addressed_and_a_client_without_hooks_learns_of_it() {
    let [desk, laptop] = team();
    let folder = desk.world.path("topic");
    laptop.git(&["worktree", "add", "-qb", "topic", folder.to_str().unwrap()]);
    let topic = laptop.at(folder);
    start(&laptop, "elsewhere");
    let mut client = Client::start(&topic);
    client
        .call("announce", json!({"task": "On the topic"}))
        .unwrap();
    carry(&laptop, &desk);
    desk.run(&["post", "say", "Hello", "--to", "@laptop:other"])
        .fails_with(&["no checkout"]);
    let posted = desk.json(&["post", "question", "Ready?", "--to", "@laptop:topic"]);
    assert_eq!(posted["to"], "@laptop:topic");
    carry(&desk, &laptop);

    assert!(inbox(&laptop, "elsewhere").is_empty());
    let mut is_told = |tool| {
        client
            .ask("tools/call", json!({"name": tool}))
            .to_string()
            .contains("waits for you")
    };
    assert_eq!(
        ["overlap", "plan", "inbox", "list"].map(&mut is_told),
        [true, true, false, false]
    );
}

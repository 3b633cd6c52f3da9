//! `presence lsp`, with a stand-in for the editor.

use presence_tests::{Editor, Machine, World};
use serde_json::{Value, json};

use super::HOSTILE;
use crate::sessions::{SOURCE, assert_has, commit_all, text, with_line};

/// The laptop has changed line 5.
pub fn team_with_a_change(world: &World) -> [Machine; 2] {
    let [desk, laptop] = world.team(["desk", "laptop"], &["--direct"]);
    laptop.write(SOURCE, with_line(&laptop, 5, "theirs"));
    laptop.announce("s1", "Fix the login redirect");
    desk.sees_via("Fix the login redirect", "direct");
    [desk, laptop]
}

#[test]
fn a_hint_follows_unsaved_edits_and_becomes_information_once_it_is_touched() {
    let [desk, laptop] = team_with_a_change(&World::default());
    let mut editor = Editor::open(&desk, SOURCE);
    let hints = editor.shows(&["hint 5-5"]);
    assert_has(
        text(&hints[0]["message"]),
        &["An edit here would conflict with the work of", "@laptop"],
    );

    editor.type_in(&format!(
        "one\r\ntwo\r\n{}",
        with_line(&desk, 30, "far away").replace('\n', "\r\n")
    ));
    editor.shows(&["hint 7-7"]);
    editor.type_in(&format!("one\n{}", with_line(&desk, 5, "ours")));
    editor.shows(&["information 6-6"]);
    assert_eq!(desk.json(&["overlap"])["overlaps"], json!([]));

    laptop.write(SOURCE, with_line(&desk, 20, "theirs"));
    editor.shows(&["hint 21-21"]);
    assert!(editor.quit());
}

#[test]
fn hover_says_who_and_what_to_do_and_the_actions_ask_and_mute() {
    let [desk, laptop] = team_with_a_change(&World::default());
    laptop.announce("s1", HOSTILE);
    desk.sees_session("the new task", |session| {
        session["task"].to_string().contains("onerror")
    });
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    let mut editor = Editor::open(&desk, SOURCE);
    editor.shows(&["information 5-5"]);
    editor.until("presence/status", |status| {
        status["counts"]["overlaps"] == 1
    });

    let hover = &editor.ask_at("textDocument/hover", 5)["contents"];
    assert_eq!(hover["kind"], "plaintext");
    let task = format!("Their task: {}", HOSTILE.replace('\u{1b}', ""));
    assert_has(
        text(&hover["value"]),
        &["@laptop", &task, "uncommitted, from", "goes first"],
    );
    assert_eq!(editor.ask_at("textDocument/hover", 6), Value::Null);
    assert_has(
        text(&editor.ask_at("textDocument/rename", 5)),
        &["not supported"],
    );

    let actions = editor.ask_at("textDocument/codeAction", 5);
    editor.ask("workspace/executeCommand", actions[0]["command"].clone());
    editor.until("window/showMessage", |shown| {
        text(&shown["message"]).starts_with("Asked ")
    });
    assert_has(
        &laptop.ok(&["inbox", "--session", "s1", "--wait", "50s"]),
        &["overlaps mine in src/lib.rs"],
    );
    editor.ask("workspace/executeCommand", actions[1]["command"].clone());
    editor.shows(&[]);
    assert_eq!(desk.json(&["overlap"])["overlaps"][0]["muted"], true);
    editor.ask(
        "workspace/executeCommand",
        json!({"command": "presence.mute", "arguments": []}),
    );
    editor.until("window/showMessage", |shown| {
        text(&shown["message"]).contains("no command of Presence's")
    });
}

#[test]
fn what_has_landed_is_marked_and_the_marks_outlive_the_daemon() {
    let world = World::default();
    let (desk, colleague) = (world.machine("desk"), world.machine("colleague"));
    colleague.write(SOURCE, with_line(&colleague, 5, "theirs"));
    commit_all(&colleague);
    colleague.git(&["push", "--quiet"]);
    desk.up(&[]);
    let mut editor = Editor::open(&desk, SOURCE);
    assert_has(
        text(&editor.shows(&["hint 5-5"])[0]["message"]),
        &["a change on origin/main"],
    );

    desk.kill_daemon();
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    editor.shows(&["information 5-5"]);
    desk.stop_daemon();
    editor.shows(&[]);
    assert_eq!(desk.daemon_pid(), None);
    desk.list();
    editor.shows(&["information 5-5"]);
}

#[test]
fn it_does_nothing_until_the_room_is_up() {
    let world = World::default();
    let (desk, laptop) = (world.machine("desk"), world.machine("laptop"));
    laptop.write(SOURCE, with_line(&laptop, 5, "theirs"));
    laptop.up(&[]);
    laptop.announce("s1", "a task");
    laptop.sync();
    let mut editor = Editor::open(&desk, SOURCE);
    assert_eq!(editor.ask_at("textDocument/hover", 5), Value::Null);
    assert_eq!((desk.daemon_pid(), editor.notifications.len()), (None, 0));

    desk.up(&[]);
    laptop.sync();
    desk.sync();
    editor.shows(&["hint 5-5"]);
    desk.ok(&["down"]);
    editor.shows(&[]);
    editor.until("presence/status", |status| status["text"].is_null());
}

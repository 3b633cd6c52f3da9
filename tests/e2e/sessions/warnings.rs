//! A warning comes in time, says where and what to do, and an all-clear says what it covers.

use serde_json::json;

use super::Event::*;
use super::*;

const PARSER: &str =
    "def parse_token(text):\n    head = text[0]\n    return head\n\n\ndef other():\n    pass\n";

/// A machine that is up, and a colleague who has git alone.
fn lone_user() -> (Machine, Machine) {
    let world = World::default();
    let (desk, colleague) = (patient(world.machine("desk")), world.machine("colleague"));
    colleague.git(&["config", "user.name", "Mei"]);
    share(&colleague, &desk, &[("parser.py", PARSER)]);
    desk.up(&[]);
    (desk, colleague)
}

fn land(colleague: &Machine, files: &[(&str, &str)]) {
    files
        .iter()
        .for_each(|(path, content)| colleague.write(path, content));
    commit_all(colleague);
    colleague.git(&["push", "--quiet"]);
}

#[test]
fn a_lone_users_agent_hears_with_its_edit_that_those_lines_changed_on_main() {
    let (desk, colleague) = lone_user();
    land(
        &colleague,
        &[("parser.py", &PARSER.replace("text[0]", "text[1]"))],
    );
    desk.ok(&["fetch"]);
    for client in CLIENTS {
        let agent = Agent::new(&desk, client, client);
        agent.send(Start);
        let heard = agent
            .edit("parser.py", &PARSER.replace("text[0]", "text[2]"))
            .unwrap();
        assert_has(
            &heard,
            &[
                "- \"origin/main\" by \"Mei\"",
                "line 2, in \"parse_token\"",
                "landed",
                "git pull --rebase",
            ],
        );
        agent.send(End);
        desk.git(&["restore", "."]);
        sees_overlaps(&desk, &[]);
    }

    desk.write("parser.py", PARSER.replace("text[0]", "text[2]"));
    let row = sees_one_from(&desk, "trunk");
    let expected = json!({"with": "origin/main", "lines": [[2, 2]], "within": "parse_token", "user": "Mei",
        "commit": colleague.git(&["rev-parse", "HEAD"])});
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(row[key], *value, "{row}"));
    assert_eq!(
        (
            desk.run(&["overlap", "--check"]).code,
            &desk.json(&["status"])["overlaps"]
        ),
        (Some(1), &json!(1))
    );
    assert_eq!(desk.list()["unlisted_overlaps"][0]["with"], "origin/main");
    assert_has(
        &desk.ok(&["list"]),
        &["Collisions with landed, pushed or parked work\n  origin/main"],
    );

    desk.git(&["add", "--all"]);
    assert_has(
        &desk.run(&["hook", "git"]).stderr,
        &["this commit overlaps", "origin/main", "line 2"],
    );
}

#[test]
fn a_symbol_warning_says_which_side_does_what() {
    let (_relay, desk, laptop) = pair();
    share(&desk, &laptop, &[("parser.py", PARSER)]);
    desk.write(
        "app.py",
        "from parser import parse_token\n\nparse_token('a')\n",
    );
    for (changed, change, words) in [
        (
            PARSER.replace("parse_token", "read_token"),
            "rename",
            "rename the definition of parse_token to read_token",
        ),
        (
            PARSER.replace("(text)", "(text, now)"),
            "signature",
            "give the definition of parse_token a new signature",
        ),
        (
            "def other():\n    pass\n".into(),
            "removal",
            "remove the definition of parse_token",
        ),
    ] {
        laptop.write("parser.py", changed);
        for machine in [&desk, &laptop] {
            let clash = || machine.json(&["overlap"])["overlaps"][0]["clash"].clone();
            eventually(change, clash, |clash| clash["change"] == change);
        }
        assert_has(
            &desk.ok(&["overlap"]),
            &[&format!("you add a use, and they {words} in parser.py")],
        );
        assert_has(
            &laptop.ok(&["overlap"]),
            &[&format!("you {words}, and they add a use of it in app.py")],
        );
    }
}

#[test]
fn a_read_brings_the_changed_lines_once_and_at_most_three_times_in_a_turn() {
    let (desk, colleague) = lone_user();
    let names = ["a.py", "b.py", "c.py", "d.py", "poetry.lock"];
    share(&colleague, &desk, &names.map(|name| (name, PARSER)));
    let changed = PARSER.replace("pass", "return 1");
    land(&colleague, &names.map(|name| (name, changed.as_str())));
    desk.ok(&["fetch"]);
    for client in CLIENTS.into_iter().filter(|client| *client != "codex") {
        let agent = Agent::new(&desk, client, client);
        agent.send(Prompt);
        let noted = |path| {
            agent
                .send(AfterRead(path))
                .contains("at line 7 may conflict with \"origin/main\"")
        };
        let first_turn = [
            "parser.py",
            "poetry.lock",
            "a.py",
            "a.py",
            "b.py",
            "c.py",
            "d.py",
        ]
        .map(noted);
        assert_eq!(
            first_turn,
            [false, false, true, false, true, true, false],
            "{client}"
        );
        agent.send(Prompt);
        assert_eq!(["a.py", "d.py"].map(noted), [false, true], "{client}");
        agent.send(End);
    }
}

#[test]
fn an_all_clear_says_what_was_compared_and_what_could_not_be() {
    let (desk, colleague) = lone_user();
    colleague.git(&["switch", "--quiet", "--create", "topic"]);
    colleague.write("new.md", "text");
    commit_all(&colleague);
    colleague.git(&["push", "--quiet", "origin", "topic"]);
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    let clear = desk.ok(&["overlap", "--refresh"]);
    assert_has(
        &clear,
        &[
            "No overlaps",
            "origin/main, 1 unmerged branch",
            "Branches were fetched",
        ],
    );

    desk.world.take_remote_away();
    let unsure = desk.ok(&["overlap", "--refresh"]);
    assert!(
        unsure.contains("Not compared: ") && !unsure.contains("No overlaps."),
        "{unsure}"
    );
}

#[test]
fn a_flood_of_untracked_files_hides_no_conflict_and_is_reported() {
    let (desk, colleague) = lone_user();
    land(&colleague, &[(SOURCE, &with_line(&colleague, 5, "theirs"))]);
    (0..1100).for_each(|n| desk.write(&format!("build/{n}.txt"), "output"));
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    desk.ok(&["fetch"]);
    sees_one_from(&desk, "trunk");
    assert_has(
        &desk.ok(&["overlap"]),
        &["Not compared: this checkout has 101 changed files past the limit"],
    );
}

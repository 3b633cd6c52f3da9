//! Whatever a peer writes, the others still show and the terminal stays ours.

use std::time::Duration;

use presence_proto::record::Record;
use presence_tests::{Relay, World, eventually, tasks};
use serde_json::json;

use super::support::{Published, harnery_message, publish_task, write_records, write_task};

#[test]
fn a_broken_ref_is_named_and_hides_no_other() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    publish_task(&laptop, "sound");
    world.write_ref("bad-json", "{\"v\":1,");
    world.write_ref(
        "null-agent",
        &harnery_message(json!([null, {"instance_id": "a", "task": "beside null"}])),
    );
    world.write_ref(
        "numeric-task",
        &harnery_message(json!([{"instance_id": "a", "task": 7}])),
    );
    world.write_ref("newer", r#"{"v":2}"#);
    world.write_ref(
        "huge",
        &harnery_message(json!([{"instance_id": "x".repeat(3 << 20)}])),
    );
    world.set_ref(
        "blob",
        &world.remote_git(&["hash-object", "-w", "--stdin"], "text"),
    );
    world.set_ref("tree", &world.remote_git(&["rev-parse", "main^{tree}"], ""));
    world.set_ref("nested/branch", "main");
    let mut card = Published::at(&world, "laptop")
        .signed_card
        .as_bytes()
        .to_vec();
    *card.last_mut().unwrap() ^= 1;
    write_records(
        &world,
        "bad-card",
        &Record::parse(card.into()).unwrap(),
        &[],
    );

    let list = desk.refreshed();
    assert_eq!(tasks(&list), ["beside null", "sound"]);
    let warnings = list["warnings"].as_array().unwrap();
    let expected = [
        "the ref bad-card is ignored, because its signature is wrong",
        "the ref bad-json is ignored, because it is malformed",
        "the ref blob is ignored",
        "the ref huge is ignored, because it is",
        "the ref nested/branch is ignored",
        "the ref newer is in a newer format. Upgrade",
        "the ref null-agent has malformed sessions",
        "the ref numeric-task has malformed sessions",
        "the ref tree is ignored",
    ];
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    for (warning, start) in warnings.iter().zip(expected) {
        assert!(warning.as_str().unwrap().starts_with(start), "{warning}");
    }
    desk.ok(&["forget", "blob"]);
    assert!(!desk.list()["warnings"].to_string().contains("blob"));
}

#[test]
fn escape_codes_newlines_and_direction_marks_arrive_as_harmless_text() {
    let world = World::default();
    let hostile = "a\u{1b}]0;title\u{7}\u{9b}2J\r\nb\u{202e}c <b>d</b>";
    let agent = json!({"instance_id": hostile, "name": hostile, "platform": hostile, "task": hostile, "files_touched": [hostile]});
    for name in ["oddname", "odd\u{202e}name"] {
        world.write_ref(name, &harnery_message(json!([agent])));
    }
    world.write_ref("bad\u{202e}name", hostile);
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    publish_task(&laptop, hostile);

    assert_eq!(tasks(&desk.refreshed()), ["a]0;title2J bc <b>d</b>"; 2]);
    let mut desk = desk;
    // Otherwise the stripping of our own colours would hide a peer's.
    desk.set("CLICOLOR_FORCE", 1);
    for command in [
        "list",
        "list --json",
        "peers",
        "peers --json",
        "members",
        "prune --older-than 0s",
    ] {
        let ran = desk.run(&command.split(' ').collect::<Vec<_>>());
        let shown = format!("{}{}", ran.stdout, ran.stderr);
        assert!(shown.contains("oddname"), "{command}: {shown}");
        for code in ["\u{1b}]", "\u{7}", "\u{9b}", "\r", "\u{202e}", "\\u001b"] {
            assert!(!shown.contains(code), "{command} shows {code:?}");
        }
    }
}

#[test]
fn a_hundred_sessions_five_thousand_files_and_a_huge_task_are_cut_with_their_totals() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &["--open"]);
    (0..100).for_each(|number| _ = laptop.announce(&format!("s{number}"), "one of many"));
    (0..5000).for_each(|number| laptop.write(&format!("generated/file_{number}.txt"), "x"));
    laptop.sees_session("the files are counted", |session| {
        session["files_total"] == 5000
    });
    laptop.announce("s0", &"long ".repeat(3600));
    laptop.sync();

    let list = desk.refreshed();
    let sessions = list["sessions"].as_array().unwrap();
    assert_eq!(
        (sessions.len(), &list["machines"][0]["sessions_total"]),
        (101, &json!(101))
    );
    let checkout = sessions
        .iter()
        .find(|session| session["kind"] == "checkout")
        .unwrap();
    assert_eq!(checkout["files_total"], 5000);
    assert!(checkout["files"].as_array().unwrap().len() <= 200);
    let long = tasks(&list)[0];
    assert!(long.ends_with('…') && long.chars().count() == 500, "{long}");
    let message = world.message_of("laptop");
    assert_eq!(
        (
            message["agents"].as_array().unwrap().len(),
            &message["agents_total"]
        ),
        (20, &json!(101))
    );

    laptop.announce("s99", "updates go on");
    laptop.sync();
    assert!(tasks(&desk.refreshed()).contains(&"updates go on"));
}

#[test]
fn a_flood_of_broken_refs_costs_a_few_lines() {
    let world = World::default();
    world.write_ref("junk", "junk");
    let junk = world.commit_of("junk");
    let updates: String = (0..60)
        .map(|n| format!("create refs/harnery/presence/junk-{n} {junk}\n"))
        .collect();
    world.remote_git(&["update-ref", "--stdin"], &updates);
    write_task(&world, "laptop", "sound");
    let list = world.machine("desk").run(&["list"]);
    assert!(
        list.stderr.lines().count() == 11 && list.stderr.contains("51 more refs"),
        "{list:#?}"
    );
    assert!(list.ok().contains("sound"));
}

#[test]
#[ignore = "takes two minutes"]
fn peers_follow_a_minute_of_changes_and_end_on_the_last() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [laptop, linked] = world.team(["laptop", "linked"], &["--open", "--relay", &relay.url]);
    let polling = world.machine("polling");
    polling.up(&[]);
    let watches = [linked.watch(), polling.watch()];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for step in 0..200 {
                laptop.announce("s", &format!("step {step}"));
                std::thread::sleep(Duration::from_millis(300));
            }
        });
        let mut seen = 0;
        watches[0].json_until(|list| {
            seen += 1;
            tasks(list) == ["step 199"]
        });
        assert!(seen > 100, "the linked peer saw {seen} changes");
    });
    let first = watches[1].json_until(|list| !tasks(list).is_empty());
    assert_ne!(
        tasks(&first),
        ["step 199"],
        "git brought nothing until the changes had stopped"
    );
    let pushed = || world.message_of("laptop")["agents"][0]["task"].clone();
    eventually("the last change is pushed", pushed, |task| {
        task == "step 199"
    });
    polling.sees("step 199");
}

//! Harnery's ref and its commands' JSON, in both directions.

use presence_tests::World;
use serde_json::json;

use super::support::{harnery_message, write_task};

#[test]
fn our_ref_is_one_that_harnery_reads() {
    let world = World::default();
    let desk = world.machine("Ada's Desk");
    desk.up(&["--open"]);
    let name = &desk.json(&[
        "announce",
        "Fix it",
        "--session",
        "s",
        "--file",
        "a.rs",
        "--state",
        "blocked",
    ])["name"];
    let published = desk.json(&["publish", "--force"]);
    let commit = world.commit_of("ada-s-desk");
    assert_eq!(
        published,
        json!({"status": "published", "machine": "ada-s-desk", "agents": 1, "sha": commit})
    );
    assert_eq!(
        desk.json(&["publish"]),
        json!({"status": "skipped", "reason": "unchanged"})
    );

    let header = world.remote_git(&["log", "--format=%an <%ae> parents:%P", &commit], "");
    assert_eq!(
        header,
        "harnery-presence <presence@harnery.invalid> parents:"
    );
    let mut message = world.message_of("ada-s-desk");
    for (date, shape) in [
        ("/published_at", "0000-00-00T00:00:00Z"),
        ("/agents/0/started_at", "0000-00-00T00:00:00.000Z"),
        ("/agents/0/last_heartbeat", "0000-00-00T00:00:00.000Z"),
    ] {
        assert_eq!(
            message
                .pointer_mut(date)
                .unwrap()
                .take()
                .as_str()
                .unwrap()
                .replace(char::is_numeric, "0"),
            shape
        );
    }
    let agent = json!({
        "instance_id": "s", "session_id": "s", "name": name, "kind": "session", "task": "Fix it", "activity": "idle",
        "task_state": "blocked", "files_touched": ["a.rs"], "started_at": null, "last_heartbeat": null,
    });
    assert_eq!(
        message,
        json!({"v": 1, "machine": "Ada's Desk", "published_at": null, "agents": [agent]})
    );
}

#[test]
fn harnerys_sessions_are_listed_as_unverified() {
    let world = World::default();
    let agent = json!({
        "instance_id": "i-1", "name": "Nora", "kind": "session", "platform": "claude_code", "task": "Tidy up",
        "activity": "needs_input", "task_state": "done", "files_touched": ["a.ts"], "codec": {"unknown": []},
    });
    world.write_ref("studio", &harnery_message(json!([agent])));
    let session = world.machine("desk").list()["sessions"][0].clone();
    let expected = json!({
        "address": "Nora@studio", "platform": "claude-code", "task": "Tidy up", "activity": "needs_input",
        "state": "done", "files": ["a.ts"], "via": "git", "verified": false,
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(session[field], *value));
}

#[test]
fn fetch_and_peers_answer_in_harnerys_json() {
    let world = World::default();
    let old =
        json!({"v": 1, "published_at": "2020-01-01T00:00:00Z", "agents": [{"instance_id": "x"}]});
    world.write_ref("stale", &old.to_string());
    let [desk, laptop, _without_sessions] = world.team(["desk", "laptop", "quiet"], &["--sealed"]);
    write_task(&world, "studio", "Harnery's");
    laptop.announce("s", "ours");
    laptop.sync();
    assert_eq!(
        desk.run(&["fetch", "--force"]).json(),
        json!({"status": "fetched"})
    );

    let peers = desk.json(&["peers"]);
    assert_eq!(peers["relay_daemon"], json!({"running": false}));
    let rows = peers["machines"].as_array().unwrap().iter().map(|peer| {
        assert!(
            peer["published_at"].is_string() && peer["age_secs"].is_u64(),
            "{peer}"
        );
        let agent = &peer["agents"][0];
        json!([
            peer["machine"],
            agent["instance_id"],
            agent["task"],
            agent["activity"],
            agent["task_state"]
        ])
    });
    let expected = [
        json!(["laptop", "s", "ours", "working", "active"]),
        json!(["studio", "studio", "Harnery's", "unknown", "active"]),
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
    assert_eq!(
        desk.json(&["peers", "--stale"])["machines"][1]["machine"],
        "stale"
    );
}

//! Git, a relay and direct links each deliver.

use presence_tests::{Relay, World, eventually, tasks};
use serde_json::json;

#[test]
fn git_alone_delivers_with_no_command_but_up_and_announce() {
    let world = World::default();
    let (desk, laptop) = (world.machine("desk"), world.machine("laptop"));
    desk.up(&[]);
    laptop.up(&[]);
    laptop.git(&["switch", "-qc", "login"]);
    laptop.ok(&[
        "announce",
        "Fix the login redirect",
        "--session",
        "s1",
        "--file",
        "src/auth.rs",
    ]);

    let mut session = desk.sees_session("the task has its branch", |session| {
        session["branch"] == "login"
    });
    let name = session["name"].as_str().unwrap().to_owned();
    for varying in ["age_secs", "checkout", "name"] {
        assert!(!session[varying].take().is_null(), "{varying}");
    }
    let expected = json!({
        "id": "s1", "name": null, "machine": "laptop", "address": format!("{name}@laptop"), "local": false,
        "kind": "manual", "platform": null, "user": "Test User", "parent": null, "forked_from": null,
        "task": "Fix the login redirect", "activity": "working", "state": "active",
        "branch": "login", "head": laptop.git(&["rev-parse", "HEAD"]), "checkout": null,
        "files": ["src/auth.rs"], "files_total": 1, "status": "recent", "via": "git", "verified": true,
        "age_secs": null, "overlaps": [],
    });
    assert_eq!(session, expected);
}

#[test]
fn a_relay_delivers_with_the_remote_taken_away() {
    let world = World::default();
    let relay = Relay::start(&world);
    let (desk, laptop) = (world.machine("desk"), world.machine("laptop"));
    desk.up(&["--relay", &relay.url, "--no-direct"]);
    laptop.up(&["--relay", &relay.url, "--no-direct"]);
    laptop.announce("s1", "before");
    desk.sees_via("before", "relay");

    world.take_remote_away();
    laptop.announce("s1", "after");
    desk.announce("s2", "the other way");
    assert_eq!(desk.sees_via("after", "relay")["status"], "live");
    laptop.sees_via("the other way", "relay");
    laptop.ok(&["end", "--session", "s1"]);
    desk.sees_no_session("the ended session is gone", |session| session["id"] == "s1");
}

#[test]
fn direct_links_deliver_with_the_remote_taken_away_and_across_a_restart() {
    let world = World::default();
    let (desk, laptop) = (world.machine("desk"), world.machine("laptop"));
    desk.up(&["--direct"]);
    laptop.up(&["--direct"]);
    desk.announce("s1", "before");
    laptop.sees_via("before", "direct");

    world.take_remote_away();
    desk.announce("s1", "after");
    assert_eq!(laptop.sees_via("after", "direct")["status"], "live");
    desk.kill_daemon();
    desk.announce("s1", "after a crash");
    laptop.sees_via("after a crash", "direct");
}

#[test]
fn a_third_machine_joins_a_live_room_without_waiting_for_a_poll() {
    let world = World::default();
    let relay = Relay::start(&world);
    let flags = ["--relay", &relay.url, "--sealed"];
    let [desk, laptop] = world.team(["desk", "laptop"], &flags);
    desk.announce("d", "on desk");
    laptop.sees_via("on desk", "relay");

    let third = world.machine("third");
    third.up(&flags);
    third.announce("t", "on third");
    // A room in which all are linked polls once a minute, so this can only be the grant's doing.
    let limit = std::time::Duration::from_secs(20);
    for machine in [&desk, &laptop, &third] {
        presence_tests::within(
            limit,
            "all see all",
            || machine.list(),
            |list| tasks(list) == ["on desk", "on third"],
        );
    }
    third.sees_via("on desk", "relay");
}

#[test]
fn a_peer_follows_a_stream_of_changes_and_ends_on_the_last() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, laptop] = world.team(["desk", "laptop"], &["--relay", &relay.url]);
    let watch = desk.watch();
    for step in 0..20 {
        let task = format!("step {step}");
        laptop.announce("s", &task);
        // With a trailing debounce, or a wait for the next push, this would time out or crawl.
        watch.json_until(|list| tasks(list) == [&task]);
    }
    for step in 20..120 {
        laptop.announce("s", &format!("step {step}"));
    }
    let mut last = 19;
    watch.json_until(|list| {
        let step: u32 = tasks(list)[0]
            .strip_prefix("step ")
            .unwrap()
            .parse()
            .unwrap();
        assert!(
            step >= std::mem::replace(&mut last, step),
            "went back to step {step}"
        );
        step == 119
    });
}

#[test]
fn nodes_redial_a_relay_that_comes_back() {
    let world = World::default();
    let relay = Relay::start(&world);
    let address = relay.address().to_owned();
    let [desk, laptop] = world.team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"]);
    laptop.announce("s", "steady");
    desk.sees_via("steady", "relay");

    drop(relay);
    assert_eq!(desk.sees_via("steady", "git")["status"], "recent");
    desk.warns("cannot reach the relay");
    let _relay = Relay::with(&world, &["--listen", &address]);
    desk.sees_via("steady", "relay");
    eventually(
        "the warning is gone",
        || desk.list(),
        |list| list["warnings"] == json!([]),
    );
}

#[test]
fn down_withdraws_sessions_and_up_resumes_the_same_key() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, laptop] = world.team(["desk", "laptop"], &["--relay", &relay.url]);
    let key = |members: serde_json::Value| members["members"][1]["key"].clone();
    let before = key(desk.json(&["members"]));
    laptop.announce("s", "leaving");
    desk.sees_via("leaving", "relay");

    laptop.ok(&["down"]);
    eventually(
        "laptop is offline",
        || desk.list(),
        |list| list["machines"][0]["status"] == "offline" && tasks(list).is_empty(),
    );
    let goodbye = world.commit_of("laptop");
    laptop.announce("s", "while down");
    assert_eq!(laptop.json(&["publish", "--force"])["status"], "skipped");
    assert_eq!(world.commit_of("laptop"), goodbye);

    laptop.up(&[]);
    desk.sees_via("while down", "relay");
    assert_eq!(key(desk.json(&["members"])), before);
}

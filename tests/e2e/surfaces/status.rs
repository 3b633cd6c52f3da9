use presence_tests::{Machine, Ran, World, eventually};
use serde_json::json;

use super::{HOSTILE, colliding_team};

/// It gives up quickly, so on a busy machine a run may print nothing.
#[track_caller]
fn prints(machine: &Machine, arguments: &[&str], line: &str) {
    eventually(
        line,
        || machine.ok(&[&["status"], arguments].concat()),
        |seen| seen == line,
    );
}

#[track_caller]
fn is_silent(ran: Ran) {
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(0), "", ""));
}

#[test]
fn it_counts_the_room_and_prints_no_text_of_a_peer() {
    let world = World::default();
    let [desk, laptop] = colliding_team(&world);
    laptop.ok(&["announce", HOSTILE, "--session", "s1", "--state", "blocked"]);
    let line = "1 here, 1 elsewhere, 1 blocked, 1 collision\n";
    prints(&desk, &[], line);

    let json = eventually(
        "it answers",
        || desk.json(&["status"]),
        |json| !json.is_null(),
    );
    let counts = json!({"here": 1, "elsewhere": 1, "needs_input": 0, "blocked": 1, "overlaps": 1, "collisions": 1, "warnings": 0});
    counts
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, count)| assert_eq!(json[name], *count, "{name}"));

    let mut elsewhere = desk.at(world.path(""));
    elsewhere.set("PATH", "/no/git/here");
    prints(&elsewhere, &[desk.repo.join("src").to_str().unwrap()], line);

    // The checkout counts by itself once it holds work that neither of its two sessions has named.
    laptop.announce("s2", "Review");
    prints(&desk, &[], &line.replace("1 elsewhere", "2 elsewhere"));
    laptop.write("unnamed.txt", "new\n");
    prints(&desk, &[], &line.replace("1 elsewhere", "3 elsewhere"));
}

#[test]
fn it_is_silent_outside_a_room_and_starts_no_daemon() {
    let world = World::default();
    let desk = world.machine("desk");
    is_silent(desk.run(&["status"]));
    assert!(!desk.home.exists());

    desk.up(&[]);
    prints(&desk, &[], "no sessions\n");
    is_silent(desk.run(&["status", "../../seed"]));
    is_silent(desk.run(&["status", "/"]));
    assert_eq!(desk.ok(&["status", "/", "--json"]), "null\n");

    desk.stop_daemon();
    is_silent(desk.run(&["status"]));
    assert_eq!(desk.daemon_pid(), None);

    desk.ok(&["down"]);
    is_silent(desk.run(&["status"]));
}

#[test]
#[cfg(unix)]
fn it_gives_up_on_a_hung_daemon() {
    let desk = World::default().machine("desk");
    desk.up(&[]);
    let daemon = desk.daemon_pid().unwrap();
    presence_tests::signal(daemon, "STOP");
    let ran = desk.run(&["status"]);
    presence_tests::signal(daemon, "CONT");
    is_silent(ran);
    prints(&desk, &[], "no sessions\n");
}

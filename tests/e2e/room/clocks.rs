//! Wrong clocks, and days that pass, by way of libfaketime.

use presence_tests::{Machine, Ran, World, tasks};

use super::support::{Published, identity_of, member, publish_task};

/// Restarts the machine with its clock at an offset such as `-1h`.
fn set_clock(machine: &mut Machine, offset: &str) {
    machine.stop_daemon();
    let library = Ran::of(machine.world.command("faketime").args([
        "-m",
        "-f",
        "+0",
        "printenv",
        "LD_PRELOAD",
    ]));
    machine.set("LD_PRELOAD", library.ok().trim());
    machine.set("FAKETIME", offset);
    machine.set("FAKETIME_DONT_FAKE_MONOTONIC", 1);
    machine.set("NO_FAKE_STAT", 1);
}

#[test]
#[ignore = "needs faketime"]
fn a_peer_with_a_wrong_clock_is_seen_while_it_publishes_and_gone_after_it_stops() {
    let world = World::default();
    let mut desk = world.machine("desk");
    desk.up(&[]);
    for (label, offset) in [("ahead", "+1h"), ("behind", "-1h")] {
        let mut peer = world.machine(label);
        set_clock(&mut peer, offset);
        peer.up(&[]);
        publish_task(&peer, &format!("at {offset}"));
    }
    let list = desk.refreshed();
    assert_eq!(tasks(&list), ["at +1h", "at -1h"]);
    let ages = list["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|session| session["age_secs"].as_u64());
    assert!(ages.max().unwrap() < Some(600), "{list:#}");

    set_clock(&mut desk, "+16m");
    assert_eq!(tasks(&desk.refreshed()), [""; 0]);
    assert_eq!(tasks(&desk.json(&["list", "--all"])).len(), 2);
}

#[test]
#[ignore = "needs faketime"]
fn a_week_of_silence_ends_a_membership_until_the_machine_returns() {
    let world = World::default();
    let [mut desk, mut laptop] = world.team(["desk", "laptop"], &["--sealed"]);
    laptop.stop_daemon();
    let reader = identity_of(&laptop);
    let old_key = Published::at(&world, "desk").key_for(&reader).unwrap();

    set_clock(&mut desk, "+6d");
    desk.sync();
    assert_eq!(member(&desk, "laptop")["standing"], "member");
    set_clock(&mut desk, "+8d");
    publish_task(&desk, "a week later");
    assert_eq!(member(&desk, "laptop")["standing"], "lapsed");
    let later = Published::at(&world, "desk");
    assert_eq!(
        (later.key_for(&reader), later.read_with(&old_key)),
        (None, None)
    );

    set_clock(&mut laptop, "+8d");
    laptop.sync();
    desk.sync();
    assert_eq!(tasks(&laptop.refreshed()), ["a week later"]);
}

#[test]
#[ignore = "needs faketime"]
fn a_message_arrives_although_its_author_has_lapsed_meanwhile() {
    let world = World::default();
    let [mut desk, laptop] = world.team(["desk", "laptop"], &["--sealed"]);
    desk.sync();
    desk.stop_daemon();
    laptop.sync();
    laptop.ok(&["post", "say", "Back in January"]);
    laptop.ok(&["publish"]);
    laptop.stop_daemon();
    set_clock(&mut desk, "+8d");
    desk.sync();
    assert_eq!(member(&desk, "laptop")["standing"], "lapsed");
    assert_eq!(
        desk.json(&["board"])["entries"][0]["text"],
        "Back in January"
    );
}

//! A newcomer is told where the team is, and which relay it uses.

use presence_tests::{Machine, Relay, World};
use serde_json::json;

use super::support::{all_objects, copy_remote, paste};

fn clone_of_a_fork(world: &World, fork: &str, label: &str) -> Machine {
    let machine = world.machine_cloning(label, &[fork]);
    machine.git(&["remote", "add", "upstream", world.remote.to_str().unwrap()]);
    machine
}

/// `up`, `list` and `doctor` all say it, once. Returns what `up` said.
#[track_caller]
fn is_told(machine: &Machine, phrase: &str) -> String {
    let said = [
        machine.run(&["up"]).stderr,
        machine.run(&["list"]).stderr,
        machine.ok(&["doctor"]),
    ];
    assert!(
        said.iter().all(|said| said.matches(phrase).count() == 1),
        "{said:#?}"
    );
    said[0].clone()
}

#[test]
fn alone_in_a_fork_a_machine_is_pointed_to_upstream_until_it_chooses() {
    for (remedy, refs) in [
        ("presence up --remote upstream", &["desk"][..]),
        ("presence up --remote origin", &[]),
    ] {
        let world = World::default();
        let desk = clone_of_a_fork(&world, &copy_remote(&world, "fork.git"), "desk");
        paste(&desk, &is_told(&desk, "looks like a fork of"), remedy);
        desk.stop_daemon();
        assert_eq!(desk.refreshed()["warnings"], json!([]));
        assert_eq!(world.presence_refs(), refs);
    }
}

#[test]
fn a_team_that_meets_in_its_fork_hears_nothing_of_upstream() {
    let world = World::default();
    let fork = copy_remote(&world, "fork.git");
    let [desk, laptop] = ["desk", "laptop"].map(|label| clone_of_a_fork(&world, &fork, label));
    desk.up(&[]);
    assert_eq!(laptop.run(&["up"]).stderr, "");
    assert_eq!(desk.refreshed()["warnings"], json!([]));
}

#[test]
fn a_newcomer_is_told_of_its_teammates_relay_until_it_uses_or_declines_it() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, laptop, offline] = ["desk", "laptop", "offline"].map(|label| world.machine(label));
    desk.up(&["--open", "--relay", &relay.url, "--no-direct"]);
    desk.announce("s", "live");
    paste(
        &offline,
        &is_told(&offline, "desk uses the relay"),
        "presence up --no-relay",
    );
    assert_eq!(offline.refreshed()["warnings"], json!([]));
    paste(
        &laptop,
        &is_told(&laptop, "desk uses the relay"),
        "presence up --relay",
    );
    laptop.sees_via("live", "relay");
    assert_eq!(laptop.list()["warnings"], json!([]));
}

#[test]
fn only_members_learn_the_relay_of_a_sealed_machine() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, laptop] = ["desk", "laptop"].map(|label| world.machine(label));
    desk.up(&["--relay", &relay.url, "--no-direct"]);
    desk.stop_daemon();
    is_told(&laptop, "desk uses a relay");
    desk.sync();
    is_told(&laptop, &format!("`presence up --relay {}`", relay.url));
    assert!(!all_objects(&world).contains(relay.address()));
}

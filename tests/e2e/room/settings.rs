//! Which setting wins: the environment, then flags, then `.presence.toml`, then the user's file.

use presence_tests::{Machine, Relay, World, eventually};
use serde_json::{Value, json};

use super::support::{all_objects, publish_task};

fn room(machine: &Machine, flags: &[&str]) -> Value {
    machine.json(&[&["up"], flags].concat())["list"]["room"].take()
}

#[test]
fn a_flag_outranks_the_committed_file_which_outranks_the_users() {
    let world = World::default();
    let [users, committed, flagged] = [(); 3].map(|()| Relay::start(&world));
    let desk = world.machine("desk");
    let links = |flags: &[&str]| {
        let room = room(&desk, flags);
        json!([room["relays"][0]["url"], room["direct"]])
    };
    assert_eq!(links(&[]), json!([null, false]));
    desk.write_config(&format!("relay = '{}'", users.url));
    assert_eq!(links(&[]), json!([users.url, true]));
    desk.write(
        ".presence.toml",
        format!("relays = ['{}']\ndirect = false", committed.url),
    );
    assert_eq!(links(&[]), json!([committed.url, false]));
    assert_eq!(
        links(&["--relay", &flagged.url, "--direct"]),
        json!([flagged.url, true])
    );
    desk.stop_daemon();
    assert_eq!(
        links(&[]),
        json!([flagged.url, true]),
        "flags are remembered"
    );
    assert_eq!(links(&["--no-relay", "--no-direct"]), json!([null, false]));
}

#[test]
fn a_relay_token_is_remembered_for_its_room_alone() {
    let (world, other_world) = (World::default(), World::default());
    std::fs::write(world.path("tokens"), "the-token-of-this-team\n").unwrap();
    let relay = Relay::with(
        &world,
        &["--listen", "127.0.0.1:0", "--token-file", "tokens"],
    );
    let desk = world.machine("desk");
    let mut with_token = desk.at(&desk.repo);
    with_token.set("PRESENCE_RELAY_TOKEN", "the-token-of-this-team");
    with_token.up(&["--relay", &relay.url]);
    desk.write_config("relay_token = 'outranked'");
    assert_eq!(room(&desk, &[])["relays"][0]["state"], "linked");

    // The daemon inherits the variables of whichever command starts it.
    desk.stop_daemon();
    desk.git(&[
        "clone",
        "-q",
        other_world.remote.to_str().unwrap(),
        "../other",
    ]);
    let mut other = desk.at(desk.repo.with_file_name("other"));
    other.set("PRESENCE_RELAY_TOKEN", "the-token-of-another-team");
    other.up(&[]);
    eventually(
        "it is linked",
        || desk.list(),
        |list| list["room"]["relays"][0]["state"] == "linked",
    );
}

#[test]
fn the_label_comes_from_the_highest_source_that_has_one() {
    let mut desk = World::default().machine("");
    let label = |desk: &Machine| room(desk, &[])["machine"].take();
    desk.write(
        "../.config/harnery/machine",
        "\u{feff}# this machine\r\n\r\n  Harnery File \r\n",
    );
    assert_eq!(label(&desk), "harnery-file");
    desk.write("../.config/harnery/machine", b"\xff\xfea\0");
    desk.run(&["up"])
        .fails_with(&["harnery/machine", "Save it as UTF-8"]);
    desk.write_config("machine = 'config'");
    assert_eq!(label(&desk), "config");
    desk.set("HARNERY_MACHINE", "harnery-variable");
    assert_eq!(label(&desk), "harnery-variable");
    desk.set("PRESENCE_MACHINE", "variable");
    assert_eq!(label(&desk), "variable");
}

#[test]
fn a_committed_file_starts_nothing_and_its_relay_waits_for_up() {
    let world = World::default();
    let relay = Relay::start(&world);
    let desk = world.machine("desk");
    desk.write(".presence.toml", "direct = true");
    publish_task(&desk, "private");
    assert!(world.presence_refs().is_empty());

    desk.up(&[]);
    desk.write(".presence.toml", format!("relay = '{}'", relay.url));
    desk.stop_daemon();
    assert_eq!(desk.list()["room"]["relays"], json!([]));
    assert_eq!(room(&desk, &[])["relays"][0]["state"], "linked");
}

#[test]
fn a_file_that_no_longer_opens_takes_effect_at_once() {
    for (file, settings) in [
        (".presence.toml", "sealed = true"),
        ("../home/config.toml", ""),
    ] {
        let world = World::default();
        let desk = world.machine("desk");
        desk.write_config("sealed = false");
        assert_eq!(room(&desk, &[])["visibility"], "open");
        desk.write(file, settings);
        eventually(
            "it is sealed",
            || desk.list(),
            |list| list["room"]["visibility"] == "sealed",
        );
        publish_task(&desk, "canary");
        assert!(!all_objects(&world).contains("canary"));
    }
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let desk = World::default().machine("desk");
    desk.write_config("sealed = false");
    desk.write(
        ".presence.toml",
        "\u{feff}# ours\r\n\tsealed=true \r\n\r\ndirect = true",
    );
    let room = room(&desk, &[]);
    assert_eq!(
        (&room["visibility"], &room["direct"]),
        (&json!("sealed"), &json!(true))
    );
}

#[test]
fn harnerys_off_switches_are_ours_too() {
    let world = World::default();
    let mut desk = world.machine("desk");
    desk.write(
        ".harnery/config.jsonc",
        "{ // not here\n \"presence\": {\"enabled\": false}, }",
    );
    desk.run(&["up"])
        .fails_with(&["switched off", ".harnery/config.jsonc"]);
    desk.set("HARNERY_PRESENCE", 0);
    desk.run(&["up"])
        .fails_with(&["switched off", "HARNERY_PRESENCE"]);
    assert_eq!(desk.json(&["publish"])["status"], "skipped");
    assert!(world.presence_refs().is_empty());
}

#[test]
fn a_remembered_flag_says_that_it_outranks_the_file_until_it_is_reset() {
    let desk = World::default().machine("desk");
    desk.write(".presence.toml", "direct = true");
    assert_eq!(desk.run(&["up", "--no-direct"]).stderr, "");
    assert!(
        desk.run(&["up"])
            .stderr
            .contains("`direct` in the settings is ignored")
    );
    assert_eq!(desk.list()["room"]["direct"], false);
    assert_eq!(desk.run(&["up", "--reset"]).stderr, "");
    assert_eq!(desk.list()["room"]["direct"], true);
}

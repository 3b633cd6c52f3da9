//! What has been kept private stays so, whatever branch, settings or teammates do next.

use presence_proto::record::Slot;
use presence_tests::{Machine, Relay, World};
use serde_json::json;

use super::support::{Published, all_objects, member, publish_task, write_task};

fn visibility(machine: &Machine) -> serde_json::Value {
    machine.list()["room"]["visibility"].take()
}

fn commit_settings(machine: &Machine, settings: &str) {
    machine.write(".presence.toml", settings);
    machine.git(&["add", ".presence.toml"]);
    machine.git(&["commit", "-qm", "Settings"]);
}

#[test]
fn an_exclude_pattern_outlives_its_branch_until_the_next_up() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.git(&["branch", "old"]);
    commit_settings(&desk, "exclude = ['secrets/']");
    desk.write("secrets/canary.md", "x");
    desk.up(&["--open"]);

    desk.git(&["switch", "-q", "old"]);
    for file in ["before-restart.md", "after-restart.md"] {
        desk.write(file, "x");
        desk.sees_session("the edit is listed", |session| {
            session["files"].to_string().contains(file)
        });
        desk.ok(&["announce", "a task", "--file", "secrets/canary.md"]);
        desk.sync();
        desk.kill_daemon();
    }
    let objects = all_objects(&world);
    assert!(objects.contains("after-restart.md") && !objects.contains("canary"));

    let said = desk.run(&["up"]).stderr;
    assert!(
        said.contains("excludes \"secrets/\" any more") && said.contains("config.toml"),
        "{said}"
    );
    desk.sees_session("it is listed", |session| {
        session["files"].to_string().contains("canary")
    });
}

#[test]
fn a_committed_request_to_seal_warns_whoever_chose_open_and_does_not_spread() {
    let world = World::default();
    let [desk, laptop] = ["desk", "laptop"].map(|label| world.machine(label));
    laptop.write_config("sealed = false");
    laptop.up(&[]);
    commit_settings(&desk, "sealed = true");
    desk.up(&["--open"]);
    desk.warns("the settings say `sealed = true`, but this machine joined with --open");
    laptop.sync();
    assert_eq!([visibility(&desk), visibility(&laptop)], ["open", "open"]);
}

#[test]
fn nothing_public_is_pushed_while_the_settings_do_not_parse() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &["--open"]);
    desk.write(".presence.toml", "<<<<<<< HEAD\nsealed = true");
    desk.warns("only members see this machine's sessions");
    desk.ok(&["post", "say", "canary message"]);
    publish_task(&desk, "canary task");
    assert!(!all_objects(&world).contains("canary"));
    laptop.ok(&["fetch"]);
    laptop.sees("canary task");

    desk.write(".presence.toml", "");
    publish_task(&desk, "public again");
    assert!(Published::at(&world, "desk").slot(Slot::Public).is_some());
    assert!(!all_objects(&world).contains("canary message"));
}

#[test]
fn a_relay_that_the_repository_names_gets_the_token_once_it_shows_that_it_knows_it() {
    let world = World::default();
    std::fs::write(world.path("tokens"), "the-token-of-this-team\n").unwrap();
    let relay = Relay::with(
        &world,
        &["--listen", "127.0.0.1:0", "--token-file", "tokens"],
    );
    let desk = world.machine("desk");
    desk.write_config("relay_token = 'the-token-of-this-team'");
    desk.write(".presence.toml", format!("relay = '{}'", relay.url));
    let list = desk.json(&["up"])["list"].take();
    assert_eq!(list["room"]["relays"][0]["state"], "linked");
    assert_eq!(list["warnings"], json!([]));
}

#[test]
fn a_committed_file_cannot_turn_on_direct_links_that_the_user_turned_off() {
    let desk = World::default().machine("desk");
    desk.write_config("direct = false");
    desk.write(".presence.toml", "direct = true");
    assert_eq!(desk.json(&["up"])["list"]["room"]["direct"], false);
}

#[test]
fn a_ref_that_imitates_a_members_name_is_not_listed_and_can_be_forgotten() {
    let world = World::default();
    let [desk, _laptop] = world.team(["desk", "laptop"], &[]);
    write_task(&world, "laptop\u{200b}", "an imitation");
    let list = desk.refreshed();
    assert_eq!(
        (
            list["machines"].as_array().unwrap().len(),
            &list["sessions"]
        ),
        (1, &json!([]))
    );
    assert!(
        list["warnings"]
            .to_string()
            .contains("`presence forget laptop%E2%80%8B`"),
        "{list:#}"
    );
    assert_eq!(member(&desk, "laptop%E2%80%8B")["standing"], "unreadable");
    desk.ok(&["forget", "laptop%E2%80%8B"]);
    assert_eq!(world.presence_refs(), ["desk", "laptop"]);
}

#[test]
fn a_private_message_to_a_changed_key_is_warned_of() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &[]);
    let post = || {
        desk.json(&["post", "say", "hello", "--to", "@laptop", "--private"])["warnings"].to_string()
    };
    assert_eq!(post(), "[]");
    laptop.stop_daemon();
    world.delete_ref("laptop");
    let successor = world.machine("laptop");
    successor.up(&[]);
    desk.ok(&["fetch"]);
    assert!(post().contains("the key of laptop has changed"));
}

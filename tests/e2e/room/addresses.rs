//! A machine keeps one name and one key in a repository, whatever address leads there.

use std::fs;

use presence_tests::{HttpRemote, Machine, Policy, World, tasks};
use serde_json::json;

use super::support::{copy_remote, fake_ssh, member, paste, publish_task, script, seen_at};

fn second_clone(machine: &Machine, url: &str) -> Machine {
    machine.git(&["clone", "-q", ".", "../second"]);
    let second = machine.at(machine.repo.with_file_name("second"));
    second.git(&["remote", "set-url", "origin", url]);
    second
}

fn rename_remote(world: &World) -> World {
    fs::rename(&world.remote, world.path("renamed.git")).unwrap();
    seen_at(world, world.path("renamed.git").to_str().unwrap())
}

#[test]
fn a_clone_that_follows_a_rename_keeps_its_name_key_and_messages() {
    for commands_between in [&[][..], &["list", "node stop", "list"]] {
        let world = World::default();
        let desk = world.machine("desk");
        desk.up(&["--sealed"]);
        desk.ok(&["post", "say", "Before the rename"]);
        let key = member(&desk, "desk")["key"].clone();
        let renamed = rename_remote(&world);
        desk.git(&[
            "remote",
            "set-url",
            "origin",
            renamed.remote.to_str().unwrap(),
        ]);
        commands_between
            .iter()
            .for_each(|it| _ = desk.ok(&Vec::from_iter(it.split(' '))));

        assert!(desk.up(&[]).contains("renamed.git, with no other machine"));
        desk.stop_daemon();
        assert_eq!(
            (renamed.presence_refs(), &member(&desk, "desk")["key"]),
            (vec!["desk".into()], &key)
        );
        assert_eq!(
            desk.json(&["board"])["entries"][0]["text"],
            "Before the rename"
        );
        assert_eq!(desk.refreshed()["warnings"], json!([]));

        // Another repository takes the old name.
        world.git(
            &world.path(""),
            &["clone", "-q", "--bare", "seed", "remote.git"],
        );
        let second = second_clone(&desk, world.remote.to_str().unwrap());
        assert_eq!(second.list()["room"]["up"], false);
        second.up(&[]);
        assert_eq!(
            (world.presence_refs(), &second.json(&["board"])["entries"]),
            (vec!["desk".into()], &json!([]))
        );
        assert_ne!(member(&second, "desk")["key"], key);
    }
}

#[test]
fn a_fresh_clone_of_a_renamed_remote_takes_the_place_of_the_machines_old_self() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&[]);
    let renamed = rename_remote(&world);
    second_clone(&desk, renamed.remote.to_str().unwrap()).up(&[]);
    assert_eq!(renamed.presence_refs(), ["desk"]);
}

#[test]
fn two_addresses_that_both_work_share_a_room() {
    let world = World::default();
    let (desk, web) = (
        world.machine("desk"),
        HttpRemote::serve(&world, Policy::Private),
    );
    desk.up(&[]);
    desk.announce("first", "by path");
    let second = second_clone(&desk, &web.url_with_password());
    second.up(&[]);
    desk.stop_daemon();
    publish_task(&second, "by HTTP");
    assert_eq!(world.presence_refs(), ["desk"]);
    assert_eq!(tasks(&desk.list()), ["by HTTP", "by path"]);
}

#[test]
fn a_clone_by_an_ssh_port_is_in_the_room_of_the_web_address_without_being_told() {
    let world = World::default();
    let web = HttpRemote::serve(&world, Policy::Private);
    let mut desk = world.machine_cloning("desk", &[&web.url_with_password()]);
    desk.set("GIT_SSH_COMMAND", script(world.path("ssh"), "exit 255"));
    desk.up(&[]);
    let second = second_clone(&desk, "ssh://git@127.0.0.1:2222/remote.git");
    publish_task(&second, "by ssh");
    assert_eq!(
        (world.presence_refs(), tasks(&desk.list())),
        (vec!["desk".into()], vec!["by ssh"])
    );
}

#[test]
fn a_copy_of_our_ref_in_another_repository_gets_neither_our_key_nor_our_messages() {
    for is_original_away in [false, true] {
        let world = World::default();
        let desk = world.machine("desk");
        desk.up(&[]);
        desk.ok(&["post", "say", "For the team"]);
        desk.sync();
        let (key, copy) = (
            member(&desk, "desk")["key"].clone(),
            copy_remote(&world, "copy.git"),
        );
        if is_original_away {
            world.take_remote_away();
        }
        let second = second_clone(&desk, &copy);
        second.up(&[]);
        assert_eq!(seen_at(&world, &copy).presence_refs(), ["desk"]);
        assert_ne!(member(&second, "desk")["key"], key);
        assert_eq!(second.json(&["board"])["entries"], json!([]));
    }
}

#[test]
fn a_clone_that_pushes_to_a_fork_is_told_so_and_leaves_nothing_there() {
    for (has_joined, fork) in [(false, "fork.git"), (true, "fork.git"), (false, "no_push")] {
        let world = World::default();
        let (desk, forked) = (
            world.machine("desk"),
            seen_at(&world, &copy_remote(&world, "fork.git")),
        );
        if has_joined {
            desk.up(&[]);
        }
        desk.git(&[
            "remote",
            "set-url",
            "--push",
            "origin",
            world.path(fork).to_str().unwrap(),
        ]);
        let said = desk.run(&["up"]).stderr;
        assert!(
            said.lines().count() == 1 && said.contains("but pushes to") && said.contains(fork),
            "{said}"
        );
        assert!(desk.run(&["doctor"]).stdout.contains("but pushes to"));
        paste(&desk, &said, "presence up --remote");
        desk.up(&["--open"]);
        desk.stop_daemon();
        publish_task(&desk, "with the team");
        assert_eq!(
            world.message_of("desk")["agents"][0]["task"],
            "with the team"
        );
        assert_eq!(forked.presence_refs(), [""; 0]);
    }
}

#[test]
fn a_push_address_that_only_looks_like_another_repository_works() {
    let world = World::default();
    let mut desk = world.machine("desk");
    desk.set("GIT_SSH_COMMAND", fake_ssh(&world, "true"));
    desk.git(&[
        "remote",
        "set-url",
        "--push",
        "origin",
        "git@git.invalid:remote.git",
    ]);
    desk.up(&[]);
    assert_eq!(
        (world.presence_refs(), &desk.list()["warnings"]),
        (vec!["desk".into()], &json!([]))
    );
}

//! One name and one key for each machine, whatever happens to labels and disks.

use std::fs;

use presence_tests::{Machine, Ran, World, binary, eventually, tasks};
use serde_json::json;

use super::support::{copy_folder, member, publish_task, write_task};

#[test]
fn labels_that_reduce_to_one_ref_name_are_both_seen() {
    let world = World::default();
    let [first, second] = ["büro", "bäro"].map(|label| world.machine(label));
    first.up(&[]);
    assert!(second.up(&[]).contains("another machine is using b-ro"));
    publish_task(&first, "first");
    publish_task(&second, "second");
    first.sync();
    second.sync();

    let name = second.list()["machine"].clone();
    assert_eq!(json!(world.presence_refs()), json!(["b-ro", name]));
    assert_eq!(first.sees("second")["machine"], name);
    assert_eq!(second.sees("first")["machine"], "b-ro");
    second.stop_daemon();
    assert_eq!(second.list()["machine"], name);
}

#[test]
fn machines_that_race_for_one_name_both_get_one() {
    let world = World::default();
    let twins = [(); 3].map(|()| world.machine("localhost"));
    std::thread::scope(|scope| {
        twins
            .iter()
            .for_each(|twin| _ = scope.spawn(|| twin.up(&[])))
    });
    assert_eq!(world.presence_refs().len(), 3);
}

#[test]
fn a_live_harnery_keeps_its_ref() {
    let world = World::default();
    write_task(&world, "desk", "Harnery's");
    let theirs = world.commit_of("desk");
    let desk = world.machine("desk");
    desk.up(&[]);
    assert_eq!(
        (world.commit_of("desk"), world.presence_refs().len()),
        (theirs, 2)
    );
    assert_eq!(tasks(&desk.list()), ["Harnery's"]);
}

#[test]
fn clones_and_worktrees_on_one_machine_share_one_ref() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&["--open"]);
    desk.git(&[
        "clone",
        "-q",
        &format!("file://{}", world.remote.display()),
        "../clone",
    ]);
    desk.git(&["worktree", "add", "-q", "../linked"]);
    let places = ["clone", "linked", "repo"]
        .map(|folder| (folder, desk.at(desk.repo.with_file_name(folder))));
    places
        .iter()
        .for_each(|(folder, there)| _ = there.announce(folder, folder));
    desk.sync();
    assert_eq!(world.presence_refs(), ["desk"]);
    assert_eq!(
        tasks(&world.machine("laptop").list()),
        ["clone", "linked", "repo"]
    );
}

#[test]
fn a_new_label_moves_the_ref_and_keeps_the_key() {
    let world = World::default();
    let [mut desk, laptop] = world.team(["desk", "laptop"], &["--sealed"]);
    let key = member(&laptop, "desk")["key"].clone();
    desk.set("PRESENCE_MACHINE", "studio");
    desk.up(&[]);
    publish_task(&desk, "renamed");
    eventually(
        "the old ref is gone",
        || world.presence_refs(),
        |names| names == &["laptop", "studio"],
    );
    assert_eq!(laptop.refreshed()["sessions"][0]["machine"], "studio");
    assert_eq!(member(&laptop, "studio")["key"], key);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_changed_host_name_changes_neither_label_nor_key() {
    let world = World::default();
    let mut desk = world.machine("");
    desk.environment.remove("PRESENCE_MACHINE");
    let seen = ["Adas-Mac.local", "dhcp-10-0-0-7"].map(|host| {
        let mut up = desk.command("unshare");
        up.args(["-ru", "sh", "-c", r#"hostname "$1" && exec "$0" up"#])
            .arg(binary("presence"))
            .arg(host);
        Ran::of(&mut up).ok();
        let key = member(&desk, "adas-mac")["key"].clone();
        desk.stop_daemon();
        (world.presence_refs(), key)
    });
    assert_eq!(seen[0].0, ["adas-mac"]);
    assert_eq!(seen[0], seen[1]);
}

#[test]
fn peers_accept_changes_from_state_that_was_restored_from_a_backup() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &["--sealed"]);
    let (key, backup) = (member(&desk, "laptop")["key"].clone(), world.path("backup"));
    laptop.stop_daemon();
    copy_folder(&world, &laptop.home, &backup);
    publish_task(&laptop, "after the backup");
    assert_eq!(tasks(&desk.refreshed()), ["after the backup"]);

    laptop.stop_daemon();
    fs::remove_dir_all(&laptop.home).unwrap();
    fs::rename(backup, &laptop.home).unwrap();
    publish_task(&laptop, "after the restore");
    assert_eq!(tasks(&desk.refreshed()), ["after the restore"]);
    assert_eq!(member(&desk, "laptop")["key"], key);
}

#[test]
fn copies_of_a_disk_image_part_ways() {
    let world = World::default();
    let [desk, original] = world.team(["desk", "image"], &["--sealed", "--direct"]);
    let copy = world.machine("image");
    original.stop_daemon();
    copy_folder(&world, &original.home, &copy.home);
    original.announce("s", "original");
    copy.announce("s", "copy");

    let team = [&desk, &original, &copy];
    let exchange = || {
        for machine in team {
            machine.ok(&["fetch"]);
            // May lose the race for the ref, which is how a copy finds out.
            machine.run(&["publish", "--force"]);
        }
        team.map(Machine::list)
    };
    eventually("all see both", exchange, |lists| {
        lists.iter().all(|list| tasks(list) == ["copy", "original"])
    });
    assert_eq!(world.presence_refs().len(), 3);
    desk.sees_via("original", "direct");
    desk.sees_via("copy", "direct");
}

//! The home folder: what survives, who can open it, and where it may be.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use presence_tests::{Ran, World, eventually, tasks};
use serde_json::json;

use super::support::{Published, identity_of, publish_task};

#[test]
fn sessions_keys_and_versions_survive_kill_9() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &["--sealed"]);
    publish_task(&desk, "on desk");
    publish_task(&laptop, "published");
    let before = Published::at(&world, "laptop");
    let name = laptop.announce("s", "not yet published")["name"].clone();
    laptop.kill_daemon();

    world.take_remote_away();
    assert_eq!(tasks(&laptop.list()), ["not yet published", "on desk"]);
    world.bring_remote_back();
    laptop.sync();
    desk.ok(&["fetch"]);
    assert_eq!(desk.sees("not yet published")["name"], name);
    let (after, reader) = (Published::at(&world, "laptop"), identity_of(&desk));
    assert!(after.header.version > before.header.version);
    assert_eq!(
        (after.header.author, after.key_for(&reader)),
        (before.header.author, before.key_for(&reader))
    );
}

#[test]
fn keys_log_and_socket_are_the_users_alone_whatever_the_umask() {
    let desk = World::default().machine("desk");
    Ran::of(desk.command("sh").args(["-c", "umask 0; presence up"])).ok();
    let state = desk.home.join("state");
    for name in ["", "presence.db", "presence.db-wal", "daemon.log"] {
        assert_eq!(
            fs::metadata(state.join(name)).unwrap().permissions().mode() & 0o077,
            0,
            "{name}"
        );
    }
    assert!(state.join("daemon.sock").exists());

    desk.stop_daemon();
    fs::set_permissions(&state, fs::Permissions::from_mode(0o755)).unwrap();
    desk.list();
    assert_eq!(fs::metadata(state).unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn a_long_home_and_paths_with_spaces_and_accents_work() {
    let world = World::default();
    let mut desk = world.machine("desk");
    desk.home = world
        .path(&"Zoë's très long history ".repeat(6))
        .join("home");
    desk.git(&[
        "clone",
        "-q",
        world.remote.to_str().unwrap(),
        "../mon dépôt",
    ]);
    desk.repo.set_file_name("mon dépôt");
    desk.write("à faire/é t é.md", "x");
    desk.up(&["--open"]);
    assert_eq!(
        world.machine("laptop").list()["sessions"][0]["files"],
        json!(["à faire/é t é.md"])
    );
}

#[test]
fn a_store_that_cannot_be_read_is_left_as_it_is() {
    let desk = World::default().machine("desk");
    desk.up(&[]);
    desk.stop_daemon();
    let path = desk.home.join("state/presence.db");
    rusqlite::Connection::open(&path)
        .unwrap()
        .pragma_update(None, "user_version", 999)
        .unwrap();
    desk.run(&["list"])
        .fails_with(&["presence.db", "a newer Presence wrote it", "Upgrade"]);

    let damaged = "not a database".repeat(100);
    fs::write(&path, &damaged).unwrap();
    desk.run(&["list"])
        .fails_with(&["presence.db", "is damaged", "Move it away"]);
    assert_eq!(fs::read_to_string(path).unwrap(), damaged);
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_is_reported_and_loses_nothing_that_was_stored() {
    struct Disk(World);
    impl Drop for Disk {
        fn drop(&mut self) {
            Ran::of(self.0.command("umount").args(["-l", "disk"]));
        }
    }
    let world = World::default();
    let disk = Disk(world.clone());
    fs::create_dir(world.path("disk")).unwrap();
    Ran::of(
        disk.0
            .command("mount")
            .args(["-t", "tmpfs", "-o", "size=4m", "tmpfs", "disk"]),
    )
    .ok();
    let [laptop, mut desk] = ["laptop", "desk"].map(|label| world.machine(label));
    desk.home = world.path("disk/home");
    laptop.up(&["--direct"]);
    desk.up(&["--direct"]);
    desk.announce("kept", "stored");
    laptop.sees_via("stored", "direct");
    let key = identity_of(&desk).key();

    fs::write(world.path("disk/filler"), vec![0; 4 << 20]).unwrap_err();
    let announce = || desk.run(&["announce", "on a full disk", "--session", "kept"]);
    eventually("the store is full", announce, |ran| ran.code != Some(0))
        .fails_with(&["Free some disk space"]);
    assert_eq!(tasks(&desk.list()), ["on a full disk"]);
    laptop.sees_via("on a full disk", "direct");
    desk.run(&["publish", "--force"])
        .fails_with(&["Free some disk space"]);
    desk.kill_daemon();

    fs::remove_file(world.path("disk/filler")).unwrap();
    assert_eq!(desk.list()["sessions"][0]["id"], "kept");
    publish_task(&desk, "with room again");
    laptop.sees_via("with room again", "direct");
    assert_eq!(
        (identity_of(&desk).key(), &desk.list()["warnings"]),
        (key, &json!([]))
    );
}

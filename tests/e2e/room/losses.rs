//! A daemon whose home is taken from under it, or whose store refuses to write.

use std::fs;

use presence_tests::{Machine, Relay, World, eventually, tasks};

use super::support::publish_task;

fn await_exit(machine: &Machine, pid: u32) {
    let is_running = || {
        machine
            .command("ps")
            .args(["-o", "stat=", "-p", &pid.to_string()])
            .output()
            .unwrap()
            .stdout
    };
    eventually("the daemon leaves", is_running, |state| {
        state.is_empty() || state[0] == b'Z'
    });
}

#[test]
fn a_daemon_leaves_when_its_state_folder_or_its_database_is_deleted() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, server, laptop] = world.team(
        ["desk", "server", "laptop"],
        &["--relay", &relay.url, "--no-direct"],
    );
    let pids = [&desk, &server].map(|machine| {
        machine.announce("s", "a ghost");
        machine.daemon_pid().unwrap()
    });
    eventually(
        "both are live",
        || laptop.list(),
        |list| tasks(list).len() == 2,
    );

    fs::remove_dir_all(desk.home.join("state")).unwrap();
    fs::remove_file(server.home.join("state/presence.db")).unwrap();
    // The successor starts while the old daemon is still there, and must outlive it.
    assert_eq!(desk.list()["room"]["up"], false);
    let successor = desk.daemon_pid();
    pids.into_iter().for_each(|pid| await_exit(&desk, pid));
    assert_eq!(desk.daemon_pid(), successor);
    laptop.sees_no_session("neither is live", |session| session["status"] == "live");
    assert_eq!(server.list()["room"]["up"], false);
}

#[test]
fn a_daemon_mends_the_smaller_files_of_its_home() {
    let desk = World::default().machine("desk");
    desk.up(&[]);
    publish_task(&desk, "kept");
    let (pid, state) = (desk.daemon_pid(), desk.home.join("state"));
    let files = ["daemon.sock", "daemon.pid", "up"].map(|name| state.join(name));
    files.iter().for_each(|file| fs::remove_file(file).unwrap());
    fs::remove_dir_all(state.join("git")).unwrap();
    eventually(
        "they are back",
        || files.each_ref().map(|file| file.exists()),
        |found| *found == [true; 3],
    );
    assert_eq!(desk.daemon_pid(), pid);
    desk.ok(&["publish", "--force"]);

    fs::remove_file(state.join("daemon.lock")).unwrap();
    await_exit(&desk, pid.unwrap());
    eventually("a successor runs", || desk.daemon_pid(), Option::is_some);
    assert_eq!(tasks(&desk.list()), ["kept"]);
}

#[test]
fn nothing_is_sent_while_the_machines_own_versions_cannot_be_saved() {
    let world = World::default();
    let relay = Relay::start(&world);
    let [desk, laptop] = world.team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"]);
    desk.announce("s", "before");
    laptop.sees_via("before", "relay");
    desk.sync();

    let store = rusqlite::Connection::open(desk.home.join("state/presence.db")).unwrap();
    let refusal = "CREATE TRIGGER refuse BEFORE UPDATE OF own ON rooms BEGIN SELECT RAISE(ABORT, 'refused'); END";
    store.execute_batch(refusal).unwrap();
    desk.run(&["publish", "--force"])
        .fails_with(&["cannot write to the store", "publishes nothing"]);
    let pushed = world.commit_of("desk");
    desk.announce("s", "unsaved");
    desk.run(&["publish"])
        .fails_with(&["cannot write to the store"]);
    laptop.sees_no_session("the link is closed", |session| session["status"] == "live");
    assert_eq!(
        (
            tasks(&laptop.json(&["list", "--all"])),
            world.commit_of("desk")
        ),
        (vec!["before"], pushed)
    );

    store.execute_batch("DROP TRIGGER refuse").unwrap();
    desk.sync();
    laptop.sees_via("unsaved", "relay");
}

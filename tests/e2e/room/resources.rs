//! What the daemon takes from the system, and what it leaves behind.

use presence_tests::{HttpRemote, Policy, Ran, Running, World, eventually};

#[test]
fn a_killed_daemon_takes_its_hung_git_along() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let desk = world.machine_cloning("desk", &[&remote.url_with_password()]);
    desk.up(&[]);
    remote.set_policy(Policy::Hang);
    let fetch = Running::start(&mut desk.presence(&["fetch"]));
    eventually("git hangs", || remote.hanging(), |hanging| *hanging > 0);
    // Otherwise it would start another daemon.
    drop(fetch);
    desk.kill_daemon();
    // The connection is held by a child of git, so it closes only if the whole group was ended.
    eventually(
        "git's children are gone",
        || remote.hanging(),
        |hanging| *hanging == 0,
    );
}

/// Starts more sessions than the daemon may open files, and ends them.
fn sessions_with_few_descriptors(limit: usize, sessions: usize) {
    let world = World::default();
    let desk = world.machine("desk");
    Ran::of(
        desk.command("sh")
            .args(["-c", &format!("ulimit -n {limit} && presence up")]),
    )
    .ok();
    let pid = desk.daemon_pid();
    let start = |_| {
        let session =
            Running::start(&mut desk.presence(&["run", "--", "sh", "-c", "echo; exec cat"]));
        session.line();
        session
    };
    let running: Vec<_> = (0..sessions).map(start).collect();
    let listed = || desk.list()["sessions"].as_array().unwrap().len();
    assert_eq!(listed(), sessions);
    desk.sync();
    drop(running);
    eventually("every exit is noticed", listed, |listed| *listed == 0);
    assert_eq!(desk.daemon_pid(), pid);
}

#[test]
fn sessions_may_outnumber_the_daemons_descriptors() {
    sessions_with_few_descriptors(80, 90);
}

#[test]
#[ignore = "takes minutes, and needs `ulimit -n 4096` for itself"]
fn a_thousand_sessions_fit_in_256_descriptors() {
    sessions_with_few_descriptors(256, 1000);
}

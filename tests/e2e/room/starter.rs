//! What a daemon keeps of the command that happened to start it.

#![cfg(target_os = "linux")]

use std::fs::{self, File};

use presence_tests::{Ran, World};

#[test]
fn a_lock_is_free_once_the_command_that_held_it_has_ended() {
    let desk = World::default().machine("desk");
    let lock = desk.world.path("job.lock");
    Ran::of(desk.command("flock").arg(&lock).args(["presence", "up"])).ok();
    assert!(desk.daemon_pid().is_some());
    File::open(lock).unwrap().try_lock().unwrap();
}

#[test]
fn the_users_variables_stay_and_those_that_git_set_for_one_command_do_not() {
    let mut desk = World::default().machine("desk");
    desk.set("VAULT_TOKEN", "for the credential helper");
    // If this option lasted, the remote could not be reached.
    let options = [
        "-c",
        "protocol.file.allow=never",
        "--literal-pathspecs",
        "--git-dir=.git",
    ];
    desk.git(&[&options[..], &["-c", "alias.join=!presence up", "join"]].concat());
    assert_eq!(desk.world.presence_refs(), ["desk"]);

    let kept = fs::read_to_string(format!("/proc/{}/environ", desk.daemon_pid().unwrap())).unwrap();
    assert!(
        kept.contains("VAULT_TOKEN=for the credential helper"),
        "{kept}"
    );
    for name in [
        "GIT_CONFIG_PARAMETERS",
        "GIT_LITERAL_PATHSPECS",
        "GIT_DIR",
        "GIT_PREFIX",
    ] {
        assert!(!kept.contains(name), "{kept}");
    }
}

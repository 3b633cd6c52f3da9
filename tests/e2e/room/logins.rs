//! Git's access to the remote comes and goes. `hosts` has the same with real servers and agents.

use std::fs;

use presence_tests::{HttpRemote, Machine, Policy, World, eventually};
use serde_json::json;

use super::support::{fake_ssh, paste};

fn over_ssh(world: &World, check: &str) -> Machine {
    let desk = world.machine("desk");
    desk.git(&["config", "core.sshCommand", &fake_ssh(world, check)]);
    desk.git(&["remote", "set-url", "origin", "git@git.invalid:remote.git"]);
    desk
}

#[track_caller]
fn is_pushed_unasked(desk: &Machine, task: &str) {
    desk.announce("s", task);
    eventually(
        "it is pushed",
        || desk.world.message_of("desk"),
        |it| it["agents"][0]["task"] == task,
    );
}

#[test]
fn the_ssh_agent_that_works_is_adopted_and_remembered() {
    let world = World::default();
    let check =
        r#"grep -qx "$SSH_AUTH_SOCK" "$0.key" || ! echo 'Permission denied (publickey).' >&2"#;
    let mut desk = over_ssh(&world, check);
    fs::write(world.path("ssh.key"), "first").unwrap();
    desk.set("SSH_AUTH_SOCK", "first");
    desk.up(&["--open"]);
    fs::write(world.path("ssh.key"), "second").unwrap();
    desk.run(&["fetch"])
        .fails_with(&["Permission denied", "`ssh-add`"]);
    desk.set("SSH_AUTH_SOCK", "second");
    is_pushed_unasked(&desk, "after the new login");
    desk.stop_daemon();
    desk.set("SSH_AUTH_SOCK", "keyless");
    is_pushed_unasked(&desk, "after the restart");
}

#[test]
fn a_declined_login_is_tried_again_when_the_user_is_next_active() {
    let world = World::default();
    let desk = over_ssh(
        &world,
        r#"[ ! -e "$0.locked" ] || ! echo 'signing failed: agent refused operation' >&2"#,
    );
    desk.up(&["--open"]);
    fs::write(world.path("ssh.locked"), "").unwrap();
    desk.run(&["publish", "--force"])
        .fails_with(&["did not approve the login"]);
    desk.run(&["fetch"])
        .fails_with(&["did not approve the login"]);
    fs::remove_file(world.path("ssh.locked")).unwrap();
    is_pushed_unasked(&desk, "unlocked");
}

#[test]
fn a_brief_403_passes_by_itself() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let desk = world.machine_cloning("desk", &[&remote.url_with_password()]);
    desk.up(&["--open"]);
    for command in [&["publish", "--force"][..], &["fetch"]] {
        desk.sync();
        remote.set_policy(Policy::Forbidden);
        desk.run(command)
            .fails_with(&["turns this machine away", "403"]);
        remote.set_policy(Policy::Private);
        is_pushed_unasked(&desk, command[0]);
    }
}

#[test]
fn a_clone_that_another_user_owns_works_as_soon_as_git_trusts_it() {
    let mut desk = World::default().machine("desk");
    desk.git(&[
        "config",
        "--global",
        "safe.directory",
        desk.world.remote.to_str().unwrap(),
    ]);
    desk.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", 1);
    let refused = desk.run(&["up"]);
    refused.fails_with(&["another user owns it"]);
    desk.run(&["list"]).fails_with(&["safe.directory"]);
    paste(&desk, &refused.stderr, "git config");
    desk.up(&[]);
    desk.write("README.md", "edited\n");
    desk.sees_session("the edit is listed", |session| {
        session["files"] == json!(["README.md"])
    });
}

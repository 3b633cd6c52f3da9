//! Every kind of clone works, and none is written to.

use std::fs;

use presence_tests::{HttpRemote, Machine, Policy, Running, World, eventually, tasks};

use super::support::{files_under, publish_task, script, write_task};

#[test]
fn the_users_git_folder_stays_byte_for_byte_even_if_we_are_killed_mid_sync() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    let desk = world.machine_cloning("desk", &[&remote.url_with_password()]);
    write_task(&world, "laptop", "elsewhere");
    desk.write("src/lib.rs", "changed\n");
    let before = files_under(&desk.repo.join(".git"));

    desk.up(&["--open"]);
    publish_task(&desk, "here");
    desk.sees("elsewhere");
    remote.set_policy(Policy::Hang);
    let push = Running::start(&mut desk.presence(&["publish", "--force"]));
    eventually(
        "git is under way",
        || remote.hanging(),
        |hanging| *hanging > 0,
    );
    drop(push);
    desk.kill_daemon();
    remote.set_policy(Policy::Private);
    publish_task(&desk, "after the crash");

    assert_eq!(
        world
            .message_of("desk")
            .to_string()
            .matches("after the crash")
            .count(),
        1
    );
    assert!(
        files_under(&desk.repo.join(".git")) == before,
        "something wrote to .git"
    );
}

#[test]
fn the_user_commits_pulls_and_pushes_while_we_sync() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&[]);
    std::thread::scope(|scope| {
        scope.spawn(|| (0..5).for_each(|round| publish_task(&desk, &format!("round {round}"))));
        for round in 0..5 {
            desk.write("README.md", format!("{round}\n"));
            desk.git(&["commit", "-qam", "Edit"]);
            desk.git(&["pull", "-q", "--rebase"]);
            desk.git(&["push", "-q"]);
        }
    });
    assert_eq!(
        desk.git(&["log", "--all", "--format=%s"]),
        "Edit\n".repeat(5) + "Begin"
    );
}

/// `machine` and an ordinary clone see each other. Returns the branch that the other sees.
fn meets_a_peer(machine: &Machine) -> Option<String> {
    let peer = machine.world.machine("peer");
    machine.up(&[]);
    publish_task(machine, "unusual");
    peer.up(&[]);
    publish_task(&peer, "ordinary");
    machine.sync();
    peer.ok(&["fetch"]);
    let list = machine.refreshed();
    assert_eq!(tasks(&list), ["ordinary", "unusual"]);
    assert_eq!(list["warnings"].to_string(), "[]");
    peer.sees("unusual")["branch"].as_str().map(str::to_owned)
}

#[test]
fn shallow_partial_and_sparse_clones_work() {
    let world = World::default();
    world.remote_git(&["config", "uploadpack.allowFilter", "true"], "");
    let url = format!("file://{}", world.remote.display());
    let desk = world.machine_cloning(
        "desk",
        &["--depth=1", "--filter=blob:none", "--sparse", &url],
    );
    assert_eq!(meets_a_peer(&desk).unwrap(), "main");
}

#[test]
fn a_reftable_clone_works() {
    let world = World::default();
    let desk = world.machine_cloning(
        "desk",
        &["--ref-format=reftable", world.remote.to_str().unwrap()],
    );
    assert_eq!(meets_a_peer(&desk).unwrap(), "main");
}

#[test]
fn a_sha256_repository_works() {
    let world = World::with_remote(&["--object-format=sha256"]);
    assert_eq!(meets_a_peer(&world.machine("desk")).unwrap(), "main");
}

#[test]
fn an_unborn_branch_works_even_with_another_hash_than_the_remotes() {
    let world = World::with_remote(&["--object-format=sha256"]);
    let desk = world.machine("desk");
    desk.git(&["init", "-q", "-b", "first", "../fresh"]);
    let fresh = desk.at(desk.repo.with_file_name("fresh"));
    fresh.git(&["remote", "add", "origin", world.remote.to_str().unwrap()]);
    assert_eq!(meets_a_peer(&fresh).unwrap(), "first");
}

#[test]
fn a_detached_linked_worktree_works() {
    let desk = World::default().machine("desk");
    desk.git(&["worktree", "add", "-q", "--detach", "../linked"]);
    assert_eq!(
        meets_a_peer(&desk.at(desk.repo.with_file_name("linked"))),
        None
    );
}

#[test]
fn a_submodule_works() {
    let (world, outer) = (World::default(), World::default().machine("desk"));
    outer.git(&[
        "submodule",
        "add",
        "-q",
        world.remote.to_str().unwrap(),
        "inner",
    ]);
    let mut inner = outer.at(outer.repo.join("inner"));
    inner.world = world;
    assert_eq!(meets_a_peer(&inner).unwrap(), "main");
    assert!(outer.world.presence_refs().is_empty());
}

#[test]
fn clones_see_each_other_however_they_name_the_remote() {
    let world = World::default();
    let remote = HttpRemote::serve(&world, Policy::Private);
    // Stands in for ssh and its server: it knows one alias, and runs the command here.
    let ssh = script(
        world.path("ssh"),
        &format!(
            r#"case "$*" in -G*) echo 'hostname git.invalid' ;; *) for last; do :; done; cd '{}' && exec sh -c "$last" ;; esac"#,
            world.path("").display()
        ),
    );
    let urls = [
        &remote.url_with_password(),
        "git@git.invalid:remote.git",
        "alias:remote.git",
        "short:remote",
    ];
    let team = urls.map(|url| {
        let machine = world.machine("box");
        machine.git(&["remote", "set-url", "origin", url]);
        machine.git(&["config", "core.sshCommand", &ssh]);
        machine.git(&["config", "url.git@git.invalid:.insteadOf", "short:"]);
        // With a flag, `up` does not ask the ssh host for its web site.
        machine.up(&["--open"]);
        publish_task(&machine, "work");
        machine
    });
    let lists = team.each_ref().map(Machine::refreshed);
    assert!(
        lists.iter().all(|list| tasks(list).len() == urls.len()),
        "{lists:#?}"
    );
    assert!(
        lists[1..]
            .iter()
            .all(|list| list["room"]["remote"] == "git.invalid/remote"),
        "{lists:#?}"
    );
}

#[test]
fn a_checkout_that_is_deleted_or_moved_costs_only_its_own_sessions() {
    let (world, other_world) = (World::default(), World::default());
    let desk = world.machine("desk");
    desk.git(&[
        "clone",
        "-q",
        other_world.remote.to_str().unwrap(),
        "../other",
    ]);
    let other = desk.at(desk.repo.with_file_name("other"));
    desk.up(&["--open"]);
    other.up(&["--open"]);
    publish_task(&desk, "before the move");
    let key = desk.json(&["members"])["members"][0]["key"].clone();

    let moved = desk.at(desk.repo.with_file_name("moved"));
    fs::rename(&desk.repo, &moved.repo).unwrap();
    publish_task(&moved, "after the move");
    assert_eq!(
        world.message_of("desk")["agents"][0]["task"],
        "after the move"
    );
    assert_eq!(moved.json(&["members"])["members"][0]["key"], key);

    fs::remove_dir_all(&moved.repo).unwrap();
    publish_task(&other, "goes on");
    assert_eq!(
        other_world.message_of("desk")["agents"][0]["task"],
        "goes on"
    );
    other.stop_daemon();
    assert_eq!(tasks(&other.list()), ["goes on"]);
}

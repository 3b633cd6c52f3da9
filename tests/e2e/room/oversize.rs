//! A ref that is too large to fetch, or whose name is not text, holds up no other and can be forgotten.

use std::fs;

use presence_tests::{HttpRemote, Machine, Policy, Ran, World, eventually, tasks};
use serde_json::json;

use super::support::{files_under, publish_task, script, write_task};

const MEBIBYTE: usize = 1 << 20;

/// Runs shell lines in the remote. `point NAME` commits the blobs whose ids it reads to that ref.
///
/// `store` writes a blob straight into a pack, which git then sends as it is. A loose object would be
/// compressed anew for every fetch.
fn on_remote(world: &World, lines: &str) {
    let functions = r#"set -e
        store() { cat >../blob; git -c core.bigFileThreshold=1 -c core.compression="$1" hash-object -w ../blob; }
        noise() { head -c "$1" /dev/urandom | store 0; }
        commit() { git commit-tree -m large "$@" "$(awk '{ print "100644 blob " $1 "\tfile" NR }' | git mktree)"; }
        point() { git update-ref "refs/harnery/presence/$1" "$(commit)"; }"#;
    Ran::of(
        world
            .command("sh")
            .current_dir(&world.remote)
            .args(["-c", &format!("{functions}\n{lines}")]),
    )
    .ok();
}

/// Has the remote run `lines` before it sends a pack. The request is in the file `$request`.
fn before_each_pack(world: &World, lines: &str) {
    let body = format!("request=\"$0.$$\"; cat >\"$request\"\n{lines}\nexec \"$@\" <\"$request\"");
    let hook = script(world.path("hook/pack"), &body);
    world.git(
        &world.remote,
        &["config", "--global", "uploadpack.packObjectsHook", &hook],
    );
}

/// Has the remote note each connection for a fetch, and take its settings from the world's.
fn log_connections(machine: &Machine) {
    let config = machine.world.path("gitconfig");
    let body = format!(
        "echo >>\"$0.log\"; GIT_CONFIG_GLOBAL={} exec git upload-pack \"$@\"",
        config.display()
    );
    machine.git(&[
        "config",
        "remote.origin.uploadpack",
        &script(machine.world.path("upload"), &body),
    ]);
}

fn times_sent(world: &World, commit: &str) -> usize {
    files_under(&world.path("hook"))
        .values()
        .filter(|request| String::from_utf8_lossy(request).contains(commit))
        .count()
}

fn too_large(machine: &Machine) -> usize {
    let members = machine.json(&["members"]);
    members["members"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|member| member["standing"] == "unreadable")
        .count()
}

#[test]
fn every_kind_of_oversize_ref_is_named_on_a_host_without_filters() {
    every_kind_is_named_and_the_others_arrive("false");
}

#[test]
fn every_kind_of_oversize_ref_is_named_on_a_host_with_filters() {
    every_kind_is_named_and_the_others_arrive("true");
}

fn every_kind_is_named_and_the_others_arrive(allows_filters: &str) {
    let world = World::default();
    world.remote_git(&["config", "uploadpack.allowFilter", allows_filters], "");
    world.remote_git(&["config", "pack.window", "0"], "");
    let remote = HttpRemote::serve(&world, Policy::Private);
    let desk = world.machine_cloning(
        "desk",
        &["-c", "http.postBuffer=500m", &remote.url_with_password()],
    );
    let laptop = world.machine("laptop");
    desk.up(&[]);
    laptop.up(&[]);
    publish_task(&laptop, "ours");
    laptop.stop_daemon();
    write_task(&world, "studio", "Harnery's");
    on_remote(
        &world,
        r#"noise 20000000 | point blob
            head -c 80000000 /dev/zero | store 1 | point zeros
            for n in $(seq 12); do noise 500000; done | point tree
            tip=main; for n in $(seq 12); do tip=$(noise 500000 | commit -p $tip); done
            git update-ref refs/harnery/presence/history $tip"#,
    );

    let is_settled = |list: &serde_json::Value| list["warnings"].as_array().unwrap().len() == 4;
    let list = eventually("four refs are named", || desk.refreshed(), is_settled);
    for (warning, name) in list["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .zip(["blob", "history", "tree", "zeros"])
    {
        let warning = warning.as_str().unwrap();
        assert!(
            warning.starts_with(&format!("the ref {name} is ignored")) && warning.contains("large"),
            "{warning}"
        );
    }
    eventually(
        "the others arrive",
        || desk.refreshed(),
        |list| tasks(list) == ["Harnery's", "ours"],
    );
    let stored: usize = files_under(&desk.home.join("state/git"))
        .values()
        .map(Vec::len)
        .sum();
    assert!(stored < MEBIBYTE, "{stored}");
}

#[test]
fn an_oversize_ref_is_not_downloaded_again_and_can_be_forgotten() {
    let world = World::default();
    let desk = world.machine("desk");
    log_connections(&desk);
    before_each_pack(&world, "");
    // Listing them would be a connection of its own.
    desk.write_config("fetch_branches = false");
    desk.up(&[]);
    on_remote(&world, "noise 20000000 | point huge");
    desk.ok(&["fetch"]);
    desk.warns("the ref huge is ignored");
    let huge = world.commit_of("huge");
    let sent = times_sent(&world, &huge);
    assert!(sent > 0);

    for task in ["after a poll", "after a restart"] {
        write_task(&world, "studio", task);
        eventually(task, || desk.refreshed(), |list| tasks(list) == [task]);
        desk.warns("the ref huge is ignored");
        desk.stop_daemon();
    }
    assert_eq!(times_sent(&world, &huge), sent);

    desk.ok(&["forget", "huge"]);
    assert_eq!(world.presence_refs(), ["desk", "studio"]);
    assert_eq!(desk.refreshed()["warnings"], json!([]));
    // The daemon's own polls may add a connection to any one try.
    let connections = || fs::read(world.path("upload.log")).unwrap().len();
    let fetch_a_change = || {
        let before = connections();
        write_task(&world, "studio", &format!("after {before}"));
        desk.ok(&["fetch"]);
        connections() - before
    };
    eventually(
        "a fetch takes one connection again",
        fetch_a_change,
        |connections| *connections == 1,
    );
}

#[test]
fn a_newcomer_finds_the_members_among_many_oversize_refs() {
    let world = World::default();
    write_task(&world, "m-studio", "among them");
    on_remote(
        &world,
        "blob=$(noise 18000000); for n in $(seq 12); do yes $blob | head -n $n | point m$n; done",
    );
    let desk = world.machine("desk");
    desk.up(&[]);
    eventually(
        "all are sorted out",
        || (desk.refreshed(), too_large(&desk)),
        |(list, named)| tasks(list) == ["among them"] && *named == 12,
    );
    write_task(&world, "m1", "small again");
    eventually(
        "a ref that shrank is read",
        || desk.refreshed(),
        |list| tasks(list).contains(&"small again"),
    );
}

#[test]
fn a_ref_that_the_host_never_finishes_packing_is_named_but_a_slow_host_blames_nobody() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.write_config("git_timeout_secs = 4");
    log_connections(&desk);
    desk.up(&[]);
    write_task(&world, "studio", "held up");
    before_each_pack(&world, "sleep 60");
    (0..2).for_each(|_| desk.run(&["fetch"]).fails_with(&["no answer within 4 s"]));
    assert_eq!(too_large(&desk), 0);

    write_task(&world, "endless", "never sent");
    before_each_pack(
        &world,
        &format!(
            "grep -q {} \"$request\" && sleep 60",
            world.commit_of("endless")
        ),
    );
    eventually(
        "the other ref arrives",
        || desk.refreshed(),
        |list| {
            tasks(list) == ["held up"]
                && list["warnings"]
                    .to_string()
                    .contains("the ref endless is ignored")
        },
    );
}

#[test]
#[cfg(target_os = "linux")]
fn refs_whose_names_are_not_utf8_can_be_forgotten() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&[]);
    on_remote(
        &world,
        r#"for byte in 376 377; do noise 1 | point "$(printf "odd\\$byte")"; done"#,
    );
    for left in [2, 1] {
        desk.ok(&["forget", "odd\u{fffd}"]);
        assert_eq!(world.presence_refs().len(), left);
    }
}

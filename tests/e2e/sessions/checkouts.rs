//! People show up through their checkouts, whatever the editor.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::*;

#[test]
fn a_checkout_is_a_session_from_the_first_save_to_the_push() {
    let (_relay, desk, laptop) = pair();
    desk.git(&["switch", "--quiet", "--create", "login"]);
    desk.write("src/new.rs", "x");
    let seen = sees_checkout(&laptop, &["src/new.rs"]);
    assert_eq!(
        ["user", "branch", "activity"].map(|key| text(&seen[key])),
        ["Test User", "login", "working"]
    );

    commit_all(&desk);
    let head = desk.git(&["rev-parse", "HEAD"]);
    laptop.sees_session("unpushed work counts", |session| {
        session["head"] == head && session["files_total"] == 1
    });
    desk.git(&["push", "--quiet", "origin", "login"]);
    laptop.sees_no_session("pushed work does not", |_| true);
}

#[test]
fn work_that_was_left_lying_is_no_session() {
    let desk = alone();
    desk.write("a.md", "x");
    sees_checkout(&desk, &["a.md"]);
    let last_saved = |minutes: u64| {
        let file = File::options()
            .write(true)
            .open(desk.repo.join("a.md"))
            .unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(minutes * 60))
            .unwrap();
    };
    last_saved(10);
    desk.sees_session("it is idle", |session| session["activity"] == "idle");
    last_saved(40);
    desk.sees_no_session("it has left", |_| true);
}

#[test]
fn excluded_and_ignored_paths_never_leave() {
    let (_relay, desk, laptop) = pair();
    share(
        &desk,
        &laptop,
        &[
            (".presence.toml", "exclude = ['plans/']"),
            (".gitignore", "build/"),
        ],
    );
    desk.write_config("exclude = ['*.key']");
    let watch = laptop.watch();
    let agent = Agent::working_on(&desk, "a", "Tidy up");
    for path in ["plans/secret.md", "build/secret.md"] {
        agent.edit(path, "x").unwrap();
    }
    agent.shell("presence announce --file src/secret.key").ok();
    for path in ["src/secret.key", "build/secret.o", "shown.md"] {
        desk.write(path, "x");
    }
    watch.json_until(|list| {
        assert!(!list.to_string().contains("secret"), "{list}");
        list.to_string().contains("shown.md")
    });
    assert_eq!(sees_checkout(&laptop, &["shown.md"])["files_total"], 1);

    // A file that cannot be read may be the one that keeps a path private.
    desk.write(".presence.toml", "exclude = ['plans/'");
    desk.warns("no file names are shared");
    laptop.sees_no_session("no file is listed", |session| session["files_total"] != 0);
}

#[test]
fn linked_worktrees_are_found_by_themselves() {
    let (_relay, desk, laptop) = pair();
    desk.write("a.md", "x");
    let main = sees_checkout(&laptop, &["a.md"]);
    desk.git(&["worktree", "add", "--quiet", "../linked"]);
    desk.write("../linked/b.md", "x");
    let linked = sees_checkout(&laptop, &["b.md"]);
    assert!(linked["branch"] == "linked" && linked["checkout"] != main["checkout"]);

    desk.git(&["worktree", "remove", "--force", "../linked"]);
    laptop.sees_no_session("the worktree is gone", |session| {
        session["branch"] == "linked"
    });
    desk.write("c.md", "x");
    sees_checkout(&laptop, &["a.md", "c.md"]);
}

#[test]
#[cfg(target_os = "linux")]
fn ignored_folders_cost_no_watch_and_no_scan() {
    let mut desk = World::default().machine("desk");
    desk.set("PRESENCE_LOG", "presence_repo::watch=debug");
    desk.write(".git/info/exclude", "build/");
    (0..500).for_each(|number| desk.write(&format!("build/{number}/out"), ""));
    desk.git(&[
        "clone",
        "--quiet",
        desk.world.remote.to_str().unwrap(),
        "../other",
    ]);
    let other = desk.at(desk.repo.with_file_name("other"));
    desk.up(&[]);
    other.list();
    let scans = || {
        desk.daemon_log()
            .matches(&format!("root={}\n", desk.repo.display()))
            .count()
    };
    // One thread scans both clones in turn, so a save in the other shows that it has caught up.
    let save_in_other = |names: &[&str]| {
        other.write(names.last().unwrap(), "x");
        sees_checkout(&desk, names);
    };
    desk.ok(&["overlap"]);
    save_in_other(&["a"]);
    let before = scans();

    (0..500).for_each(|number| desk.write(&format!("build/{number}/out"), "again"));
    save_in_other(&["a", "b"]);
    assert!(before > 0 && scans() == before);
    let watches = watches(&desk);
    assert!((1..50).contains(&watches), "{watches}");
}

#[test]
fn a_repository_that_is_switched_off_leaves_the_list() {
    let desk = alone();
    let watch = desk.watch();
    desk.write("a.md", "x");
    watch.json_until(|list| list["sessions"][0]["kind"] == "checkout");
    desk.write(
        ".harnery/config.jsonc",
        r#"{"presence": {"enabled": false}}"#,
    );
    watch.json_until(|list| list["sessions"][0].is_null());
}

#[test]
fn switching_a_repository_off_ends_its_sessions_and_withdraws_their_changes() {
    let (_relay, desk, laptop) = pair();
    desk.ok(&["announce", "Tidy up", "--session", "one"]);
    [&desk, &laptop]
        .iter()
        .zip(["ours", "theirs"])
        .for_each(|(machine, line)| machine.write("a.md", line));
    let overlaps = || laptop.json(&["overlap"]);
    eventually("the changes meet", overlaps, |found| {
        !found["overlaps"][0].is_null()
    });

    desk.write(
        ".harnery/config.jsonc",
        r#"{"presence": {"enabled": false}}"#,
    );
    laptop.sees_no_session("its sessions end", |session| session["machine"] == "desk");
    eventually("its changes go", overlaps, |found| {
        found["overlaps"][0].is_null()
    });
}

#[test]
fn a_broken_settings_file_hides_nothing_once_its_worktree_is_gone() {
    let desk = alone();
    desk.git(&["worktree", "add", "--quiet", "../linked"]);
    desk.write("../linked/.presence.toml", "exclude = [");
    desk.warns("no file names are shared");
    desk.write("a.md", "x");
    desk.git(&["worktree", "remove", "--force", "../linked"]);
    sees_checkout(&desk, &["a.md"]);
}

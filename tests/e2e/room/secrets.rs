//! Files that stay on their machine although no setting of ours says so: untracked secrets, and what
//! any of git's settings files ignores.

use std::fs;
use std::path::Path;

use presence_tests::{Machine, World, eventually};
use serde_json::{Value, json};

use super::support::script;

fn paths(files: &Value) -> Vec<&str> {
    files
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].as_str().unwrap())
        .collect()
}

/// Waits until `viewer` lists exactly `files` for the checkout on `desk`.
#[track_caller]
fn sees_files(viewer: &Machine, desk: &Machine, files: &[&str]) {
    let listed = || {
        desk.sync();
        let list = viewer.refreshed();
        let mut sessions = list["sessions"].as_array().unwrap().iter();
        let checkout = sessions.find(|it| it["machine"] == "desk" && it["kind"] == "checkout");
        checkout.map(|it| json!([it["files"], it["files_total"]]))
    };
    eventually("the files are listed", listed, |found| {
        *found == Some(json!([files, files.len()]))
    });
}

#[test]
fn a_secret_leaves_once_it_is_tracked_and_stops_once_it_is_not() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    desk.write(".env.example", "KEY=\n");
    desk.write("work.txt", "x\n");
    sees_files(&desk, &desk, &[".env.example", "work.txt"]);
    sees_files(&laptop, &desk, &["work.txt"]);
    desk.run(&["post", "say", "Look", "--file", ".env.example"])
        .fails_with(&["named like a secret"]);

    desk.git(&["add", ".env.example"]);
    sees_files(&laptop, &desk, &[".env.example", "work.txt"]);
    laptop.write(".env.example", "OTHER=\n");
    let level = || laptop.json(&["overlap"])["overlaps"][0]["level"].take();
    eventually("it is compared", level, |level| level == "lines");

    desk.git(&["rm", "-q", "--cached", ".env.example"]);
    sees_files(&laptop, &desk, &["work.txt"]);
}

#[test]
fn a_share_has_a_secret_only_if_that_very_file_is_named() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &[]);
    for path in ["app/.env", "app/.env.example", "app/id_ed25519"] {
        desk.write(path, format!("in {path}\n"));
    }
    desk.git(&["add", "app/.env.example"]);
    for command in [&["share"][..], &["share", "app"]] {
        let shared = desk.json(command);
        assert_eq!(paths(&shared["files"]), ["app/.env.example"]);
        assert_eq!(paths(&shared["left_out"]), ["app/.env", "app/id_ed25519"]);
        assert_eq!(shared["left_out"][0]["reason"], "secret");
    }
    desk.write("app/.env", "changed\n");
    desk.ok(&["overlap", "--refresh"]);
    assert_eq!(desk.list()["shares"][0]["behind"], false);

    desk.ok(&["share", "app", "app/.env"]);
    assert_eq!(
        paths(&laptop.json(&["diff", "@desk"])["files"]),
        ["app/.env", "app/.env.example"]
    );
}

/// Each has git read `file` from some other place than `~/.gitconfig`.
const PLACES: [fn(&mut Machine, &Path); 5] = [
    |desk, file| desk.set("GIT_CONFIG_GLOBAL", file.display()),
    |desk, file| {
        desk.set("GIT_CONFIG_NOSYSTEM", 0);
        desk.set("GIT_CONFIG_SYSTEM", file.display());
    },
    |desk, file| {
        let global = desk.world.path("gitconfig");
        let include = ["includeIf.onbranch:main.path", file.to_str().unwrap()];
        desk.git(
            &[
                &["config", "--file", global.to_str().unwrap()][..],
                &include,
            ]
            .concat(),
        );
    },
    // Without `core.excludesFile`, git reads `git/ignore` in the XDG folder.
    |desk, file| desk.set("XDG_CONFIG_HOME", file.parent().unwrap().display()),
    // A git outside `/usr` has a system file that only it knows of.
    |desk, file| {
        let path = std::env::var("PATH").unwrap();
        let body = format!(
            "PATH='{path}' GIT_CONFIG_NOSYSTEM=0 GIT_CONFIG_SYSTEM='{}' exec git \"$@\"",
            file.display()
        );
        script(desk.world.path("bin/git"), &body);
        desk.set(
            "PATH",
            format!("{}:{path}", desk.world.path("bin").display()),
        );
        desk.stop_daemon();
    },
];

/// The daemon is running already, and was started without the variables that `up` is given.
#[test]
fn what_git_ignores_by_any_of_its_settings_files_is_no_work() {
    for (number, place) in PLACES.into_iter().enumerate() {
        let world = World::default();
        let mut desk = world.machine("desk");
        desk.list();
        fs::create_dir_all(world.path("xdg/git")).unwrap();
        fs::write(world.path("xdg/git/ignore"), "scratch.txt\n").unwrap();
        let settings = format!(
            "[core]\nexcludesFile = {}\n",
            world.path("xdg/git/ignore").display()
        );
        fs::write(world.path("xdg/settings"), settings).unwrap();
        place(&mut desk, &world.path("xdg/settings"));

        desk.write("scratch.txt", "x\n");
        desk.write("work.txt", "x\n");
        desk.up(&[]);
        assert_eq!(
            desk.sees_session("it is read", |_| true)["files"],
            json!(["work.txt"]),
            "place {number}"
        );
        assert_eq!(
            paths(&desk.json(&["share"])["files"]),
            ["work.txt"],
            "place {number}"
        );
    }
}

#[test]
fn line_endings_follow_the_files_that_git_reads_and_no_others() {
    let world = World::default();
    let desk = world.machine("desk");
    // GIT_CONFIG_GLOBAL takes this file's place.
    desk.write("../.gitconfig", "[core]\nexcludesFile = ~/ignored\n");
    desk.write("../ignored", "work.txt\n");
    desk.git(&["config", "--global", "core.autocrlf", "true"]);
    desk.write("README.md", "# Sample\r\nMore\r\n");
    desk.write("work.txt", "x\n");
    desk.up(&[]);
    let files = desk.json(&["share"])["files"].take();
    assert_eq!(paths(&files), ["README.md", "work.txt"]);
    assert_eq!([&files[0]["added"], &files[0]["removed"]], [1, 0]);
}

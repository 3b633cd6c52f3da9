//! `list` on the real binary. The layout itself is pinned beside the renderer.

use presence_tests::{World, tasks};
use serde_json::json;

use super::support::{publish_task, write_task};

#[test]
fn without_up_it_fetches_and_writes_nothing() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.announce("s", "kept here");
    write_task(&world, "laptop", "first");
    assert_eq!(tasks(&desk.list()), ["first", "kept here"]);
    write_task(&world, "laptop", "second");
    let shown = desk.ok(&["list"]);
    for phrase in [
        "this machine, not shared",
        "second",
        "This machine only reads. `presence up`",
    ] {
        assert!(shown.contains(phrase), "{shown}");
    }
    assert_eq!(world.presence_refs(), ["laptop"]);
}

#[test]
fn it_has_the_checkouts_work_right_after_up_and_after_a_restart() {
    let desk = World::default().machine("desk");
    desk.write("src/lib.rs", "changed\n");
    desk.up(&[]);
    for _ in 0..3 {
        let session = desk.list()["sessions"][0].clone();
        assert_eq!(
            (&session["files"], &session["branch"]),
            (&json!(["src/lib.rs"]), &json!("main"))
        );
        desk.stop_daemon();
    }
}

#[test]
fn a_pipe_gets_whole_lines_without_colour_unless_asked() {
    let world = World::default();
    let [mut desk, laptop] = world.team(["desk", "laptop"], &[]);
    let task = "word ".repeat(40) + "end";
    publish_task(&laptop, &task);
    let piped = desk.ok(&["list", "--refresh"]);
    assert!(
        piped.contains(&task) && !piped.contains('\u{1b}'),
        "{piped}"
    );

    desk.set("COLUMNS", 60);
    let narrow = desk.ok(&["list"]);
    assert_eq!(
        narrow.lines().map(|line| line.chars().count()).max(),
        Some(60),
        "{narrow}"
    );
    desk.set("CLICOLOR_FORCE", 1);
    assert!(desk.ok(&["list"]).contains("\u{1b}[1mlaptop"));
}

#[test]
fn down_is_remembered_and_up_resumes_with_the_same_settings() {
    let world = World::default();
    let [desk, laptop] = world.team(["desk", "laptop"], &["--sealed"]);
    publish_task(&laptop, "leaving");
    assert!(laptop.ok(&["down"]).contains("`presence up` resumes"));
    assert_eq!(desk.refreshed()["machines"][0]["status"], "offline");
    let goodbye = world.commit_of("laptop");
    laptop.stop_daemon();
    publish_task(&laptop, "back");
    assert_eq!(world.commit_of("laptop"), goodbye);

    assert!(laptop.up(&[]).contains("Sealed"));
    let list = desk.refreshed();
    assert_eq!(
        (tasks(&list), &list["warnings"]),
        (vec!["back"], &json!([]))
    );
}

#[test]
fn a_goodbye_that_cannot_be_pushed_is_said_so_and_pushed_later() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&["--open"]);
    publish_task(&desk, "leaving");
    world.take_remote_away();
    desk.run(&["down"])
        .fails_with(&["publishing has stopped, but peers have not been told"]);
    desk.stop_daemon();
    world.bring_remote_back();
    desk.list();
    let agents = || world.message_of("desk")["agents"].take();
    presence_tests::eventually("the goodbye is pushed", agents, |agents| {
        *agents == json!([])
    });
}

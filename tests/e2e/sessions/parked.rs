//! Work outlives its session, and is one row on its way from a checkout to the trunk.

use serde_json::json;

use super::Event::*;
use super::*;

#[test]
fn yesterdays_uncommitted_work_is_parked_and_is_no_ghost_in_the_list() {
    let (_relay, desk, laptop) = pair();
    laptop.write(SOURCE, with_line(&laptop, 5, "theirs"));
    leave_for(&laptop, 20, &[SOURCE]);
    desk.write(SOURCE, with_line(&desk, 30, "ours"));
    let compared = || desk.json(&["overlap"]);
    let clear = eventually("the laptop's work is parked", compared, |found| {
        found["compared"]["parked"] == 1
    });
    assert_eq!(
        clear["overlaps"],
        json!([]),
        "a shared file is no overlap with parked work"
    );

    let heard = Agent::new(&desk, "claude", "a")
        .edit(SOURCE, &with_line(&desk, 5, "ours"))
        .unwrap();
    assert_has(
        &heard,
        &[
            "parked work at @laptop",
            "line 5",
            "uncommitted 20h ago",
            "Whoever lands second rebases",
        ],
    );
    let row = sees_one_from(&desk, "parked");
    assert_eq!(
        (&row["with"], &row["lines"], &row["commit"]),
        (&json!("@laptop"), &json!([[5, 5]]), &Value::Null)
    );
    assert!(
        sessions(&desk)
            .iter()
            .all(|session| session["local"] == true)
    );
    assert_eq!(desk.json(&["status"])["overlaps"], 1);

    leave_for(&laptop, 8 * 24, &[SOURCE]);
    laptop.ok(&["overlap"]);
    sees_overlaps(&desk, &[]);
}

#[test]
fn parked_work_travels_by_git_alone_survives_its_daemon_and_goes_with_down() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &["--no-direct"]);
    laptop.write(SOURCE, with_line(&laptop, 5, "theirs"));
    leave_for(&laptop, 3, &[SOURCE]);
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    desk.sync();
    laptop.ok(&["overlap"]);
    laptop.sync();
    laptop.stop_daemon();
    desk.ok(&["fetch"]);
    desk.stop_daemon();
    sees_one_from(&desk, "parked");

    laptop.ok(&["down"]);
    assert_eq!(desk.json(&["overlap", "--refresh"])["overlaps"], json!([]));
}

#[test]
fn parked_work_is_not_taken_for_gone_while_a_new_daemon_has_yet_to_read_it() {
    let (_relay, desk, laptop) = pair();
    laptop.write(SOURCE, with_line(&laptop, 5, "theirs"));
    leave_for(&laptop, 3, &[SOURCE]);
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    sees_one_from(&desk, "parked");

    laptop.stop_daemon();
    // No checkout is scanned while git seems to be writing its files.
    laptop.write(".git/index.lock", "");
    laptop.ok(&["fetch"]);
    let gaps = || desk.json(&["overlap", "--refresh"])["compared"]["gaps"].to_string();
    let is_named = |gaps: &String| gaps.contains("parked work in 1 checkout on laptop");
    eventually("the gap is named", gaps, is_named);
    fs::remove_file(laptop.repo.join(".git/index.lock")).unwrap();
    sees_one_from(&desk, "parked");

    laptop.stop_daemon();
    laptop.write(".git/index", [b'x'; 100]);
    laptop.run(&["fetch"]);
    eventually("a failed scan leaves the gap", gaps, is_named);
}

#[test]
fn a_parked_worktree_on_this_machine_is_named_by_its_folder() {
    let desk = alone();
    desk.git(&["worktree", "add", "--quiet", "../linked"]);
    let linked = desk.at(desk.repo.join("../linked"));
    linked.write(SOURCE, with_line(&linked, 5, "theirs"));
    leave_for(&linked, 30, &[SOURCE]);
    linked.ok(&["list"]);
    desk.write(SOURCE, with_line(&desk, 5, "ours"));
    let row = sees_one_from(&desk, "parked");
    assert!(
        row["with"] == "@desk" && text(&row["next"]).ends_with("linked status`"),
        "{row}"
    );
}

#[test]
fn one_piece_of_work_is_one_row_from_its_session_to_the_trunk() {
    let (_relay, desk, laptop) = pair();
    let agent = Agent::new(&desk, "claude", "a");
    agent.edit(SOURCE, &with_line(&desk, 5, "ours")).unwrap();
    let stage = |source, work| {
        let found = || desk.json(&["overlap", "--refresh"])["overlaps"].take();
        eventually(work, found, |rows| {
            rows[0]["source"] == source && rows[0]["work"] == work && rows[1].is_null()
        });
    };
    laptop.git(&["switch", "--quiet", "--create", "topic"]);
    let peer = Agent::working_on(&laptop, "peer", "Fix the login redirect");
    peer.edit(SOURCE, &with_line(&laptop, 5, "theirs")).unwrap();
    stage("session", "uncommitted");
    assert_has(&agent.send(AfterShell), &["the same lines in"]);
    commit_all(&laptop);
    stage("session", "committed");
    laptop.git(&["push", "--quiet", "origin", "topic"]);
    stage("session", "pushed");
    peer.send(End);
    stage("branch", "pushed");
    assert!(!agent.send(AfterShell).contains("cleared"));

    let _back = Agent::working_on(&laptop, "again", "Answer the review");
    laptop.sync();
    laptop.git(&[
        "push",
        "--quiet",
        laptop.git(&["remote", "get-url", "origin"]).as_str(),
        "topic:main",
    ]);
    stage("trunk", "landed");
    assert_has(&agent.send(AfterShell), &["origin/main", "Rebase"]);

    desk.git(&["restore", "."]);
    sees_overlaps(&desk, &[]);
    assert_has(
        &agent.send(AfterShell),
        &["the conflict in \"src/lib.rs\" has cleared"],
    );
    assert_eq!(agent.send(AfterShell), "");
}

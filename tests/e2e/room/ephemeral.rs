//! CI jobs and sandboxes leave nothing behind.

use std::time::Duration;

use presence_proto::addition::{Added, Subject, Tag};
use presence_proto::room::Content;
use presence_tests::{World, eventually, tasks};
use serde_json::json;

use super::support::{join_at, join_with, now, publish_task};

#[test]
fn a_jobs_ref_goes_at_down_and_the_next_job_takes_its_name_without_a_warning() {
    let world = World::default();
    let desk = world.machine("desk");
    desk.up(&["--sealed"]);
    let [first, second] = ["ci", "ci"].map(|label| world.machine(label));
    for job in [&first, &second, &first] {
        job.up(&["--ephemeral"]);
        desk.sync();
        publish_task(job, "run the tests");
        let list = desk.refreshed();
        assert_eq!(
            (tasks(&list), &list["warnings"]),
            (vec!["run the tests"], &json!([]))
        );
        assert_eq!(list["sessions"][0]["machine"], "ci");
        assert!(job.ok(&["down"]).contains("Its ref is gone"));
        job.stop_daemon();
        job.ok(&["down"]);
        assert_eq!(world.presence_refs(), ["desk"]);
        assert_eq!(
            desk.json(&["list", "--all", "--refresh"])["machines"],
            json!([])
        );
    }
}

#[test]
fn a_jobs_last_message_outlasts_its_down() {
    let world = World::default();
    let [desk, job] = ["desk", "ci"].map(|label| world.machine(label));
    desk.up(&[]);
    desk.stop_daemon();
    job.up(&["--ephemeral"]);
    job.ok(&["post", "say", "The build is broken"]);
    assert!(job.ok(&["down"]).contains("Its ref stays"));
    assert_eq!(desk.refreshed()["machines"], json!([]));
    assert_eq!(
        desk.json(&["board"])["entries"][0]["text"],
        "The build is broken"
    );
}

#[test]
fn a_jobs_share_and_handover_outlast_its_down() {
    let world = World::default();
    let [desk, sharer, poster] = ["desk", "sharer", "poster"].map(|label| world.machine(label));
    desk.up(&[]);
    desk.stop_daemon();
    sharer.up(&["--ephemeral"]);
    sharer.write("work.txt", "the only copy\n");
    sharer.ok(&["share"]);
    poster.up(&["--ephemeral"]);
    poster.ok(&["post", "handover", "The tests remain"]);
    for job in [&sharer, &poster] {
        assert!(job.ok(&["down"]).contains("Its ref stays"));
        job.stop_daemon();
    }

    assert_eq!(desk.refreshed()["machines"], json!([]));
    assert!(desk.ok(&["diff", "@sharer"]).contains("+the only copy"));
    assert_eq!(
        desk.json(&["inbox"])["entries"][0]["text"],
        "The tests remain"
    );
    desk.run(&["forget", "poster"])
        .fails_with(&["a message that is open", "--force"]);

    sharer.ok(&["share", "--withdraw"]);
    assert!(sharer.ok(&["down"]).contains("Its ref is gone"));
}

#[test]
fn the_handover_of_a_job_that_ends_without_down_arrives() {
    let world = World::default();
    let [desk, job] = ["desk", "ci"].map(|label| world.machine(label));
    desk.up(&[]);
    job.up(&["--ephemeral"]);
    job.ok(&[
        "announce",
        "The tests remain",
        "--state",
        "paused",
        "--session",
        "job",
    ]);
    job.kill_daemon();
    desk.ok(&["fetch"]);
    assert_eq!(
        desk.json(&["board"])["entries"][0]["text"],
        "[paused] The tests remain"
    );
}

#[test]
fn a_member_removes_the_refs_of_jobs_that_were_killed_an_hour_ago() {
    let world = World::default();
    let ago = |minutes: u64| now() - Duration::from_secs(minutes * 60);
    for (label, at) in [
        ("killed", ago(61)),
        ("last-month", ago(43_200)),
        ("lately", ago(30)),
    ] {
        let mut added = Added::default();
        added.card.insert(Tag::EPHEMERAL, Subject::Whole, "");
        join_with(&world, label, at, |room| {
            room.handle(Content::Work(Default::default(), added), at)
        });
    }
    join_at(&world, "laptop", ago(61));
    let desk = world.machine("desk");
    let machines = desk.list()["machines"].clone();
    assert!(
        machines
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["name"])
            .eq(["laptop"]),
        "{machines}"
    );
    assert_eq!(world.presence_refs().len(), 4);
    desk.up(&[]);
    eventually(
        "two refs are gone",
        || world.presence_refs(),
        |names| names == &["desk", "laptop", "lately"],
    );
}

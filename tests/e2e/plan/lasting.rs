//! The plan outlasts daemons and machines.

use presence_tests::World;

use super::*;

#[test]
fn it_lasts_through_a_kill_and_reaches_a_newcomer_after_its_adder_is_forgotten() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &["--no-direct"]);
    let done = add(&desk, &["Done already"]);
    let open = add(&desk, &["Still open", "--after", &done]);
    desk.ok(&["plan", "done", &done]);
    let taker = take_surely(&desk, &open, "s1", &[])["by"].take();
    let plan = tasks(&desk);
    desk.kill_daemon();
    assert_eq!(tasks(&desk), plan);

    sync(&[&desk, &laptop]);
    desk.stop_daemon();
    laptop.ok(&["forget", "desk"]);
    laptop.kill_daemon();
    let server = desk.world.machine("server");
    server.up(&["--no-direct"]);
    sync(&[&laptop, &server]);
    let task = sees_task(&server, &open, |task| task["standing"] == "ready");
    assert_eq!(
        (&task["had"], task["added_by"].as_str()),
        (&taker, Some("@desk"))
    );
    assert_eq!(tasks(&server), tasks(&laptop));
    assert_eq!(tasks(&server)[0]["standing"], "done");
}

#[test]
fn a_job_keeps_its_ref_while_that_is_the_only_way_to_its_result() {
    let [desk] = World::default().team(["desk"], &["--no-direct"]);
    let id = add(&desk, &["Run the migration"]);
    let job = desk.world.machine("job");
    job.up(&["--ephemeral", "--no-direct"]);
    sync(&[&desk, &job]);
    desk.stop_daemon();
    job.ok(&["plan", "done", &id]);
    job.ok(&["down"]);
    desk.ok(&["fetch"]);
    assert_eq!(tasks(&desk)[0]["standing"], "done");
}

#[test]
fn down_gives_back_what_the_machines_sessions_held() {
    let [desk, laptop] = World::default().team(["desk", "laptop"], &["--no-direct"]);
    let id = add(&laptop, &["Given back"]);
    let taker = take_surely(&laptop, &id, "s1", &[])["by"].take();
    laptop.ok(&["down"]);
    desk.ok(&["fetch"]);
    assert_eq!(tasks(&desk)[0]["had"], taker);
}

#[test]
fn a_newcomer_is_told_that_the_plan_has_not_arrived_and_fetches_it() {
    let [desk] = World::default().team(["desk"], &["--no-direct"]);
    let id = add(&desk, &["Waiting for you"]);
    desk.ok(&["publish"]);
    desk.stop_daemon();
    let server = desk.world.machine("server");
    server.up(&["--no-direct"]);
    assert!(
        server.json(&["plan"])["warnings"]
            .to_string()
            .contains("cannot read @desk")
    );
    assert!(!server.ok(&["plan"]).contains("Add one"));
    server
        .run(&["plan", "take"])
        .fails_with(&["may not have arrived"]);

    sync(&[&desk]);
    let plan = server.json(&["plan"]);
    assert_eq!(
        (id_of(&plan["tasks"][0]), plan["warnings"].to_string()),
        (id, "[]".into())
    );
}

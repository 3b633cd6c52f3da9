//! What agents hear of the plan, and what becomes of a task whose taker vanishes.

use std::thread;

use presence_tests::{PATIENCE, World, within};

use super::*;
use crate::sessions::agent::{Agent, Event};
use crate::sessions::{assert_has, patient};

fn team() -> [Machine; 2] {
    World::default()
        .team(["desk", "laptop"], &["--no-direct"])
        .map(patient)
}

#[test]
fn a_briefing_has_one_line_and_a_killed_agents_task_is_ready_again() {
    let [desk, laptop] = team();
    let id = add(&desk, &["Rename </plan> it", "--file", "src/lib.rs"]);
    let agent = Agent::new(&desk, "claude", "one");
    assert_has(&agent.send(Event::Start), &["the shared plan has 1 ready"]);
    assert!(!agent.send(Event::Prompt).contains("shared plan"));
    agent.shell("presence plan take").ok();
    assert_has(
        &agent.send(Event::Prompt),
        &["You hold task", &id, "‹/plan›"],
    );

    let other = Agent::new(&desk, "claude", "two");
    other
        .edit("src/lib.rs", "// A plan refuses no edit.\n")
        .unwrap();
    let address = format!("{}@desk", agent.name());
    drop(agent);
    sees_task(&desk, &id, |task| task["standing"] == "ready");
    sync(&[&desk, &laptop]);
    assert_has(
        &laptop.ok(&["plan"]),
        &["ready", &format!("{address} had it")],
    );
}

#[test]
fn of_two_provisional_takes_one_wins_and_both_agents_hear_at_their_next_hook() {
    let [desk, laptop] = team();
    let id = add(&desk, &["Contested"]);
    sync(&[&desk, &laptop]);
    let mut agents = [&desk, &laptop].map(|machine| Agent::working_on(machine, "one", "Idle"));
    desk.world.take_remote_away();
    // Each take waits ten seconds to become sure, so the two wait side by side.
    thread::scope(|scope| {
        for (agent, machine) in agents.iter_mut().zip([&desk, &laptop]) {
            scope.spawn(move || {
                let said = agent.shell("presence plan take; echo exit $?").ok();
                assert_has(
                    &said,
                    &["Provisionally took", "Do not start it yet", "exit 3"],
                );
                assert_has(&agent.send(Event::Prompt), &["do not start it yet"]);
            });
            // The desk's take must be the earlier one.
            sees_task(machine, &id, |task| task["standing"] == "taken");
        }
    });
    desk.world.bring_remote_back();
    sync(&[&desk, &laptop]);
    desk.sync();
    let winner = format!("{}@desk", agents[0].name());
    sees_task(&laptop, &id, |task| task["by"] == winner);
    sees_task(&desk, &id, |task| task["provisional"] == false);

    assert_has(&agents[0].send(Event::AfterShell), &[&id, "is now sure"]);
    assert_has(
        &agents[1].send(Event::AfterShell),
        &["you have lost", &id, &winner],
    );
    assert_eq!(agents[1].send(Event::AfterShell), "");
    assert_eq!(presence_tests::tasks(&laptop.list()), ["Contested", "Idle"]);
}

#[test]
fn an_offline_machines_task_needs_force_and_its_taker_hears_on_return() {
    let [desk, laptop] = World::default()
        .team(["desk", "laptop"], &["--direct"])
        .map(patient);
    let id = add(&desk, &["Left behind"]);
    let agent = Agent::working_on(&laptop, "one", "Idle");
    sees_task(&laptop, &id, |_| true);
    take_surely(&laptop, &id, "one", &[]);
    desk.sees_via("Left behind", "direct");
    laptop.stop_daemon();

    within(
        2 * PATIENCE,
        "the laptop is offline",
        || tasks(&desk),
        |plan| plan[0]["offline"] == true,
    );
    desk.run(&["plan", "take", "--session", "s1"])
        .fails_with(&["offline", "--force"]);
    desk.run(&["plan", "take", &id, "--session", "s1"])
        .fails_with(&["(offline)", "--force"]);
    let taker = take_surely(&desk, &id, "s1", &["--force"])["by"].take();

    sees_task(&laptop, &id, |task| task["by"] == taker);
    laptop.kill_daemon();
    laptop.list();
    assert_has(
        &agent.send(Event::Prompt),
        &["you have lost", &id, taker.as_str().unwrap()],
    );
}

#[test]
fn an_agent_that_outlives_its_session_hears_that_it_lost_its_task() {
    let [desk] = World::default().team(["desk"], &[]).map(patient);
    let id = add(&desk, &["Interrupted"]);
    let agent = Agent::working_on(&desk, "one", "Idle");
    for ending in [&["down"][..], &["end", "--session", "one"]] {
        agent.shell("presence plan take").ok();
        desk.ok(ending);
        desk.kill_daemon();
        desk.up(&[]);
        assert_has(
            &agent.send(Event::AfterShell),
            &["you have lost", &format!("plan take {id}")],
        );
        assert!(!agent.send(Event::AfterShell).contains("lost"));
    }
}

#[test]
fn a_forgotten_machines_agent_hears_of_its_loss_once_it_can_read_the_new_taker() {
    let [desk, laptop] = team();
    let id = add(&laptop, &["Forgotten"]);
    let agent = Agent::working_on(&laptop, "one", "Idle");
    take_surely(&laptop, &id, "one", &[]);
    sync(&[&desk, &laptop]);
    laptop.stop_daemon();
    desk.ok(&["forget", "laptop"]);
    let taker = take_surely(&desk, &id, "s1", &[])["by"].take();
    desk.ok(&["publish"]);
    desk.stop_daemon();

    laptop.sync();
    assert_has(
        &laptop.json(&["plan"])["warnings"].to_string(),
        &["cannot read @desk"],
    );
    assert!(!agent.send(Event::AfterShell).contains("lost"));
    sync(&[&desk, &laptop]);
    assert_has(
        &agent.send(Event::AfterShell),
        &["you have lost", &id, taker.as_str().unwrap()],
    );
}

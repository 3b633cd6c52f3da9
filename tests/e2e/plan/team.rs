//! Six agents on two machines work through one plan.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use presence_tests::{Relay, World};

use super::*;

/// Only bounds a failing test.
const LONGEST: Duration = Duration::from_secs(5 * 60);

/// Two tasks wait for others.
fn twelve_tasks() -> String {
    let item = |number| match number {
        11 | 12 => format!("{number}. Task {number} (after {})\n", number - 10),
        _ => format!("{number}. Task {number} in `src/part{number}.rs`\n"),
    };
    (1..=12).map(item).collect()
}

/// As an agent should: it works on a task only once its take is sure.
fn work(machine: &Machine, session: &str, worked_on: &Mutex<Vec<String>>) {
    let began = Instant::now();
    while tasks(machine).iter().any(|task| task["standing"] != "done") {
        assert!(
            began.elapsed() < LONGEST,
            "the plan is stuck: {:#?}",
            tasks(machine)
        );
        let ran = machine.run(&["plan", "take", "--session", session, "--json"]);
        match ran.code {
            Some(0) => {}
            Some(3) => continue,
            _ => {
                ran.fails_with(&["no task is ready"]);
                thread::sleep(Duration::from_millis(500));
                continue;
            }
        }
        let task = ran.json();
        let mut worked_on = worked_on.lock().unwrap();
        let after = task["after"].as_array().unwrap();
        assert!(
            after
                .iter()
                .all(|id| worked_on.iter().any(|done| id == done)),
            "{task} came too soon"
        );
        worked_on.push(id_of(&task));
        drop(worked_on);
        assert_eq!(
            machine.json(&["plan", "done", "--session", session])["id"],
            task["id"]
        );
    }
}

/// `carry` is repeated while the agents work.
fn finish_the_plan([desk, laptop]: &[Machine; 2], carry: impl Fn()) {
    desk.write("PLAN.md", twelve_tasks());
    let imported = desk.json(&["plan", "import", "PLAN.md"]);
    let mut ids = Vec::from_iter(imported["tasks"].as_array().unwrap().iter().map(id_of));
    carry();
    sees_task(laptop, &ids[11], |task| task["standing"] == "waiting");

    let worked_on = Mutex::new(Vec::new());
    thread::scope(|scope| {
        let mut agents = Vec::new();
        for session in ["a", "b", "c"] {
            for machine in [desk, laptop] {
                let worked_on = &worked_on;
                agents.push(scope.spawn(move || work(machine, session, worked_on)));
            }
        }
        while agents.iter().any(|agent| !agent.is_finished()) {
            carry();
            thread::sleep(Duration::from_millis(200));
        }
    });
    let mut worked_on = worked_on.into_inner().unwrap();
    worked_on.sort();
    ids.sort();
    assert_eq!((worked_on.len(), worked_on), (12, ids));
    assert_eq!(tasks(desk), tasks(laptop));
}

#[test]
fn six_agents_do_twelve_tasks_once_each_by_relay() {
    let world = World::default();
    let relay = Relay::start(&world);
    let team = world.team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"]);
    team[1].announce("a", "Linked");
    team[0].sees_via("Linked", "relay");
    // Nothing but the relay can make a take sure.
    world.take_remote_away();
    finish_the_plan(&team, || {});
}

#[test]
fn six_agents_do_twelve_tasks_once_each_by_git_alone() {
    let team = World::default().team(["desk", "laptop"], &["--no-direct"]);
    // Otherwise each round of takes would wait half a minute for a push to be earned.
    finish_the_plan(&team, || team.iter().for_each(Machine::sync));
}

#[test]
fn by_git_alone_a_take_becomes_sure_without_a_further_command() {
    let [_desk, laptop] = World::default().team(["desk", "laptop"], &["--no-direct"]);
    let id = add(&laptop, &["Unaided"]);
    let taker = take(&laptop, &["--session", "a"])["by"].take();
    sees_task(&laptop, &id, |task| {
        task["by"] == taker && task["provisional"] == false
    });
}

//! What one agent has finished or decided reaches the next, by git alone.

use presence_tests::World;

use super::*;
use crate::journal::post;
use crate::sessions::agent::{Agent, Event};
use crate::sessions::{assert_has, patient};

const CLIENT: &str = "pub fn fetch(url: &str) -> Vec<u8> {\n    url.bytes().collect()\n}\n";

fn team() -> [Machine; 2] {
    World::default()
        .team(["desk", "laptop"], &["--no-direct"])
        .map(patient)
}

/// Has the agent take the next task, and returns what it reads.
fn take_as(agent: &Agent, machine: &Machine) -> String {
    let mut ran = agent.shell("presence plan take");
    while ran.code == Some(3) {
        machine.ok(&["publish"]);
        ran = agent.shell("presence plan take");
    }
    ran.ok()
}

#[test]
fn the_next_agent_finishes_without_reading_the_board() {
    let [desk, laptop] = team();
    desk.git(&["switch", "-qc", "client"]);
    let first = add(&desk, &["Write the client", "--file", "src/client.rs"]);
    let second = add(
        &desk,
        &["Register it", "--after", &first, "--file", "src/lib.rs"],
    );
    let earlier = Agent::working_on(&desk, "earlier", "Work through the plan");
    take_as(&earlier, &desk);
    earlier.edit("src/client.rs", CLIENT).unwrap();
    earlier
        .shell("presence post decision 'Register lazily' --file src/lib.rs")
        .ok();
    earlier
        .shell("presence post decision 'No retries' --file src/client.rs")
        .ok();
    assert_has(
        &earlier.shell("presence plan done").ok(),
        &["only in this checkout"],
    );
    desk.sees("Work through the plan");
    // The work moves on after its task is done, and then its machine is switched off.
    earlier
        .shell("git add . && git commit -qm Client && git push -q origin client")
        .ok();
    earlier.send(Event::End);
    desk.ok(&["down"]);

    laptop.sync();
    let next = Agent::new(&laptop, "claude", "next");
    let greeting = next.send(Event::Start);
    assert!(
        greeting.contains("1 ready") && !greeting.contains("decision"),
        "{greeting}"
    );
    let taken = take_as(&next, &laptop);
    assert_has(
        &taken,
        &[
            &second,
            &first,
            "on the branch \"origin/client\"",
            "\"Register lazily\"",
        ],
    );
    next.shell(taken.split('`').nth(1).unwrap()).ok();
    assert_eq!(
        std::fs::read_to_string(laptop.repo.join("src/client.rs")).unwrap(),
        CLIENT
    );

    let on_reading = next.send(Event::AfterRead("src/client.rs"));
    assert_has(&on_reading, &["decision", "@desk", "\"No retries\""]);
    let later = next.send(Event::AfterRead("src/client.rs"))
        + &next.edit("src/lib.rs", "mod client;\n").unwrap();
    assert!(!later.contains("decision"), "{later}");
    next.shell("presence plan done").ok();
    assert!(tasks(&laptop).iter().all(|task| task["standing"] == "done"));
}

#[test]
fn a_taker_is_told_where_the_work_is_as_it_moves() {
    let [desk, laptop] = team();
    desk.git(&["switch", "-qc", "client"]);
    let first = add(&desk, &["Write the client"]);
    let second = add(&desk, &["Register it", "--after", &first]);
    take_surely(&desk, &first, "one", &[]);
    desk.write("src/client.rs", CLIENT);
    let done = desk.json(&["plan", "done", "--session", "one"]);
    assert_eq!(
        [&done["work"]["place"], &done["work"]["branch"]],
        ["checkout", "client"]
    );
    sync(&[&desk, &laptop]);
    take_surely(&laptop, &second, "two", &[]);
    let is_at = |place: &str| {
        sync(&[&desk, &laptop]);
        let taken = take(&laptop, &[&second, "--session", "two"]);
        assert_eq!(taken["prerequisites"][0]["place"], place, "{taken}");
        taken["prerequisites"][0]["next"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let shell = Agent::new(&laptop, "claude", "shell");
    shell.shell(&is_at("checkout")).ok();
    sync(&[&laptop, &desk]);
    assert_has(
        &desk.ok(&["inbox", "--session", "one"]),
        &["question", "push"],
    );

    desk.ok(&["share"]);
    shell.shell(&is_at("shared")).ok();
    assert_eq!(
        take(&laptop, &[&second, "--session", "two"]).get("prerequisites"),
        None
    );
    laptop.git(&["clean", "-fq"]);

    desk.git(&["add", "."]);
    desk.git(&["commit", "-qm", "Client"]);
    desk.git(&["push", "-q", "origin", "client"]);
    is_at("branch");

    desk.git(&["switch", "-q", "main"]);
    desk.git(&["merge", "-q", "--squash", "client"]);
    desk.write("src/client.rs", format!("// Reviewed.\n{CLIENT}"));
    desk.git(&["commit", "-qam", "Squashed"]);
    desk.git(&["push", "-q", "origin", "main", ":client"]);
    shell.shell(&is_at("landed")).ok();
    assert_eq!(
        take(&laptop, &[&second, "--session", "two"]).get("prerequisites"),
        None
    );
}

#[test]
fn take_passes_over_what_is_frozen_or_lacks_its_prerequisite() {
    let [desk] = World::default().team(["desk"], &[]);
    let folder = desk.world.path("other");
    desk.git(&["worktree", "add", "-qb", "other", folder.to_str().unwrap()]);
    let other = desk.at(folder);
    let first = add(&desk, &["Write the client"]);
    let frozen = add(&desk, &["Frozen", "--file", "src/db"]);
    let lacking = add(&desk, &["Register it", "--after", &first]);
    let free = add(&desk, &["Free"]);
    take(&other, &[&first, "--session", "one"]);
    other.write("src/client.rs", CLIENT);
    other.ok(&["plan", "done", "--session", "one"]);
    let freeze = post(
        &desk,
        &["freeze", "Migrating", "--file", "src/db/schema.sql"],
    );

    let taken = ["a", "b", "c"].map(|session| take(&desk, &["--session", session]));
    assert_eq!(taken.each_ref().map(id_of), [free, lacking, frozen]);
    assert_has(
        &taken[1]["prerequisites"].to_string(),
        &["presence diff @desk:", "other"],
    );
    assert_has(&taken[2]["warnings"].to_string(), &["frozen", &freeze]);
}

#[test]
fn a_task_outlasts_the_plans_and_names_the_work_that_its_session_leaves() {
    let [desk] = World::default().team(["desk"], &[]);
    let name = desk.announce("one", "Port the client")["name"].take();
    for text in ["First", "Second"] {
        take(&desk, &[&add(&desk, &[text]), "--session", "one"]);
    }
    desk.write("src/client.rs", CLIENT);
    for (task, shown) in tasks(&desk).iter().rev().zip(["First", "Port the client"]) {
        desk.ok(&["plan", "done", &id_of(task), "--session", "one"]);
        desk.sees(shown);
    }
    desk.ok(&["down"]);
    desk.stop_daemon();
    desk.up(&[]);
    let left = format!("Left by {}: Port the client", name.as_str().unwrap());
    assert_eq!(desk.sees(&left)["kind"], "checkout");

    desk.git(&["clean", "-fq"]);
    desk.sees_no_session("the work", |_| true);
    desk.write("src/other.rs", CLIENT);
    assert_eq!(desk.sees_session("new work", |_| true)["task"], Value::Null);
}

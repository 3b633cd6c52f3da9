//! A session ends with its process.

use std::os::unix::process::ExitStatusExt;

use presence_tests::{Ran, Running, signal};

use super::Event::*;
use super::*;

#[test]
fn a_killed_agent_leaves_although_its_children_live_on() {
    let (_relay, desk, laptop) = pair();
    for client in CLIENTS {
        let agent = Agent::new(&desk, client, client);
        let child = agent.shell("sleep 120 & echo $!").ok();
        agent.send(Start);
        laptop.sees_session("it has started", |session| session["id"] == client);
        drop(agent);
        laptop.sees_no_session("it has left", |_| true);
        signal(child.trim().parse().unwrap(), "KILL");
    }
}

#[test]
fn the_shells_between_a_client_and_its_hook_do_not_count() {
    let desk = alone();
    let agent = Agent::new(&desk, "codex", "a");
    desk.write("../payload", agent.payload(Start).to_string());
    agent
        .shell("timeout 60 sh -c 'presence hook codex <../payload; true'")
        .ok();
    assert!(session(&desk, "a").is_some());
    drop(agent);
    assert_eq!(session(&desk, "a"), None);
}

#[test]
fn a_restarted_daemon_keeps_the_living_and_sees_through_a_reused_pid() {
    let desk = alone();
    let _agents = ["living", "replaced"].map(|id| Agent::working_on(&desk, id, id));
    desk.stop_daemon();
    let started_earlier =
        "UPDATE sessions SET body = json_set(body, '$.process.started', 1) WHERE id = 'replaced'";
    assert_eq!(store(&desk).execute(started_earlier, []), Ok(1));
    assert_eq!(presence_tests::tasks(&desk.list()), ["living"]);
}

#[test]
fn run_is_a_session_for_as_long_as_its_command() {
    let (_relay, desk, laptop) = pair();
    let script = "trap 'exit 7' TERM; presence announce --file a.md; while sleep 0.05; do :; done";
    let mut running =
        Running::start(&mut desk.presence(&["run", "--task", "Migrate", "--", "sh", "-c", script]));
    running.line();
    let seen = laptop.sees("Migrate");
    assert_eq!(
        sees_files(&laptop, text(&seen["id"]), &["a.md"])["kind"],
        "process"
    );

    signal(running.child.id(), "TERM");
    assert_eq!(running.child.wait().unwrap().code(), Some(7));
    laptop.sees_no_session("it has ended", |_| true);
}

#[test]
fn run_passes_on_input_output_and_the_way_that_a_command_ends() {
    let desk = alone();
    let run = |command: &[&str]| desk.presence(&[&["run", "--"], command].concat());
    assert_eq!(Ran::with_input(&mut run(&["cat"]), "text").ok(), "text");
    assert_eq!(
        run(&["sh", "-c", "kill -KILL $$"])
            .status()
            .unwrap()
            .signal(),
        Some(9)
    );
    for (command, code) in [("false", 1), ("./README.md", 126), ("no-such-program", 127)] {
        assert_eq!(Ran::of(&mut run(&[command])).code, Some(code), "{command}");
    }
    // Arguments may be secret, so the task is the program's name.
    let list = Ran::of(&mut run(&["presence", "list", "--json"])).json();
    assert_eq!(presence_tests::tasks(&list), ["presence"]);
}

#[test]
fn an_agent_that_run_has_started_speaks_for_itself() {
    let desk = alone();
    let start =
        serde_json::json!({"session_id": "a", "cwd": desk.repo, "hook_event_name": "SessionStart"});
    desk.write("../start.json", start.to_string());
    desk.write(
        "../agent.sh",
        "export CLAUDE_PID=$$\npresence hook claude <../start.json >&2\npresence announce Mine --json\nexit",
    );
    assert_eq!(
        Ran::of(&mut desk.presence(&["run", "--", "sh", "../agent.sh"])).json()["id"],
        "a"
    );

    let caller = Agent::working_on(&desk, "b", "Tidy up");
    assert_eq!(
        caller
            .shell("presence run -- presence announce Migrate --json")
            .json()["kind"],
        "process"
    );
}

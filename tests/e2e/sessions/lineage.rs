//! Names, resumed sessions and forks.

use serde_json::json;

use super::Event::*;
use super::*;

#[test]
fn a_resumed_session_has_its_name_and_task_again() {
    let desk = alone();
    let announced = desk.announce("a", "Tidy up");
    for ending in [Some(End), None] {
        let agent = Agent::new(&desk, "claude", "a");
        agent.send(Start);
        let resumed = session(&desk, "a").unwrap();
        assert_eq!(
            (&resumed["name"], &resumed["task"]),
            (&announced["name"], &announced["task"])
        );
        ending.map(|event| agent.send(event));
        drop(agent);
        desk.sees_no_session("it has ended", |_| true);
        desk.kill_daemon();
    }
    let agent = Agent::new(&desk, "claude", "a");
    agent.send(Prompt);
    assert_eq!(agent.name(), announced["name"]);
}

#[test]
fn a_fork_has_its_own_name_and_is_told_so_once() {
    let (_relay, desk, laptop) = pair();
    let parent = Agent::working_on(&desk, "parent", "Tidy up");
    let fork = parent.fork("fork");
    let heard = fork.send(Start);
    let (old, new) = (parent.name(), fork.name());
    assert_ne!(old, new);
    assert_has(
        &heard,
        &[&format!(
            "a fork of {old}, and you are {new}. The name {old}, its task and"
        )],
    );
    assert_eq!(fork.send(Prompt), "");

    let seen = laptop.sees_session("the fork is listed", |session| {
        session["forked_from"] == "parent"
    });
    assert_eq!((text(&seen["name"]), &seen["task"]), (&*new, &Value::Null));
    assert_has(&laptop.ok(&["list"]), &[&format!("(fork of {old})")]);
}

#[test]
fn a_fork_whose_transcript_comes_late_is_told_at_once_and_recorded_then() {
    let desk = alone();
    let parent = Agent::working_on(&desk, "parent", "Tidy up");
    let mut fork = parent.fork("fork");
    let with_transcript = std::mem::replace(&mut fork.extra, json!({"source": "fork"}));
    assert_has(
        &fork.send(Start),
        &["is a fork, and you are", "Any earlier name"],
    );
    fork.extra = with_transcript;
    fork.send(Idle);
    assert_eq!(session(&desk, "fork").unwrap()["forked_from"], "parent");
    assert_eq!(fork.send(Prompt), "");
}

#[test]
fn a_fork_speaks_for_an_ancestor_only_when_it_insists() {
    let desk = alone();
    let parent = Agent::working_on(&desk, "parent", "Tidy up");
    let child = parent.fork("child");
    child.send(Start);
    let grandchild = child.fork("grandchild");
    grandchild.send(Start);

    let name = parent.name();
    for fork in [&child, &grandchild] {
        for command in [
            "end --session parent".to_owned(),
            format!("announce Other --session {name}"),
        ] {
            fork.shell(&format!("presence {command}"))
                .fails_with(&[&name, "--force-ancestor"]);
        }
    }
    // A fork inherits its parent's environment.
    child
        .shell("CLAUDE_CODE_SESSION_ID=parent presence announce Explore")
        .ok();
    assert_eq!(
        [desk.sees("Tidy up"), desk.sees("Explore")].map(|seen| seen["id"].clone()),
        ["parent", "child"]
    );

    child
        .shell("presence announce Other --session parent --force-ancestor")
        .ok();
    assert_eq!(desk.sees("Other")["id"], "parent");
    child
        .shell("presence end --session parent --force-ancestor")
        .ok();
    assert_eq!(session(&desk, "parent"), None);
    child
        .shell("presence announce Again --session parent")
        .fails_with(&["--force-ancestor"]);
}

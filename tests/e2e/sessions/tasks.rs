//! How an agent comes to be listed with a task, when nobody has told it to announce one.

use serde_json::json;

use super::Event::*;
use super::agent::SECRET;
use super::*;

const REQUEST: &str = "see you with no task";

#[test]
fn an_agent_is_asked_once_at_its_first_edit_in_company() {
    let desk = alone();
    let first = Agent::new(&desk, "claude", "first");
    assert_eq!(first.edit("a.md", "x"), Ok(String::new()));
    for client in CLIENTS {
        let agent = Agent::new(&desk, client, client);
        assert!(!(agent.send(Start) + &agent.send(AfterShell)).contains(REQUEST));
        assert_has(
            &agent.edit(client, "x").unwrap(),
            &[REQUEST, "`announce` tool"],
        );
        assert!(!(agent.send(Start) + &agent.edit(client, "y").unwrap()).contains(REQUEST));
    }
    assert!(
        !Agent::working_on(&desk, "busy", "Tidy up")
            .edit("b.md", "x")
            .unwrap()
            .contains(REQUEST)
    );
}

#[test]
fn a_title_is_shared_only_while_that_is_asked_for_and_no_task_outranks_it() {
    let (_relay, desk, laptop) = pair();
    let sees_task = |task: Value| {
        laptop.sees_session(&format!("the task is {task}"), |session| {
            session["id"] == "a" && session["task"] == task
        })
    };
    let mut agent = Agent::new(&desk, "claude", "a");
    agent.send(Prompt);
    sees_task(Value::Null);
    assert!(!desk.ok(&["log"]).contains(SECRET));

    assert_has(
        &desk.ok(&["up", "--titles"]),
        &["100 characters of its first prompt", "--no-titles"],
    );
    for prompt in [
        format!("{}\nand a second line", "x".repeat(150)),
        "A later prompt".into(),
    ] {
        agent.extra = json!({"prompt": prompt});
        agent.send(Prompt);
    }
    sees_task(format!("{}…", "x".repeat(99)).into());
    agent.extra = json!({"session_title": "Login redirect"});
    agent.send(Prompt);
    sees_task("Login redirect".into());

    assert_has(&desk.ok(&["up", "--no-titles"]), &["never prompts"]);
    sees_task(Value::Null);
    desk.up(&["--titles"]);
    agent.shell("presence announce 'Fix the redirect'").ok();
    agent.send(Prompt);
    sees_task("Fix the redirect".into());
}

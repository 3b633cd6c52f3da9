//! Each client's events, in order and out of it.

use std::fs;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::json;

use super::Event::*;
use super::agent::SECRET;
use super::*;

#[test]
fn a_peer_follows_each_client_from_start_to_end() {
    let (_relay, desk, laptop) = pair();
    for client in CLIENTS {
        let (agent, file) = (Agent::new(&desk, client, client), format!("{client}.md"));
        let sees = |activity: &str| {
            laptop.sees_session(activity, |session| {
                session["id"] == client && session["activity"] == activity
            })
        };
        agent.send(Start);
        let seen = sees("idle");
        assert_eq!(
            (text(&seen["kind"]), text(&seen["machine"])),
            ("agent", "desk")
        );
        assert!(text(&seen["platform"]).starts_with(client));
        agent.send(Prompt);
        sees("working");
        if !["copilot", "cursor"].contains(&client) {
            agent.send(NeedsInput);
            sees("needs_input");
        }
        agent.edit(&file, "x").unwrap();
        assert_eq!(sees_files(&laptop, client, &[&file])["activity"], "working");
        agent.send(Idle);
        sees("idle");
        agent.send(End);
        laptop.sees_no_session("the agent has left", |session| session["id"] == client);
    }
}

#[test]
fn any_event_may_come_first_twice_or_never() {
    let desk = alone();
    let events = [
        Start,
        Prompt,
        BeforeEdit("a"),
        AfterEdit("a"),
        AfterShell,
        Idle,
    ];
    let rng = &mut StdRng::seed_from_u64(1);
    for client in CLIENTS {
        let mut agent = Agent::new(&desk, client, "");
        for first in events {
            agent.id = format!("{client} {first:?}");
            agent.send(first);
            let name = agent.name();
            agent.send(first);
            events
                .sample(rng, 2)
                .for_each(|event| _ = agent.send(*event));
            let names: Vec<_> = sessions(&desk)
                .iter()
                .map(|session| session["name"].clone())
                .collect();
            assert_eq!(names, [name], "{}", agent.id);
            [End, End, Idle]
                .into_iter()
                .for_each(|event| _ = agent.send(event));
        }
        agent.id = "only an end".into();
        agent.send(End);
        assert_eq!(sessions(&desk), [] as [Value; 0]);
    }
}

#[test]
fn subagents_follow_their_parent_and_leave_it_their_files() {
    let desk = alone();
    for (client, last) in [
        ("claude", "SubagentStop"),
        ("codex", "SubagentStop"),
        ("opencode", "idle"),
    ] {
        let (mut agent, file) = (Agent::new(&desk, client, client), format!("{client}.md"));
        agent
            .as_subagent("a", |subagent| subagent.edit(&file, "x"))
            .unwrap();
        agent.as_subagent("b", |subagent| subagent.send(Prompt));
        let subagent = sees_files(&desk, &format!("{client}/a"), &[&file]);
        assert_eq!(
            ["kind", "parent", "task"].map(|key| text(&subagent[key])),
            ["subagent", client, "Explore"]
        );

        agent.extra = json!({"agent_id": "a", "hook_event_name": last});
        agent.send(End);
        assert_eq!(session(&desk, &format!("{client}/a")), None);
        sees_files(&desk, client, &[&file]);
        agent.extra = json!({});
        agent.send(End);
        assert!(
            sessions(&desk)
                .iter()
                .all(|session| session["kind"] == "checkout")
        );
    }
}

#[test]
fn prompts_contents_and_absolute_paths_stay_where_they_are() {
    let (_relay, desk, laptop) = pair();
    // Only an open machine's ref can be searched for the words.
    desk.up(&["--open"]);
    let content = "what is in the file";
    let agents = CLIENTS.map(|client| Agent::new(&desk, client, client));
    // The first event waits on disk for the daemon.
    desk.stop_daemon();
    for agent in &agents {
        agent.send(Prompt);
        agent.edit(&agent.id, content).unwrap();
        agent.edit("../outside.md", SECRET).unwrap();
        sees_files(&laptop, &agent.id, &[&agent.id]);
    }
    desk.sync();
    let stored = |machine: &Machine, phrase: &str| {
        machine
            .command("grep")
            .args(["-rqF", phrase])
            .arg(&machine.home)
            .status()
            .unwrap()
            .success()
    };
    assert!(stored(&desk, "opencode") && !stored(&desk, SECRET) && !stored(&desk, "outside.md"));
    let holders = desk
        .command("grep")
        .args(["-rlF", content])
        .arg(&desk.home)
        .output()
        .unwrap()
        .stdout;
    let holders = String::from_utf8(holders).unwrap();
    assert!(
        holders.lines().all(|file| file.contains("/state/kept/")),
        "{holders}"
    );
    let objects = desk
        .world
        .remote_git(&["cat-file", "--batch-all-objects", "--batch"], "");
    for published in [objects, laptop.list().to_string()] {
        assert!(published.contains("opencode"));
        assert!(!published.contains(content));
        assert!(!published.contains(SECRET) && !published.contains(desk.repo.to_str().unwrap()));
    }
}

#[test]
fn an_agent_is_where_it_edits() {
    let desk = alone();
    desk.git(&["worktree", "add", "--quiet", "-b", "inner", "trees/inner"]);
    let agent = Agent::working_on(&desk, "a", "Tidy up");
    agent.edit("trees/inner/naïve notes.md", "x").unwrap();
    agent.send(AfterShell);
    desk.sees_session("it is in the worktree", |session| {
        session["id"] == "a"
            && session["branch"] == "inner"
            && session["files"] == json!(["naïve notes.md"])
    });

    fs::remove_dir_all(desk.repo.join("trees")).unwrap();
    desk.sees_no_session("the worktree is gone", |session| {
        session["branch"] == "inner"
    });
    agent.send(AfterShell);
    assert_eq!(desk.sees("Tidy up")["branch"], "main");
}

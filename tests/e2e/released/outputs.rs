//! What scripts, agents and monitoring read. Version 0.2.0 played each scene here for `recorded/`.

use std::fs;
use std::path::Path;

use presence_tests::World;
use serde_json::{Map, Value, json};

use super::installed::hooks;
use super::recording::{assert_keeps, recorded, scratch_folder, steady};
use super::{Build, join};
use crate::journal::{mcp, on_board, post};
use crate::plan::{add, sees_task};
use crate::relay::support::RelayProcess;
use crate::room::support::write_task;
use crate::sessions::agent::{Agent, Event};
use crate::sessions::{sees_overlaps, text, with_line};

/// Every command that prints JSON, in a room with a relay, a peer and a Harnery machine.
fn commands(build: Build) -> Value {
    let (world, relay) = (World::default(), build.relay(&[]));
    let [desk, laptop] = ["desk", "laptop"].map(|label| build.machine(&world, label));
    write_task(&world, "attic", "Shared by Harnery");
    join(&[&desk, &laptop], &["--open", "--relay", &relay.url]);

    let peer = Agent::working_on(&laptop, "peer", "Rotate refresh tokens");
    peer.edit("src/lib.rs", &with_line(&laptop, 5, "theirs"))
        .unwrap();
    peer.send(Event::NeedsInput);
    let agent = Agent::working_on(&desk, "agent", "Fix the login redirect");
    agent
        .edit("src/lib.rs", &with_line(&desk, 5, "ours"))
        .unwrap();
    agent.send(Event::Idle);
    sees_overlaps(&desk, &["lines src/lib.rs"]);
    desk.sees_session("the peer waits", |session| {
        session["activity"] == "needs_input"
    });
    for label in ["desk", "laptop"] {
        desk.sees_session("the edit is scanned", |session| {
            session["machine"] == label && session["kind"] == "checkout"
        });
    }

    let mut documents = Map::new();
    let mut run = |line: &str| {
        let ran = desk.run(&[line.split(' ').collect(), vec!["--json"]].concat());
        // `doctor` fails if this computer has a coding agent, since its hooks are not installed.
        let document: Value =
            serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{line}: {ran:#?}"));
        documents.insert(line.into(), document.clone());
        document
    };
    run("announce Review --session person --file README.md --state blocked");
    let question =
        run("post question Ready? --to @laptop --deadline 1h --file README.md --session person");
    let question = text(&question["id"]);
    on_board(&laptop, question, |_| true);
    post(
        &laptop,
        &["answer", "Yes", "--re", question, "--session", "peer"],
    );
    let freeze = post(
        &laptop,
        &[
            "freeze",
            "Moving it",
            "--file",
            "src/auth",
            "--session",
            "peer",
        ],
    );
    on_board(&desk, &freeze, |_| true);
    desk.announce("taker", "Look for a task");
    laptop.ok(&["share", "--session", "peer"]);
    run("share --session agent");

    let task = run("plan add Parse --file README.md");
    let task = text(&task["id"]);
    sees_task(&laptop, task, |_| true);
    let later = add(&laptop, &["Test", "--after", task]);
    sees_task(&desk, &later, |_| true);
    laptop.sync();
    desk.sync();

    let sessions = run("list")["sessions"].take();
    let side = desk.json(&["overlap"])["overlaps"][0]["with"].take();
    let muted = desk.json(&["overlap", "--mute", text(&side)]);
    desk.ok(&["overlap", "--unmute", text(&side)]);
    for line in [
        "overlap",
        "overlap --all",
        "diff @laptop",
        "plan",
        "board",
        "inbox --session person",
        "status",
        "members",
        "peers",
        "doctor",
        "node status",
        "publish --force",
        "fetch",
        "prune --older-than 0s",
        "plan take --session taker",
        "plan drop --session taker",
        "end --session taker",
        "release src/lib.rs --session agent",
        "end --session person",
        "log",
        "forget attic",
        "up",
    ] {
        run(line);
    }
    let done = desk.json(&["plan", "done", task]);
    let watched = desk.watch().json_until(|_| true);
    run("down");
    run("publish");
    documents.insert("watch".into(), watched);
    documents.insert("overlap --mute".into(), muted);
    documents.insert("plan done".into(), done);
    // Whether a check passes, and which hooks it finds, is up to this computer.
    documents["doctor"]["ok"] = documents["doctor"]["ok"].is_boolean().into();
    documents["doctor"]["checks"]
        .as_array_mut()
        .unwrap()
        .retain(|check| check["name"] != "hooks");

    let mut names = vec![
        scratch_folder(&world),
        (relay.url.clone(), "http://relay.example".into()),
    ];
    for session in sessions
        .as_array()
        .unwrap()
        .iter()
        .filter(|session| session["verified"] == true)
    {
        names.push((text(&session["name"]).into(), "Wren".into()));
    }
    steady(documents.into(), &names)
}

/// The MCP tools by name.
fn mcp(build: Build) -> Value {
    let desk = build.machine(&World::default(), "desk");
    let tools = mcp::Client::start(&desk).ask("tools/list", json!({}))["tools"].take();
    let by_name = tools.as_array().unwrap().iter().map(|tool| {
        let mut tool = tool.clone();
        // As text it must stay the same, where a list might grow and so refuse a released call.
        tool["inputSchema"]["required"] = tool["inputSchema"]["required"].to_string().into();
        (text(&tool["name"]).to_owned(), tool)
    });
    steady(by_name.collect(), &[])
}

/// A relay's well-known page and health check, and its metrics' types and series.
fn relay(build: Build) -> Value {
    let body = |response: String| response.split_once("\r\n\r\n").unwrap().1.to_owned();
    // Without this variable the release also offers QUIC links, which have been removed.
    let mut command = build.relay_command("127.0.0.1:0");
    let relay = RelayProcess::spawn(command.env("PRESENCE_RELAY_ONLY_LINK", "light"));
    let page: Value =
        serde_json::from_str(&body(relay.get("/.well-known/presence-relay"))).unwrap();
    let metrics = body(relay.metrics());
    let names = metrics
        .lines()
        .filter_map(|line| match line.strip_prefix('#') {
            Some(comment) => comment.starts_with(" TYPE").then_some(line),
            None => line.split(' ').next(),
        });
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    steady(
        json!({"page": page, "health": body(relay.get("/healthz")), "metrics": names}),
        &[],
    )
}

#[test]
fn commands_print_every_released_field() {
    let mut released = recorded("commands.json");
    // The release erased a session's own task when the session gave back one of the plan.
    released["end --session taker"]["task"] = "Look for a task".into();
    released["log"]["events"][14]["task"] = "Look for a task".into();
    assert_keeps(&commands(Build::Today), &released);
}

#[test]
fn mcp_tools_take_the_released_arguments() {
    assert_keeps(&mcp(Build::Today), &recorded("mcp.json"));
}

#[test]
fn a_relay_serves_the_released_page_and_metrics() {
    let mut released = recorded("relay.json");
    // These went with the QUIC link to a relay.
    released["page"].as_object_mut().unwrap().remove("udp");
    let is_about_quic = |name: &Value| {
        ["\"udp\"", "\"tcp\"", "\"quic\""]
            .iter()
            .any(|it| text(name).contains(it))
    };
    released["metrics"]
        .as_array_mut()
        .unwrap()
        .retain(|name| !is_about_quic(name));
    assert_keeps(&relay(Build::Today), &released);
}

/// It leaves fresh recordings in the target folder, for when a scene has grown.
#[test]
#[ignore = "needs the release"]
fn the_recordings_are_what_the_release_prints() {
    let fresh = [
        ("commands.json", commands(Build::Released)),
        ("hooks-0.2.0.json", hooks(Build::Released)),
        ("mcp.json", mcp(Build::Released)),
        ("relay.json", relay(Build::Released)),
    ];
    for (name, output) in &fresh {
        fs::write(
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(name),
            format!("{output:#}\n"),
        )
        .unwrap();
    }
    for (name, output) in &fresh {
        assert_keeps(output, &recorded(name));
        assert_keeps(&recorded(name), output);
    }
}

//! What scripts, agents and monitoring read. The release played each scene here for `recorded/`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use presence_tests::World;
use serde_json::{Map, Value, json};

use super::CLIENTS;
use super::recording::{assert_keeps, steady};
use super::{Build, join};
use crate::journal::{mcp, on_board, post};
use crate::relay::support::QUIC_PATHS;
use crate::room::support::{files_under, write_task};
use crate::sessions::agent::{Agent, Event};
use crate::sessions::{sees_overlaps, text, with_line};

/// Every command that prints JSON, in a room with a relay, a peer and a Harnery machine.
fn commands(build: Build) -> Value {
    let (world, relay) = (World::default(), build.relay(QUIC_PATHS[0].0));
    let [desk, laptop] = ["desk", "laptop"].map(|label| build.machine(&world, label));
    write_task(&world, "attic", "Shared by Harnery");
    join(&[&desk, &laptop], &["--open", "--relay", &relay.url]);

    let peer = Agent::working_on(&laptop, "peer", "Rotate refresh tokens");
    peer.edit("src/lib.rs", &with_line(&laptop, 5, "theirs")).unwrap();
    peer.send(Event::NeedsInput);
    let agent = Agent::working_on(&desk, "agent", "Fix the login redirect");
    agent.edit("src/lib.rs", &with_line(&desk, 5, "ours")).unwrap();
    agent.send(Event::Idle);
    sees_overlaps(&desk, &["lines src/lib.rs"]);
    desk.sees_session("the peer waits", |session| session["activity"] == "needs_input");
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
    let question = run("post question Ready? --to @laptop --deadline 1h --file README.md --session person");
    let question = text(&question["id"]);
    on_board(&laptop, question, |_| true);
    post(&laptop, &["answer", "Yes", "--re", question, "--session", "peer"]);
    let freeze = post(&laptop, &["freeze", "Moving it", "--file", "src/auth", "--session", "peer"]);
    on_board(&desk, &freeze, |_| true);
    laptop.sync();
    desk.sync();

    let sessions = run("list")["sessions"].take();
    for line in [
        "overlap",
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
        "release src/lib.rs --session agent",
        "end --session person",
        "log",
        "forget attic",
        "up",
    ] {
        run(line);
    }
    let watched = desk.watch().json_until(|_| true);
    run("down");
    run("publish");
    documents.insert("watch".into(), watched);
    // Whether a check passes, and which hooks it finds, is up to this computer.
    documents["doctor"]["ok"] = documents["doctor"]["ok"].is_boolean().into();
    documents["doctor"]["checks"].as_array_mut().unwrap().retain(|check| check["name"] != "hooks");

    let mut names = vec![scratch_folder(&world), (relay.url.clone(), "http://relay.example".into())];
    for session in sessions.as_array().unwrap().iter().filter(|session| session["verified"] == true) {
        names.push((text(&session["name"]).into(), "Wren".into()));
    }
    steady(documents.into(), &names)
}

fn scratch_folder(world: &World) -> (String, String) {
    (world.remote.parent().unwrap().display().to_string(), "/team".into())
}

/// The files that `hooks install` writes for a user and for a project, as JSON or as lines.
fn hooks(build: Build) -> Value {
    let installed = |flags: &[&str]| {
        let world = World::default();
        let mut desk = build.machine(&world, "desk");
        fs::create_dir(world.path("bin")).unwrap();
        symlink(build.program("presence"), world.path("bin/presence")).unwrap();
        desk.use_binaries(&world.path("bin"));
        let user = desk.repo.parent().unwrap();
        let before = files_under(user);
        desk.ok(&[&["hooks", "install", "git"], &CLIENTS[..], flags].concat());
        let files = files_under(user).into_iter().filter(|(path, _)| !before.contains_key(path));
        let files = files.map(|(path, content)| {
            let content = match path.extension().and_then(|extension| extension.to_str()) {
                Some("json") => serde_json::from_slice(&content).unwrap(),
                // The plugin is a program, which an upgrade may replace.
                Some("ts") => Value::Null,
                _ => String::from_utf8(content).unwrap().lines().collect(),
            };
            (path.strip_prefix(user).unwrap().display().to_string(), content)
        });
        steady(files.collect(), &[scratch_folder(&world)])
    };
    json!({"user": installed(&[]), "project": installed(&["--project"])})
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
    let served = QUIC_PATHS.map(|(flag, path)| {
        let relay = build.relay(flag);
        let page: Value = serde_json::from_str(&body(relay.get("/.well-known/presence-relay"))).unwrap();
        (path.to_owned(), json!({"page": page, "health": body(relay.get("/healthz"))}))
    });
    let metrics = body(build.relay(QUIC_PATHS[0].0).metrics());
    let names = metrics.lines().filter_map(|line| match line.strip_prefix('#') {
        Some(comment) => comment.starts_with(" TYPE").then_some(line),
        None => line.split(' ').next(),
    });
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    steady(served.into_iter().chain([("metrics".into(), names.into())]).collect(), &[])
}

fn recorded(name: &str) -> Value {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("e2e/released/recorded");
    serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap()
}

/// The release counted an agent's overlap a second time, for its checkout.
#[test]
fn commands_print_every_released_field() {
    let mut released = recorded("commands.json");
    for list in ["/list", "/up/list", "/watch"] {
        let sessions = released.pointer_mut(list).unwrap()["sessions"].as_array_mut().unwrap();
        sessions.iter_mut().filter(|it| it["kind"] == "checkout").for_each(|it| it["overlaps"] = json!([]));
    }
    assert_keeps(&commands(Build::Today), &released);
}

/// Codex asks the user again whenever a hook's text changes. Cursor's released line did not work in its CLI.
#[test]
fn hooks_install_writes_the_released_lines() {
    let mended =
        recorded("hooks.json").to_string().replace("cursor 2>/dev/null || true", "cursor 2>/dev/null");
    assert_keeps(&hooks(Build::Today), &serde_json::from_str(&mended).unwrap());
}

#[test]
fn mcp_tools_take_the_released_arguments() {
    assert_keeps(&mcp(Build::Today), &recorded("mcp.json"));
}

#[test]
fn a_relay_serves_the_released_page_and_metrics() {
    assert_keeps(&relay(Build::Today), &recorded("relay.json"));
}

/// It leaves fresh recordings in the target folder, for when a scene has grown.
#[test]
#[ignore = "needs the release"]
fn the_recordings_are_what_the_release_prints() {
    let fresh = [
        ("commands.json", commands(Build::Released)),
        ("hooks.json", hooks(Build::Released)),
        ("mcp.json", mcp(Build::Released)),
        ("relay.json", relay(Build::Released)),
    ];
    for (name, output) in &fresh {
        fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), format!("{output:#}\n")).unwrap();
    }
    for (name, output) in &fresh {
        assert_keeps(output, &recorded(name));
        assert_keeps(&recorded(name), output);
    }
}

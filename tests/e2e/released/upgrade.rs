//! Today's program is installed over the released one, while its daemon and an agent are running.

use std::fs;

use presence_tests::{Machine, Ran, World, eventually};
use serde_json::{Value, json};

use super::Build::{self, Released, Today};
use super::recording::assert_keeps;
use super::{CLIENTS, join};
use crate::journal::{inbox, on_board, post};
use crate::relay::support::QUIC_PATHS;
use crate::room::support::member;
use crate::sessions::agent::{Agent, Event};
use crate::sessions::session;

/// OpenCode has a plugin instead of such a file.
const HOOK_FILES: [(&str, &str); 4] = [
    ("claude", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("cursor", ".cursor/hooks.json"),
    ("gemini", ".gemini/settings.json"),
];

fn install(build: Build, world: &World) {
    Ran::of(world.command("install").arg(build.program("presence")).arg(world.path("bin"))).ok();
}

/// Sends an event through the command line in the client's settings file, as the client would.
fn run_installed_hook(machine: &Machine, agent: &Agent, file: &str, event: Event) -> String {
    let settings = fs::read_to_string(machine.repo.with_file_name(file)).unwrap();
    let line = settings.split('"').find(|text| text.contains("presence hook ")).unwrap();
    let payload = machine.world.path("payload");
    fs::write(&payload, agent.payload(event).to_string()).unwrap();
    agent.shell(&format!("sh -c '{line}' <{payload:?}")).ok()
}

/// What the machine shows of its past, without what time and links change.
fn memory(machine: &Machine) -> Value {
    let rows = |command, list: &str| {
        let mut rows = machine.json(&[command])[list].take();
        for row in rows.as_array_mut().unwrap() {
            row.as_object_mut()
                .unwrap()
                .retain(|key, _| !["age_secs", "status", "via"].contains(&key.as_str()));
        }
        rows
    };
    json!({
        "members": rows("members", "members"),
        "sessions": rows("list", "sessions"),
        "board": rows("board", "entries"),
        "log": rows("log", "events"),
    })
}

#[test]
#[ignore = "needs the release"]
fn a_home_is_upgraded_in_place() {
    let (world, relay) = (World::default(), Released.relay(QUIC_PATHS[0].0));
    let [mut desk, laptop] = ["desk", "laptop"].map(|label| Released.machine(&world, label));
    fs::create_dir(world.path("bin")).unwrap();
    install(Released, &world);
    desk.use_binaries(&world.path("bin"));
    join(&[&desk, &laptop], &["--sealed", "--no-direct", "--relay", &relay.url]);
    let install_hooks = [&["hooks", "install", "git"], &CLIENTS[..]].concat();
    desk.ok(&install_hooks);

    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    holder.edit("README.md", "half done").unwrap();
    desk.announce("person", "Review");
    laptop.announce("peer", "Rotate refresh tokens");
    desk.sees_via("Rotate refresh tokens", "relay");
    let question =
        post(&desk, &["question", "Ready?", "--to", "@laptop", "--private", "--session", "person"]);
    on_board(&desk, &question, |entry| entry["delivery"] == "received");
    on_board(&desk, &post(&laptop, &["say", "Read before"]), |_| true);
    assert_eq!(inbox(&desk, "person"), ["Read before"]);
    on_board(&desk, &post(&laptop, &["say", "Still unread"]), |_| true);
    let (before, old_daemon, key) = (memory(&desk), desk.daemon_pid(), member(&laptop, "desk")["key"].take());

    install(Today, &world);
    // The first thing to run is a hook, as it would be for most users. Its event must not be lost.
    let agents = HOOK_FILES.map(|(client, file)| {
        let agent = Agent::new(&desk, client, client);
        run_installed_hook(&desk, &agent, file, Event::Start);
        eventually(&format!("{client} is listed"), || session(&desk, client), Option::is_some);
        (agent, file)
    });
    assert_ne!(desk.daemon_pid(), old_daemon);
    assert_eq!(desk.json(&["node", "status"])["version"], Today.version());
    assert_keeps(&memory(&desk), &before);
    assert_eq!(inbox(&desk, "person"), ["Still unread"]);

    for (rival, file) in &agents {
        let answer = run_installed_hook(&desk, rival, file, Event::BeforeEdit("README.md"));
        assert!(answer.contains("refused this edit") && answer.contains("Tidy up"), "{file}: {answer}");
    }
    let sweep = agents[0].0.shell("git commit --all --message Sweep");
    assert!(sweep.code == Some(1) && sweep.stderr.contains("Tidy up"), "{sweep:#?}");
    // An upgrade may add hooks and bring a newer plugin, but changes no line that a user has approved.
    let approved =
        || serde_json::from_slice(&fs::read(desk.repo.with_file_name(HOOK_FILES[1].1)).unwrap()).unwrap();
    let before: Value = approved();
    assert!(desk.ok(&install_hooks).contains("git: already installed"));
    for (event, entries) in before["hooks"].as_object().unwrap() {
        assert_eq!(approved()["hooks"][event][0], entries[0]);
    }

    holder.shell("presence announce 'Tidy more'").ok();
    assert_eq!(laptop.sees_via("Tidy more", "relay")["id"], "holder");
    let answer = post(&laptop, &["answer", "Yes", "--re", &question]);
    on_board(&desk, &answer, |entry| entry["private"] == true);
    desk.sync();
    laptop.sync();
    assert_keeps(
        &member(&laptop, "desk"),
        &json!({"key": key, "key_changed": false, "visibility": "sealed"}),
    );
    assert_eq!(member(&desk, "desk")["version"], Today.version());
    assert_eq!(member(&desk, "laptop")["version"], Released.version());
    assert_eq!(world.presence_refs(), ["desk", "laptop"]);
    assert_eq!(laptop.list()["warnings"], json!([]));
}

//! The real coding agents, from npm, each against a mock model in a network with only loopback.

#![cfg(target_os = "linux")]

mod clients;
mod conversation;
mod model;
mod streams;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use presence_tests::{Machine, Ran, Relay, World, binary, eventually};
use serde_json::{Value, json};

use clients::Client;
use conversation::asks_and_is_answered;
use model::{Model, Turn};
use streams::Output;

/// Set for the copy of a test that runs inside the namespace.
const ISOLATED: &str = "PRESENCE_TEST_ISOLATED";
/// Some clients pass on only the server's instructions at first, and others only its tools.
const MCP_SIGNS: [&str; 2] = ["Presence shows who else", "Say what you are working on"];
const PEERS_TASK: &str = "Fix the login redirect";
const HOLDERS_TASK: &str = "Rewrite the changelog";

macro_rules! each_client {
    ($($name:ident: $scene:ident($client:expr)),*) => {$(
        #[test]
        #[ignore = "installs the client from npm, and needs a network namespace"]
        fn $name() {
            if env::var_os(ISOLATED).is_some() { $scene($client) } else { install_and_isolate($client) }
        }
    )*};
}

each_client!(
    claude: edits_and_is_seen(Client::Claude),
    codex: edits_and_is_seen(Client::Codex),
    copilot: edits_and_is_seen(Client::Copilot),
    gemini: edits_and_is_seen(Client::Gemini),
    opencode_1: edits_and_is_seen(Client::Opencode1),
    opencode_2: edits_and_is_seen(Client::Opencode2),
    conversation_of_claude: asks_and_is_answered(Client::Claude),
    conversation_of_codex: asks_and_is_answered(Client::Codex)
);

/// The client runs on the first machine, and a peer works on the second.
fn team() -> (Relay, Machine, Machine) {
    let world = World::default();
    let relay = Relay::start(&world);
    let [mut desk, laptop] = world.team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"]);
    // A busy computer must not make the hooks give up before the clients would.
    desk.set("PRESENCE_HOOK_TIMEOUT_MS", 3000);
    laptop.announce("peer", PEERS_TASK);
    desk.sees_via(PEERS_TASK, "relay");
    (relay, desk, laptop)
}

fn edits_and_is_seen(client: Client) {
    let (_relay, desk, laptop) = team();
    hold(&desk, "held.md");

    let model = Model::start();
    let mut agent = Agent::start(client, &desk, &model);
    let is_the_agent =
        |session: &Value| session["platform"].as_str().is_some_and(|name| name.starts_with(client.name()));

    let turn = agent.next_turn(&model);
    assert!(
        MCP_SIGNS.iter().any(|sign| turn.request.to_string().contains(sign)),
        "the MCP server did not start"
    );
    assert!(turn.request.to_string().contains(PEERS_TASK), "the model was not told of its peer");
    turn.answer(&client.create(&desk.repo.join("notes.md")));

    let turn = agent.next_turn(&model);
    assert_eq!(fs::read_to_string(desk.repo.join("notes.md")).unwrap(), "x\n");
    let seen = laptop.sees_session("the agent is listed with its file", |session| {
        is_the_agent(session) && session["files"].as_array().unwrap().contains(&json!("notes.md"))
    });
    assert_eq!(
        (&seen["kind"], &seen["machine"], &seen["activity"]),
        (&json!("agent"), &json!("desk"), &json!("working"))
    );
    turn.answer(&client.create(&desk.repo.join("held.md")));

    let turn = agent.next_turn(&model);
    assert_eq!(fs::read_to_string(desk.repo.join("held.md")).unwrap(), "mine\n");
    assert!(turn.request.to_string().contains("presence release"), "the model was not told why");
    turn.answer(&client.run("git clean -fd"));

    let turn = agent.next_turn(&model);
    assert!(desk.repo.join("held.md").exists());
    assert!(turn.request.to_string().contains("refused this command"), "the model was not told why");
    turn.answer(&Output::Text("Done."));
    agent.exits();
    laptop.sees_no_session("the agent has left", is_the_agent);
}

/// Makes another agent on the same machine the holder of a file.
fn hold(machine: &Machine, file: &str) {
    for event in ["preToolUse", "postToolUse"] {
        let payload = json!({
            "hook_event_name": event, "cursor_version": "3", "conversation_id": "holder", "cwd": machine.repo,
            "tool_name": "Write", "tool_input": {"file_path": file},
        });
        machine.hook("cursor", &payload);
        machine.write(file, "mine\n");
    }
    machine.announce("holder", HOLDERS_TASK);
}

struct Agent {
    process: Child,
    log: PathBuf,
}

impl Agent {
    fn start(client: Client, machine: &Machine, model: &Model) -> Self {
        let home = Path::new(&machine.environment["HOME"]);
        let mut command =
            machine.command(install_folder(client).join("node_modules/.bin").join(client.name()));
        client.prepare(&mut command, home, &model.url);
        machine.ok(&["hooks", "install", client.name()]);
        let log = home.join("client.log");
        let output = File::create(&log).unwrap();
        // Without our folder on PATH, and with its temporary files in the scratch home.
        command.env("PATH", env::var_os("PATH").unwrap()).env("TMPDIR", home);
        command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        Self { process: command.spawn().unwrap(), log }
    }

    fn exits(&mut self) {
        let status = eventually("the client exits", || self.process.try_wait().unwrap(), Option::is_some);
        assert!(status.unwrap().success());
    }

    fn next_turn(&mut self, model: &Model) -> Turn {
        model
            .next_turn()
            .unwrap_or_else(|| panic!("the client stopped asking: {:?}", self.process.try_wait()))
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
        if thread::panicking() {
            eprintln!("--- the client's output\n{}", fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}

fn install_folder(client: Client) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("clients").join(client.package())
}

/// Runs the calling test again in new namespaces. Whatever it leaves running ends with them.
fn install_and_isolate(client: Client) {
    let mut npm = Command::new("npm");
    npm.args(["install", "--no-audit", "--no-fund", client.package(), "--prefix"])
        .arg(install_folder(client));
    Ran::of(&mut npm).ok();

    let mut isolated = Command::new("unshare");
    isolated.args(["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]);
    // The shell stays as process 1, to reap the daemons.
    isolated
        .args(["sh", "-c", r#"ip link set lo up && "$@"; exit $?"#, "sh"])
        .arg(env::current_exe().unwrap());
    isolated.args(["--ignored", "--exact", thread::current().name().unwrap()]);
    isolated.env(ISOLATED, "1").env("PRESENCE_BINARIES", binary("presence").parent().unwrap());
    let Ran { code, stdout, stderr } = Ran::of(&mut isolated);
    assert!(code == Some(0) && stdout.contains("1 passed"), "{stdout}{stderr}");
}

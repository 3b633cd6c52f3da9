//! The real coding agents, from npm, each against a mock model in a network with only loopback.
//!
//! The clients are installed under `target/tmp`, and get a scratch home and a dummy key. This needs Linux with
//! user namespaces, Node.js 20 or later, `unshare` and `ip`.

#![cfg(target_os = "linux")]

mod clients;
mod conversation;
mod model;
mod plugins;
mod shells;
mod streams;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::{env, thread};

use clients::Client;
use conversation::asks_and_is_answered;
use model::{Model, Turn};
use plugins::works_alone_and_yields_to_installed_hooks;
use presence_tests::{Machine, Ran, Relay, World, binary, eventually};
use serde_json::{Value, json};
use streams::Output;

/// Set for the copy of a test that runs inside the namespace.
const ISOLATED: &str = "PRESENCE_TEST_ISOLATED";
/// Some clients pass on only the server's instructions at first, and others only its tools.
const MCP_SIGNS: [&str; 2] = ["Presence shows who else", "Say what you are working on"];
/// A busy computer must not make the hooks give up before the clients would.
const HOOK_TIMEOUT_MS: u32 = 3000;
const PEERS_TASK: &str = "Fix the login redirect";
const HOLDERS_TASK: &str = "Rewrite the changelog";

/// Several tests install the same client into the same folder.
static INSTALLING: Mutex<()> = Mutex::new(());

macro_rules! each_client {
    ($($name:ident: $scene:ident($client:expr)),*) => {$(
        #[test]
        #[ignore = "installs the client from npm, and needs a network namespace"]
        fn $name() {
            isolated(&[$client], || $scene($client));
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
    conversation_of_codex: asks_and_is_answered(Client::Codex),
    plugin_of_claude: works_alone_and_yields_to_installed_hooks(Client::Claude),
    plugin_of_codex: works_alone_and_yields_to_installed_hooks(Client::Codex)
);

#[test]
#[ignore = "installs the clients from npm, and needs a network namespace"]
fn shells_of_claude_and_codex() {
    isolated(
        &[Client::Claude, Client::Codex],
        shells::each_keeps_its_own_work,
    );
}

/// The client runs on the first machine, and a peer works on the second.
fn team() -> (Relay, Machine, Machine) {
    let world = World::default();
    let relay = Relay::start(&world);
    let [mut desk, laptop] =
        world.team(["desk", "laptop"], &["--relay", &relay.url, "--no-direct"]);
    desk.set("PRESENCE_HOOK_TIMEOUT_MS", HOOK_TIMEOUT_MS);
    laptop.announce("peer", PEERS_TASK);
    desk.sees_via(PEERS_TASK, "relay");
    (relay, desk, laptop)
}

fn edits_and_is_seen(client: Client) {
    let (_relay, desk, laptop) = team();
    hold(&desk, "held.md");

    let model = Model::start();
    let mut agent = Agent::start(client, &desk, &model, OnPath::No);
    let is_the_agent = |session: &Value| {
        session["platform"]
            .as_str()
            .is_some_and(|name| name.starts_with(client.name()))
    };

    let turn = agent.next_turn(&model);
    assert!(
        MCP_SIGNS
            .iter()
            .any(|sign| turn.request.to_string().contains(sign)),
        "the MCP server did not start"
    );
    assert!(
        turn.request.to_string().contains(PEERS_TASK),
        "the model was not told of its peer"
    );
    turn.answer(&client.create(&desk.repo.join("notes.md")));

    let turn = agent.next_turn(&model);
    assert_eq!(
        fs::read_to_string(desk.repo.join("notes.md")).unwrap(),
        "x\n"
    );
    let seen = laptop.sees_session("the agent is listed with its file", |session| {
        is_the_agent(session)
            && session["files"]
                .as_array()
                .unwrap()
                .contains(&json!("notes.md"))
    });
    assert_eq!(
        (&seen["kind"], &seen["machine"], &seen["activity"]),
        (&json!("agent"), &json!("desk"), &json!("working"))
    );
    turn.answer(&client.create(&desk.repo.join("held.md")));

    let turn = agent.next_turn(&model);
    assert_eq!(
        fs::read_to_string(desk.repo.join("held.md")).unwrap(),
        "mine\n"
    );
    assert!(
        turn.request.to_string().contains("presence release"),
        "the model was not told why"
    );
    turn.answer(&client.run("git clean -fd"));

    let turn = agent.next_turn(&model);
    assert!(desk.repo.join("held.md").exists());
    assert!(
        turn.request.to_string().contains("refused this command"),
        "the model was not told why"
    );
    turn.answer(&client.run("echo x >half.md; false"));

    let turn = agent.next_turn(&model);
    laptop.sees_session("what a failed command wrote is the agent's", |session| {
        is_the_agent(session)
            && session["files"]
                .as_array()
                .unwrap()
                .contains(&json!("half.md"))
    });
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

/// Whether the client finds `presence` on its `PATH`. The hooks must work without that.
#[derive(PartialEq)]
enum OnPath {
    Yes,
    No,
}

struct Agent {
    process: Child,
    log: PathBuf,
}

impl Agent {
    fn start(client: Client, machine: &Machine, model: &Model, on_path: OnPath) -> Self {
        let command = Self::command(client, machine, model);
        machine.ok(&["hooks", "install", client.name()]);
        Self::spawn(command, client, machine, on_path)
    }

    fn command(client: Client, machine: &Machine, model: &Model) -> Command {
        let home = Path::new(&machine.environment["HOME"]);
        let mut command = machine.command(program(client));
        client.prepare(&mut command, home, &machine.repo, &model.url);
        command
    }

    fn spawn(mut command: Command, client: Client, machine: &Machine, on_path: OnPath) -> Self {
        let home = Path::new(&machine.environment["HOME"]);
        let log = home.join(format!("{}.log", client.name()));
        let output = File::create(&log).unwrap();
        if on_path == OnPath::No {
            command.env("PATH", env::var_os("PATH").unwrap());
        }
        fs::create_dir_all(home.join("tmp")).unwrap();
        command.env("TMPDIR", home.join("tmp"));
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone().unwrap())
            .stderr(output);
        Self {
            process: command.spawn().unwrap(),
            log,
        }
    }

    fn exits(&mut self) {
        let status = eventually(
            "the client exits",
            || self.process.try_wait().unwrap(),
            Option::is_some,
        );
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
            eprintln!(
                "--- the client's output\n{}",
                fs::read_to_string(&self.log).unwrap_or_default()
            );
        }
    }
}

fn program(client: Client) -> PathBuf {
    let programs = install_folder(client).join("node_modules/.bin");
    programs.join(client.name())
}

fn install_folder(client: Client) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("clients")
        .join(client.package())
}

/// Runs the calling test again in new namespaces, and there `scene`. Whatever it leaves running ends with them.
fn isolated(clients: &[Client], scene: impl FnOnce()) {
    if env::var_os(ISOLATED).is_some() {
        return scene();
    }
    for &client in clients {
        let _one_at_a_time = INSTALLING.lock();
        let mut npm = Command::new("npm");
        npm.args([
            "install",
            "--no-audit",
            "--no-fund",
            client.package(),
            "--prefix",
        ]);
        Ran::of(npm.arg(install_folder(client))).ok();
    }

    let mut isolated = Command::new("unshare");
    isolated.args([
        "--map-root-user",
        "--net",
        "--pid",
        "--mount-proc",
        "--kill-child",
    ]);
    // The shell stays as process 1, to reap the daemons.
    isolated
        .args(["sh", "-c", r#"ip link set lo up && "$@"; exit $?"#, "sh"])
        .arg(env::current_exe().unwrap());
    isolated.args(["--ignored", "--exact", thread::current().name().unwrap()]);
    isolated
        .env(ISOLATED, "1")
        .env("PRESENCE_BINARIES", binary("presence").parent().unwrap());
    let Ran {
        code,
        stdout,
        stderr,
    } = Ran::of(&mut isolated);
    assert!(
        code == Some(0) && stdout.contains("1 passed"),
        "{stdout}{stderr}"
    );
}

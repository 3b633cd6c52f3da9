//! The hook lines and settings files that users of a release have on their disks go on working.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use presence_tests::{Machine, World};
use serde_json::Value;

use super::recording::{recorded, scratch_folder, steady};
use super::{Build, CLIENTS};
use crate::room::support::files_under;
use crate::sessions::agent::{Agent, Event};
use crate::sessions::text;

const SCOPES: [(&str, &[&str]); 2] = [("user", &[]), ("project", &["--project"])];

/// A machine whose `presence` is at the path that the recorded lines name.
fn machine(build: Build, world: &World) -> Machine {
    let mut desk = build.machine(world, "desk");
    fs::create_dir(world.path("bin")).unwrap();
    symlink(build.program("presence"), world.path("bin/presence")).unwrap();
    desk.use_binaries(&world.path("bin"));
    desk
}

/// The files that `hooks install` writes in each scope, as JSON or as lines.
pub fn hooks(build: Build) -> Value {
    let installed = |(scope, flags): (&str, &[&str])| {
        let world = World::default();
        let desk = machine(build, &world);
        let user = desk.repo.parent().unwrap();
        let before = files_under(user);
        desk.ok(&[&["hooks", "install", "git"], &CLIENTS[..], flags].concat());
        let files = files_under(user)
            .into_iter()
            .filter(|(path, _)| !before.contains_key(path));
        let files = files.map(|(path, content)| {
            let content = match path.extension().and_then(|extension| extension.to_str()) {
                Some("json") => serde_json::from_slice(&content).unwrap(),
                // The plugin is a program, which an upgrade may replace.
                Some("ts") => Value::Null,
                _ => String::from_utf8(content).unwrap().lines().collect(),
            };
            (
                path.strip_prefix(user).unwrap().display().to_string(),
                content,
            )
        });
        (
            scope.to_owned(),
            steady(files.collect(), &[scratch_folder(&world)]),
        )
    };
    SCOPES.into_iter().map(installed).collect()
}

/// Puts one scope of a recording back on the disk.
fn restore(desk: &Machine, files: &Value) {
    let (scratch, stand_in) = scratch_folder(&desk.world);
    for (path, content) in files.as_object().unwrap() {
        let content = match content {
            Value::Null => continue,
            Value::Array(lines) => lines
                .iter()
                .map(|line| format!("{}\n", text(line)))
                .collect(),
            settings => format!("{settings:#}\n"),
        };
        desk.write(&format!("../{path}"), content.replace(&stand_in, &scratch));
    }
    fs::set_permissions(
        desk.repo.join(".git/hooks/pre-commit"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
}

/// The command line that an agent's settings give for its hooks.
pub fn hook_line(settings: &Value, client: &str) -> Option<String> {
    match settings {
        Value::Object(fields) => fields.values().find_map(|field| hook_line(field, client)),
        Value::Array(items) => items.iter().find_map(|item| hook_line(item, client)),
        Value::String(line) if line.contains(&format!("presence hook {client}")) => {
            Some(line.clone())
        }
        _ => None,
    }
}

/// Sends an event through that line, as the client would.
pub fn run_hook_line(machine: &Machine, agent: &Agent, line: &str, event: Event) -> String {
    let script = machine.world.path("hook-line");
    let payload = machine.world.path("payload");
    fs::write(&script, line).unwrap();
    fs::write(&payload, agent.payload(event).to_string()).unwrap();
    agent.shell(&format!("sh {script:?} <{payload:?}")).ok()
}

fn assert_hooks_work(recording: &str, clients: &[&'static str]) {
    for (scope, flags) in SCOPES {
        let world = World::default();
        let desk = machine(Build::Today, &world);
        let files = recorded(recording)[scope].take();
        restore(&desk, &files);
        desk.up(&[]);
        let holder = Agent::working_on(&desk, "holder", "Tidy up");
        holder.edit("README.md", "half done").unwrap();

        let (scratch, stand_in) = scratch_folder(&world);
        for client in clients {
            let line = hook_line(&files, client)
                .unwrap()
                .replace(&stand_in, &scratch);
            let rival = Agent::new(&desk, client, client);
            let answer = run_hook_line(&desk, &rival, &line, Event::BeforeEdit("README.md"));
            assert!(
                answer.contains("refused") && answer.contains("Tidy up"),
                "{scope} {client}: {answer}"
            );
        }
        let sweep =
            Agent::working_on(&desk, "sweeper", "Commit").shell("git commit --all --message Sweep");
        assert!(
            sweep.code == Some(1) && sweep.stderr.contains("Tidy up"),
            "{scope}: {sweep:#?}"
        );

        // Today's program knows those lines for its own, so none is left behind.
        for command in ["install", "uninstall"] {
            desk.ok(&[&["hooks", command, "git"], &CLIENTS[..], flags].concat());
        }
        for path in files.as_object().unwrap().keys() {
            let left = fs::read_to_string(desk.repo.join("..").join(path)).unwrap_or_default();
            assert!(
                !left.contains("presence"),
                "{scope} {path} still has {left}"
            );
        }
    }
}

#[test]
fn the_hook_lines_of_0_1_0_guard_and_can_be_uninstalled() {
    assert_hooks_work("hooks-0.1.0.json", &["claude", "codex", "cursor", "gemini"]);
}

#[test]
fn the_hook_lines_of_0_2_0_guard_and_can_be_uninstalled() {
    assert_hooks_work(
        "hooks-0.2.0.json",
        &["claude", "codex", "copilot", "cursor", "gemini"],
    );
}

/// Codex asks its user again whenever a hook's text changes.
#[test]
fn hooks_install_writes_the_line_that_users_of_codex_have_approved() {
    let today = hooks(Build::Today);
    let released = recorded("hooks-0.2.0.json");
    for (scope, _) in SCOPES {
        let approved = hook_line(&released[scope], "codex").unwrap();
        assert_eq!(hook_line(&today[scope], "codex"), Some(approved));
    }
}

#[test]
fn settings_files_with_every_key_of_0_2_0_are_read() {
    let world = World::default();
    let relay = Build::Today.relay(&[]);
    let mut desk = Build::Today.machine(&world, "desk");
    desk.environment.remove("PRESENCE_MACHINE");
    let shared = "direct = false\nsealed = true\nexclude = ['secrets/']\nwatch = ['api/']\nquiet = ['*.lock']\n\
        trunks = ['release/*']\nfetch_branches = false\nguard = 'warn'\n";
    desk.write(
        ".presence.toml",
        format!("relays = ['{}']\n{shared}", relay.url),
    );
    desk.write_config(
        "machine = 'study'\nrelay_token = 'a token'\nrelay_quic = false\nbind = '127.0.0.1'\n\
         git_timeout_secs = 50\ncommitter_email = 'study@example.invalid'\n",
    );
    desk.up(&[]);
    relay.await_metric("links{path=\"light\"}", 1.0);
    assert_eq!(desk.list()["room"]["visibility"], "sealed");
    let committer = world.remote_git(
        &["log", "-1", "--format=%ce", &world.commit_of("study")],
        "",
    );
    assert_eq!(committer, "study@example.invalid");
}

//! Every installed hook line, started the way that its client starts it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use presence_tests::{Machine, Ran, World};
use serde_json::Value;

use super::{BINARY, Desk, succeeded};
use crate::sessions::agent::{Agent, Event};
use crate::sessions::{patient, session, text};

/// OpenCode has a plugin, which starts the program without a shell.
const FILES: [(&str, &str, &str); 5] = [
    ("claude", ".claude/settings.json", ".claude/settings.json"),
    ("codex", ".codex/hooks.json", ".codex/hooks.json"),
    (
        "copilot",
        ".copilot/hooks/presence.json",
        ".github/hooks/presence.json",
    ),
    ("cursor", ".cursor/hooks.json", ".cursor/hooks.json"),
    ("gemini", ".gemini/settings.json", ".gemini/settings.json"),
];

/// The different lines in a settings file. A handler's `preferred` field goes before its `command`.
fn lines_in(file: &Path, preferred: &str) -> BTreeSet<String> {
    let settings: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let entries = settings["hooks"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|list| list.as_array().unwrap());
    let handlers = entries.map(|entry| entry.pointer("/hooks/0").unwrap_or(entry));
    handlers
        .map(|handler| text(handler.get(preferred).unwrap_or(&handler["command"])).to_owned())
        .collect()
}

fn run_as(client: &str, machine: &Machine, line: &str, payload: &Value) -> String {
    let (shell, line, input) = match client {
        "cursor" => (
            "bash",
            format!("{line} <<'EOF'\n{payload}\nEOF"),
            String::new(),
        ),
        "claude" | "codex" => ("sh", line.into(), payload.to_string()),
        _ => ("bash", line.into(), payload.to_string()),
    };
    Ran::with_input(machine.command(shell).args(["-c", &line]), &input).ok()
}

#[test]
fn each_line_reaches_the_daemon_and_brings_its_answer_back() {
    let desk = patient(World::default().machine("desk"));
    desk.up(&[]);
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    holder.edit("a.md", "mine").unwrap();
    for (client, user_file, project_file) in FILES {
        desk.ok(&["hooks", "install", client]);
        desk.ok(&["hooks", "install", client, "--project"]);
        let agent = Agent::new(&desk, client, client);
        let files = [
            Path::new(&desk.environment["HOME"]).join(user_file),
            desk.repo.join(project_file),
        ];
        for line in files.iter().flat_map(|file| lines_in(file, "command")) {
            let answer = run_as(
                client,
                &desk,
                &line,
                &agent.payload(Event::BeforeEdit("a.md")),
            );
            assert!(answer.contains("refused this edit"), "{line}: {answer}");
        }
    }
}

#[test]
fn each_line_succeeds_quietly_when_the_binary_is_gone() {
    let desk = Desk::new();
    for (client, _, _) in FILES {
        desk.run(&format!("hooks install {client}"));
        desk.run(&format!("hooks install {client} --project"));
    }
    fs::remove_file(desk.path(BINARY)).unwrap();
    for (client, user_file, project_file) in FILES {
        let files = [desk.path(user_file), desk.path("repo").join(project_file)];
        for line in files.iter().flat_map(|file| lines_in(file, "command")) {
            let ran = Ran::of(desk.command("sh").args(["-c", &line]));
            assert_eq!(ran.stderr, "", "{line}");
            assert_eq!(
                ran.ok(),
                if client == "cursor" { "{}\n" } else { "" },
                "{line}"
            );
        }
    }
}

#[test]
#[ignore = "needs PowerShell, as `pwsh` on PATH"]
fn each_project_line_also_works_in_powershell_and_succeeds_there_without_the_binary() {
    let desk = patient(World::default().machine("desk"));
    desk.up(&[]);
    let holder = Agent::working_on(&desk, "holder", "Tidy up");
    holder.edit("a.md", "mine").unwrap();
    let pwsh = succeeded(std::process::Command::new("sh").args(["-c", "command -v pwsh"]));
    for (client, _, project_file) in FILES {
        desk.ok(&["hooks", "install", client, "--project"]);
        let payload = Agent::new(&desk, client, client)
            .payload(Event::BeforeEdit("a.md"))
            .to_string();
        for line in lines_in(&desk.repo.join(project_file), "commandWindows") {
            let (script, input) = match client {
                "cursor" => (format!("'{payload}' | & {{ $input | {line} }}"), ""),
                _ => (line.clone(), payload.as_str()),
            };
            let mut command = desk.command(pwsh.trim());
            command.args(["-NoProfile", "-NonInteractive", "-Command", &script]);
            command
                .env("POWERSHELL_TELEMETRY_OPTOUT", "1")
                .env("POWERSHELL_UPDATECHECK", "Off");
            let answer = Ran::with_input(&mut command, input).ok();
            assert!(
                answer.starts_with('{') && answer.contains("refused this edit"),
                "{line}: {answer}"
            );

            let ran = Ran::with_input(command.env("PATH", "/usr/bin:/bin"), input);
            assert_eq!(ran.stderr, "", "{line}");
            assert_eq!(
                ran.ok(),
                if client == "cursor" { "{}\n" } else { "" },
                "{line}"
            );
        }
    }
}

#[test]
fn cursor_always_gets_an_answer_and_it_grants_nothing() {
    let mut desk = World::default().machine("desk");
    let edit = Agent::new(&desk, "cursor", "c").payload(Event::BeforeEdit("a.md"));
    let assert_neutral = |desk: &Machine| {
        for hook in ["cursor", "claude"] {
            assert_eq!(desk.hook(hook, &edit), "{}\n");
            let without_payload =
                Ran::of(desk.presence(&["hook", hook]).env("CURSOR_VERSION", "3"));
            assert_eq!(without_payload.ok(), "{}\n");
        }
    };
    assert_neutral(&desk);
    desk.up(&[]);
    assert_neutral(&desk);
    desk.set("PRESENCE_HOOK_TIMEOUT_MS", 0);
    assert_neutral(&desk);
    desk.stop_daemon();
    assert_neutral(&desk);
    // Waits for the daemon that the hook has started, so that it is stopped with the rest.
    desk.list();
}

#[test]
fn copilot_is_listed_as_itself_when_it_runs_claude_codes_hooks() {
    let desk = patient(World::default().machine("desk"));
    desk.up(&[]);
    let agent = Agent::new(&desk, "copilot", "c");
    for event in [Event::Start, Event::Prompt] {
        Ran::with_input(
            &mut desk.presence(&["hook", "claude"]),
            &agent.payload(event).to_string(),
        )
        .ok();
    }
    let listed = session(&desk, "c").unwrap();
    assert_eq!(
        [&listed["platform"], &listed["activity"]],
        ["copilot", "working"]
    );
}

//! Every installed hook line, started the way that its client starts it.

use std::fs;
use std::path::Path;

use presence_tests::{Machine, Ran, World};
use serde_json::Value;

use crate::sessions::agent::{Agent, Event};
use crate::sessions::{patient, session};

/// OpenCode has a plugin, which starts the program without a shell.
const FILES: [(&str, &str, &str); 5] = [
    ("claude", ".claude/settings.json", ".claude/settings.json"),
    ("codex", ".codex/hooks.json", ".codex/hooks.json"),
    ("copilot", ".copilot/hooks/presence.json", ".github/hooks/presence.json"),
    ("cursor", ".cursor/hooks.json", ".cursor/hooks.json"),
    ("gemini", ".gemini/settings.json", ".gemini/settings.json"),
];

fn lines_in(file: &Path) -> Vec<String> {
    let settings: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let entries = settings["hooks"].as_object().unwrap().values().flat_map(|list| list.as_array().unwrap());
    let handlers = entries.map(|entry| entry.pointer("/hooks/0").unwrap_or(entry));
    handlers.map(|handler| handler["command"].as_str().unwrap().to_owned()).collect()
}

fn run_as(client: &str, machine: &Machine, line: &str, payload: &Value) -> String {
    let (shell, line, input) = match client {
        "cursor" => ("bash", format!("{line} <<'EOF'\n{payload}\nEOF"), String::new()),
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
        let files = [Path::new(&desk.environment["HOME"]).join(user_file), desk.repo.join(project_file)];
        for line in files.iter().flat_map(|file| lines_in(file)) {
            let answer = run_as(client, &desk, &line, &agent.payload(Event::BeforeEdit("a.md")));
            assert!(answer.contains("refused this edit"), "{line}: {answer}");
        }
    }
}

#[test]
fn copilot_is_listed_as_itself_when_it_runs_claude_codes_hooks() {
    let desk = patient(World::default().machine("desk"));
    desk.up(&[]);
    let agent = Agent::new(&desk, "copilot", "c");
    for event in [Event::Start, Event::Prompt] {
        Ran::with_input(&mut desk.presence(&["hook", "claude"]), &agent.payload(event).to_string()).ok();
    }
    let listed = session(&desk, "c").unwrap();
    assert_eq!([&listed["platform"], &listed["activity"]], ["copilot", "working"]);
}

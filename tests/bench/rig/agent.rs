//! Hook payloads as Claude Code sends them, and the time that an edit's hooks take.

use std::fs;

use presence_tests::Machine;
use serde_json::{Value, json};

use super::stopwatch::{RUNS, Stopwatch};

pub fn event(machine: &Machine, session: &str, name: &str) -> Value {
    json!({
        "session_id": session, "cwd": machine.repo, "hook_event_name": name, "source": "startup",
        "transcript_path": machine.world.path("transcript.jsonl"), "permission_mode": "acceptEdits",
    })
}

/// The events before and after an edit of `file`.
pub fn edit(machine: &Machine, session: &str, file: &str) -> [Value; 2] {
    ["PreToolUse", "PostToolUse"].map(|name| {
        let mut event = event(machine, session, name);
        event["tool_name"] = "Edit".into();
        event["tool_input"] = json!({
            "file_path": machine.repo.join(file), "old_string": "old\n".repeat(100), "new_string": "new\n".repeat(100),
        });
        event
    })
}

/// The events before and after a line of shell.
pub fn command(machine: &Machine, session: &str, line: &str) -> [Value; 2] {
    ["PreToolUse", "PostToolUse"].map(|name| {
        let mut event = event(machine, session, name);
        event["tool_name"] = "Bash".into();
        event["tool_input"] = json!({"command": line, "description": "Run the script"});
        event
    })
}

/// Times the hooks before and after an edit. The file really changes between them, so the daemon also
/// scans, publishes and compares.
pub fn time_edits(machine: &Machine, file: &str) -> [Stopwatch; 2] {
    let original = fs::read_to_string(machine.repo.join(file)).unwrap_or_default();
    let [before, after] = edit(machine, "editor", file).map(|event| event.to_string());
    let [mut before_edit, mut after_edit] = [(); 2].map(|()| Stopwatch::new(machine));
    let mut hook = machine.presence(&["hook", "claude"]);
    for run in 0..RUNS {
        before_edit.run(&mut hook, &before);
        machine.write(file, format!("fn edit_{run}() {{}} {original}"));
        after_edit.run(&mut hook, &after);
    }
    // A hook that gives up also exits 0.
    machine.sees_session("the hooks took effect", |session| {
        session["id"] == "editor" && session["files"][0] == file
    });
    [before_edit, after_edit]
}

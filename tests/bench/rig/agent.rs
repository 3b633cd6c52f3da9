//! Hook payloads as Claude Code sends them.

use presence_tests::Machine;
use serde_json::{Value, json};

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

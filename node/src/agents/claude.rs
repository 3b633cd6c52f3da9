//! Claude Code's hooks, and Codex's, which speak the same dialect with other tools.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::payload::{Payload, named_file, patched_files, text};
use super::{AgentEvent, Answer, Client, EventKind, lineage};

pub fn event(client: Client, name: &str, payload: &Payload) -> Option<AgentEvent> {
    let (kind, hears) = match name {
        "SessionStart" | "SubagentStart" => (payload.start(), true),
        "UserPromptSubmit" => (EventKind::Prompt, true),
        "PreToolUse" => (EventKind::before_tool(edited_files(payload)?)?, true),
        "PostToolUse" => (EventKind::after_tool(edited_files(payload)?), true),
        "PostToolUseFailure" => (EventKind::AfterTool, true),
        "PermissionRequest" => (EventKind::NeedsInput, false),
        "Notification" => match payload.text("notification_type")? {
            "permission_prompt" | "elicitation_dialog" => (EventKind::NeedsInput, false),
            // The only sign that an interrupted turn is over.
            "idle_prompt" => (EventKind::Idle, false),
            _ => return None,
        },
        "Stop" | "StopFailure" | "Interrupt" => (EventKind::Idle, false),
        "SubagentStop" | "SessionEnd" => (EventKind::End, false),
        _ => return None,
    };
    let mut event = payload.event(client, kind, hears)?;
    if event.subagent.is_some() {
        return Some(event);
    }
    // Without its id, a subagent's end would end the parent.
    if name.starts_with("Subagent") {
        return None;
    }
    let transcript = payload.text("transcript_path").map(Path::new);
    event.forked_from = transcript.and_then(|path| match (client, &event.kind) {
        (Client::Codex, EventKind::Start { .. }) => lineage::codex_parent(path),
        // Older versions announce a fork under the parent's id, so that its first event is a prompt.
        // `--fork-session` writes no transcript until the first turn is under way.
        (Client::Claude, EventKind::Start { .. } | EventKind::Prompt | EventKind::Idle) => {
            lineage::claude_parent(path, &event.session)
        }
        _ => None,
    });
    Some(event)
}

fn edited_files(payload: &Payload) -> Option<Vec<PathBuf>> {
    let (cwd, input) = (payload.cwd()?, payload.field("tool_input"));
    Some(match payload.text("tool_name")? {
        "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => {
            named_file(cwd, input, &["file_path", "notebook_path"])
        }
        "apply_patch" => patched_files(cwd, text(input, "command")),
        _ => Vec::new(),
    })
}

pub fn render(name: &str, answer: Answer) -> Value {
    let output = match answer {
        Answer::Context(context) => json!({"hookEventName": name, "additionalContext": context}),
        Answer::Deny(reason) => {
            json!({"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": reason})
        }
    };
    json!({"hookSpecificOutput": output})
}

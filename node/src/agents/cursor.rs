//! Cursor's hooks.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::payload::{Payload, named_file};
use super::{AgentEvent, Answer, Client, EventKind};

/// The environment cannot tell: Cursor sets Claude Code's variables too.
pub fn sent(payload: &Payload) -> bool {
    payload.text("cursor_version").is_some()
}

pub fn event(name: &str, payload: &Payload) -> Option<AgentEvent> {
    let cwd = payload.cwd().or_else(|| payload.field("workspace_roots")[0].as_str().map(Path::new))?;
    let (kind, hears) = match name {
        "sessionStart" | "subagentStart" => (payload.start(), name == "sessionStart"),
        "beforeSubmitPrompt" => (EventKind::Prompt, true),
        "preToolUse" => (EventKind::before_tool(edited_files(cwd, payload))?, false),
        "postToolUse" => (EventKind::after_tool(edited_files(cwd, payload)), true),
        "postToolUseFailure" => (EventKind::AfterTool, false),
        "afterFileEdit" => (EventKind::after_tool(named_file(cwd, payload.root(), &["file_path"])), false),
        "stop" => (EventKind::Idle, false),
        "sessionEnd" | "subagentStop" => (EventKind::End, false),
        _ => return None,
    };
    let subagent = payload.subagent("subagent_id", "subagent_type");
    if name.starts_with("subagent") && subagent.is_none() {
        return None;
    }
    let parent = subagent.as_ref().and(payload.text("parent_conversation_id"));
    let session = parent.or(payload.text("conversation_id"))?;
    Some(AgentEvent { subagent, ..AgentEvent::new(Client::Cursor, session, cwd, kind, hears) })
}

fn edited_files(cwd: &Path, payload: &Payload) -> Vec<PathBuf> {
    if !matches!(payload.text("tool_name"), Some("Write" | "StrReplace" | "Delete")) {
        return Vec::new();
    }
    // Some versions send the input as JSON inside a string.
    let decoded: Option<Value> = payload.text("tool_input").and_then(|json| serde_json::from_str(json).ok());
    named_file(cwd, decoded.as_ref().unwrap_or(payload.field("tool_input")), &["file_path", "path"])
}

pub fn render(answer: Answer) -> Value {
    match answer {
        Answer::Context(context) => json!({"additional_context": context}),
        Answer::Deny(reason) => {
            json!({"permission": "deny", "agent_message": reason, "user_message": reason})
        }
    }
}

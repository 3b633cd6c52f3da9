//! Gemini CLI's hooks.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::payload::{Payload, named_file};
use super::{AgentEvent, Answer, Client, EventKind};

/// Gemini dates every payload, and keeps its transcripts in a `chats` folder.
pub fn sent(payload: &Payload) -> bool {
    let folder = payload.text("transcript_path").and_then(|path| Path::new(path).parent());
    payload.text("timestamp").is_some() && folder.is_none_or(|folder| folder.ends_with("chats"))
}

pub fn event(name: &str, payload: &Payload) -> Option<AgentEvent> {
    let (kind, hears) = match name {
        "SessionStart" => (payload.start(), true),
        "BeforeAgent" => (EventKind::Prompt, true),
        "BeforeTool" => (EventKind::before_tool(edited_files(payload)?)?, false),
        // The event follows a failed tool too.
        "AfterTool" if !payload.field("tool_response")["error"].is_null() => (EventKind::AfterTool, true),
        "AfterTool" => (EventKind::after_tool(edited_files(payload)?), true),
        "Notification" => (EventKind::NeedsInput, false),
        "AfterAgent" => (EventKind::Idle, false),
        "SessionEnd" => (EventKind::End, false),
        _ => return None,
    };
    payload.event(Client::Gemini, kind, hears)
}

fn edited_files(payload: &Payload) -> Option<Vec<PathBuf>> {
    Some(match payload.text("tool_name")? {
        "write_file" | "replace" => named_file(payload.cwd()?, payload.field("tool_input"), &["file_path"]),
        _ => Vec::new(),
    })
}

pub fn render(name: &str, answer: Answer) -> Value {
    match answer {
        Answer::Context(context) => {
            json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})
        }
        Answer::Deny(reason) => json!({"decision": "deny", "reason": reason}),
    }
}

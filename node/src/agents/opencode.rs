//! What our OpenCode plugin (`node/plugin`) sends and expects back.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::payload::{Payload, named_file, patched_files, text};
use super::{AgentEvent, Answer, Client, EventKind};

pub fn event(name: &str, payload: &Payload) -> Option<AgentEvent> {
    let (kind, hears) = match name {
        "start" => (payload.start(), true),
        "prompt" => (EventKind::Prompt, true),
        "before_tool" => (EventKind::before_tool(edited_files(payload)?)?, false),
        "after_tool" => (EventKind::after_tool(edited_files(payload)?), true),
        "needs_input" => (EventKind::NeedsInput, false),
        // A subagent has one turn, and its session is never closed.
        "idle" if payload.text("agent_id").is_some() => (EventKind::End, false),
        "idle" => (EventKind::Idle, false),
        "end" => (EventKind::End, false),
        _ => return None,
    };
    let forked_from = payload.text("forked_from").map(str::to_owned);
    Some(AgentEvent { forked_from, ..payload.event(Client::Opencode, kind, hears)? })
}

fn edited_files(payload: &Payload) -> Option<Vec<PathBuf>> {
    let (cwd, input) = (payload.cwd()?, payload.field("tool_input"));
    Some(match payload.text("tool_name") {
        Some("edit" | "write" | "multiedit") => named_file(cwd, input, &["filePath", "path"]),
        Some("apply_patch" | "patch") => patched_files(cwd, text(input, "patchText")),
        _ => Vec::new(),
    })
}

pub fn render(answer: Answer) -> Value {
    match answer {
        Answer::Context(context) => json!({"context": context}),
        Answer::Deny(reason) => json!({"deny": reason}),
    }
}

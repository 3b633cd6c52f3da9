//! Cursor.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::agents::payload::Payload;
use crate::agents::setup::{Contents, HookFormat, Scope, Subscription};
use crate::agents::sift::Field;
use crate::agents::{Adapter, AgentEvent, Answer, Client, EventKind};

pub const CLIENT: Client = Client(&Cursor);

const FIELDS: &[Field] = &[
    Field::short("cursor_version"),
    Field::short("conversation_id"),
    Field::short("parent_conversation_id"),
    Field::short("subagent_id"),
    Field::short("subagent_type"),
    Field::short("workspace_roots.0"),
    Field::short("file_path"),
    Field::short("tool_input.path"),
    Field::long("tool_input"),
];
const SUBSCRIPTIONS: &[Subscription] = &[
    ("sessionStart", None),
    ("beforeSubmitPrompt", None),
    ("preToolUse", Some("Write|StrReplace|Delete")),
    ("postToolUse", None),
    ("afterFileEdit", None),
    ("subagentStart", None),
    ("subagentStop", None),
    ("stop", None),
    ("sessionEnd", None),
];

struct Cursor;

impl Adapter for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn is_alias(&self, path: &str, file_stem: &str) -> bool {
        file_stem.starts_with("cursor helper") || path.contains("/cursor-agent")
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["CURSOR_CONVERSATION_ID"]
    }

    fn fields(&self) -> &'static [Field] {
        FIELDS
    }

    /// It runs Claude Code's hooks, and sets that client's variables too.
    fn sent(&self, payload: &Payload) -> bool {
        payload.text("cursor_version").is_some()
    }

    /// It blocks on an answer that it does not expect, and takes ours from its own hooks.
    fn hears_borrowed_hooks(&self) -> bool {
        false
    }

    fn event(&self, name: &str, payload: &Payload) -> Option<AgentEvent> {
        let cwd = payload.cwd().or_else(|| payload.text("workspace_roots.0").map(Path::new))?;
        let (kind, hears) = match name {
            "sessionStart" | "subagentStart" => (payload.start(), name == "sessionStart"),
            "beforeSubmitPrompt" => (EventKind::Prompt, true),
            "preToolUse" => (EventKind::before_tool(edited_files(cwd, payload))?, false),
            "postToolUse" => (EventKind::after_tool(edited_files(cwd, payload)), true),
            "postToolUseFailure" => (EventKind::AfterTool, false),
            "afterFileEdit" => (EventKind::after_tool(payload.named_file(cwd, &["file_path"])), false),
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
        Some(AgentEvent { subagent, ..AgentEvent::new(CLIENT, session, cwd, kind, hears) })
    }

    fn read_tool(&self) -> (&'static str, &'static [&'static str]) {
        ("Read", &["tool_input.file_path", "tool_input.path"])
    }

    fn render(&self, _: &str, answer: Answer) -> Value {
        match answer {
            Answer::Context(context) => json!({"additional_context": context}),
            Answer::Deny(reason) => {
                json!({"permission": "deny", "agent_message": reason, "user_message": reason})
            }
        }
    }

    fn other_programs(&self) -> &'static [&'static str] {
        &["cursor-agent"]
    }

    fn files(&self, folder: &Path, _: Scope) -> Result<Vec<(PathBuf, Contents)>> {
        Ok(vec![(folder.join("hooks.json"), Contents::Hooks), (folder.join("mcp.json"), Contents::McpJson)])
    }

    fn hook_format(&self) -> HookFormat {
        HookFormat { subscriptions: SUBSCRIPTIONS, is_grouped: false, version: Some(1), ..HookFormat::USUAL }
    }

    fn approval(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::User => "Enable the `presence` MCP server when Cursor asks.",
            Scope::Project(_) => {
                "Trust this workspace, and enable the `presence` MCP server when Cursor asks."
            }
        }
    }
}

fn edited_files(cwd: &Path, payload: &Payload) -> Vec<PathBuf> {
    if !matches!(payload.text("tool_name"), Some("Write" | "StrReplace" | "Delete")) {
        return Vec::new();
    }
    // Some versions send the input as JSON inside a string.
    let keys = ["file_path", "path"];
    match payload.text("tool_input").and_then(|json| Payload::read(json.as_bytes(), &keys.map(Field::short)))
    {
        Some(input) => input.named_file(cwd, &keys),
        None => payload.named_file(cwd, &["tool_input.file_path", "tool_input.path"]),
    }
}

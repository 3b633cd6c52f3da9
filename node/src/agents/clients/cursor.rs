//! Cursor.

use std::path::{Path, PathBuf};

use anyhow::Result;
use presence_system::System;
use serde_json::{Value, json};

use crate::agents::payload::{COMMON_FIELDS, Payload};
use crate::agents::setup::{Contents, HookFormat, Layout, Runner, Scope, Subscription};
use crate::agents::sift::Field;
use crate::agents::tool::{SYSTEM_SHELL, ToolCall};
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
    Field::short("tool_input.working_directory"),
    Field::short("tool_input.cwd"),
    Field::short("tool_input.download_path"),
    Field::long("tool_input"),
    Field::long("tool_input.command"),
];
const SUBSCRIPTIONS: &[Subscription] = &[
    ("sessionStart", None),
    ("beforeSubmitPrompt", None),
    ("preToolUse", Some("Write|StrReplace|Delete")),
    ("preToolUse", Some("Shell")),
    ("preToolUse", Some("FetchMcpResource")),
    ("postToolUse", None),
    ("postToolUseFailure", None),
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

    fn hook_variable(&self) -> Option<&'static str> {
        Some("CURSOR_VERSION")
    }

    fn fields(&self) -> &'static [Field] {
        FIELDS
    }

    /// Cursor also runs Claude Code's hooks, and sets that client's variables too.
    fn sent(&self, payload: &Payload) -> bool {
        payload.text("cursor_version").is_some()
    }

    /// Cursor blocks on an answer that it does not expect, and takes ours from its own hooks.
    fn hears_borrowed_hooks(&self) -> bool {
        false
    }

    fn event(&self, name: &str, payload: &Payload) -> Option<AgentEvent> {
        let cwd = native_path(
            System::NATIVE,
            payload.text("cwd").or(payload.text("workspace_roots.0"))?,
        );
        let (kind, hears) = match name {
            "sessionStart" | "subagentStart" => (payload.start(), name == "sessionStart"),
            "beforeSubmitPrompt" => (EventKind::Prompt, true),
            "preToolUse" => (tool_call(cwd, payload).before()?, false),
            "postToolUse" => (tool_call(cwd, payload).succeeded(), true),
            "postToolUseFailure" => (tool_call(cwd, payload).failed(), false),
            "afterFileEdit" => (
                ToolCall::Edit(payload.named_file(cwd, &["file_path"])).succeeded(),
                false,
            ),
            "stop" => (EventKind::Idle, false),
            "sessionEnd" | "subagentStop" => (EventKind::End, false),
            _ => return None,
        };
        let subagent = payload.subagent("subagent_id", "subagent_type");
        if name.starts_with("subagent") && subagent.is_none() {
            return None;
        }
        let parent = if subagent.is_some() {
            payload.text("parent_conversation_id")
        } else {
            None
        };
        let session = parent.or(payload.text("conversation_id"))?;
        Some(AgentEvent {
            subagent,
            ..AgentEvent::new(CLIENT, session, cwd, kind, hears)
        })
    }

    fn read_tool(&self) -> (&'static [&'static str], &'static [&'static str]) {
        (&["Read"], &["tool_input.file_path", "tool_input.path"])
    }

    fn render(&self, _: &str, answer: Answer) -> Value {
        match answer {
            Answer::Context(context) => json!({"additional_context": context}),
            Answer::Deny(reason) => {
                json!({"permission": "deny", "agent_message": reason, "user_message": reason})
            }
        }
    }

    /// Cursor counts empty output as a failed hook, which can block the tool. Every field of an
    /// answer is optional.
    fn neutral_answer(&self) -> Option<&'static str> {
        Some("{}")
    }

    fn other_programs(&self) -> &'static [&'static str] {
        &["cursor-agent"]
    }

    fn files(&self, folder: &Path, _: Scope) -> Result<Vec<(PathBuf, Contents)>> {
        Ok(vec![
            (folder.join("hooks.json"), Contents::Hooks),
            (folder.join("mcp.json"), Contents::McpJson),
        ])
    }

    fn hook_format(&self) -> HookFormat {
        HookFormat {
            subscriptions: SUBSCRIPTIONS,
            layout: Layout::Bare,
            runner: Runner::Extending,
            version: Some(1),
            ..HookFormat::USUAL
        }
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

/// On Windows Cursor sends a root as the path of a URL, such as `/c:/work`.
fn native_path(system: System, path: &str) -> &Path {
    let has_drive = system == System::Windows && matches!(path.as_bytes(), [b'/', _, b':', ..]);
    Path::new(if has_drive { &path[1..] } else { path })
}

fn tool_call(cwd: &Path, payload: &Payload) -> ToolCall {
    let unwrapped = payload.text("tool_input").and_then(unwrap_input);
    let input = unwrapped.as_ref().unwrap_or(payload);
    match payload.text("tool_name").unwrap_or_default() {
        "Write" | "StrReplace" | "Delete" => ToolCall::edit(
            cwd,
            input.named_file(cwd, &["tool_input.file_path", "tool_input.path"]),
        ),
        "FetchMcpResource" => ToolCall::Edit(input.named_file(cwd, &["tool_input.download_path"])),
        "Shell" => {
            let folders = ["tool_input.working_directory", "tool_input.cwd"];
            ToolCall::Shell(input.command_line(cwd, &folders, SYSTEM_SHELL))
        }
        _ => ToolCall::Other,
    }
}

/// Some versions send a tool's input as JSON inside a string.
fn unwrap_input(json: &str) -> Option<Payload> {
    let payload = format!(r#"{{"tool_input":{json}}}"#);
    Payload::read(payload.as_bytes(), &[FIELDS, &COMMON_FIELDS].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_on_windows_a_root_loses_the_slash_before_its_drive() {
        assert_eq!(
            native_path(System::Windows, "/c:/work"),
            Path::new("c:/work")
        );
        assert_eq!(
            native_path(System::Windows, "c:/work"),
            Path::new("c:/work")
        );
        assert_eq!(
            native_path(System::MacOs, "/c:/work"),
            Path::new("/c:/work")
        );
    }
}

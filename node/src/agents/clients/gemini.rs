//! Gemini CLI. It gives its shell tool no session id.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::agents::payload::Payload;
use crate::agents::setup::{Contents, HookFormat, Scope, Subscription, variable};
use crate::agents::sift::Field;
use crate::agents::tool::{SYSTEM_SHELL, ToolCall};
use crate::agents::{Adapter, AgentEvent, Answer, Client, EventKind};

pub const CLIENT: Client = Client(&Gemini);

const FIELDS: &[Field] = &[
    Field::short("timestamp"),
    Field::short("tool_response.error"),
    Field::short("tool_input.dir_path"),
    Field::long("tool_input.command"),
];
const SUBSCRIPTIONS: &[Subscription] = &[
    ("SessionStart", None),
    ("BeforeAgent", None),
    ("BeforeTool", Some("^(write_file|replace)$")),
    ("BeforeTool", Some("^run_shell_command$")),
    ("AfterTool", None),
    ("Notification", None),
    ("AfterAgent", None),
    ("SessionEnd", None),
];

struct Gemini;

impl Adapter for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn is_alias(&self, path: &str, _: &str) -> bool {
        path.contains("/gemini-cli/")
    }

    fn fields(&self) -> &'static [Field] {
        FIELDS
    }

    /// Gemini can import Claude Code's hooks. It puts a timestamp in every payload, and keeps its
    /// transcripts in `chats`.
    fn sent(&self, payload: &Payload) -> bool {
        let folder = payload.transcript().and_then(Path::parent);
        payload.text("timestamp").is_some() && folder.is_none_or(|folder| folder.ends_with("chats"))
    }

    fn event(&self, name: &str, payload: &Payload) -> Option<AgentEvent> {
        let (kind, hears) = match name {
            "SessionStart" => (payload.start(), true),
            "BeforeAgent" => (EventKind::Prompt, true),
            "BeforeTool" => (tool_call(payload)?.before()?, false),
            "AfterTool" if payload.has("tool_response.error") => {
                (tool_call(payload)?.failed(), true)
            }
            "AfterTool" => (tool_call(payload)?.succeeded(), true),
            "Notification" => (EventKind::NeedsInput, false),
            "AfterAgent" => (EventKind::Idle, false),
            "SessionEnd" => (EventKind::End, false),
            _ => return None,
        };
        payload.event(CLIENT, kind, hears)
    }

    fn read_tool(&self) -> (&'static [&'static str], &'static [&'static str]) {
        (&["read_file"], &["tool_input.file_path"])
    }

    fn render(&self, name: &str, answer: Answer) -> Value {
        match answer {
            Answer::Context(context) => {
                json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})
            }
            Answer::Deny(reason) => json!({"decision": "deny", "reason": reason}),
        }
    }

    fn user_folder(&self) -> Result<Option<PathBuf>> {
        Ok(variable("GEMINI_CLI_HOME").map(|home| home.join(".gemini")))
    }

    fn files(&self, folder: &Path, _: Scope) -> Result<Vec<(PathBuf, Contents)>> {
        Ok(vec![(folder.join("settings.json"), Contents::HooksAndMcp)])
    }

    fn hook_format(&self) -> HookFormat {
        HookFormat {
            subscriptions: SUBSCRIPTIONS,
            timeout_units_per_sec: 1000,
            ..HookFormat::USUAL
        }
    }

    fn names_mcp_transport(&self) -> bool {
        false
    }

    fn approval(&self, _: Scope) -> &'static str {
        "Restart Gemini CLI. It loads hooks and MCP servers only in folders that you trust."
    }
}

fn tool_call(payload: &Payload) -> Option<ToolCall> {
    let cwd = payload.cwd()?;
    Some(match payload.text("tool_name")? {
        "write_file" | "replace" => {
            ToolCall::edit(cwd, payload.named_file(cwd, &["tool_input.file_path"]))
        }
        "run_shell_command" => {
            ToolCall::Shell(payload.command_line(cwd, &["tool_input.dir_path"], SYSTEM_SHELL))
        }
        _ => ToolCall::Other,
    })
}

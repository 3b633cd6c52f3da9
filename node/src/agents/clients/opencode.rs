//! OpenCode, which has no hooks. Our plugin in `node/plugin` sends the events and reads the answers.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::agents::payload::Payload;
use crate::agents::setup::{Contents, Scope, config_home, variable};
use crate::agents::sift::Field;
use crate::agents::tool::{SYSTEM_SHELL, ToolCall};
use crate::agents::{Adapter, AgentEvent, Answer, Client, EventKind};

pub const CLIENT: Client = Client(&Opencode);

const PLUGIN: &str = include_str!("../../../plugin/presence.ts");
const FIELDS: &[Field] = &[
    Field::short("forked_from"),
    Field::short("tool_input.filePath"),
    Field::short("tool_input.path"),
    Field::short("tool_input.workdir"),
    Field::long("tool_input.patchText"),
    Field::long("tool_input.command"),
];

struct Opencode;

impl Adapter for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn is_alias(&self, _: &str, file_stem: &str) -> bool {
        matches!(file_stem, ".opencode" | "opencode2" | "opencode-cli")
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["OPENCODE_SESSION_ID"]
    }

    fn fields(&self) -> &'static [Field] {
        FIELDS
    }

    fn event(&self, name: &str, payload: &Payload) -> Option<AgentEvent> {
        let (kind, hears) = match name {
            "start" => (payload.start(), true),
            "prompt" => (EventKind::Prompt, true),
            "before_tool" => (tool_call(payload)?.before()?, false),
            "after_tool" => (tool_call(payload)?.succeeded(), true),
            "failed_tool" => (tool_call(payload)?.failed(), false),
            "needs_input" => (EventKind::NeedsInput, false),
            // A subagent has one turn, and its session is never closed.
            "idle" if payload.text("agent_id").is_some() => (EventKind::End, false),
            "idle" => (EventKind::Idle, false),
            "end" => (EventKind::End, false),
            _ => return None,
        };
        let forked_from = payload.text("forked_from").map(str::to_owned);
        Some(AgentEvent {
            forked_from,
            ..payload.event(CLIENT, kind, hears)?
        })
    }

    fn read_tool(&self) -> (&'static [&'static str], &'static [&'static str]) {
        (&["read"], &["tool_input.filePath", "tool_input.path"])
    }

    fn render(&self, _: &str, answer: Answer) -> Value {
        match answer {
            Answer::Context(context) => json!({"context": context}),
            Answer::Deny(reason) => json!({"deny": reason}),
        }
    }

    fn user_folder(&self) -> Result<Option<PathBuf>> {
        Ok(Some(
            variable("OPENCODE_CONFIG_DIR").unwrap_or(config_home()?.join("opencode")),
        ))
    }

    fn files(&self, folder: &Path, _: Scope) -> Result<Vec<(PathBuf, Contents)>> {
        Ok(vec![(
            folder.join("plugins").join("presence.ts"),
            Contents::Plugin(PLUGIN),
        )])
    }

    fn approval(&self, _: Scope) -> &'static str {
        "Restart OpenCode."
    }
}

fn tool_call(payload: &Payload) -> Option<ToolCall> {
    let cwd = payload.cwd()?;
    Some(match payload.text("tool_name").unwrap_or_default() {
        "edit" | "write" | "multiedit" => ToolCall::edit(
            cwd,
            payload.named_file(cwd, &["tool_input.filePath", "tool_input.path"]),
        ),
        "apply_patch" | "patch" => {
            ToolCall::edit(cwd, payload.patched_files(cwd, "tool_input.patchText"))
        }
        "bash" | "shell" => {
            ToolCall::Shell(payload.command_line(cwd, &["tool_input.workdir"], SYSTEM_SHELL))
        }
        _ => ToolCall::Other,
    })
}

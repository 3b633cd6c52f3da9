//! GitHub Copilot CLI, and Copilot in VS Code, which reads the same hook files.
//!
//! An event that is subscribed to under Claude Code's name comes in a dialect of Claude Code's payload.

use std::path::{Path, PathBuf};

use anyhow::Result;
use presence_system::shell_word;
use serde_json::{Value, json};

use super::claude;
use crate::agents::payload::Payload;
use crate::agents::setup::{Contents, HookFormat, Layout, Scope, Subscription, variable};
use crate::agents::sift::Field;
use crate::agents::tool::{SYSTEM_SHELL, ToolCall};
use crate::agents::{Adapter, AgentEvent, Answer, Client, CommandLine, EventKind};

pub const CLIENT: Client = Client(&Copilot);

const PATH_FIELDS: &[&str] = &[
    "tool_input.path",
    "tool_input.filePath",
    "tool_input.file_path",
];
const FIELDS: &[Field] = &[
    Field::short("timestamp"),
    Field::short("parent_agent_id"),
    Field::short("tool_input.path"),
    Field::short("tool_input.filePath"),
    Field::short("tool_input.replacements.*.filePath"),
    Field::short("tool_input.workspaceFolder"),
    Field::short("tool_input.task.command"),
    Field::short("tool_input.task.args.*"),
    Field::long("tool_input"),
    Field::long("tool_input.input"),
    Field::long("tool_input.command"),
];
/// VS Code ignores matchers, and has other names for its tools.
const SUBSCRIPTIONS: &[Subscription] = &[
    ("SessionStart", None),
    ("UserPromptSubmit", None),
    ("PreToolUse", None),
    ("PostToolUse", None),
    ("PostToolUseFailure", None),
    ("SubagentStop", None),
    ("Stop", None),
    ("SessionEnd", None),
];

struct Copilot;

impl Adapter for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn is_alias(&self, path: &str, _: &str) -> bool {
        path.contains("/@github/copilot")
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["COPILOT_AGENT_SESSION_ID"]
    }

    fn fields(&self) -> &'static [Field] {
        FIELDS
    }

    /// Copilot also runs a project's Claude Code hooks. Both it and Gemini put a timestamp in every
    /// payload, but Gemini always names a transcript, which is either in a folder `chats` or empty.
    fn sent(&self, payload: &Payload) -> bool {
        let is_claude_event = |name| {
            claude::CLIENT
                .hook_format()
                .subscriptions
                .iter()
                .any(|(event, _)| *event == name)
        };
        let is_geminis = payload.has("transcript_path")
            && payload
                .transcript()
                .and_then(Path::parent)
                .is_none_or(|folder| folder.ends_with("chats"));
        payload.has("timestamp")
            && !is_geminis
            && payload.text("hook_event_name").is_some_and(is_claude_event)
    }

    fn event(&self, name: &str, payload: &Payload) -> Option<AgentEvent> {
        let (kind, hears) = match name {
            "SessionStart" => (payload.start(), true),
            // Copilot's reference says that this hook's output is dropped.
            "UserPromptSubmit" => (EventKind::Prompt, false),
            "PreToolUse" => (tool_call(payload)?.before()?, true),
            "PostToolUse" => (tool_call(payload)?.succeeded(), true),
            "PostToolUseFailure" => (tool_call(payload)?.failed(), false),
            "Stop" => (EventKind::Idle, false),
            "SubagentStop" if payload.text("agent_id").is_some() => (EventKind::End, false),
            "SessionEnd" => (EventKind::End, false),
            _ => return None,
        };
        let mut event = payload.event(CLIENT, kind, hears)?;
        // The CLI gives a subagent's events the subagent's id as their session.
        if event.subagent.is_some()
            && let Some(parent) = payload.text("parent_agent_id")
        {
            event.session = parent.into();
        }
        Some(event)
    }

    fn read_tool(&self) -> (&'static [&'static str], &'static [&'static str]) {
        (&["Read", "read_file"], PATH_FIELDS)
    }

    /// The CLI reads the fields at the top, and VS Code reads them where Claude Code does.
    fn render(&self, name: &str, answer: Answer) -> Value {
        let mut output = match answer {
            Answer::Context(context) => json!({"additionalContext": context}),
            Answer::Deny(reason) => {
                json!({"permissionDecision": "deny", "permissionDecisionReason": reason})
            }
        };
        output["hookSpecificOutput"] =
            claude::CLIENT.render(name, answer)["hookSpecificOutput"].take();
        output
    }

    fn user_folder(&self) -> Result<Option<PathBuf>> {
        Ok(variable("COPILOT_HOME"))
    }

    fn files(&self, folder: &Path, scope: Scope) -> Result<Vec<(PathBuf, Contents)>> {
        let (folder, servers) = match scope {
            Scope::User => (folder.to_owned(), "mcp-config.json"),
            Scope::Project(root) => (root.join(".github"), "mcp.json"),
        };
        let hooks = folder.join("hooks").join("presence.json");
        Ok(vec![
            (hooks, Contents::Hooks),
            (folder.join(servers), Contents::McpJson),
        ])
    }

    fn hook_format(&self) -> HookFormat {
        HookFormat {
            subscriptions: SUBSCRIPTIONS,
            layout: Layout::Typed,
            version: Some(1),
            ..HookFormat::USUAL
        }
    }

    fn approval(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::User => "Restart Copilot.",
            Scope::Project(_) => "Restart Copilot, and trust this folder.",
        }
    }
}

/// The CLI's tools come under Claude Code's names if it has one for them. The others are VS Code's.
fn tool_call(payload: &Payload) -> Option<ToolCall> {
    let cwd = payload.cwd()?;
    let line = |text: &str| {
        let folder = payload
            .text("tool_input.workspaceFolder")
            .map_or(cwd, Path::new);
        ToolCall::Shell(CommandLine::read(text, folder, SYSTEM_SHELL))
    };
    Some(match payload.text("tool_name").unwrap_or_default() {
        "Bash" | "bash" | "powershell" | "run_in_terminal" | "send_to_terminal" => {
            ToolCall::Shell(payload.command_line(cwd, &[], SYSTEM_SHELL))
        }
        "write_bash" | "write_powershell" => {
            line(payload.text("tool_input.input").unwrap_or_default())
        }
        "create_and_run_task" => {
            let command = payload.texts("tool_input.task.command").map(str::to_owned);
            let arguments = payload.texts("tool_input.task.args.*").map(shell_word);
            line(&command.chain(arguments).collect::<Vec<_>>().join(" "))
        }
        // These run code or change files, but do not say which.
        "run_task" | "runTests" | "run_notebook_cell" | "vscode_renameSymbol" => {
            ToolCall::Shell(CommandLine::unknown(cwd))
        }
        // The CLI sends a patch as the whole input.
        _ if payload.text("tool_input").is_some() => {
            ToolCall::edit(cwd, payload.patched_files(cwd, "tool_input"))
        }
        "apply_patch" | "Edit" if payload.has("tool_input.input") => {
            ToolCall::edit(cwd, payload.patched_files(cwd, "tool_input.input"))
        }
        // The CLI's `str_replace_editor` also shows files.
        "Edit" if payload.text("tool_input.command") == Some("view") => ToolCall::Other,
        "Edit"
        | "Write"
        | "create_file"
        | "replace_string_in_file"
        | "insert_edit_into_file"
        | "edit_notebook_file" => ToolCall::edit(cwd, payload.named_file(cwd, PATH_FIELDS)),
        "multi_replace_string_in_file" => ToolCall::edit(
            cwd,
            payload.listed_files(cwd, "tool_input.replacements.*.filePath"),
        ),
        _ => ToolCall::Other,
    })
}

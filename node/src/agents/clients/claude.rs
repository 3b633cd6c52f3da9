//! Claude Code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::agents::payload::Payload;
use crate::agents::setup::{Contents, HookFormat, Scope, Subscription, home, variable};
use crate::agents::sift::Field;
use crate::agents::tool::ToolCall;
use crate::agents::{Adapter, AgentEvent, Answer, Client, CommandLine, EventKind, Shell, lineage};

pub const CLIENT: Client = Client(&Claude);

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const FIELDS: &[Field] = &[
    Field::short("notification_type"),
    Field::short("tool_input.notebook_path"),
    Field::short("tool_input.action"),
    Field::long("tool_input.command"),
];
const SUBSCRIPTIONS: &[Subscription] = &[
    ("SessionStart", None),
    ("UserPromptSubmit", None),
    ("PreToolUse", Some("Edit|Write|MultiEdit|NotebookEdit")),
    ("PreToolUse", Some("Bash")),
    ("PreToolUse", Some("PowerShell|Monitor|ExitWorktree")),
    ("PostToolUse", None),
    ("PostToolUseFailure", None),
    ("PermissionRequest", None),
    ("Notification", Some("idle_prompt|elicitation_dialog")),
    ("SubagentStart", None),
    ("SubagentStop", None),
    ("Stop", None),
    ("StopFailure", None),
    ("SessionEnd", None),
];

struct Claude;

impl Adapter for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn platform(&self) -> &'static str {
        "claude-code"
    }

    /// The native installer names each binary after its version.
    fn is_alias(&self, path: &str, _: &str) -> bool {
        path.contains("/claude/versions/") || path.ends_with("/claude-code/cli.js")
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["CLAUDE_CODE_SESSION_ID"]
    }

    fn pid_variable(&self) -> Option<&'static str> {
        Some("CLAUDE_PID")
    }

    fn fields(&self) -> &'static [Field] {
        FIELDS
    }

    fn event(&self, name: &str, payload: &Payload) -> Option<AgentEvent> {
        let mut event = event_in_dialect(CLIENT, name, payload, tool_call)?;
        // Older versions announce a fork under the parent's id, so that its first event is a prompt.
        // `--fork-session` writes no transcript until the first turn is under way.
        let may_show_fork = matches!(
            event.kind,
            EventKind::Start { .. } | EventKind::Prompt | EventKind::Idle
        );
        if may_show_fork
            && event.subagent.is_none()
            && let Some(transcript) = payload.transcript()
        {
            event.forked_from = lineage::claude_parent(transcript, &event.session);
        }
        Some(event)
    }

    fn render(&self, name: &str, answer: Answer) -> Value {
        let output = match answer {
            Answer::Context(context) => {
                json!({"hookEventName": name, "additionalContext": context})
            }
            Answer::Deny(reason) => {
                json!({"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": reason})
            }
        };
        json!({"hookSpecificOutput": output})
    }

    fn user_folder(&self) -> Result<Option<PathBuf>> {
        Ok(variable(FOLDER_VARIABLE))
    }

    fn files(&self, folder: &Path, scope: Scope) -> Result<Vec<(PathBuf, Contents)>> {
        let servers = match scope {
            Scope::User => variable(FOLDER_VARIABLE)
                .map_or_else(home, Ok)?
                .join(".claude.json"),
            Scope::Project(root) => root.join(".mcp.json"),
        };
        Ok(vec![
            (folder.join("settings.json"), Contents::Hooks),
            (servers, Contents::McpJson),
        ])
    }

    fn hook_format(&self) -> HookFormat {
        HookFormat {
            subscriptions: SUBSCRIPTIONS,
            ..HookFormat::USUAL
        }
    }

    fn approval(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::User => "Restart Claude Code. It runs hooks only in folders that you trust.",
            Scope::Project(_) => {
                "Restart Claude Code, trust this folder and approve the `presence` MCP server."
            }
        }
    }
}

/// Reads an event of any client that names its events as Claude Code does.
pub fn event_in_dialect(
    client: Client,
    name: &str,
    payload: &Payload,
    tool_call: fn(&Payload) -> Option<ToolCall>,
) -> Option<AgentEvent> {
    let (kind, hears) = match name {
        "SessionStart" | "SubagentStart" => (payload.start(), true),
        "UserPromptSubmit" => (EventKind::Prompt, true),
        "PreToolUse" => (tool_call(payload)?.before()?, true),
        "PostToolUse" => (tool_call(payload)?.succeeded(), true),
        "PostToolUseFailure" => (tool_call(payload)?.failed(), true),
        "PermissionRequest" => (EventKind::NeedsInput, false),
        "Notification" => match payload.text("notification_type")? {
            "permission_prompt" | "elicitation_dialog" => (EventKind::NeedsInput, false),
            // This is the only sign that an interrupted turn is over.
            "idle_prompt" => (EventKind::Idle, false),
            _ => return None,
        },
        "Stop" | "StopFailure" | "Interrupt" => (EventKind::Idle, false),
        "SubagentStop" | "SessionEnd" => (EventKind::End, false),
        _ => return None,
    };
    // Without its id, a subagent's end would end the parent.
    let event = payload.event(client, kind, hears)?;
    if name.starts_with("Subagent") && event.subagent.is_none() {
        return None;
    }
    Some(event)
}

pub fn tool_call(payload: &Payload) -> Option<ToolCall> {
    let cwd = payload.cwd()?;
    let line = |shell| ToolCall::Shell(payload.command_line(cwd, &[], shell));
    Some(match payload.text("tool_name").unwrap_or_default() {
        "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => ToolCall::edit(
            cwd,
            payload.named_file(cwd, &["tool_input.file_path", "tool_input.notebook_path"]),
        ),
        "Bash" => line(Shell::Posix),
        "PowerShell" => line(Shell::PowerShell),
        // A monitor without a command watches a WebSocket.
        "Monitor" if payload.has("tool_input.command") => line(Shell::Posix),
        "ExitWorktree" if payload.text("tool_input.action") == Some("remove") => ToolCall::Shell(
            CommandLine::read("git worktree remove --force .", cwd, Shell::Posix),
        ),
        _ => ToolCall::Other,
    })
}

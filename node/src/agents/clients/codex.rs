//! Codex, whose hooks speak Claude Code's dialect.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::claude;
use crate::agents::payload::Payload;
use crate::agents::setup::{Contents, HookFormat, Runner, Scope, Subscription, variable};
use crate::agents::sift::Field;
use crate::agents::tool::{SYSTEM_SHELL, ToolCall};
use crate::agents::{Adapter, AgentEvent, Answer, Client, EventKind, lineage};

pub const CLIENT: Client = Client(&Codex);

const SUBSCRIPTIONS: &[Subscription] = &[
    ("SessionStart", None),
    ("UserPromptSubmit", None),
    ("PreToolUse", Some("apply_patch")),
    ("PreToolUse", Some("Bash")),
    ("PostToolUse", None),
    ("PermissionRequest", None),
    ("SubagentStart", None),
    ("SubagentStop", None),
    ("Stop", None),
    ("Interrupt", None),
    ("SessionEnd", None),
];

struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn is_alias(&self, _: &str, file_stem: &str) -> bool {
        file_stem.starts_with("codex-x86_64") || file_stem.starts_with("codex-aarch64")
    }

    /// Older versions set only the second, which in a subagent is the subagent's id.
    fn session_variables(&self) -> &'static [&'static str] {
        &["CODEX_SESSION_ID", "CODEX_THREAD_ID"]
    }

    fn fields(&self) -> &'static [Field] {
        claude::CLIENT.fields()
    }

    fn event(&self, name: &str, payload: &Payload) -> Option<AgentEvent> {
        let mut event = claude::event_in_dialect(CLIENT, name, payload, tool_call)?;
        let may_show_fork =
            matches!(event.kind, EventKind::Start { .. }) && event.subagent.is_none();
        if may_show_fork {
            event.forked_from = payload.transcript().and_then(lineage::codex_parent);
        }
        Some(event)
    }

    /// Older versions give the session's folder, wherever the command runs.
    fn hides_shell_folder(&self) -> bool {
        true
    }

    fn render(&self, name: &str, answer: Answer) -> Value {
        claude::CLIENT.render(name, answer)
    }

    fn user_folder(&self) -> Result<Option<PathBuf>> {
        Ok(variable("CODEX_HOME"))
    }

    fn files(&self, folder: &Path, _: Scope) -> Result<Vec<(PathBuf, Contents)>> {
        Ok(vec![
            (folder.join("hooks.json"), Contents::Hooks),
            (folder.join("config.toml"), Contents::McpToml),
        ])
    }

    fn hook_format(&self) -> HookFormat {
        HookFormat {
            subscriptions: SUBSCRIPTIONS,
            runner: Runner::WindowsField("commandWindows"),
            ..HookFormat::USUAL
        }
    }

    fn approval(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::User => {
                "Restart Codex and approve the hooks in /hooks; until then it skips them."
            }
            Scope::Project(_) => {
                "Restart Codex, trust this project and approve the hooks in /hooks."
            }
        }
    }
}

fn tool_call(payload: &Payload) -> Option<ToolCall> {
    let cwd = payload.cwd()?;
    let patch = || ToolCall::edit(cwd, payload.patched_files(cwd, "tool_input.command"));
    Some(match payload.text("tool_name").unwrap_or_default() {
        "apply_patch" => patch(),
        "Bash"
            if payload
                .text("tool_input.command")
                .is_some_and(is_only_a_patch) =>
        {
            patch()
        }
        "Bash" => ToolCall::Shell(payload.command_line(cwd, &[], SYSTEM_SHELL)),
        _ => claude::tool_call(payload)?,
    })
}

/// Codex applies a line that is only a patch by itself, and sends no event after it as it does for
/// a command.
fn is_only_a_patch(line: &str) -> bool {
    let last_but_one = line.trim_end().lines().nth_back(1);
    line.starts_with("apply_patch <<") && last_but_one == Some("*** End Patch")
}

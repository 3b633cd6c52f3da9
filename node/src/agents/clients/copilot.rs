//! GitHub Copilot CLI, and Copilot in VS Code, which reads the same hook files.
//!
//! An event that is subscribed to under Claude Code's name comes in a dialect of Claude Code's payload.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::claude;
use crate::agents::payload::Payload;
use crate::agents::setup::{Contents, HookFormat, Layout, Scope, Subscription, variable};
use crate::agents::sift::Field;
use crate::agents::{Adapter, AgentEvent, Answer, Client, EventKind, Shell};

pub const CLIENT: Client = Client(&Copilot);

const PATH_FIELDS: &[&str] = &["tool_input.path", "tool_input.filePath", "tool_input.file_path"];
const FIELDS: &[Field] = &[
    Field::short("timestamp"),
    Field::short("parent_agent_id"),
    Field::short("tool_input.path"),
    Field::short("tool_input.filePath"),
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

    /// It runs a project's Claude Code hooks. Like Gemini it dates every payload, but Gemini always names a
    /// transcript, in its folder `chats` or else with an empty text.
    fn sent(&self, payload: &Payload) -> bool {
        let is_ours =
            |name| claude::CLIENT.hook_format().subscriptions.iter().any(|(event, _)| *event == name);
        let is_geminis = payload.has("transcript_path")
            && payload.transcript().and_then(Path::parent).is_none_or(|folder| folder.ends_with("chats"));
        payload.has("timestamp") && !is_geminis && payload.text("hook_event_name").is_some_and(is_ours)
    }

    fn event(&self, name: &str, payload: &Payload) -> Option<AgentEvent> {
        let is_shell = matches!(payload.text("tool_name"), Some("Bash" | "run_in_terminal"));
        let line = || Some(payload.command_line(payload.cwd()?, &[], Shell::Posix));
        let (kind, hears) = match name {
            "SessionStart" => (payload.start(), true),
            // Its reference says that this hook's output is dropped.
            "UserPromptSubmit" => (EventKind::Prompt, false),
            "PreToolUse" if is_shell => (EventKind::BeforeShell(line()?), true),
            "PostToolUse" if is_shell => (EventKind::AfterShell(line()?), true),
            "PostToolUseFailure" if is_shell => (EventKind::AfterShell(line()?), false),
            "PreToolUse" => (EventKind::before_tool(edited_files(payload)?)?, true),
            "PostToolUse" => (EventKind::after_tool(edited_files(payload)?), true),
            "PostToolUseFailure" => (EventKind::AfterTool, false),
            "Stop" => (EventKind::Idle, false),
            "SubagentStop" if payload.text("agent_id").is_some() => (EventKind::End, false),
            "SessionEnd" => (EventKind::End, false),
            _ => return None,
        };
        let event = payload.event(CLIENT, kind, hears)?;
        // The CLI gives a subagent's events the subagent's id as their session.
        let parent = payload.text("parent_agent_id").filter(|_| event.subagent.is_some());
        Some(AgentEvent { session: parent.map_or(event.session.clone(), Into::into), ..event })
    }

    fn read_tool(&self) -> (&'static [&'static str], &'static [&'static str]) {
        (&["Read", "read_file"], PATH_FIELDS)
    }

    /// The CLI reads the fields at the top, and VS Code reads them where Claude Code does.
    fn render(&self, name: &str, answer: Answer) -> Value {
        let mut output = match answer {
            Answer::Context(context) => json!({"additionalContext": context}),
            Answer::Deny(reason) => json!({"permissionDecision": "deny", "permissionDecisionReason": reason}),
        };
        output["hookSpecificOutput"] = claude::CLIENT.render(name, answer)["hookSpecificOutput"].take();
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
        Ok(vec![(hooks, Contents::Hooks), (folder.join(servers), Contents::McpJson)])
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

fn edited_files(payload: &Payload) -> Option<Vec<PathBuf>> {
    let cwd = payload.cwd()?;
    Some(match payload.text("tool_name")? {
        // The CLI sends a patch as the whole input.
        _ if payload.text("tool_input").is_some() => payload.patched_files(cwd, "tool_input"),
        "apply_patch" => payload.patched_files(cwd, "tool_input.input"),
        "Edit"
        | "Write"
        | "create_file"
        | "replace_string_in_file"
        | "insert_edit_into_file"
        | "edit_notebook_file" => payload.named_file(cwd, PATH_FIELDS),
        _ => Vec::new(),
    })
}

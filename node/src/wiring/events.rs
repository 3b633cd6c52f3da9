//! The events that we subscribe to, and each client's way of writing a subscription.

use serde_json::{Value, json};

use crate::agents::Client;

/// The hook gives up long before this, which only covers a machine that is thrashing.
/// Codex allows no more at the end of a session.
const TIMEOUT_SECS: u32 = 3;

/// An event's name, and the tools or notices that it is limited to.
pub type Subscription = (&'static str, Option<&'static str>);

pub fn subscriptions(client: Client) -> &'static [Subscription] {
    match client {
        Client::Claude => &[
            ("SessionStart", None),
            ("UserPromptSubmit", None),
            ("PreToolUse", Some("Edit|Write|MultiEdit|NotebookEdit")),
            ("PostToolUse", None),
            ("PostToolUseFailure", None),
            ("PermissionRequest", None),
            ("Notification", Some("idle_prompt|elicitation_dialog")),
            ("SubagentStart", None),
            ("SubagentStop", None),
            ("Stop", None),
            ("StopFailure", None),
            ("SessionEnd", None),
        ],
        Client::Codex => &[
            ("SessionStart", None),
            ("UserPromptSubmit", None),
            ("PreToolUse", Some("apply_patch")),
            ("PostToolUse", None),
            ("PermissionRequest", None),
            ("SubagentStart", None),
            ("SubagentStop", None),
            ("Stop", None),
            ("Interrupt", None),
            ("SessionEnd", None),
        ],
        Client::Cursor => &[
            ("sessionStart", None),
            ("beforeSubmitPrompt", None),
            ("preToolUse", Some("Write|StrReplace|Delete")),
            ("postToolUse", None),
            ("afterFileEdit", None),
            ("subagentStart", None),
            ("subagentStop", None),
            ("stop", None),
            ("sessionEnd", None),
        ],
        Client::Gemini => &[
            ("SessionStart", None),
            ("BeforeAgent", None),
            ("BeforeTool", Some("^(write_file|replace)$")),
            ("AfterTool", None),
            ("Notification", None),
            ("AfterAgent", None),
            ("SessionEnd", None),
        ],
        Client::Opencode => &[],
    }
}

/// One element of an event's list in the settings.
pub fn entry(client: Client, matcher: Option<&str>, command: &str) -> Value {
    let mut entry = match client {
        Client::Cursor => json!({"command": command, "timeout": TIMEOUT_SECS}),
        Client::Gemini => json!({"hooks": [
            {"name": "presence", "type": "command", "command": command, "timeout": TIMEOUT_SECS * 1000}
        ]}),
        _ => json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECS}]}),
    };
    if let Some(matcher) = matcher {
        entry["matcher"] = matcher.into();
    }
    entry
}

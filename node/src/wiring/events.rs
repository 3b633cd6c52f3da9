//! The events that we subscribe to, and each client's way of writing a subscription.

use jsonc_parser::cst::CstInputValue;
use jsonc_parser::json;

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
pub fn entry(client: Client, matcher: Option<&str>, command: &str) -> CstInputValue {
    let timeout = if client == Client::Gemini { TIMEOUT_SECS * 1000 } else { TIMEOUT_SECS };
    let handlers = json!([{"type": "command", "command": command, "timeout": timeout}]);
    let fields = match client {
        Client::Cursor => vec![("command", command.into()), ("timeout", timeout.into())],
        _ => vec![("hooks", handlers)],
    };
    let fields = matcher.map(|matcher| ("matcher", matcher.into())).into_iter().chain(fields);
    CstInputValue::Object(fields.map(|(key, value)| (key.to_owned(), value)).collect())
}

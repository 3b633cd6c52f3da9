//! A subscription to one event, as a client's settings write it.

use jsonc_parser::cst::CstInputValue;
use jsonc_parser::json;

use crate::agents::setup::{HookFormat, Layout};

/// The hook gives up on a verdict after half of this, which leaves time for a slow shell to start.
/// Codex allows no more at the end of a session.
const TIMEOUT_SECS: u32 = 3;

/// One element of an event's list in the settings.
pub fn entry(format: &HookFormat, matcher: Option<&str>, command: &str) -> CstInputValue {
    let timeout = TIMEOUT_SECS * format.timeout_units_per_sec;
    let handlers = json!([{"type": "command", "command": command, "timeout": timeout}]);
    let fields = match format.layout {
        Layout::Grouped => vec![("hooks", handlers)],
        Layout::Typed => {
            vec![
                ("type", "command".into()),
                ("command", command.into()),
                ("timeout", timeout.into()),
            ]
        }
        Layout::Bare => vec![("command", command.into()), ("timeout", timeout.into())],
    };
    let fields = matcher
        .map(|matcher| ("matcher", matcher.into()))
        .into_iter()
        .chain(fields);
    CstInputValue::Object(fields.map(|(key, value)| (key.to_owned(), value)).collect())
}

//! What a conversation is about, as far as its client says. It is read only after `up --titles`.

use presence_proto::text::Text;
use serde::{Deserialize, Serialize};

use super::EventKind;
use super::payload::Payload;
use super::sift::Field;

/// Every client that sends a title or a prompt uses these names.
pub const FIELDS: [Field; 2] = [Field::opening("session_title"), Field::opening("prompt")];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Title {
    /// The title that the client gave, which may change.
    Given(Text<100>),
    /// The first line of a prompt. Only a session's first prompt counts.
    Prompt(Text<100>),
}

impl Title {
    pub(super) fn of(kind: &EventKind, payload: &Payload) -> Option<Self> {
        let first_line = |field| {
            payload
                .text(field)?
                .lines()
                .map(str::trim)
                .find(|line| !line.is_empty())
                .map(Text::new)
        };
        if let Some(title) = first_line("session_title") {
            return Some(Self::Given(title));
        }
        if *kind != EventKind::Prompt {
            return None;
        }
        first_line("prompt").map(Self::Prompt)
    }
}

//! What a conversation is about, as far as its client says. Only `up --titles` has it read.

use presence_proto::text::Text;
use serde::{Deserialize, Serialize};

use super::EventKind;
use super::payload::Payload;
use super::sift::Field;

/// The clients that send either, all do so under these names.
pub const FIELDS: [Field; 2] = [Field::opening("session_title"), Field::opening("prompt")];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Title {
    /// The client's own, which may change.
    Given(Text<100>),
    /// The first line of a prompt. Only a session's first counts.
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
        let prompt = || {
            first_line("prompt")
                .filter(|_| *kind == EventKind::Prompt)
                .map(Self::Prompt)
        };
        first_line("session_title").map(Self::Given).or_else(prompt)
    }
}

//! The kinds of entry, and the one table that says how each behaves.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The order of the variants is the wire format: only append.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    #[default]
    Say,
    Status,
    Question,
    Answer,
    Block,
    Freeze,
    Lift,
    Handover,
    Ack,
    Commit,
    Escalation,
    Tension,
    Decision,
    Reflection,
    Closed,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub kind: EntryKind,
    pub name: &'static str,
    /// The entry is in force until a reply of one of these kinds. With none, it never is.
    pub settled_by: &'static [EntryKind],
    pub expects: Expects,
    pub role: Role,
}

/// What the author of an entry waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expects {
    Nothing,
    /// The entry is pending until someone else replies.
    Acknowledgement,
    /// The entry may have a deadline, and reaches an agent in the middle of a turn.
    PromptReply,
}

/// How an entry relates to an earlier one, and whom it therefore reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The entry may name an earlier one, and then goes to that one's author.
    Statement,
    /// The entry must name an earlier one, and goes to that one's author.
    Reply,
    /// The entry must name an earlier one, and goes to everyone whom that one reached.
    Withdrawal,
    /// The entry may name an earlier one, and then travels like a withdrawal.
    Conclusion,
    /// The entry concerns only those who work on its files.
    Notice,
}

pub const RULES: [Rules; 15] = {
    use EntryKind::*;
    use Expects::*;
    use Role::*;
    const fn rule(
        kind: EntryKind,
        name: &'static str,
        role: Role,
        expects: Expects,
        settled_by: &'static [EntryKind],
    ) -> Rules {
        Rules {
            kind,
            name,
            settled_by,
            expects,
            role,
        }
    }
    [
        rule(Say, "say", Statement, Nothing, &[]),
        rule(Status, "status", Statement, Nothing, &[]),
        rule(
            Question,
            "question",
            Statement,
            PromptReply,
            &[Answer, Decision, Closed],
        ),
        rule(Answer, "answer", Reply, Nothing, &[]),
        rule(
            Block,
            "block",
            Statement,
            PromptReply,
            &[Answer, Lift, Closed],
        ),
        rule(
            Freeze,
            "freeze",
            Statement,
            Acknowledgement,
            &[Lift, Closed],
        ),
        rule(Lift, "lift", Withdrawal, Nothing, &[]),
        rule(
            Handover,
            "handover",
            Statement,
            Acknowledgement,
            &[Ack, Closed],
        ),
        rule(Ack, "ack", Reply, Nothing, &[]),
        rule(Commit, "commit", Notice, Nothing, &[]),
        rule(
            Escalation,
            "escalation",
            Statement,
            Nothing,
            &[Answer, Decision, Closed],
        ),
        rule(
            Tension,
            "tension",
            Statement,
            Nothing,
            &[Answer, Decision, Closed],
        ),
        rule(
            Decision,
            "decision",
            Statement,
            Nothing,
            &[Decision, Closed],
        ),
        rule(Reflection, "reflection", Statement, Nothing, &[]),
        rule(Closed, "closed", Conclusion, Nothing, &[]),
    ]
};

impl Role {
    pub fn reaches_all_who_heard(self) -> bool {
        matches!(self, Self::Withdrawal | Self::Conclusion)
    }
}

impl EntryKind {
    pub fn rules(self) -> &'static Rules {
        &RULES[self as usize]
    }

    /// Whether it says that work must wait, until it is lifted.
    pub fn halts_work(self) -> bool {
        self.rules().settled_by.contains(&Self::Lift)
    }

    /// Whether it is meant for those who come later too, so that members pass it on.
    pub fn lasts(self) -> bool {
        matches!(self, Self::Tension | Self::Decision)
    }

    /// Whether it stays on its author's page while it is open. A lasting entry need not.
    pub(super) fn holds_its_place(self) -> bool {
        !self.rules().settled_by.is_empty() && !self.lasts()
    }

    pub fn named(name: &str) -> Option<Self> {
        RULES
            .iter()
            .find(|rules| rules.name == name)
            .map(|rules| rules.kind)
    }
}

impl fmt::Display for EntryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.rules().name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_its_own_row_under_its_json_name() {
        for rules in RULES {
            assert_eq!(rules.kind.rules().kind, rules.kind);
            assert_eq!(serde_json::to_value(rules.kind).unwrap(), rules.name);
        }
    }
}

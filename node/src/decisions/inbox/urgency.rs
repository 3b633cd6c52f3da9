//! The order in which a reader should hear its notices, when not all of them fit.

use presence_proto::journal::{Address, EntryKind, Expects, Held};

use super::{Inbox, Notice};

/// The variants are ordered from the most urgent to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// A block, a question or a reply for this very reader, or the timeout of its own question.
    Personal,
    /// A block or a question for all who are in its room, machine, branch or path.
    Asked,
    /// A freeze, a decision or a tension about the file that the reader is at.
    Touching,
    Handover,
    Freeze,
    Other,
    /// Somebody has already dealt with it.
    Settled,
}

impl Urgency {
    /// Whether someone waits on it, so that it cannot wait for the reader's next turn.
    pub fn interrupts(self) -> bool {
        self <= Self::Touching
    }
}

impl Inbox<'_> {
    pub fn urgency(&self, notice: Notice) -> Urgency {
        let held = match notice {
            Notice::Timeout(_) => return Urgency::Personal,
            Notice::Frozen(..) | Notice::Decided(..) | Notice::Broken(_) => {
                return Urgency::Touching;
            }
            Notice::Entry(held) => held,
        };
        let is_personal =
            matches!(&held.entry.to, Address::Machine(_, Some(to)) if *to.id == *self.reader);
        match held.entry.kind {
            kind if !kind.rules().settled_by.is_empty()
                && !self.journal.is_in_force(held, self.now) =>
            {
                Urgency::Settled
            }
            _ if is_personal && may_interrupt(held) => Urgency::Personal,
            kind if kind.rules().expects == Expects::PromptReply => Urgency::Asked,
            EntryKind::Handover => Urgency::Handover,
            EntryKind::Reflection if self.inherits(held) => Urgency::Handover,
            EntryKind::Freeze => Urgency::Freeze,
            _ => Urgency::Other,
        }
    }
}

/// A quick test that rules out most entries before their urgency is worked out. An `ack` only says
/// that a message has arrived.
pub fn may_interrupt(held: &Held) -> bool {
    held.entry.kind.rules().expects == Expects::PromptReply
        || (held.entry.re.is_some() && held.entry.kind != EntryKind::Ack)
}

//! Machines that last for one job. Nobody could tell a killed one from a laptop that is switched off,
//! so its card says that its ref may be removed once it has fallen silent.

use std::time::Duration;

use super::Room;
use super::roster::Holder;
use crate::addition::{Additions, Subject, Tag};
use crate::label::RefName;
use crate::publication::CommitId;

/// Twelve missed keep-alives, and four times as long as a machine stays recent.
pub const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub(super) fn is_named_in(card_additions: &Additions) -> bool {
    card_additions.get(Tag::EPHEMERAL, Subject::Whole).is_some()
}

impl Room {
    pub(super) fn is_ephemeral(&self) -> bool {
        is_named_in(&self.author.adding.added.card)
    }

    /// The refs of ephemeral machines that a fetch has shown to be silent for [`ABANDONED_AFTER`].
    /// The caller deletes them, and answers with [`Input::Deleted`](super::Input::Deleted).
    pub fn abandoned_refs(&self) -> impl Iterator<Item = (&RefName, &CommitId)> {
        let fetched_at = self.own.fetched_at().filter(|_| self.settings.up && self.own.accepted());
        let is_there = |holder: &Holder| matches!(holder, Holder::Card(key) if self.roster.members().get(key).is_some_and(|it| it.is_linked()));
        let silent = self.roster.refs().iter().filter(move |(_, entry)| {
            entry.is_ephemeral
                && fetched_at >= Some(entry.changed_at + ABANDONED_AFTER)
                && !is_there(&entry.holder)
        });
        silent.filter_map(|(name, entry)| Some((name, entry.commit.as_ref()?)))
    }
}

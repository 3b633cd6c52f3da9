//! Clears up after ephemeral machines, which last for one job, as in CI.
//!
//! Nobody could tell a killed job from a laptop that is switched off. So the job's card says that
//! its ref may be removed once it has fallen silent and all that it left has expired.

use std::time::Duration;

use super::roster::Holder;
use super::{Member, Room};
use crate::addition::{Additions, Subject, Tag};
use crate::label::RefName;
use crate::publication::CommitId;
use crate::share;
use crate::time::Timestamp;

/// This is twelve missed keep-alives, and four times as long as a machine stays recent.
pub const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// What would be lost with a machine's refs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Left {
    Share,
    /// An entry that is open, or that may not have reached its address.
    Message,
    /// Messages, shares or tasks for which we have no key.
    Sealed,
}

pub(super) fn is_named_in(card_additions: &Additions) -> bool {
    card_additions.get(Tag::EPHEMERAL, Subject::Whole).is_some()
}

impl Room {
    pub(super) fn is_ephemeral(&self) -> bool {
        is_named_in(&self.author.adding.added.card)
    }

    /// What another machine has left for the members that has not expired yet. Everything expires
    /// with the machine's membership at the latest.
    pub fn left_by(&self, name: &RefName, now: Timestamp) -> Option<Left> {
        let Holder::Card(key) = self.roster.refs().get(name)?.holder else {
            return None;
        };
        let member = self.roster.members().get(&key)?;
        let notices = member
            .added
            .get(Tag::SHARES)
            .and_then(|body| share::read(body).ok())
            .unwrap_or_default();
        if notices
            .iter()
            .any(|notice| now < member.by_our_clock(notice.taken_at) + share::LASTS)
        {
            Some(Left::Share)
        } else if self
            .journal
            .has_outstanding(key, self.own.identity().key(), now)
        {
            Some(Left::Message)
        } else if member.has_sealed_work {
            Some(Left::Sealed)
        } else {
            None
        }
    }

    /// The refs of ephemeral machines that have left nothing, and that a fetch has shown to be silent for [`ABANDONED_AFTER`].
    /// The caller deletes them, and answers with [`Input::Deleted`](super::Input::Deleted).
    pub fn abandoned_refs(&self) -> impl Iterator<Item = (&RefName, &CommitId)> {
        let takes_part = self.settings.up && self.own.accepted();
        let fetched_at = self.own.fetched_at();
        let is_linked = |holder: &Holder| match holder {
            Holder::Card(key) => self
                .roster
                .members()
                .get(key)
                .is_some_and(Member::is_linked),
            _ => false,
        };
        let silent = self.roster.refs().iter().filter(move |(name, entry)| {
            takes_part
                && entry.is_ephemeral
                && fetched_at >= Some(entry.changed_at + ABANDONED_AFTER)
                && !is_linked(&entry.holder)
                && self.left_by(name, self.now).is_none()
        });
        silent.filter_map(|(name, entry)| Some((name, entry.commit.as_ref()?)))
    }
}

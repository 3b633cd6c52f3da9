//! Whether this machine publishes anything that a non-member can read.

use super::Room;
use super::schedule::Urgency;
use crate::addition::{Subject, Tag};
use crate::label::RefName;
use crate::state::Visibility;
use crate::time::Timestamp;

/// What bears on that, beside [`Settings::visibility`](super::Settings::visibility).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sealing {
    /// The repository's own settings file says `sealed = true`. Our card then tells the others.
    pub asks: bool,
    /// A member's card that asks for sealing seals this machine too.
    pub follows: bool,
    /// Push nothing public for now. Our card does not show it, so no newcomer takes it for a reason to seal.
    pub withholds: bool,
}

impl Room {
    pub fn set_sealing(&mut self, sealing: Sealing, now: Timestamp) {
        self.act(now, |room| {
            if std::mem::replace(&mut room.sealing, sealing) != sealing {
                room.schedule.mark_unpushed(Urgency::NextPush);
            }
        });
    }

    /// A member whose checkout says `sealed = true`, which ours may not have pulled yet.
    pub fn asked_to_seal_by(&self) -> Option<&RefName> {
        let mut members = self.roster.members().values();
        let asker =
            members.find(|member| member.card_additions.get(Tag::ASKS_TO_SEAL, Subject::Whole).is_some());
        asker.map(|member| &member.name)
    }

    /// As our card gives it. It follows a request in the same step as the fetch, so no push slips between.
    pub fn visibility(&self) -> Visibility {
        match self.settings.visibility {
            Visibility::Open if self.sealing.follows && self.asked_to_seal_by().is_some() => {
                Visibility::Sealed
            }
            chosen => chosen,
        }
    }

    pub(super) fn is_public(&self) -> bool {
        self.visibility() == Visibility::Open && !self.sealing.withholds
    }
}

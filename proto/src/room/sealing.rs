//! Whether this machine publishes anything that a non-member can read.

use super::Room;
use super::schedule::Urgency;
use crate::state::Visibility;
use crate::time::Timestamp;

impl Room {
    /// While it `withholds`, an open machine pushes nothing public. Its card still says that it is open.
    pub fn withhold_public(&mut self, withholds: bool, now: Timestamp) {
        self.act(now, |room| {
            if std::mem::replace(&mut room.withholds_public, withholds) != withholds {
                room.schedule.mark_unpushed(Urgency::NextPush);
            }
        });
    }

    pub(super) fn is_public(&self) -> bool {
        self.settings.visibility == Visibility::Open && !self.withholds_public
    }
}

//! Whether this machine publishes anything that a non-member can read.

use super::Room;
use super::schedule::Urgency;
use crate::state::Visibility;

impl Room {
    pub(super) fn withhold_public(&mut self, withholds: bool) {
        if self.withholds_public != withholds {
            self.withholds_public = withholds;
            self.schedule.mark_unpushed(Urgency::NextPush);
        }
    }

    pub(super) fn is_public(&self) -> bool {
        self.settings.visibility == Visibility::Open && !self.withholds_public
    }
}

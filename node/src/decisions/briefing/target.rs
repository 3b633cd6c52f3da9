//! An agent takes silence for an all-clear, so it is told once when its work has gone uncompared
//! with its target for long.

use std::time::Duration;

use super::{Briefing, Heard};
use crate::decisions::overlap::TargetGap;
use crate::sessions::Briefed;
use crate::views::quoting::quote;

/// A first download, a large comparison or a network's hiccup is usually over by then.
const TOLD_AFTER: Duration = Duration::from_secs(60);

impl Briefing<'_> {
    pub(super) fn target_note(&self, heard: &mut Heard, briefed: &mut Briefed) -> Option<String> {
        let now = self.overlaps.now;
        let earlier = heard.gap.take();
        let Some(gap) = self.overlaps.target_gap() else {
            briefed.knows_of_gap = false;
            return None;
        };
        let since = match (earlier, &gap) {
            (Some((TargetGap::Cause(_), since)), TargetGap::Cause(_)) => since,
            (Some((earlier, since)), _) if earlier == gap => since,
            _ => now,
        };
        heard.gap = Some((gap.clone(), since));
        if briefed.knows_of_gap || now < since + TOLD_AFTER {
            return None;
        }
        briefed.knows_of_gap = true;
        let cause = match gap {
            TargetGap::Behind(_) => "The comparison is still running.".into(),
            // A cause may repeat a remote's words, or a branch's name.
            TargetGap::Cause(cause) => format!("Not compared: {}", quote(&cause, 300)),
        };
        Some(format!(
            "Presence: your work cannot be compared with its target, so silence is no all-clear. {cause}\n"
        ))
    }
}

//! Tells an agent, once for each other session or branch, that its work is also theirs.

use presence_system::short_hash;

use super::Briefing;
use super::words::QUOTE_SHORT;
use crate::api::{Duplicate, Source};
use crate::sessions::Briefed;
use crate::views::quoting::address;
use crate::views::scene::duplicate::{DUPLICATE_STEP, likeness};

/// An agent is told of this many at most. If more sides have its task, they are meant to.
const MAX_TOLD: usize = 3;

impl Briefing<'_> {
    pub(super) fn duplicates_note(&self, briefed: &mut Briefed) -> String {
        let task = self.sides.local_session(&self.session.id);
        let task = short_hash(
            task.and_then(|session| session.task.as_deref())
                .unwrap_or_default(),
        );
        briefed.duplicates.retain(|(_, told_for)| *told_for == task);
        let mut note = String::new();
        for duplicate in self.overlaps.duplicates(Some(&self.session.id)) {
            let told = (short_hash(&duplicate.with), task.clone());
            if briefed.duplicates.len() < MAX_TOLD && briefed.duplicates.insert(told) {
                note += &format!(
                    "- {} {}.\n",
                    name(&duplicate),
                    likeness(&duplicate, QUOTE_SHORT)
                );
            }
        }
        if note.is_empty() {
            return note;
        }
        format!("Presence: your work may duplicate others'. {DUPLICATE_STEP}\n{note}")
    }
}

fn name(duplicate: &Duplicate) -> String {
    match duplicate.with.rsplit_once('@') {
        Some((session, machine)) if duplicate.source != Source::Branch => address(session, machine),
        _ => QUOTE_SHORT(&duplicate.with),
    }
}

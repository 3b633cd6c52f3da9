//! Merges two versions of one file: their kinds, their modes and their content.

use super::lines::{self, Between};
use super::{Conflict, Doubt, Outcome, WHOLE_FILE};
use crate::compare::history::History;
use crate::compare::quiet::Merging;
use crate::compare::work::{Edits, File, Item, Ranges, Work};

/// What one side has made of a file.
pub struct Version<'a> {
    pub work: &'a Work,
    /// The file in this side's base, under whatever name it had there.
    pub before: Option<Item>,
    pub file: File,
}

/// Returns `None` if one side has all of the other's change.
pub fn merge(ours: &Version, theirs: &Version, history: &mut History) -> Option<Outcome> {
    let our_item = ours.file.after?;
    let their_item = theirs.file.after?;
    let has_modes_in_conflict = our_item.mode != their_item.mode
        && ours.before.map(|item| item.mode) != Some(our_item.mode)
        && theirs.before.map(|item| item.mode) != Some(their_item.mode);
    if has_modes_in_conflict || !our_item.mode.is_kind_of(their_item.mode) {
        return Some(WHOLE_FILE);
    }
    if our_item.id.is_surely(their_item.id) {
        return None;
    }
    if ours.brings_nothing_to(theirs) || theirs.brings_nothing_to(ours) {
        return Some(Outcome::Clean);
    }
    if !our_item.mode.is_file() {
        return Some(WHOLE_FILE);
    }
    let merging = history.objects.marks(&ours.file.path).merging;
    texts(ours, theirs, merging, history).unwrap_or_else(|doubt| {
        let mut bases = [ours, theirs].into_iter().filter_map(|side| side.before);
        if merging == Merging::Never || bases.any(|base| history.is_opaque(base)) {
            Some(WHOLE_FILE)
        } else if merging == Merging::Union {
            Some(Outcome::Clean)
        } else {
            Some(Outcome::Unknown(doubt))
        }
    })
}

impl Version<'_> {
    /// Whether this side's content is the one that either side started from.
    fn brings_nothing_to(&self, other: &Self) -> bool {
        let is_kept = |before: Option<Item>| {
            let both = before.zip(self.file.after);
            both.is_some_and(|(before, after)| before.id.is_surely(after.id))
        };
        let is_unchanged = self.before.is_some() && self.file.edits == Edits::Unchanged;
        is_unchanged || is_kept(self.before) || is_kept(other.before)
    }

    fn has_no_base(&self) -> bool {
        self.before.is_none_or(|before| !before.mode.is_file())
    }
}

fn texts(
    ours: &Version,
    theirs: &Version,
    merging: Merging,
    history: &mut History,
) -> Result<Option<Outcome>, Doubt> {
    if ours.has_no_base() || theirs.has_no_base() {
        return Ok(Some(additions(ours, theirs, merging, history)));
    }
    let our_ranges = history.ranges(ours.work, ours.before, &ours.file);
    let their_ranges = history.ranges(theirs.work, theirs.before, &theirs.file);
    if our_ranges == Ok(None) || their_ranges == Ok(None) {
        return Ok(Some(WHOLE_FILE));
    }
    let (Some(ours), Some(theirs)) = (our_ranges?, their_ranges?) else {
        return Ok(Some(WHOLE_FILE));
    };
    if ours == theirs {
        return Ok(None);
    }
    if merging == Merging::Never {
        return Ok(Some(WHOLE_FILE));
    }
    let to_ours = history.edits(theirs.base, ours.base);
    let to_theirs = history.edits(ours.base, theirs.base);
    let between = Between {
        to_ours: to_ours.as_deref().ok_or(Doubt::Missing)?,
        to_theirs: to_theirs.as_deref().ok_or(Doubt::Missing)?,
    };
    let Some(hunks) = lines::conflicts(&ours.hunks, &theirs.hunks, &between) else {
        return Ok(None);
    };
    if hunks.is_empty() || merging == Merging::Union {
        return Ok(Some(Outcome::Clean));
    }
    Ok(Some(Outcome::Conflict(Conflict::Lines(Ranges {
        base: theirs.base,
        hunks: hunks.into(),
    }))))
}

/// Git merges two different new files as changes to an empty one.
fn additions(ours: &Version, theirs: &Version, merging: Merging, history: &mut History) -> Outcome {
    let sides = [ours, theirs];
    let mut is_binary = |side: &&Version| history.is_binary(side.work, &side.file);
    if merging == Merging::Never || sides.iter().any(&mut is_binary) {
        return WHOLE_FILE;
    }
    let is_empty = |side: &&Version| side.file.after.is_some_and(|item| item.id.is_empty_blob());
    if merging == Merging::Union || sides.iter().any(is_empty) {
        return Outcome::Clean;
    }
    Outcome::Conflict(Conflict::Added)
}

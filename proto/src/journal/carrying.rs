//! Which of this machine's entries its page carries, when not all of them fit.
//!
//! What has left the page never comes back, so a reader gets each entry in order or not at all.

use serde::{Deserialize, Serialize};

use super::*;
use crate::addition::{Subject, Tag};
use crate::record::encode;

/// This much of a page is kept free for the [`stand_in`].
const RESERVED: Size = Size {
    entries: 1,
    bytes: 160,
};

/// The numbers up to which each class of entry has been dropped from our page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cuts {
    /// Up to this number, only open and awaited entries are still carried.
    closed: Number,
    /// Up to this number, no note is carried.
    notes: Number,
    /// Up to this number, no awaited entry is carried. An older store has `None`, and in it the
    /// other two cuts apply to awaited entries too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    awaited: Option<Number>,
}

/// How much it matters that an entry stays on the page, from most to least.
#[derive(Clone, Copy, PartialEq)]
enum Worth {
    Open,
    /// The entry has an address, and may not have reached everyone there.
    Awaited,
    /// A question that is settled, the answer to one, and the like.
    Conversation,
    Note,
}

/// One of our entries that could be on the page.
pub(super) struct Candidate {
    pub item: Item,
    /// The entry may be on the public page.
    pub is_public: bool,
    worth: Worth,
    /// An entry ages only once it is on the remote, so a week offline drops none.
    pub pushed_at: Option<Timestamp>,
}

/// The passes in which entries are dropped from a page that is too full, in their order.
#[derive(Clone, Copy)]
enum Pass {
    DayOld,
    Notes,
    /// This pass is needed only if a restore from a backup has overfilled the page.
    Conversations,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    entries: usize,
    bytes: usize,
}

pub(super) struct Carried {
    /// The entries on the page, oldest first.
    pub candidates: Vec<Candidate>,
    /// The latest entry that is not among them.
    pub last_missing: Number,
    cuts: Cuts,
}

impl Size {
    pub(super) fn of<'a>(items: impl Iterator<Item = &'a Item>) -> Self {
        let mut size = Self::default();
        for item in items {
            size.entries += 1;
            size.bytes += encode(item).len();
        }
        size
    }

    fn without(self, item: &Item) -> Self {
        Self {
            entries: self.entries - 1,
            bytes: self.bytes - encode(item).len(),
        }
    }

    /// Whether this size fits into `percent` of a page.
    pub(super) fn fits(self, percent: usize) -> bool {
        self.entries + RESERVED.entries <= MAX_PAGE_ENTRIES * percent / 100
            && self.bytes + RESERVED.bytes <= MAX_PAGE_BYTES * percent / 100
    }
}

impl Cuts {
    fn awaited(self) -> Number {
        self.awaited.unwrap_or(self.closed.max(self.notes))
    }

    /// Whether these cuts leave `candidate` on the page.
    fn spare(self, candidate: &Candidate) -> bool {
        match candidate.worth {
            Worth::Open => true,
            Worth::Awaited => candidate.item.number > self.awaited(),
            Worth::Conversation => candidate.item.number > self.closed,
            Worth::Note => candidate.item.number > self.closed.max(self.notes),
        }
    }
}

impl Candidate {
    fn is_older_than(&self, age: Duration, now: Timestamp) -> bool {
        self.pushed_at.is_some_and(|at| at + age <= now)
    }

    /// Whether a new entry is refused rather than this one dropped.
    pub(super) fn must_stay(&self, now: Timestamp) -> bool {
        self.lasts_a_week() || (self.worth == Worth::Conversation && !self.is_older_than(DAY, now))
    }

    pub(super) fn lasts_a_week(&self) -> bool {
        matches!(self.worth, Worth::Open | Worth::Awaited)
    }
}

impl Journal {
    /// Chooses the entries for our page, by dropping the least valuable until the rest fit.
    pub(super) fn carried(&self, us: MachineKey, now: Timestamp) -> Carried {
        let mut cuts = self.bookmarks.cuts;
        cuts.awaited = Some(cuts.awaited());
        let mut candidates = self.candidates(us, now);
        let mut size = Size::of(candidates.iter().map(|candidate| &candidate.item));
        for pass in [Pass::DayOld, Pass::Notes, Pass::Conversations] {
            for candidate in &candidates {
                if candidate.lasts_a_week() || !cuts.spare(candidate) {
                    continue;
                }
                let may_go = match pass {
                    Pass::DayOld => candidate.is_older_than(DAY, now),
                    Pass::Notes if candidate.worth != Worth::Note => continue,
                    Pass::Notes => true,
                    Pass::Conversations => candidate.worth == Worth::Conversation,
                };
                let is_due = !size.fits(100) || candidate.is_older_than(CARRIED_FOR, now);
                if !is_due || !may_go {
                    break;
                }
                match pass {
                    Pass::Notes => cuts.notes = candidate.item.number,
                    Pass::DayOld | Pass::Conversations => cuts.closed = candidate.item.number,
                }
                size = size.without(&candidate.item);
            }
        }
        // `admit` keeps the awaited entries within a page, so only a restore can leave too many.
        for candidate in candidates
            .iter()
            .filter(|candidate| candidate.worth == Worth::Awaited)
        {
            if size.fits(100) {
                break;
            }
            cuts.awaited = Some(candidate.item.number);
            size = size.without(&candidate.item);
        }
        candidates.retain(|candidate| cuts.spare(candidate));
        let is_carried = |number| {
            candidates
                .binary_search_by_key(&number, |candidate| candidate.item.number)
                .is_ok()
        };
        let missing = self
            .by(us)
            .rev()
            .map(|held| held.number)
            .find(|number| !is_carried(*number));
        let last_missing = missing
            .unwrap_or_default()
            .max(self.bookmark(us).floor)
            .max(cuts.closed);
        Carried {
            candidates,
            last_missing,
            cuts,
        }
    }

    /// Records the cuts after each new entry. A later reply may free room by settling an entry, and
    /// what was dropped must not come back then.
    pub(crate) fn make_room(&mut self, us: MachineKey, now: Timestamp) {
        self.bookmarks.cuts = self.carried(us, now).cuts;
        let closed = self.bookmarks.cuts.closed;
        self.bookmarks.inherited.retain(|item| item.number > closed);
        self.unsaved.get_or_insert_default();
    }

    /// Whether `held` is a note of ours that has been dropped from the page.
    pub(super) fn is_dropped_note(&self, held: &Held, now: Timestamp) -> bool {
        let cuts = self.bookmarks.cuts;
        let is_spared = || held.number > cuts.awaited() && self.worth(held, now) == Worth::Awaited;
        held.number <= cuts.notes && held.entry.is_note() && !is_spared()
    }

    fn worth(&self, held: &Held, now: Timestamp) -> Worth {
        if held.entry.kind.holds_its_place() && self.is_open(held, now) {
            Worth::Open
        } else if self.is_awaited(held, held.author.key, now) {
            Worth::Awaited
        } else if held.entry.is_note() {
            Worth::Note
        } else {
            Worth::Conversation
        }
    }

    /// Our entries that have not been dropped so far, oldest first.
    fn candidates(&self, us: MachineKey, now: Timestamp) -> Vec<Candidate> {
        let cuts = self.bookmarks.cuts;
        let own = self
            .by(us)
            .filter(|held| !self.is_dropped_note(held, now))
            .map(|held| {
                let worth = self.worth(held, now);
                // A private entry goes on the public page, sealed for its recipient. Otherwise a
                // recipient that lacks our key would get later entries first.
                let is_public = held
                    .sending
                    .as_ref()
                    .is_some_and(|sending| sending.readers != Readers::Members);
                let pushed_at = held.sending.as_ref().and_then(|sending| sending.pushed_at);
                Candidate {
                    item: Item::of(held),
                    is_public,
                    worth,
                    pushed_at,
                }
            });
        let inherited = self.bookmarks.inherited.iter().map(|item| Candidate {
            item: item.clone(),
            is_public: true,
            worth: Worth::Conversation,
            pushed_at: Some(Timestamp(item.number.0).min(now)),
        });
        let mut all: Vec<_> = own
            .chain(inherited)
            .filter(|candidate| cuts.spare(candidate))
            .collect();
        all.sort_by_key(|candidate| candidate.item.number);
        all
    }
}

/// A placeholder that tells readers the number of the last dropped entry. It is needed when an
/// older entry is still carried, since the page's `dropped` must stay below that one.
pub(super) fn stand_in(number: Number) -> Item {
    let entry = Entry {
        kind: EntryKind::Status,
        at: Timestamp(number.0),
        ..Entry::default()
    };
    let mut additions = Additions::default();
    additions.insert(Tag::STAND_IN, Subject::Whole, "");
    Item {
        number,
        sealed_for: None,
        entry: plain(&entry, &additions).into(),
    }
}

pub(super) fn is_stand_in(additions: &Additions) -> bool {
    additions.get(Tag::STAND_IN, Subject::Whole).is_some()
}

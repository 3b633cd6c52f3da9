//! Bookmarks record how far we have read each author's page and what we had to skip. Our receipts
//! to that author are made from them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CARRIED_FOR, Cuts, Item, Journal, Number, Receipt, Span};
use crate::identity::MachineKey;
use crate::record::Version;
use crate::release::Release;
use crate::room::Skipped;
use crate::time::Timestamp;

/// The limit on receipts beyond the first for each author, with which a full page still fits one
/// record.
const MAX_SECOND_RECEIPTS: usize = 100;

/// How far we have read each author, and what our own page holds beside our entries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bookmarks {
    /// When this machine began to read. It has not missed what was dropped before.
    pub(super) began: Timestamp,
    #[serde(with = "as_pairs")]
    pub(super) authors: BTreeMap<MachineKey, Bookmark>,
    #[serde(default)]
    read_by: Option<Release>,
    #[serde(default)]
    pub(super) cuts: Cuts,
    /// Every member has had our entries up to this number.
    #[serde(default)]
    pub(super) received_by_all: Number,
    /// Private entries that we posted after the backup from which we were restored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) inherited: Vec<Item>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Bookmark {
    pub version: Version,
    /// The span of the last page that we read.
    pub span: Span,
    /// Nothing up to this number is taken again, although we no longer hold it.
    pub floor: Number,
    pub gap_at: Option<Timestamp>,
    /// The last page was the public one, which leaves out what its author posted while sealed.
    pub is_partial: bool,
    pub unread: Option<Unread>,
    /// A page has come since then that could not be decoded.
    pub is_stuck: bool,
    /// The last page has a private entry for another machine.
    pub has_private: bool,
    /// The number up to which this author has our own entries, by its receipts.
    pub has_ours: Number,
}

/// The entries of a page that were for us, and that we could not read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Unread {
    first: Number,
    last: Number,
    count: usize,
}

impl Bookmarks {
    pub(super) fn new(now: Timestamp) -> Self {
        Self {
            began: now,
            ..Self::default()
        }
    }

    /// Another release may understand what the last one skipped, so it reads the same pages again.
    pub(super) fn resume(mut self) -> Self {
        if self.read_by.replace(Release::CURRENT) != Some(Release::CURRENT) {
            for bookmark in self.authors.values_mut() {
                if bookmark.unread.is_some() {
                    bookmark.version = Version(0);
                }
            }
        }
        self
    }
}

impl Bookmark {
    pub(super) fn skip(&mut self, number: Number) {
        let unread = self.unread.get_or_insert(Unread {
            first: number,
            last: number,
            count: 0,
        });
        *unread = Unread {
            first: unread.first.min(number),
            last: unread.last.max(number),
            count: unread.count + 1,
        };
    }

    /// What we hold without a hole: all of the page, or what comes before and after the unread entries.
    fn received(&self) -> impl Iterator<Item = Span> + use<> {
        let Span { dropped, latest } = self.span;
        let spans = match self.unread {
            _ if self.is_partial => Default::default(),
            None => [self.span, Span::default()],
            Some(Unread { first, last, .. }) => [
                Span {
                    dropped,
                    latest: latest.min(Number(first.0.saturating_sub(1))),
                },
                Span {
                    dropped: last,
                    latest,
                },
            ],
        };
        spans.into_iter().filter(|span| span.dropped < span.latest)
    }
}

impl Journal {
    pub(crate) fn receipts_for(&self, authors: impl Iterator<Item = MachineKey>) -> Vec<Receipt> {
        let mut first = Vec::new();
        let mut second = Vec::new();
        for author in authors {
            let mut receipts = self
                .bookmark(author)
                .received()
                .map(|span| Receipt::new(author, span));
            first.extend(receipts.next());
            second.extend(receipts);
        }
        second.truncate(MAX_SECOND_RECEIPTS);
        first.extend(second);
        first
    }

    /// Notes that a page could not be decoded, and returns false if that was already known.
    pub(crate) fn note_undecodable(&mut self, author: MachineKey) -> bool {
        self.unsaved.get_or_insert_default();
        let bookmark = self.bookmarks.authors.entry(author).or_default();
        let was_stuck = bookmark.is_stuck;
        bookmark.is_stuck = true;
        !was_stuck
    }

    pub(crate) fn count_skipped(&self, author: MachineKey, now: Timestamp, skipped: &mut Skipped) {
        let bookmark = self.bookmark(author);
        skipped.page = bookmark.is_stuck;
        skipped.entries = bookmark.unread.map_or(0, |unread| unread.count);
        let recent = self
            .by(author)
            .filter(|held| now < held.arrival.0 + CARRIED_FOR);
        skipped.additions += recent.map(|held| held.additions.skipped()).sum::<usize>();
    }

    pub(super) fn bookmark(&self, author: MachineKey) -> Bookmark {
        self.bookmarks
            .authors
            .get(&author)
            .copied()
            .unwrap_or_default()
    }
}

/// Stores the bookmarks as a list of pairs, since the keys of a JSON object must be strings.
mod as_pairs {
    use serde::{Deserializer, Serializer};

    use super::*;

    type Map = BTreeMap<MachineKey, Bookmark>;

    pub(super) fn serialize<S: Serializer>(map: &Map, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map, D::Error> {
        Vec::deserialize(deserializer).map(Map::from_iter)
    }
}

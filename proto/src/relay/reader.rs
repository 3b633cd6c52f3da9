//! How far one link has been told about each author.

use std::collections::BTreeSet;

use super::by_key::ByKey;
use super::holdings::{Held, Offer, Stamp};
use super::{Output, Outputs};
use crate::identity::MachineKey;
use crate::link::{Control, LinkId};

/// A link is sent this much before it must show that it still reads, which bounds a stalled
/// reader's queue.
pub(super) const WINDOW_BYTES: usize = 128 * 1024;

#[derive(Clone, Copy, Default)]
struct Told {
    through: Stamp,
    up: bool,
}

pub(super) struct Reader {
    pub link: LinkId,
    told: ByKey<Told>,
    /// The bytes sent since the last flush. From [`WINDOW_BYTES`] on, a flush is outstanding.
    unflushed_bytes: usize,
    /// Authors with news that waits for the flush.
    behind: BTreeSet<MachineKey>,
    /// The author whose news filled the window.
    filled_by: Option<MachineKey>,
}

impl Reader {
    pub(super) fn new(link: LinkId) -> Self {
        Self {
            link,
            told: ByKey::default(),
            unflushed_bytes: 0,
            behind: BTreeSet::new(),
            filled_by: None,
        }
    }

    /// Sends the difference between what this reader was told of `author` and what is now on offer.
    pub(super) fn tell(
        &mut self,
        author: MachineKey,
        offer: Option<Offer>,
        now: Stamp,
        outputs: &mut Outputs,
    ) {
        let Some(offer) = offer else {
            self.behind.remove(&author);
            // There is at most one `PeerDown` for each `PeerUp`, so it needs no room in the window.
            if self.told.remove(author).is_some_and(|told| told.up) {
                outputs.control(self.link, Control::PeerDown(author));
            }
            return;
        };
        if self.unflushed_bytes >= WINDOW_BYTES {
            self.behind.insert(author);
            return;
        }

        let up = matches!(offer, Offer::Mutual { .. });
        let before = self
            .told
            .insert(author, Told { through: now, up })
            .unwrap_or_default();
        // A new pair starts afresh: the reader may have dropped a grant that it could not place.
        let since = if up && !before.up {
            Stamp::default()
        } else {
            before.through
        };
        for held in offer.records().filter(|held| held.stamp > since) {
            self.send(held, outputs);
        }
        if up != before.up {
            let control = if up {
                Control::PeerUp(author)
            } else {
                Control::PeerDown(author)
            };
            outputs.control(self.link, control);
        }
        if self.unflushed_bytes >= WINDOW_BYTES {
            self.filled_by = Some(author);
            outputs.queue.push_back(Output::Flush { link: self.link });
        }
    }

    /// Opens the window again, and returns the authors whose news waited. They take turns, so that
    /// a busy one starves no other.
    pub(super) fn resume(&mut self) -> Vec<MachineKey> {
        self.unflushed_bytes = 0;
        let mut authors: Vec<_> = std::mem::take(&mut self.behind).into_iter().collect();
        let served = authors.partition_point(|&author| Some(author) <= self.filled_by);
        authors.rotate_left(served);
        authors
    }

    fn send(&mut self, held: &Held, outputs: &mut Outputs) {
        self.unflushed_bytes += held.encoded.len();
        outputs.stats.records_delivered += 1;
        outputs.queue.push_back(Output::Send {
            link: self.link,
            encoded: held.encoded.clone(),
        });
    }
}

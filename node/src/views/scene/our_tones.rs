//! Colours the files of this machine's sessions by their overlaps.
//!
//! A list attaches each overlap to the other side's session, so our own rows must look theirs up.

use std::collections::BTreeMap;
use std::path::Path;

use presence_proto::text::RepoPath;

use super::{Tone, words};
use crate::api::{List, ListedSession};

/// The tone of the worst overlap in each checkout and file.
pub struct OurTones<'a>(BTreeMap<(&'a Path, &'a RepoPath), Tone>);

impl<'a> OurTones<'a> {
    pub fn of(list: &'a List) -> Self {
        let here = list.sessions.iter().flat_map(|session| &session.overlaps);
        let here = here.chain(list.unlisted_overlaps.iter().map(|row| &row.overlap));
        let mut overlaps: Vec<_> = here
            .map(|overlap| (list.seen_from.as_path(), overlap))
            .collect();
        for row in list.collisions.iter().flat_map(|group| &group.rows) {
            if let Some(side) = &row.our_side {
                overlaps.push((side.our_checkout.as_path(), &row.overlap));
            }
            // The other side may be a session of this machine too.
            let other = list
                .sessions
                .iter()
                .find(|session| session.address == row.with);
            if let Some(seat) = other.and_then(|session| session.seat.as_ref()) {
                overlaps.push((seat.path.as_path(), &row.overlap));
            }
        }
        // The worst overlap is inserted last, and so replaces the others in its file.
        overlaps.sort_by_key(|(_, overlap)| (!overlap.quiet, overlap.level));
        let mut tones = BTreeMap::new();
        for (checkout, overlap) in overlaps {
            tones.insert((checkout, &overlap.path), words::tone(overlap));
        }
        Self(tones)
    }

    pub fn tone(&self, session: &ListedSession, path: &RepoPath) -> Tone {
        let found = session
            .seat
            .as_ref()
            .and_then(|seat| self.0.get(&(&*seat.path, path)).copied());
        found.unwrap_or(Tone::Plain)
    }
}

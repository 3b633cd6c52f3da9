//! An overlap is listed with the other side. This gives our side's files the same tone.

use std::collections::BTreeMap;
use std::path::Path;

use presence_proto::text::RepoPath;

use super::{Tone, words};
use crate::api::{List, ListedSession};

/// By checkout and file.
pub struct OurTones<'a>(BTreeMap<(&'a Path, &'a RepoPath), Tone>);

impl<'a> OurTones<'a> {
    pub fn of(list: &'a List) -> Self {
        let here = list.sessions.iter().flat_map(|session| &session.overlaps);
        let here = here.chain(list.unlisted_overlaps.iter().map(|row| &row.overlap));
        let mut met: Vec<_> = here.map(|overlap| (&*list.seen_from, overlap)).collect();
        for row in &list.pairs {
            let theirs = list
                .sessions
                .iter()
                .find(|it| it.address == row.with)
                .and_then(|it| it.seat.as_ref());
            let checkouts = row
                .our_side
                .iter()
                .map(|it| &it.our_checkout)
                .chain(theirs.map(|seat| &seat.path));
            met.extend(checkouts.map(|checkout| (&**checkout, &row.overlap)));
        }
        met.sort_by_key(|(_, overlap)| (!overlap.quiet, overlap.level));
        Self(
            met.into_iter()
                .map(|(checkout, it)| ((checkout, &it.path), words::tone(it)))
                .collect(),
        )
    }

    pub fn tone(&self, session: &ListedSession, path: &RepoPath) -> Tone {
        let found = session
            .seat
            .as_ref()
            .and_then(|seat| self.0.get(&(&*seat.path, path)).copied());
        found.unwrap_or(Tone::Plain)
    }
}

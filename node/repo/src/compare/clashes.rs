//! Finds the clashes of two footprints: the changes that merge cleanly and break.

use presence_proto::footprint::{ChangedFile, Footprint};

use super::clash::{Clash, ClashKind};
use super::history::History;
use super::landed::is_merged;
use crate::symbols::{Pair, pairs};

/// A clash, with the file of each side.
pub struct Found<'a> {
    pub ours: &'a ChangedFile,
    pub theirs: &'a ChangedFile,
    pub clash: Clash,
}

/// Returns every clash once. Those in which we are the defining side come first.
pub fn find<'a>(
    ours: &'a Footprint,
    theirs: &'a Footprint,
    history: &mut History,
) -> Vec<Found<'a>> {
    let we_break = pairs(ours, theirs).into_iter().map(|pair| (pair, true));
    let they_break = pairs(theirs, ours).into_iter().map(|pair| (pair, false));
    let mut found = Vec::new();
    for (pair, we_define) in we_break.chain(they_break) {
        // A name that both sides take is found in both directions.
        if we_define && pair.kind == Some(ClashKind::DuplicateName) {
            continue;
        }
        let (our_file, their_file) = if we_define {
            (pair.definer, pair.user)
        } else {
            (pair.user, pair.definer)
        };
        if is_merged(
            (ours.tips(), our_file),
            (theirs.tips(), their_file),
            history,
        ) {
            continue;
        }
        if let Some(suspect) = &pair.suspect
            && !history.confirms(suspect, ours.tips())
        {
            continue;
        }
        let Pair {
            definition,
            kind,
            new_name,
            ..
        } = pair;
        found.push(Found {
            ours: our_file,
            theirs: their_file,
            clash: Clash {
                name: definition.name,
                owner: definition.owner,
                kind,
                new_name,
                we_define,
                their_path: their_file.path.clone(),
            },
        });
    }
    found
}

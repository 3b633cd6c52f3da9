//! Finds the files in which two sides have made the same substantial edit.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gix::bstr::ByteSlice;
use presence_proto::text::RepoPath;

use super::history::History;
use super::merge::lines::carry;
use super::work::{File, Work};
use crate::symbols::words;

/// Two people seldom write this many identical new lines unless they do the same work.
const SUBSTANTIAL_LINES: usize = 3;
const IMPORT_WORDS: [&str; 6] = ["use", "import", "from", "using", "include", "require"];

/// Returns our paths that have enough identical new lines. One such line is enough if the two sides
/// have changed nothing else.
pub fn edits(ours: &Work, theirs: &Work, history: &mut History) -> Vec<RepoPath> {
    let common = ours.common(theirs);
    let mut is_all_the_same = common.len() == ours.files.len().max(theirs.files.len());
    let mut found = Vec::new();
    for (_, our_file, their_file) in common {
        let our_file = history.exact(ours, our_file);
        let their_file = history.exact(theirs, their_file);
        let same = Same::find((ours, &our_file), (theirs, &their_file), history);
        is_all_the_same &= same.as_ref().is_some_and(|same| same.is_whole);
        found.extend(same.map(|same| (our_file.path, same.lines)));
    }
    let enough = if is_all_the_same {
        1
    } else {
        SUBSTANTIAL_LINES
    };
    found.retain(|(_, lines)| *lines >= enough);
    found.into_iter().map(|(path, _)| path).collect()
}

/// What two changes to one file have in common.
struct Same {
    /// The number of new lines that say something.
    lines: usize,
    is_whole: bool,
}

impl Same {
    fn find(
        (ours, our_file): (&Work, &File),
        (theirs, their_file): (&Work, &File),
        history: &mut History,
    ) -> Option<Self> {
        let objects = history.objects;
        let place = Some((ours, &our_file.path));
        let new = our_file.after?.id.whole()?;
        let Some(old) = our_file.before.and_then(|item| item.id.whole()) else {
            if !our_file.after?.id.is_surely(their_file.after?.id) || our_file.origin.is_some() {
                return None;
            }
            let count = || Some(count_new(objects.blob(new, place).ok()?.lines(), b""));
            return Some(Self {
                lines: history.answers.new_lines.get((new, 0), count)?,
                is_whole: their_file.is_added(),
            });
        };
        their_file.after?;
        let our_ranges = history.ranges(ours, our_file.before, our_file).ok()??;
        let their_ranges = history
            .ranges(theirs, their_file.before, their_file)
            .ok()??;
        let their_hunks = carry(&their_ranges.hunks, &history.edits(their_ranges.base, old)?);
        let is_shared = |hunk: &_| their_hunks.binary_search(hunk).is_ok();
        if !our_ranges.hunks.iter().any(is_shared) {
            return None;
        }
        let edits = history.diff(old, new, place).ok()??;
        let count = || {
            let before = objects.blob(old, place).ok()?;
            let after = objects.blob(new, place).ok()?;
            let lines: Vec<_> = after.lines().collect();
            let mut shared = Vec::new();
            let places = carry(&Vec::from_iter(edits.iter().map(|edit| edit.hunk)), &edits);
            for (edit, place) in edits.iter().zip(places) {
                if is_shared(&edit.hunk) {
                    shared.extend(lines.get(place.start as usize..place.end() as usize)?);
                }
            }
            Some(count_new(shared.into_iter(), &before))
        };
        let chosen = Vec::from_iter(edits.iter().map(|edit| is_shared(&edit.hunk)));
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((old, chosen));
        Some(Self {
            lines: history.answers.new_lines.get((new, key), count)?,
            is_whole: *our_ranges.hunks == *their_hunks,
        })
    }
}

/// Counts the lines that bring something new to `before`. Imports do not, and nor do lines that a
/// formatter has rearranged or in which only a number has changed.
fn count_new<'a>(lines: impl Iterator<Item = &'a [u8]>, before: &[u8]) -> usize {
    let known: Vec<_> = names(before).collect();
    let known_pairs: HashSet<_> = known.windows(2).collect();
    let is_new = |line: &&[u8]| {
        let names: Vec<_> = names(line).collect();
        let is_import = |first: &&[u8]| IMPORT_WORDS.iter().any(|word| word.as_bytes() == *first);
        !names.first().is_some_and(is_import)
            && names.windows(2).any(|pair| !known_pairs.contains(pair))
    };
    lines.filter(is_new).count()
}

fn names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(text).filter(|word| !word[0].is_ascii_digit())
}

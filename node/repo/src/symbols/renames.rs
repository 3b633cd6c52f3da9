//! Tells a definition that was renamed from one that was removed.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::footprint::Definition;
use presence_proto::text::Name;

use super::outline::Outline;
use super::words;

/// Each removed definition is held against each added one.
const MAX_CANDIDATES: usize = 128;
/// Of the words in the two texts. A rename often comes with a small change.
const MIN_PERCENT_ALIKE: usize = 66;

/// A file's outline, and the source that it was read from.
pub type Parsed<'a> = (&'a Outline, &'a [u8]);

/// The new name of each definition that has left the file while one much like it has come.
pub fn find<'a>(old: Parsed<'a>, new: Parsed<'a>) -> BTreeMap<&'a Definition, &'a Name> {
    let (removed, added) = (only_in(old, new.0), only_in(new, old.0));
    let mut pairs = Vec::new();
    for (was, old_words) in &removed {
        for (now, new_words) in added.iter().filter(|(now, _)| now.owner == was.owner) {
            let (shared, all) = (
                old_words.intersection(new_words).count(),
                old_words.len() + new_words.len(),
            );
            pairs.push(((200 * shared).checked_div(all).unwrap_or(100), *was, *now));
        }
    }
    pairs.retain(|(percent, ..)| *percent >= MIN_PERCENT_ALIKE);
    pairs.sort_by_key(|(percent, ..)| std::cmp::Reverse(*percent));
    let (mut renames, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (_, was, now) in pairs {
        if !renames.contains_key(was) && taken.insert(now) {
            renames.insert(was, &now.name);
        }
    }
    renames
}

/// The definitions that `other` lacks, each with the words of its text other than its name.
fn only_in<'a>(
    (outline, source): Parsed<'a>,
    other: &Outline,
) -> Vec<(&'a Definition, BTreeSet<&'a [u8]>)> {
    let spans = outline
        .spans
        .iter()
        .filter(|span| !other.definitions.contains_key(&span.definition));
    let with_words = spans.take(MAX_CANDIDATES).map(|span| {
        let name = span.definition.name.as_bytes();
        (
            &span.definition,
            words(&source[span.bytes.clone()])
                .filter(|word| *word != name)
                .collect(),
        )
    });
    with_words.collect()
}

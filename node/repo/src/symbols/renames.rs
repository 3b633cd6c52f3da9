//! Tells a definition that was renamed from one that was removed.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::footprint::Definition;
use presence_proto::text::Name;

use super::outline::Outline;
use super::words;

/// Every removed definition is compared with every added one, so both lists are limited.
const MAX_CANDIDATES: usize = 128;
/// The share of words that the two texts must have in common. It is well below 100, since a rename
/// often comes with a small change.
const MIN_PERCENT_ALIKE: usize = 66;

/// A file's outline, and the source that it was read from.
pub type Parsed<'a> = (&'a Outline, &'a [u8]);

/// Finds the new name of each removed definition for which a very similar one was added.
pub fn find<'a>(old: Parsed<'a>, new: Parsed<'a>) -> BTreeMap<&'a Definition, &'a Name> {
    let removed = only_in(old, new.0);
    let added = only_in(new, old.0);
    let mut pairs = Vec::new();
    for (was, old_words) in &removed {
        for (now, new_words) in added.iter().filter(|(now, _)| now.owner == was.owner) {
            let shared = old_words.intersection(new_words).count();
            let all = old_words.len() + new_words.len();
            let percent_alike = (200 * shared).checked_div(all).unwrap_or(100);
            pairs.push((percent_alike, *was, *now));
        }
    }
    pairs.retain(|(percent, ..)| *percent >= MIN_PERCENT_ALIKE);
    pairs.sort_by_key(|(percent, ..)| std::cmp::Reverse(*percent));
    let mut renames = BTreeMap::new();
    let mut taken = BTreeSet::new();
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
        let body = words(&source[span.bytes.clone()]).filter(|word| *word != name);
        (&span.definition, body.collect())
    });
    with_words.collect()
}

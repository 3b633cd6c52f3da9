//! Finds the definitions that a change breaks and the names that it starts to use.

mod captures;
mod catalog;
mod declarations;
mod expressions;
mod follow;
mod grammar;
mod notes;
mod outline;
mod recent;
mod renames;
mod scopes;
mod signature;
mod suspects;
mod trail;
pub mod verdict;

use std::collections::{BTreeMap, BTreeSet, HashSet};

pub use catalog::Catalog;
use gix::bstr::ByteSlice;
pub use grammar::Grammar;
use notes::Note;
use outline::Outline;
pub use outline::Span;
use presence_proto::footprint::{Broken, Definition, Language, Reference, Route, Symbols};
use presence_proto::unmerged::Break;
use signature::{Signature, hash};

pub use self::suspects::{Suspect, suspects};

/// Larger sources are generated or bundled, and their syntax trees take tens of megabytes.
const MAX_SOURCE_BYTES: usize = 256 * 1024;

/// What the change to one file does, before the other files are considered.
#[derive(Debug, Default)]
pub struct Analysis {
    symbols: Symbols,
    /// Fingerprints of definitions that left the file, and of those that are new in it.
    removed: BTreeMap<Definition, u64>,
    added: Vec<u64>,
    /// Signatures that kept their form, each with the tokens that it lost.
    retyped: BTreeMap<Definition, Vec<u64>>,
    breaks: BTreeMap<Definition, Break>,
}

impl Analysis {
    /// What became of a definition that the file's symbols list as broken.
    pub fn how_broken(&self, definition: &Definition) -> Option<&Break> {
        self.breaks.get(definition)
    }
}

pub fn can_parse(path: &str) -> bool {
    Language::of(path).is_some()
}

/// Where a file's definitions are.
pub fn spans(path: &str, source: &[u8]) -> Vec<Span> {
    let grammar = Grammar::of(path).filter(|_| source.len() <= MAX_SOURCE_BYTES);
    grammar
        .and_then(|grammar| recent::outline(grammar, source))
        .map(|outline| outline.spans.clone())
        .unwrap_or_default()
}

/// The runs of characters that can make up a name.
pub fn words(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_separator =
        |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_$".contains(byte);
    source.split(is_separator).filter(|word| !word.is_empty())
}

pub fn analyse(path: &str, before: &[u8], after: &[u8]) -> Analysis {
    let Some(grammar) =
        Grammar::of(path).filter(|_| before.len().max(after.len()) <= MAX_SOURCE_BYTES)
    else {
        return Analysis::default();
    };
    let Some((old, new)) = recent::outline(grammar, before).zip(recent::outline(grammar, after))
    else {
        return Analysis::default();
    };

    let is_broken = |(definition, was): &(&Definition, &Vec<Signature>)| match new
        .definitions
        .get(definition)
    {
        Some(now) => !was
            .iter()
            .all(|was| now.iter().any(|now| now.accepts_uses_of(was))),
        // Half-typed code hides definitions from the parser.
        None if new.has_errors
            && !old.has_errors
            && after.contains_str(definition.name.as_str()) =>
        {
            false
        }
        None => match &definition.owner {
            None if let Some(class) = definition.constructs() => new.defines(&class.into()),
            None => !new.reexports(&definition.name),
            // When a type is renamed or removed, its members are no news of their own.
            Some(owner) => {
                let is_type_gone = old.defines(owner) && !new.defines(owner);
                let has_new_owner = new
                    .named(&definition.name)
                    .any(|it| !old.definitions.contains_key(it));
                !is_type_gone && !has_new_owner
            }
        },
    };
    let changed: BTreeMap<_, _> = old.definitions.iter().filter(is_broken).collect();
    let broken = changed.keys().map(|&definition| Broken {
        definition: definition.clone(),
        has_namesake: new
            .named(&definition.name)
            .any(|other| other.owner.is_some() && !changed.contains_key(other)),
    });
    let broken = broken.collect();
    let mut notes: Vec<_> = changed
        .iter()
        .flat_map(|(it, was)| notes_on_break(it, was, &new))
        .collect();
    let renames = renames::find((&old, before), (&new, after));
    let how = |definition: &Definition| match renames.get(definition) {
        Some(&name) => Break::RenamedTo(name.clone()),
        // A class without a constructor of its own can still be constructed.
        None if new.definitions.contains_key(definition) || definition.constructs().is_some() => {
            Break::NewSignature
        }
        None => Break::Removed,
    };
    let breaks = changed
        .keys()
        .map(|&definition| (definition.clone(), how(definition)))
        .collect();
    let (mut removed, mut retyped) = (BTreeMap::new(), BTreeMap::new());
    for (definition, was) in changed {
        match new.definitions.get(definition) {
            None => _ = removed.insert(definition.clone(), hash((definition, was))),
            Some(now) => {
                let swaps = now
                    .iter()
                    .zip(was)
                    .map(|(now, was)| now.swapped_tokens(was));
                if let Some(swaps) = swaps.collect::<Option<Vec<_>>>() {
                    retyped.insert(definition.clone(), swaps.concat());
                }
            }
        }
    }
    let added = new
        .definitions
        .iter()
        .filter(|(definition, _)| !old.definitions.contains_key(definition));
    let added = added.map(hash).collect();

    // Counting tells a new use from one that was moved or reformatted.
    let is_new = |(reference, places): &(&Reference, &Vec<_>)| {
        let is_own = reference.route == Route::Local && !old.defines(&reference.name);
        !is_own && places.len() > old.references.get(reference).map_or(0, Vec::len)
    };
    let new_uses: Vec<_> = new.references.iter().filter(is_new).collect();
    let members = new_uses
        .iter()
        .filter(|(reference, _)| reference.route == Route::Member);
    let nearby: BTreeSet<_> = members
        .flat_map(|(_, places)| *places)
        .flat_map(|&at| new.types_around(at))
        .collect();
    let mut used: Vec<_> = new_uses
        .iter()
        .map(|(reference, _)| (*reference).clone())
        .collect();
    // A list that is too long is cut at its end, where the weakest evidence belongs.
    used.sort_by_key(|reference| reference.route == Route::Member);
    notes.extend(notes_on_uses(&used, &old, &new));
    let nearby = nearby
        .into_iter()
        .cloned()
        .chain(notes.iter().filter_map(Note::write));
    Analysis {
        symbols: Symbols::new(broken, used, nearby.collect()),
        removed,
        added,
        retyped,
        breaks,
    }
}

fn notes_on_break(definition: &Definition, was: &[Signature], new: &Outline) -> Vec<Note> {
    let Some(now) = new.definitions.get(definition) else {
        return Vec::from_iter(
            definition
                .owner
                .is_some()
                .then(|| Note::Gone(definition.clone())),
        );
    };
    let lost = was.iter().map(|was| {
        now.iter()
            .filter_map(|now| now.lost_keywords(was))
            .min_by_key(Vec::len)
    });
    let lost = lost
        .collect::<Option<Vec<_>>>()
        .unwrap_or_default()
        .concat();
    lost.into_iter()
        .map(|keyword| Note::LostKeyword {
            definition: definition.clone(),
            keyword,
        })
        .collect()
}

fn notes_on_uses(used: &[Reference], old: &Outline, new: &Outline) -> BTreeSet<Note> {
    let used: HashSet<_> = used.iter().map(|reference| &reference.name).collect();
    let is_new =
        |(note, count): &(&Note, &usize)| old.notes.get(note).is_none_or(|before| before < count);
    let mut notes = BTreeSet::new();
    for (note, _) in new.notes.iter().filter(is_new) {
        match note {
            Note::Receiver { member, trail } if used.contains(member) => {
                let trails =
                    new.declarations
                        .without_new_names(&old.declarations, trail, member, 3);
                notes.extend(trails.into_iter().map(|trail| Note::Receiver {
                    member: member.clone(),
                    trail,
                }));
            }
            Note::Keyword { function, .. } if used.contains(function) => {
                _ = notes.insert(note.clone())
            }
            _ => {}
        }
    }
    notes
}

/// The symbols of each file, without the definitions that only moved to another of them, and those
/// whose signature only follows the renaming of a type.
pub fn settle<'a>(
    files: impl Iterator<Item = &'a Analysis> + Clone,
) -> impl Iterator<Item = Symbols> {
    let added: HashSet<_> = files.clone().flat_map(|file| &file.added).collect();
    let removed = files.clone().flat_map(|file| file.removed.keys());
    let old_names: HashSet<_> = removed
        .map(|definition| hash(definition.name.as_bytes()))
        .collect();
    files.map(move |file| {
        let mut symbols = file.symbols.clone();
        symbols.retain_broken(|definition| {
            let has_moved = file
                .removed
                .get(definition)
                .is_some_and(|it| added.contains(it));
            let swapped = file.retyped.get(definition);
            !has_moved
                && !swapped
                    .is_some_and(|tokens| tokens.iter().all(|token| old_names.contains(token)))
        });
        symbols
    })
}

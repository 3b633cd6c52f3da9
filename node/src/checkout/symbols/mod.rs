//! Finds the definitions that a change breaks and the names that it starts to use.

mod grammar;
mod outline;
mod signature;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use gix::bstr::ByteSlice;
use presence_proto::footprint::{Definition, Language, Reference, Route, Symbols};

pub use grammar::Grammar;
use outline::Outline;
use signature::Signature;

/// Larger sources are generated or bundled, and their syntax trees take tens of megabytes.
const MAX_SOURCE_BYTES: usize = 256 * 1024;

/// What the change to one file does, before the other files are considered.
#[derive(Debug, Default)]
pub struct Analysis {
    symbols: Symbols,
    /// Fingerprints of definitions that left the file, and of those that are new in it.
    removed: BTreeMap<Definition, u64>,
    added: Vec<u64>,
}

pub fn can_parse(path: &str) -> bool {
    Language::of(path).is_some()
}

pub fn analyse(path: &str, before: &[u8], after: &[u8]) -> Analysis {
    let Some(grammar) = Grammar::of(path).filter(|_| before.len().max(after.len()) <= MAX_SOURCE_BYTES)
    else {
        return Analysis::default();
    };
    let Some((old, new)) = Outline::read(grammar, before).zip(Outline::read(grammar, after)) else {
        return Analysis::default();
    };

    let mut broken = Vec::new();
    let mut removed = BTreeMap::new();
    for (definition, signatures) in &old.definitions {
        match new.definitions.get(definition) {
            Some(now) if signatures.iter().all(|was| now.iter().any(|is| is.accepts_uses_of(was))) => {}
            Some(_) => broken.push(definition.clone()),
            // Half-typed code hides definitions from the parser, and an import can stand in for one.
            None if new.has_errors && !old.has_errors && after.contains_str(definition.name.as_str()) => {}
            None if definition.owner.is_none() && new.reexports(&definition.name) => {}
            None => {
                broken.push(definition.clone());
                removed.insert(definition.clone(), Signature::fingerprint(definition, signatures));
            }
        }
    }
    let added = new.definitions.iter().filter(|(definition, _)| !old.definitions.contains_key(definition));
    let added =
        added.map(|(definition, signatures)| Signature::fingerprint(definition, signatures)).collect();

    // Counting tells a new use from one that was moved or reformatted.
    let is_new = |(reference, places): &(&Reference, &Vec<_>)| {
        let is_own = reference.route == Route::Local && !old.defines(&reference.name);
        !is_own && places.len() > old.references.get(reference).map_or(0, Vec::len)
    };
    let new_uses: Vec<_> = new.references.iter().filter(is_new).collect();
    let members = new_uses.iter().filter(|(reference, _)| reference.route == Route::Member);
    let nearby: BTreeSet<_> =
        members.flat_map(|(_, places)| *places).flat_map(|&at| new.types_around(at)).collect();
    let mut used: Vec<_> = new_uses.iter().map(|(reference, _)| (*reference).clone()).collect();
    // A list that is too long is cut at its end, where the weakest evidence belongs.
    used.sort_by_key(|reference| reference.route == Route::Member);
    Analysis { symbols: Symbols::new(broken, used, nearby.into_iter().cloned().collect()), removed, added }
}

/// The symbols of each file, without definitions that only moved to another of them.
pub fn settle<'a>(files: impl Iterator<Item = &'a Analysis> + Clone) -> impl Iterator<Item = Symbols> {
    let added: HashSet<_> = files.clone().flat_map(|file| &file.added).collect();
    files.map(move |file| {
        let mut symbols = file.symbols.clone();
        symbols
            .retain_broken(|definition| !file.removed.get(definition).is_some_and(|it| added.contains(it)));
        symbols
    })
}

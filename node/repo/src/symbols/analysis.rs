//! Compares two versions of a source file, to find what the change breaks and starts to use.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use gix::bstr::ByteSlice;
use presence_proto::footprint::{Broken, Definition, Fact, Reference, Route, Symbols};
use presence_proto::text::Name;
use presence_proto::unmerged::Break;

use super::access_path::{AccessPath, Step};
use super::facts::{FileFacts, SideFacts};
use super::grammar::Grammar;
use super::notes::Note;
use super::outline::Outline;
use super::signature::{Signature, hash};
use super::{MAX_SOURCE_BYTES, overloads, packages, recent, renames};

/// A new name in an access path is replaced by its declaration at most this many times over.
const MAX_SUBSTITUTIONS: u8 = 3;

/// What the change to one file does, before the other files are considered.
#[derive(Debug, Default)]
pub struct Analysis {
    symbols: Symbols,
    /// The fingerprints of the definitions that have left the file.
    removed: BTreeMap<Definition, u64>,
    /// The fingerprints of the definitions that are new in the file.
    added: Vec<u64>,
    /// The signatures in which tokens were only swapped for others, each with the tokens that it
    /// lost.
    retyped: BTreeMap<Definition, Vec<u64>>,
    breaks: BTreeMap<Definition, Break>,
    facts: FileFacts,
}

impl Analysis {
    /// The hashes of the tokens that signatures have swapped for others.
    pub(super) fn lost_tokens(&self) -> impl Iterator<Item = u64> {
        self.retyped.values().flatten().copied()
    }

    /// The names of the definitions that have left the file, and that of its module if it is gone.
    pub(super) fn lost_names(&self) -> impl Iterator<Item = &str> {
        let definitions = self
            .removed
            .keys()
            .map(|definition| definition.name.as_str());
        definitions.chain(self.facts.lost_module())
    }

    /// Records how a definition with the signatures `was` is broken, and what [`settle`] needs to
    /// know about it.
    fn add_break(
        &mut self,
        definition: &Definition,
        was: &[Signature],
        new: &Outline,
        new_name: Option<&Name>,
    ) {
        let now = new.definitions.get(definition);
        let how = match new_name {
            Some(name) => Break::RenamedTo(name.clone()),
            // A class without a constructor of its own can still be constructed.
            None if now.is_some() || definition.constructs().is_some() => Break::NewSignature,
            None => Break::Removed,
        };
        self.breaks.insert(definition.clone(), how);

        let Some(now) = now else {
            self.removed
                .insert(definition.clone(), hash((definition, was)));
            return;
        };
        let swaps = now
            .iter()
            .zip(was)
            .map(|(now, was)| now.swapped_tokens(was));
        if let Some(swaps) = swaps.collect::<Option<Vec<_>>>() {
            self.retyped.insert(definition.clone(), swaps.concat());
        }
    }
}

/// Returns `None` if a version is too large or too hard to parse.
pub fn analyse(path: &str, before: &[u8], after: &[u8]) -> Option<Analysis> {
    if before.len().max(after.len()) > MAX_SOURCE_BYTES {
        return None;
    }
    let grammar = Grammar::for_versions(path, &[before, after])?;
    let old = recent::outline(grammar, before)?;
    let new = recent::outline(grammar, after)?;

    let mut changed = BTreeMap::new();
    for (definition, was) in &old.definitions {
        if is_broken(definition, was, &old, &new, after) {
            changed.insert(definition, &was[..]);
        }
    }

    // A field that a method or a type's head declares has no signature, but can be removed.
    for field in old.declarations.members() {
        if !old.definitions.contains_key(field) && is_broken(field, &[], &old, &new, after) {
            changed.insert(field, &[]);
        }
    }

    let renames = renames::find((&old, before), (&new, after));
    let mut analysis = Analysis {
        facts: FileFacts::of(path, &grammar.rules, (&old, before), (&new, after)),
        ..Analysis::default()
    };
    let mut broken = Vec::new();
    let mut notes = Vec::new();
    for (&definition, &was) in &changed {
        if grammar.rules.overloads
            && let Some(now) = new.definitions.get(definition)
        {
            match overloads::notes(definition, was, now) {
                Some(lost) => notes.extend(lost),
                None => continue,
            }
        }
        let has_namesake = new
            .named(&definition.name)
            .any(|other| other.owner.is_some() && !changed.contains_key(other));
        broken.push(Broken {
            definition: definition.clone(),
            has_namesake,
        });
        notes.extend(notes_on_break(definition, was, &old, &new));
        analysis.add_break(definition, was, &new, renames.get(definition).copied());
    }
    for (definition, now) in &new.definitions {
        if !old.definitions.contains_key(definition) {
            analysis.added.push(hash((definition, now)));
        }
    }

    let mut hidden = Vec::new();
    if grammar.rules.overloads {
        for (fact, lost) in overloads::hidden(&old, &new) {
            hidden.push(fact);
            notes.extend(lost);
        }
    }

    let (used, nearby) = new_uses(&old, &new);
    notes.extend(notes_on_uses(&used, &old, &new));
    let opened = new.declarations.opened.iter().filter(|_| !used.is_empty());
    let mut nearby: Vec<_> = opened
        .map(packages::write)
        .chain(nearby.into_iter().cloned())
        .collect();
    nearby.extend(notes.iter().filter_map(Note::write));
    analysis.symbols = Symbols::new(broken, used, nearby);
    analysis.symbols.add_facts(hidden);
    Some(analysis)
}

/// Whether code that uses `definition` with the signatures `was` may stop working. `after` is the
/// source of `new`.
fn is_broken(
    definition: &Definition,
    was: &[Signature],
    old: &Outline,
    new: &Outline,
    after: &[u8],
) -> bool {
    if let Some(now) = new.definitions.get(definition) {
        let still_works = |was| now.iter().any(|now| now.accepts_uses_of(was));
        return !was.iter().all(still_works);
    }
    // Half-typed code hides definitions from the parser.
    if new.has_errors && !old.has_errors && after.contains_str(definition.name.as_str()) {
        return false;
    }
    if let Some(owner) = &definition.owner {
        // When a type is renamed or removed, only the type is reported and not each of its members.
        let is_type_gone = old.defines(owner) && !new.defines(owner);
        let has_new_owner = new
            .named(&definition.name)
            .any(|other| !old.definitions.contains_key(other));
        let is_still_declared = new.declarations.owners(&definition.name).any(|other| {
            other == owner
                || old
                    .declarations
                    .get(Some(other), &definition.name)
                    .is_none()
        });
        return !is_type_gone && !has_new_owner && !is_still_declared;
    }
    match definition.constructs() {
        Some(class) => new.defines(&class.into()),
        None => !new.reexports(&definition.name),
    }
}

/// Returns the names that `new` starts to use, and the types that are named near its new uses of
/// members.
fn new_uses<'a>(old: &Outline, new: &'a Outline) -> (Vec<Reference>, BTreeSet<&'a Name>) {
    let mut used = Vec::new();
    let mut nearby = BTreeSet::new();
    for (reference, places) in &new.references {
        let is_new_definition = reference.route == Route::Local && !old.defines(&reference.name);
        // Counting tells a new use from one that was moved or reformatted.
        let count_before = old.references.get(reference).map_or(0, Vec::len);
        if is_new_definition || places.len() <= count_before {
            continue;
        }
        used.push(reference.clone());
        if reference.route == Route::Member {
            nearby.extend(places.iter().flat_map(|&at| new.types_around(at)));
        }
    }
    // A list that is too long is cut at its end, so the weakest evidence goes there.
    used.sort_by_key(|reference| reference.route == Route::Member);
    (used, nearby)
}

fn notes_on_break(
    definition: &Definition,
    was: &[Signature],
    old: &Outline,
    new: &Outline,
) -> Vec<Note> {
    let Some(now) = new.definitions.get(definition) else {
        let Some(owner) = &definition.owner else {
            return Vec::new();
        };
        let mut notes = vec![Note::Gone(definition.clone())];
        // If the type used the name on its base, it still inherits a member, perhaps from a library.
        let on_base = Note::Receiver {
            member: definition.name.clone(),
            access_path: AccessPath(vec![Step::Name(owner.as_str().into()), Step::Base]),
        };
        if old.notes.contains_key(&on_base) {
            notes.push(on_base);
        }
        return notes;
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
            Note::Receiver {
                member,
                access_path,
            } if used.contains(member) => {
                let access_paths = new.declarations.without_new_names(
                    &old.declarations,
                    access_path,
                    member,
                    MAX_SUBSTITUTIONS,
                );
                notes.extend(access_paths.into_iter().map(|access_path| Note::Receiver {
                    member: member.clone(),
                    access_path,
                }));
            }
            Note::Keyword { function, .. }
            | Note::Call { function, .. }
            | Note::Arity { name: function, .. }
            | Note::OnlyImported(function)
                if used.contains(function) =>
            {
                notes.insert(note.clone());
            }
            _ => {}
        }
    }
    notes
}

/// Returns the symbols of each file once all files are considered. A definition does not count as
/// broken if it only moved to another file, or if its signature only follows a renamed type or
/// module.
pub fn settle<'a>(
    files: impl Iterator<Item = &'a Analysis> + Clone,
) -> impl Iterator<Item = Symbols> {
    let added: HashSet<_> = files.clone().flat_map(|file| &file.added).collect();
    let removed = files.clone().flat_map(|file| file.removed.keys());
    let modules = files.clone().filter_map(|file| file.facts.gone_module());
    let old_names: HashSet<_> = removed
        .map(|definition| definition.name.as_str())
        .chain(modules)
        .map(|name| hash(name.as_bytes()))
        .collect();
    let side = SideFacts::of(files.clone().map(|file| &file.facts));
    files.map(move |file| {
        let mut symbols = file.symbols.clone();
        symbols.retain_broken(|definition| {
            let has_moved = file
                .removed
                .get(definition)
                .is_some_and(|fingerprint| added.contains(fingerprint));
            let follows_rename = file
                .retyped
                .get(definition)
                .is_some_and(|tokens| tokens.iter().all(|token| old_names.contains(token)));
            !has_moved && !follows_rename
        });
        let breaks = symbols.broken().iter().filter_map(|broken| {
            Some(Fact::Breaks {
                name: broken.definition.name.clone(),
                how: file.breaks.get(&broken.definition)?.clone(),
            })
        });
        symbols.add_facts(breaks.collect::<Vec<_>>());
        symbols.add_facts(side.settle(&file.facts, &symbols));
        symbols
    })
}

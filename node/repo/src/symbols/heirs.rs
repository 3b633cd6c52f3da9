//! Finds the new code that owes a newly required method or field through a type in between.

use std::collections::BTreeSet;

use presence_proto::footprint::{ChangedFile, Definition, Fact, Part};
use presence_proto::text::Name;

use super::access_path::AccessPaths;
use super::catalog::Catalog;
use super::declarations::Declarations;
use super::resolve::{Holding, Resolved, Resolver};
use super::suspects::Suspect;

/// No more ancestors of one class are looked at than this.
const MAX_ANCESTORS: usize = 32;

/// A new class that lacks a suspect's method, or a new construction that lacks its field.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Heir<'a> {
    /// The type that it extends, implements or constructs.
    pub base: &'a Name,
    /// The module or the type that `base` is taken from.
    pub qualifier: Option<&'a Name>,
    pub part: Part,
    /// The class has the method, but in its old shape.
    pub is_outdated: bool,
}

/// The definitions that a change adds to a file.
pub fn taken_in(file: &ChangedFile) -> impl Iterator<Item = &Definition> {
    file.symbols.facts().iter().filter_map(|fact| match fact {
        Fact::Takes { definition, .. } => Some(definition),
        _ => None,
    })
}

/// The types to which the defining side has added a member by the suspect's name.
pub fn implementers<'a>(suspect: &Suspect<'a>) -> BTreeSet<&'a Name> {
    let taken = suspect.defining.files().iter().flat_map(taken_in);
    let namesakes = taken.filter(|definition| definition.name == suspect.definition.name);
    namesakes
        .filter_map(|definition| definition.owner.as_ref())
        .collect()
}

impl Heir<'_> {
    /// Whether `base` descends from the type that requires the part, and from none that supplies it.
    pub fn owes(&self, suspect: &Suspect, catalog: &Catalog) -> bool {
        let implementers = implementers(suspect);
        let mut resolver = Resolver::new(catalog, suspect.user);
        let base = match self.qualifier {
            Some(outer) if catalog.grammar.rules.declared_packages => {
                AccessPaths::from_qualifier(outer).member(self.base)
            }
            Some(module) => AccessPaths::from_module(module).member(self.base),
            None => AccessPaths::from_name(self.base),
        };
        let mut pending = resolver.all(&base, &suspect.user.path);
        let mut is_descendant = false;
        for _ in 0..MAX_ANCESTORS {
            let ancestor = match pending.pop() {
                Some(Resolved::Ours(ancestor, Holding::Is)) => ancestor,
                Some(_) => continue,
                None => return is_descendant,
            };
            let name = Name::from(&*ancestor.name);
            if suspect.definition.owner.as_ref() == Some(&name) {
                is_descendant |= ancestor.home == suspect.definer.path.as_str();
                continue;
            }
            let supplies = |all: &Declarations| {
                let has_own_way = match self.part {
                    // The defining side must give the method to a class that is not abstract.
                    Part::Method => all.is_concrete(&name),
                    // In Python, a written constructor replaces the one that takes the fields.
                    _ if catalog.grammar.rules.declared_packages => false,
                    _ => all
                        .get(None, &Definition::constructor(&name).name)
                        .is_some(),
                };
                has_own_way || all.get(Some(&name), &suspect.definition.name).is_some()
            };
            let is_supplied =
                catalog.at(ancestor.home).is_none_or(supplies) || implementers.contains(&name);
            if is_supplied && !self.is_outdated {
                return false;
            }
            pending.extend(resolver.bases(&ancestor));
        }
        false
    }
}

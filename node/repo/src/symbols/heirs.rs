//! Finds the new classes that inherit a newly required method through an abstract type in between.

use std::collections::BTreeSet;

use presence_proto::footprint::{Fact, Footprint};
use presence_proto::text::Name;

use super::access_path::{AccessPath, Step};
use super::catalog::Catalog;
use super::resolve::{Holding, Resolved, Resolver};
use super::suspects::Suspect;

/// No more ancestors of one class are looked at than this.
const MAX_ANCESTORS: usize = 32;

/// A new class that lacks a suspect's method.
#[derive(Clone, Copy, Debug)]
pub struct Heir<'a> {
    /// The type that it extends or implements.
    pub base: &'a Name,
    /// The side that requires the method.
    pub defining: &'a Footprint,
}

impl<'a> Heir<'a> {
    /// The types to which the defining side has added a member called `method`.
    pub fn implementers(&self, method: &Name) -> BTreeSet<&'a Name> {
        let files = self.defining.files().iter();
        let facts = files.flat_map(|file| file.symbols.facts());
        let owners = facts.filter_map(|fact| match fact {
            Fact::Takes { definition, .. } if definition.name == *method => {
                definition.owner.as_ref()
            }
            _ => None,
        });
        owners.collect()
    }

    /// Whether the class descends from the type that requires the method, and from none that has it.
    pub fn owes(&self, suspect: &Suspect, catalog: &Catalog) -> bool {
        let method = &suspect.definition.name;
        let implementers = self.implementers(method);
        let mut resolver = Resolver::new(catalog, suspect.user);
        let base = AccessPath(vec![Step::Name(self.base.as_str().into())]);
        let mut pending = resolver.resolve(&base, &suspect.user.path);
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
            // The defining side must give the method to a class that is not abstract.
            let has_method = catalog
                .at(ancestor.home)
                .is_none_or(|all| all.is_concrete(&name) || all.get(Some(&name), method).is_some());
            if has_method || implementers.contains(&name) {
                return false;
            }
            pending.extend(resolver.bases(&ancestor));
        }
        false
    }
}

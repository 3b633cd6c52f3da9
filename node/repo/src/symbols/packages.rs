//! Decides which type a name means, in the languages whose files declare and open packages.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::footprint::{Definition, Fact, Route, Symbols};
use presence_proto::text::Name;

use super::catalog::{Catalog, nearness};
use super::declarations::Declarations;
use super::outline::Outline;
use super::suspects::Suspect;

/// The packages that a file opens travel among its nearby types, each behind this sign.
const SIGN: char = ':';

pub fn write(package: &Name) -> Name {
    format!("{SIGN}{package}").into()
}

/// The packages that the file with these symbols opens.
pub fn opened_by(symbols: &Symbols) -> BTreeSet<Name> {
    let names = symbols.nearby_types().iter();
    let packages = names.filter_map(|name| name.strip_prefix(SIGN));
    packages.map(Name::from).collect()
}

/// Whether the new code means the broken type, or `None` if the catalog lacks that type.
pub fn means_type(suspect: &Suspect, catalog: &Catalog) -> Option<bool> {
    let Suspect {
        definer,
        user,
        definition,
        ..
    } = suspect;
    let name = definition.constructs().unwrap_or(&definition.name);
    let mut found = catalog.search(None, name, &definer.path);
    found.retain(|(_, all)| all.get(None, name).is_some());
    let (_, home) = found.iter().find(|(file, _)| *file.path == *definer.path)?;

    let opened = opened_by(&user.symbols);
    let is_visible = |all: &Declarations| all.offers(name, &opened);
    let distance = nearness(&definer.path, &user.path);
    let mut namesakes = found
        .iter()
        .filter(|(file, all)| *file.path != *definer.path && !all.is_partial(name))
        .filter(|(_, all)| is_visible(all));
    let is_meant_alone = if is_visible(home) {
        namesakes.all(|(file, _)| nearness(&file.path, &user.path) <= distance)
    } else {
        // A type may also be inherited, or opened for a whole project by another file.
        namesakes.next().is_none() && !suspect.has_common_name
    };
    let mut routes = user.symbols.routes_to(&definition.name);
    Some(routes.any(|route| match route {
        Route::Local => user.path == definer.path || home.is_partial(name) && home.is_in(&opened),
        Route::Bare => is_meant_alone,
        Route::Through(outer) => {
            home.package.as_ref() == Some(outer) || home.get(None, outer).is_some()
        }
        Route::Member => false,
    }))
}

/// Outermost types, each with the hash of its package.
#[derive(Debug, Default)]
pub struct Residents(BTreeSet<(Definition, u64)>);

impl Residents {
    /// The types that `version` has in a package in which `other` does not have them.
    pub fn only_in(version: &Outline, other: &Outline) -> Self {
        let others = Self::all(other);
        Self(&Self::all(version) - &others)
    }

    fn all(outline: &Outline) -> BTreeSet<(Definition, u64)> {
        let mut types = BTreeSet::new();
        let mut end = 0;
        for span in &outline.spans {
            if span.bytes.start >= end {
                end = span.bytes.end;
                types.insert((span.definition.clone(), outline.declarations.whole_package));
            }
        }
        types
    }
}

/// The packages in which one side has added each type.
#[derive(Default)]
pub struct Arrivals<'a>(BTreeMap<&'a Definition, BTreeSet<u64>>);

impl<'a> Arrivals<'a> {
    pub fn add(&mut self, arrived: &'a Residents) {
        for (definition, package) in &arrived.0 {
            self.0.entry(definition).or_default().insert(*package);
        }
    }

    /// Says which of the types that have `left` a file are now in another package.
    pub fn moves(&self, left: &Residents) -> Vec<Fact> {
        let moved = left.0.iter().filter(|(definition, package)| {
            let packages = self.0.get(definition);
            packages.is_some_and(|packages| !packages.contains(package))
        });
        moved
            .map(|(definition, _)| Fact::Moves(definition.clone()))
            .collect()
    }
}

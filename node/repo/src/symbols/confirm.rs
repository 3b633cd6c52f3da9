//! Confirms or rules out a suspect, by finding out which definition the new use refers to.

use std::collections::BTreeSet;

use presence_proto::footprint::{ChangedFile, Fact, Language, Route};
use presence_proto::text::Name;
use presence_proto::unmerged::Break;

use super::access_path::Step;
use super::catalog::Catalog;
use super::declarations::{Declaration, Declarations};
use super::grammar::Grammar;
use super::heirs::{implementers, taken_in};
use super::modules::{last_segment, module_of};
use super::notes::Note;
use super::packages;
use super::resolve::{Holding, Member, Resolved, Resolver, Type, is_module_of};
use super::signature::hash;
use crate::symbols::Suspect;

/// Whether the change breaks only some uses of the definition, and the new code has none of those.
pub fn is_spared(suspect: &Suspect) -> bool {
    passes_no_lost_keyword(suspect)
        || calls_no_lost_overload(suspect)
        || names_no_lost_arity(suspect)
        || only_imports_reshaped(suspect)
}

/// Whether types of the name with other numbers of parameters remain, and the new code means those.
fn names_no_lost_arity(suspect: &Suspect) -> bool {
    let counts = |file: &ChangedFile, is_lost| {
        let notes = Note::all(&file.symbols, &suspect.definition.name);
        let counts = notes.filter_map(|note| match note {
            Note::LostArity { count, .. } if is_lost => Some(count),
            Note::Arity { count, .. } if !is_lost => Some(count),
            _ => None,
        });
        counts.collect::<BTreeSet<_>>()
    };
    let lost = counts(suspect.definer, true);
    let mut named = counts(suspect.user, false);
    if named.is_empty() {
        named.insert(0);
    }
    !lost.is_empty() && lost.is_disjoint(&named)
}

fn only_imports_reshaped(suspect: &Suspect) -> bool {
    let name = &suspect.definition.name;
    let reshaped = Fact::Breaks {
        name: name.clone(),
        how: Break::NewSignature,
    };
    suspect.definer.symbols.facts().contains(&reshaped)
        && Note::all(&suspect.user.symbols, name).any(|note| matches!(note, Note::OnlyImported(_)))
}

/// Whether other overloads still work, and nothing shows that the new code chose a broken one.
fn calls_no_lost_overload(suspect: &Suspect) -> bool {
    let definition = suspect.definition;
    let lost =
        Note::all(&suspect.definer.symbols, &definition.name).filter_map(|note| match note {
            Note::LostCall {
                definition: of,
                arguments,
            } if of == *definition => Some(arguments),
            _ => None,
        });
    let lost: Vec<_> = lost.collect();
    let name = definition.constructs().unwrap_or(&definition.name);
    let calls = Note::all(&suspect.user.symbols, name).filter_map(|note| match note {
        Note::Call { arguments, .. } => Some(arguments),
        _ => None,
    });
    let calls: Vec<_> = calls.collect();
    let is_chosen = lost.iter().any(|lost| match lost {
        Some(lost) => calls.iter().any(|call| lost.describes(call)),
        None => calls.is_empty(),
    });
    !lost.is_empty() && !is_chosen
}

/// Whether the change only renames parameters, and the new code passes none of them by name.
fn passes_no_lost_keyword(suspect: &Suspect) -> bool {
    let Suspect {
        definer,
        user,
        definition,
        ..
    } = suspect;
    let lost = Note::all(&definer.symbols, &definition.name).filter_map(|note| match note {
        Note::LostKeyword {
            definition: of,
            keyword,
        } if of == **definition => Some(keyword),
        _ => None,
    });
    let lost: Vec<_> = lost.collect();
    let mut passed = Note::all(
        &user.symbols,
        definition.constructs().unwrap_or(&definition.name),
    );
    !lost.is_empty()
        && !passed
            .any(|note| matches!(note, Note::Keyword { keyword, .. } if lost.contains(&keyword)))
}

/// Whether the repository's declarations can tell more than the names do.
pub fn needs_declarations(suspect: &Suspect) -> bool {
    let Suspect {
        definer,
        user,
        definition,
        ..
    } = suspect;
    let is_indirect = |route: &Route| matches!(route, Route::Through(module) if !is_own_module(module, &definer.path));
    definition.owner.is_some()
        || user.symbols.routes_to(&definition.name).all(is_indirect)
        || Grammar::of(&definer.path).is_some_and(|grammar| grammar.rules.declared_packages)
}

/// Whether the file at `path` is in `module` itself, and not in one inside it.
fn is_own_module(module: &str, path: &str) -> bool {
    Grammar::of(path)
        .is_some_and(|grammar| is_module_of(module, last_segment(module_of(path, &grammar.rules))))
}

/// Hashes all that [`judge`] depends on other than the catalog, so that its answer can be cached.
pub fn fingerprint(suspect: &Suspect) -> u64 {
    let Suspect {
        definer,
        user,
        definition,
        ..
    } = suspect;
    let notes =
        [definer, user].map(|file| Note::all(&file.symbols, &definition.name).collect::<Vec<_>>());
    let types: Vec<_> = user
        .symbols
        .nearby_types()
        .iter()
        .filter(|text| !Note::is_note(text))
        .collect();
    let routes: Vec<_> = user.symbols.routes_to(&definition.name).collect();
    hash((
        &definer.path,
        &user.path,
        definition,
        notes,
        types,
        routes,
        suspect.heir.map(|heir| (heir, implementers(suspect))),
        broken_namesakes(suspect),
        types_added_to(suspect),
        suspect.is_likely_by_name,
    ))
}

/// If the suspect is a member that is gone, this gives each file and type in which the defining side
/// breaks a member of its name.
fn broken_namesakes<'a>(suspect: &Suspect<'a>) -> BTreeSet<(&'a str, &'a str)> {
    let name = &suspect.definition.name;
    let gone = Note::Gone(suspect.definition.clone());
    let mut namesakes = BTreeSet::new();
    if Note::all(&suspect.definer.symbols, name).any(|note| note == gone) {
        for file in suspect.defining.files() {
            let broken = file.symbols.broken().iter().map(|it| &it.definition);
            let owners = broken
                .filter(|it| it.name == *name)
                .filter_map(|it| it.owner.as_deref());
            namesakes.extend(owners.map(|owner| (file.path.as_str(), owner)));
        }
    }
    namesakes
}

/// If the suspect is hidden, this gives the types to which the new code adds members.
fn types_added_to<'a>(suspect: &Suspect<'a>) -> Option<BTreeSet<&'a Name>> {
    if !suspect.is_hidden {
        return None;
    }
    Some(
        taken_in(suspect.user)
            .filter_map(|it| it.owner.as_ref())
            .collect(),
    )
}

/// Whether the new code is in another part of the partial class to which the definition is private.
fn is_in_other_part(suspect: &Suspect, catalog: &Catalog) -> Option<bool> {
    let mut types = types_added_to(suspect)?;
    let home = catalog.at(&suspect.definer.path)?;
    types.extend(
        catalog
            .at(&suspect.user.path)
            .into_iter()
            .flat_map(|all| &all.partial),
    );
    let class = suspect
        .definition
        .owner
        .as_deref()
        .or(suspect.definition.constructs());
    types.retain(|name| class.is_none_or(|class| class == name.as_str()));
    Some(types.iter().any(|name| home.is_partial(name)))
}

/// Whether the use refers to the broken definition, or `None` if the catalog cannot tell.
pub fn judge(suspect: &Suspect, catalog: &Catalog) -> Option<bool> {
    if let Some(heir) = &suspect.heir {
        return Some(heir.owes(suspect, catalog));
    }
    if is_in_other_part(suspect, catalog) == Some(true) {
        return Some(false);
    }
    if let Some(owner) = &suspect.definition.owner {
        return uses_member(suspect, owner, catalog);
    }
    if catalog.grammar.rules.declared_packages {
        return packages::means_type(suspect, catalog);
    }
    if modules(suspect).all(|module| has_its_own(module, suspect, catalog)) {
        return Some(false);
    }
    None
}

/// The modules through which the new code reaches the suspect's name.
fn modules<'a>(suspect: &Suspect<'a>) -> impl Iterator<Item = &'a Name> {
    suspect
        .user
        .symbols
        .routes_to(&suspect.definition.name)
        .filter_map(|route| match route {
            Route::Through(module) => Some(module),
            _ => None,
        })
}

/// Whether `module` has a definition of its own by the suspect's name, and so does not re-export
/// the broken one.
fn has_its_own(module: &str, suspect: &Suspect, catalog: &Catalog) -> bool {
    let name = suspect
        .definition
        .constructs()
        .unwrap_or(&suspect.definition.name);
    let Some(file) = catalog
        .files()
        .iter()
        .find(|file| is_module_of(module, &file.path))
    else {
        let is_package = |(_, all): &(_, &Declarations)| all.package.as_deref() == Some(module);
        return match catalog.grammar.language {
            Language::Python => !module.is_empty(),
            Language::Go => !catalog
                .search(None, name, &suspect.definer.path)
                .iter()
                .any(is_package),
            // A package is imported by a name that only its manifest knows.
            _ => false,
        };
    };
    let found = catalog.search(None, name, &file.path);
    // A package around the definition may pass it on, unless the package itself has the name.
    let is_around = is_module_of(module, &suspect.definer.path);
    found.iter().any(|(file, all)| {
        (is_own_module(module, &file.path) || !is_around && is_module_of(module, &file.path))
            && *file.path != *suspect.definer.path
            && all
                .get(None, name)
                .is_some_and(|declaration| !matches!(declaration, Declaration::Extension { .. }))
    })
}

fn uses_member(suspect: &Suspect, owner: &Name, catalog: &Catalog) -> Option<bool> {
    let Suspect {
        definer,
        user,
        definition,
        ..
    } = suspect;
    let name = &definition.name;
    let mut resolver = Resolver::new(catalog, user);
    // The catalog may lack the member: it may be newer than our base, or in a file that a partial
    // clone does not have. Then the catalog cannot tell.
    let declared = catalog.search(Some(owner), name, &definer.path);
    let (_, home) = declared
        .iter()
        .find(|(file, all)| *file.path == *definer.path && all.get(Some(owner), name).is_some())?;

    let extended = home.extended_by(definition);
    if !extended.is_empty()
        && !home.is_in(&packages::opened_by(&user.symbols))
        && suspect.has_common_name
    {
        return Some(false);
    }
    let is_broken = |member: &Member| {
        let mut owners = extended.iter().chain([&owner]);
        member.path == definer.path.as_str() && owners.any(|owner| *member.owner.name == ***owner)
    };

    let broken = broken_namesakes(suspect);
    if !broken.is_empty() {
        let own_type = Type {
            name: owner.as_str().into(),
            home: &definer.path,
        };
        let inherited = resolver.inherited(&own_type, name);
        let remains = |member: &Member| !broken.contains(&(member.path, &*member.owner.name));
        let overrides = |note| matches!(note, Note::Receiver { access_path, .. } if access_path.0 == [Step::Name(own_type.name.clone()), Step::Base]);
        let is_from_library =
            inherited.is_empty() && Note::all(&definer.symbols, name).any(overrides);
        if is_from_library || inherited.iter().any(remains) {
            return Some(false);
        }
    }

    let mut has_notes = false;
    let mut is_in_doubt = false;
    for note in Note::all(&user.symbols, name) {
        let Note::Receiver { access_path, .. } = note else {
            continue;
        };
        has_notes = true;
        let mut may_be_unknown = false;
        let mut has_other_owner = false;
        for end in resolver.resolve(&access_path, &user.path) {
            match end {
                Resolved::Ours(of, holding @ (Holding::Is | Holding::Either)) => {
                    let members = resolver.members(&of, name);
                    if members.iter().any(is_broken) {
                        return Some(true);
                    }
                    // A test of its type may have narrowed the value to one that has the member.
                    let is_exact = catalog.grammar.rules.exact_types && holding == Holding::Is;
                    may_be_unknown |= members.is_empty() && !is_exact;
                    has_other_owner |= !members.is_empty();
                }
                Resolved::Unknown => may_be_unknown = true,
                Resolved::Outside { name, .. } if extended.iter().any(|it| *name == ***it) => {
                    return Some(true);
                }
                // An extension method may be for an interface that a library's type implements.
                Resolved::Ours(_, Holding::Contains) | Resolved::Outside { .. } => {
                    may_be_unknown |= !extended.is_empty();
                }
            }
        }
        is_in_doubt |= may_be_unknown && !has_other_owner;
    }
    // The notes are missing if their list was too long to send, and then the names decide.
    let is_plausible = if has_notes {
        is_in_doubt && !suspect.has_common_name
    } else {
        suspect.is_likely_by_name
    };
    Some(is_plausible && is_only_candidate(suspect, owner, catalog))
}

/// Whether `owner` is the only type with such a member, or the only one that is named near the use.
fn is_only_candidate(suspect: &Suspect, owner: &Name, catalog: &Catalog) -> bool {
    let Suspect {
        user, definition, ..
    } = suspect;
    let files = catalog.search_members(&definition.name, &user.path);
    let mut others = BTreeSet::new();
    for (file, all) in files {
        let is_home = *file.path == *suspect.definer.path;
        let owners = all.owners(&definition.name);
        others.extend(owners.filter(|other| *other != owner || !is_home));
    }
    others.is_empty()
        || user.symbols.is_near(owner) && !others.iter().any(|other| user.symbols.is_near(other))
}

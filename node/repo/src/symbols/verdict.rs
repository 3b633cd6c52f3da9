//! Decides whether new code that uses a broken definition's name means that definition.

use std::collections::BTreeSet;

use presence_proto::footprint::{Language, Route};
use presence_proto::text::Name;

use super::catalog::Catalog;
use super::declarations::{Declaration, Declarations};
use super::follow::{End, Follower, Holding, Type, names};
use super::notes::Note;
use super::signature::hash;
use crate::symbols::Suspect;

/// Whether all that breaks is the name of a parameter, which the new code does not spell out.
pub fn passes_no_lost_keyword(
    Suspect {
        definer,
        user,
        definition,
        ..
    }: &Suspect,
) -> bool {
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
        && !passed.any(|it| matches!(it, Note::Keyword { keyword, .. } if lost.contains(&keyword)))
}

/// Whether the repository's declarations can tell more than the names do.
pub fn needs_declarations(
    Suspect {
        definer,
        user,
        definition,
        ..
    }: &Suspect,
) -> bool {
    let is_indirect =
        |route: &Route| matches!(route, Route::Through(module) if !names(module, &definer.path));
    definition.owner.is_some() || user.symbols.routes_to(&definition.name).all(is_indirect)
}

/// All that [`judge`] depends on, other than the catalog.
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
        .filter(|it| !Note::is_one(it))
        .collect();
    let modules: Vec<_> = modules(suspect).collect();
    hash((
        &definer.path,
        &user.path,
        definition,
        notes,
        types,
        modules,
        suspect.is_likely_by_name,
    ))
}

/// `None` if the catalog cannot tell.
pub fn judge(suspect: &Suspect, catalog: &Catalog) -> Option<bool> {
    let language = Language::of(&suspect.definer.path)?;
    match &suspect.definition.owner {
        Some(owner) => uses_member(suspect, owner, catalog, language),
        None => modules(suspect)
            .all(|it| has_its_own(it, suspect, catalog, language))
            .then_some(false),
    }
}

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

/// Whether what `module` has by the suspect's name is another definition, and not one that it passes on.
fn has_its_own(module: &str, suspect: &Suspect, catalog: &Catalog, language: Language) -> bool {
    let name = suspect
        .definition
        .constructs()
        .unwrap_or(&suspect.definition.name);
    let Some(file) = catalog
        .files()
        .iter()
        .find(|file| names(module, &file.path))
    else {
        let is_package = |(_, all): &(_, &Declarations)| all.package.as_deref() == Some(module);
        return match language {
            Language::Python => !module.is_empty(),
            Language::Go => !catalog
                .search(None, name, &suspect.definer.path)
                .iter()
                .any(is_package),
            // A package is imported by a name that only its manifest knows.
            Language::Rust | Language::TypeScript => false,
        };
    };
    let found = catalog.search(None, name, &file.path);
    found.iter().any(|(file, all)| {
        names(module, &file.path)
            && all
                .get(None, name)
                .is_some_and(|it| !matches!(it, Declaration::Extension { .. }))
    })
}

fn uses_member(
    suspect: &Suspect,
    owner: &Name,
    catalog: &Catalog,
    language: Language,
) -> Option<bool> {
    let Suspect {
        definer,
        user,
        definition,
        ..
    } = suspect;
    let name = &definition.name;
    let mut follower = Follower::new(catalog, language);
    // The base lacks what the two sides share beyond it, and a partial clone may lack any file.
    let declared = catalog.search(Some(owner), name, &definer.path);
    declared
        .iter()
        .find(|(file, all)| *file.path == *definer.path && all.get(Some(owner), name).is_some())?;

    let is_gone =
        Note::all(&definer.symbols, name).any(|it| it == Note::Gone((*definition).clone()));
    let own_type = Type {
        name: owner.as_str().into(),
        home: &definer.path,
    };
    if is_gone && !follower.inherited(&own_type, name).is_empty() {
        return Some(false);
    }

    let (mut has_notes, mut is_in_doubt) = (false, false);
    for note in Note::all(&user.symbols, name) {
        let Note::Receiver { trail, .. } = note else {
            continue;
        };
        has_notes = true;
        let (mut is_open, mut is_placed) = (false, false);
        for end in follower.follow(&trail, &user.path) {
            match end {
                End::Ours(of, Holding::Is | Holding::Either) => {
                    let members = follower.members(&of, name);
                    if members
                        .iter()
                        .any(|it| *it.owner.name == **owner && it.path == definer.path.as_str())
                    {
                        return Some(true);
                    }
                    // A test of its type may have narrowed the value to one that has the member.
                    is_open |= members.is_empty() && language != Language::Go;
                    is_placed |= !members.is_empty();
                }
                End::Unknown => is_open = true,
                End::Ours(_, Holding::Contains) | End::Outside { .. } => {}
            }
        }
        is_in_doubt |= is_open && !is_placed;
    }
    // A list that was too long has lost its notes.
    let is_plausible = if has_notes {
        is_in_doubt && !suspect.has_common_name
    } else {
        suspect.is_likely_by_name
    };
    Some(is_plausible && is_only_candidate(suspect, owner, catalog))
}

/// Whether no other type has such a member, or else no other that the code around the use names.
fn is_only_candidate(
    Suspect {
        user, definition, ..
    }: &Suspect,
    owner: &Name,
    catalog: &Catalog,
) -> bool {
    let files = catalog.search(None, &definition.name, &user.path);
    let owners = files
        .iter()
        .flat_map(|(_, all)| all.owners(&definition.name));
    let others: BTreeSet<_> = owners.filter(|other| *other != owner).collect();
    others.is_empty()
        || user.symbols.is_near(owner) && !others.iter().any(|it| user.symbols.is_near(it))
}

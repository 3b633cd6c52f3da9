//! Pairs what one side stops providing, demands or takes with what the other side adds.
//!
//! | The defining side | The using side |
//! |---|---|
//! | A broken definition, `Hides` or `Moves` | A new use |
//! | `DropsImport` | `UsesImport`, in the same file |
//! | `RemovesModule`, `Withdraws` | `Imports` |
//! | `Demands` | `Lists` |
//! | `Takes` | `Takes` |

use std::collections::{BTreeSet, HashMap, HashSet};

use presence_proto::footprint::{
    ChangedFile, Definition, Digest, Fact, Footprint, Language, Part, Reach, Route,
};
use presence_proto::text::Name;
use presence_proto::unmerged::Break;

use super::grammar::Grammar;
use super::heirs::{Heir, taken_in};
use super::modules::{self, Fit, fit, folder, is_inside, last_segment, project_of};
use super::resolve::is_module_of;
use super::suspects::{Suspect, names_module, suspect, suspects};
use crate::compare::clash::ClashKind;

/// Two files whose changes do not work together.
pub struct Pair<'a> {
    pub definer: &'a ChangedFile,
    pub user: &'a ChangedFile,
    pub definition: Definition,
    pub kind: Option<ClashKind>,
    pub new_name: Option<Name>,
    /// The pair counts only if the repository's declarations confirm this.
    pub suspect: Option<Suspect<'a>>,
}

/// The two sides, and a file of each in one language.
#[derive(Clone, Copy)]
struct Files<'a> {
    defining: &'a Footprint,
    using: &'a Footprint,
    definer: &'a ChangedFile,
    user: &'a ChangedFile,
}

/// Finds where `using` adds something that does not work with the changes of `defining`.
pub fn pairs<'a>(defining: &'a Footprint, using: &'a Footprint) -> Vec<Pair<'a>> {
    let mut pairs: Vec<_> = suspects(defining, using).map(broken_use).collect();
    let mut takers = HashMap::<_, Vec<_>>::new();
    for (user, fact) in facts_of(using) {
        if let Fact::Takes { definition, .. } = fact {
            takers.entry(definition).or_default().push(user);
        }
    }
    for (definer, fact) in facts_of(defining) {
        let twin = using.file(&definer.path);
        let mut users: Vec<_> = match fact {
            Fact::Takes { definition, .. } => takers.get(definition).cloned().unwrap_or_default(),
            // A side that made the same change has written its new code for it.
            _ if twin.is_some_and(|twin| twin.symbols.facts().contains(fact)) => continue,
            Fact::DropsImport(_) => twin.into_iter().collect(),
            Fact::Hides { .. }
            | Fact::Moves(_)
            | Fact::RemovesModule { .. }
            | Fact::Withdraws { .. }
            | Fact::Demands { .. } => using.files().iter().collect(),
            _ => continue,
        };
        users.dedup_by_key(|user| &user.path);
        users.retain(|user| Language::of(&user.path) == Language::of(&definer.path));
        for user in users {
            let files = Files {
                defining,
                using,
                definer,
                user,
            };
            pairs.extend(files.meet(fact));
        }
    }
    drop_echoes(&mut pairs);
    pairs
}

/// A rename also changes imports, and demands the new name. Those pairs would only tell it again.
fn drop_echoes(pairs: &mut Vec<Pair>) {
    let mut told = HashSet::new();
    for pair in pairs.iter() {
        if pair
            .suspect
            .is_some_and(|suspect| suspect.is_likely_by_name)
        {
            let names = pair.new_name.iter().chain([&pair.definition.name]);
            told.extend(names.map(|name| (&pair.user.path, name.clone())));
        }
    }
    pairs.retain(|pair| {
        pair.suspect.is_some() || !told.contains(&(&pair.user.path, pair.definition.name.clone()))
    });
}

fn facts_of(side: &Footprint) -> impl Iterator<Item = (&ChangedFile, &Fact)> {
    let files = side.files().iter();
    files.flat_map(|file| file.symbols.facts().iter().map(move |fact| (file, fact)))
}

fn how_broken<'a>(file: &'a ChangedFile, broken: &Name) -> Option<&'a Break> {
    file.symbols.facts().iter().find_map(|fact| match fact {
        Fact::Breaks { name, how } if name == broken => Some(how),
        _ => None,
    })
}

fn broken_use(suspect: Suspect) -> Pair {
    let (kind, new_name) = match how_broken(suspect.definer, &suspect.definition.name) {
        Some(Break::RenamedTo(name)) => (Some(ClashKind::Rename), Some(name.clone())),
        Some(Break::Removed) => (Some(ClashKind::Removal), None),
        Some(Break::NewSignature) => (Some(ClashKind::Signature), None),
        None => (None, None),
    };
    Pair {
        definer: suspect.definer,
        user: suspect.user,
        definition: suspect.definition.clone(),
        kind,
        new_name,
        suspect: Some(suspect),
    }
}

fn digest(name: &Name) -> Digest {
    Digest::of([name.as_bytes()])
}

/// How many of the `required` parts a list does not name.
fn missing(required: &[Digest], listed: &[Digest]) -> usize {
    required
        .iter()
        .filter(|name| !listed.contains(name))
        .count()
}

fn kind_of(part: Part) -> ClashKind {
    match part {
        Part::Field => ClashKind::RequiredField,
        Part::Variant => ClashKind::Variant,
        Part::Method => ClashKind::RequiredMethod,
    }
}

impl<'a> Files<'a> {
    /// Pairs one fact of the defining file with all that the using file adds.
    fn meet(self, fact: &'a Fact) -> Vec<Pair<'a>> {
        let mut added = self.user.symbols.facts().iter();
        match fact {
            Fact::Hides { definition, reach } if !self.is_within(*reach) => {
                self.suspected(ClashKind::Visibility, definition)
            }
            // A file that the moving side has changed too has been given the new import.
            Fact::Moves(definition) if self.defining.file(&self.user.path).is_none() => {
                self.suspected(ClashKind::Move, definition)
            }
            Fact::DropsImport(name) if self.uses_import(name) => {
                vec![self.pair(ClashKind::ImportRemoval, name, None)]
            }
            Fact::RemovesModule { module, names } if self.imports_removed(module, names) => {
                vec![self.pair(ClashKind::ModuleRemoval, &last_segment(module).into(), None)]
            }
            Fact::Withdraws {
                module,
                names,
                reach,
            } if !self.is_within(*reach) => names
                .iter()
                .filter(|name| self.imports_name(module, name))
                .map(|name| self.pair(ClashKind::Move, name, None))
                .collect(),
            Fact::Demands {
                part,
                of,
                names,
                before,
                ..
            } => {
                let lists = added.filter_map(|list| self.whole_list(fact, list));
                let mut pairs = self.unmet(*part, of, names, before, &lists.collect::<Vec<_>>());
                if pairs.is_empty() {
                    let broken = self.definer.symbols.broken().iter();
                    let taken = taken_in(self.definer).chain(broken.map(|it| &it.definition));
                    let required = taken
                        .filter(|it| it.owner.as_ref() == Some(of) && names.contains(&it.name));
                    for definition in BTreeSet::from_iter(required) {
                        pairs.extend(self.heirs(*part, definition, before));
                    }
                }
                pairs
            }
            Fact::Takes { definition, .. }
                if added.any(|other| self.is_taken_twice(fact, other)) =>
            {
                let Definition { name, owner } = definition;
                vec![self.pair(ClashKind::DuplicateName, name, owner.as_ref())]
            }
            _ => Vec::new(),
        }
    }

    /// A pair for a new use of `definition`, which the repository's declarations have to confirm.
    fn suspected(self, kind: ClashKind, definition: &'a Definition) -> Vec<Pair<'a>> {
        let Some(mut suspect) = suspect(self.defining, self.definer, definition, false, self.user)
        else {
            return Vec::new();
        };
        suspect.is_hidden = kind == ClashKind::Visibility;
        vec![Pair {
            kind: Some(kind),
            new_name: None,
            ..broken_use(suspect)
        }]
    }

    /// A pair for each new list that lacks a required part or its new shape, and whose type may inherit the duty.
    fn heirs(self, part: Part, required: &'a Definition, before: &[Digest]) -> Vec<Pair<'a>> {
        let Definition { name, owner } = required;
        let is_outdated = before.contains(&digest(name));
        let kind = if is_outdated {
            ClashKind::Signature
        } else {
            kind_of(part)
        };
        let mut pairs = Vec::new();
        for fact in self.user.symbols.facts() {
            let Fact::Lists {
                part: listed_part,
                of: Some(base),
                names,
                unnamed,
                ..
            } = fact
            else {
                continue;
            };
            if *listed_part != part || names.contains(&digest(name)) != is_outdated {
                continue;
            }
            let may_inherit = match (Language::of(&self.definer.path), part) {
                _ if is_outdated => true,
                _ if part == Part::Variant || Some(base) == owner.as_ref() => false,
                (Some(Language::Python | Language::TypeScript), Part::Field) => {
                    !before.is_empty() && missing(before, names) <= *unnamed as usize
                }
                (Some(Language::TypeScript), _) => *unnamed == 0,
                _ => self.has_declared_packages(),
            };
            if may_inherit {
                let qualifier = self
                    .user
                    .symbols
                    .routes_to(base)
                    .find_map(|route| match route {
                        Route::Through(qualifier) if !qualifier.is_empty() => Some(qualifier),
                        _ => None,
                    });
                let suspect = Suspect {
                    defining: self.defining,
                    definer: self.definer,
                    user: self.user,
                    definition: required,
                    is_likely_by_name: false,
                    has_common_name: false,
                    is_hidden: false,
                    heir: Some(Heir {
                        base,
                        qualifier,
                        part,
                        is_outdated,
                    }),
                };
                pairs.push(Pair {
                    suspect: Some(suspect),
                    ..self.pair(kind, name, owner.as_ref())
                });
            }
        }
        pairs
    }

    fn has_declared_packages(self) -> bool {
        Grammar::of(&self.definer.path).is_some_and(|grammar| grammar.rules.declared_packages)
    }

    fn pair(self, kind: ClashKind, name: &Name, owner: Option<&Name>) -> Pair<'a> {
        Pair {
            definer: self.definer,
            user: self.user,
            definition: Definition {
                name: name.clone(),
                owner: owner.cloned(),
            },
            kind: Some(kind),
            new_name: None,
            suspect: None,
        }
    }

    /// The parts that some of the `lists` lack, and the methods that they implement in an old shape.
    fn unmet(
        self,
        part: Part,
        of: &Name,
        new: &[Name],
        before: &[Digest],
        lists: &[&[Digest]],
    ) -> Vec<Pair<'a>> {
        let mut pairs = Vec::new();
        for name in new {
            if lists.iter().any(|list| !list.contains(&digest(name))) {
                pairs.push(self.pair(kind_of(part), name, Some(of)));
            } else if !lists.is_empty() && before.contains(&digest(name)) {
                pairs.push(self.pair(ClashKind::Signature, name, Some(of)));
            }
        }
        if part != Part::Method {
            return pairs;
        }
        let twin = self.using.file(&self.definer.path);
        for broken in self.definer.symbols.broken() {
            let Definition { name, owner } = &broken.definition;
            if owner.as_ref() == Some(of)
                && how_broken(self.definer, name) == Some(&Break::NewSignature)
                && twin.is_none_or(|twin| !twin.symbols.broken().contains(broken))
                && lists.iter().any(|list| list.contains(&digest(name)))
            {
                pairs.push(self.pair(ClashKind::Signature, name, Some(of)));
            }
        }
        pairs
    }

    fn is_same_file(self) -> bool {
        self.definer.path == self.user.path
    }

    /// Whether the using file lies within `reach` of the defining one.
    fn is_within(self, reach: Reach) -> bool {
        let definer = self.definer.path.as_str();
        let user = self.user.path.as_str();
        match reach {
            _ if self.is_same_file() => true,
            Reach::File => false,
            Reach::Module => Grammar::of(definer)
                .is_none_or(|grammar| is_inside(user, modules::module_of(definer, &grammar.rules))),
            // A package's tests are in a folder of the same name, under another root.
            Reach::Folder if self.has_declared_packages() => {
                last_segment(folder(definer)) == last_segment(folder(user))
            }
            Reach::Folder => folder(definer) == folder(user),
            Reach::Project => project_of(definer).is_none_or(|project| is_inside(user, project)),
            Reach::Everywhere => true,
        }
    }

    fn uses_import(self, name: &str) -> bool {
        let facts = self.user.symbols.facts();
        facts.binary_search(&Fact::UsesImport(name.into())).is_ok()
    }

    /// The using file's new imports, each with its names and whether its statement is new.
    fn imports(self) -> impl Iterator<Item = (&'a str, &'a [Name], bool)> {
        self.user
            .symbols
            .facts()
            .iter()
            .filter_map(|fact| match fact {
                Fact::Imports {
                    module,
                    names,
                    is_new_statement,
                } => Some((module.as_str(), &names[..], *is_new_statement)),
                _ => None,
            })
    }

    /// How surely the using file starts to import `module` by the module's own name.
    fn imports_whole(self, module: &str) -> Fit {
        let own_name = last_segment(module);
        let fits = self.imports().map(|(import, names, is_new_statement)| {
            if names.iter().any(|name| name.as_str() == own_name) {
                let whole = format!("{}/{own_name}", import.trim_end_matches('/'));
                let whole = fit(&whole, &self.user.path, module);
                if whole != Fit::No {
                    return whole;
                }
            }
            if is_new_statement {
                return fit(import, &self.user.path, module);
            }
            Fit::No
        });
        fits.max().unwrap_or(Fit::No)
    }

    /// A name that is added to an old statement does not count, since the side that moves the
    /// module corrects that statement.
    fn imports_removed(self, module: &str, had: &[Digest]) -> bool {
        let takes_a_name = self.imports().any(|(import, names, is_new_statement)| {
            is_new_statement
                && fit(import, &self.user.path, module) != Fit::No
                && names.iter().any(|name| had.contains(&digest(name)))
        });
        takes_a_name || self.imports_whole(module) == Fit::Sure
    }

    /// Whether the using file starts to take `name` from `module`, by an import or with a qualifier.
    fn imports_name(self, module: &str, name: &Name) -> bool {
        let is_imported = self.imports().any(|(import, names, _)| {
            names.contains(name) && fit(import, &self.user.path, module) != Fit::No
        });
        let own_name = last_segment(module);
        let mut routes = self.user.symbols.routes_to(name);
        let is_qualified =
            routes.any(|route| matches!(route, Route::Through(it) if **it == *own_name));
        // The defining side may have pointed an old import at the name's new home.
        let has_old_import =
            self.uses_import(own_name) && self.defining.file(&self.user.path).is_none();
        is_imported || (is_qualified && (has_old_import || self.imports_whole(module) != Fit::No))
    }

    /// Returns the names of `list`, if it lists the type of `demand`, and was complete until now.
    fn whole_list(self, demand: &Fact, list: &'a Fact) -> Option<&'a [Digest]> {
        let Fact::Demands {
            part,
            of,
            names: new,
            before,
            optional,
        } = demand
        else {
            return None;
        };
        let Fact::Lists {
            part: listed_part,
            of: listed,
            is_local,
            names,
            unnamed,
        } = list
        else {
            return None;
        };
        let is_props = listed
            .as_ref()
            .is_some_and(|listed| self.are_props_of(of, listed));
        let missing = missing(before, names);
        let unnamed = *unnamed as usize;
        // An element's children are given by position, whether or not they are required.
        let is_whole =
            (missing..=missing + optional.len()).contains(&unnamed) || (is_props && missing == 0);
        let may_inherit_more = *part == Part::Method && unnamed > 0;
        if part != listed_part || !is_whole || may_inherit_more {
            return None;
        }
        // A part that has only been renamed is still at its position.
        let is_lost = |name: &Name| how_broken(self.definer, name) != Some(&Break::NewSignature);
        let broken = self
            .definer
            .symbols
            .broken()
            .iter()
            .map(|it| &it.definition);
        let lost = broken.filter(|it| it.owner.as_ref() == Some(of) && is_lost(&it.name));
        let unlisted = lost
            .map(|it| digest(&it.name))
            .filter(|it| before.contains(it) && !names.contains(it));
        if unnamed > 0 && unlisted.count() == new.len() {
            return None;
        }
        // An implementation may have further methods, but nothing else may have further parts.
        let has_strangers = *part != Part::Method
            && names
                .iter()
                .any(|name| !before.contains(name) && !optional.contains(name));
        let origin = self.origin_of(of);
        let is_of_type = match listed {
            Some(_) if is_props && !is_local => self.uses_module(),
            Some(listed) if listed != of && !is_props => false,
            Some(_) if *is_local && self.is_same_file() => true,
            // A file that has a namesake of its own can still name ours with a qualifier.
            Some(_) if *is_local && origin != Origin::Definer => false,
            Some(_) => match origin {
                Origin::Definer => !has_strangers || self.may_have_more_parts(before),
                _ => !has_strangers && !before.is_empty(),
            },
            // The fewer parts a type has, the more easily another type has the same ones.
            None => {
                let needed = match origin {
                    Origin::Definer | Origin::Elsewhere if *part == Part::Method => 1,
                    _ if *part == Part::Variant || self.uses_module() => 2,
                    _ => 3,
                };
                !has_strangers && before.len() >= needed
            }
        };
        if is_of_type { Some(names) } else { None }
    }

    /// Whether the type is named as the props of `component` are by custom.
    fn are_props_of(self, of: &str, component: &str) -> bool {
        match of.strip_suffix("Props") {
            Some("") => is_module_of(component, &self.definer.path),
            named => named == Some(component),
        }
    }

    /// Whether a list with unknown parts can still be one of the type: it may inherit them, or the
    /// using side may have added them.
    fn may_have_more_parts(self, before: &[Digest]) -> bool {
        !before.is_empty() || self.using.file(&self.definer.path).is_some()
    }

    /// Where the using file's new code gets a type's name from.
    fn origin_of(self, name: &Name) -> Origin {
        let Some(language) = Language::of(&self.definer.path) else {
            return Origin::Unused;
        };
        let is_beside = folder(&self.definer.path) == folder(&self.user.path);
        let origins = self.user.symbols.routes_to(name).map(|route| match route {
            Route::Local if self.is_same_file() => Origin::Definer,
            Route::Local | Route::Member => Origin::Unused,
            Route::Bare if is_beside || self.has_declared_packages() => Origin::Definer,
            Route::Through(module) if names_module(module, &self.definer.path, language) => {
                Origin::Definer
            }
            Route::Through(module) if is_beside && module.as_str() == "super" => Origin::Definer,
            Route::Bare | Route::Through(_) => Origin::Elsewhere,
        });
        origins.max().unwrap_or(Origin::Unused)
    }

    /// Whether the using file's new code is in the defining file's module, or takes anything from it.
    fn uses_module(self) -> bool {
        let Some(grammar) = Grammar::of(&self.definer.path) else {
            return false;
        };
        let module = modules::module_of(&self.definer.path, &grammar.rules);
        let through = Route::Through(last_segment(module).into());
        modules::module_of(&self.user.path, &grammar.rules) == module
            || self.imports_whole(module) != Fit::No
            || self.uses_import(last_segment(module))
            || self
                .user
                .symbols
                .used()
                .iter()
                .any(|used| used.route == through)
    }

    fn is_taken_twice(self, one: &Fact, other: &Fact) -> bool {
        let Fact::Takes {
            definition,
            reach,
            scope,
            place,
        } = one
        else {
            return false;
        };
        let Fact::Takes {
            definition: theirs,
            reach: their_reach,
            scope: their_scope,
            place: their_place,
        } = other
        else {
            return false;
        };
        if (definition, reach, scope) != (theirs, their_reach, their_scope) {
            return false;
        }
        if self.is_same_file() {
            // Of two additions at one place, git keeps one or reports a conflict.
            return place[0] != their_place[0] && place[1] != their_place[1];
        }
        self.is_within(*reach)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// The new code does not name the type.
    Unused,
    /// It comes from another module, which may pass it on or have a namesake.
    Elsewhere,
    Definer,
}

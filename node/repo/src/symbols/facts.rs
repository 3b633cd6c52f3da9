//! Compares the items of two versions of a file, and gives the facts of the change.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use gix::bstr::ByteSlice;
use presence_proto::footprint::{Definition, Digest, Fact, Part, Reach, Symbols};
use presence_proto::text::{Name, RepoPath};

use super::items::{List, PHRASE_MARK, Taken};
use super::modules::{self, last_segment};
use super::outline::Outline;
use super::packages::{Arrivals, Residents};
use super::renames::Parsed;
use super::rules::Rules;
use super::signature::{Signature, hash};
use crate::git::diff;

/// The place of an addition is recognised by this many lines before it, or after it.
const CONTEXT_LINES: usize = 4;
/// Each changed list is compared with at most this many old ones, to find the one that it was.
const MAX_EDITED_LISTS: usize = 256;

/// What the change to one file does, before the other files are considered.
#[derive(Debug, Default)]
pub struct FileFacts {
    facts: Vec<Fact>,
    /// What the file no longer has. If another file has gained it, it has only moved.
    lost: Vec<Fact>,
    module: Option<Module>,
    /// The types that the file has lost from its package, and those that it has gained.
    left: Residents,
    arrived: Residents,
}

#[derive(Debug)]
struct Module {
    path: RepoPath,
    is_gone: bool,
    /// The module is a folder, and may have files that have not changed.
    is_folder: bool,
    /// The names that others could import from the file before, and no longer can. The file may
    /// still import them for itself, within a reach.
    withdrawn: BTreeMap<Name, Reach>,
    /// The names that the file has gained, or `None` if it may have any.
    gained: Option<BTreeSet<Name>>,
    /// The names that the file imports or declares as modules.
    imported: BTreeSet<Name>,
}

/// The two versions of a file.
struct Versions<'a> {
    path: &'a str,
    rules: &'a Rules,
    old: &'a Outline,
    new: &'a Outline,
}

impl FileFacts {
    /// The name of the file's module, if the file is gone.
    pub fn lost_module(&self) -> Option<&str> {
        let module = self.module.as_ref().filter(|module| module.is_gone)?;
        Some(last_segment(&module.path))
    }

    pub fn of(path: &str, rules: &Rules, (old, before): Parsed, (new, after): Parsed) -> Self {
        let change = Versions {
            path,
            rules,
            old,
            new,
        };
        let reverse = Versions {
            path,
            rules,
            old: new,
            new: old,
        };
        let mut facts = change.imports();
        facts.extend(change.used_imports());
        facts.extend(change.lists());
        facts.extend(change.takes(before, after));
        // Half-typed code hides from the parser what the file still has.
        let is_readable = old.has_errors || !new.has_errors;
        if is_readable {
            facts.extend(change.hidden());
            facts.extend(change.demands());
            if !after.is_empty() {
                facts.extend(change.dropped_imports());
            }
        }
        let mut lost = reverse.takes(after, b"");
        lost.retain(|fact| {
            !matches!(
                fact,
                Fact::Takes {
                    reach: Reach::File,
                    ..
                }
            )
        });
        lost.extend(reverse.lists());
        if after.is_empty() {
            lost.extend(reverse.imports());
        }
        let mut file = Self {
            facts,
            lost: lost.iter().map(identity).collect(),
            module: change.module(after.is_empty(), is_readable),
            ..Self::default()
        };
        if rules.declared_packages && is_readable {
            file.left = Residents::only_in(old, new);
            file.arrived = Residents::only_in(new, old);
        }
        file
    }

    /// The last name of the module that the file was, if the file is gone.
    pub fn gone_module(&self) -> Option<&str> {
        let module = self.module.as_ref().filter(|module| module.is_gone)?;
        Some(last_segment(&module.path))
    }
}

/// The part of a fact that stays the same when its code moves to another file.
fn identity(fact: &Fact) -> Fact {
    let mut fact = fact.clone();
    if let Fact::Takes { place, .. } = &mut fact {
        *place = [Digest(0); 2];
    }
    fact
}

fn digests<'a>(names: impl IntoIterator<Item = &'a Name>) -> Vec<Digest> {
    let digests = names.into_iter().map(|name| Digest::of([name.as_bytes()]));
    digests.collect()
}

impl Versions<'_> {
    fn hidden(&self) -> Vec<Fact> {
        let reach_in = |outline: &Outline, definition: &Definition| {
            let name = definition
                .constructs()
                .map_or(definition.name.clone(), Name::from);
            if definition.owner.is_none() && outline.reexports(&name) {
                return Some(Reach::Everywhere);
            }
            outline.items.reaches.get(definition)?.iter().max().copied()
        };
        let mut facts = Vec::new();
        for definition in self.new.items.reaches.keys() {
            if let Some(was) = reach_in(self.old, definition)
                && let Some(reach) = reach_in(self.new, definition)
                && reach < was
            {
                let definition = definition.clone();
                facts.push(Fact::Hides { definition, reach });
            }
        }
        facts
    }

    fn dropped_imports(&self) -> Vec<Fact> {
        let items = &self.new.items;
        // Go refuses an import that is not used, so such a package has another name than its folder.
        let mut gained = items
            .imported
            .iter()
            .filter(|(name, _)| !self.old.items.imported.contains_key(*name));
        let has_other_name = self.rules.folder_modules && gained.any(|(_, it)| it.uses == 0);
        if items.exports_unknown_names || items.globs > self.old.items.globs || has_other_name {
            return Vec::new();
        }
        let names = self.old.items.imported.keys();
        names
            .filter(|name| !items.imported.contains_key(*name) && !self.new.defines(name))
            .map(|name| Fact::DropsImport(name.clone()))
            .collect()
    }

    fn used_imports(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        for (name, now) in &self.new.items.imported {
            if let Some(was) = self.old.items.imported.get(name)
                && now.uses > was.uses
                && now.imports <= was.imports
            {
                facts.push(Fact::UsesImport(name.clone()));
            }
        }
        facts
    }

    fn imports(&self) -> Vec<Fact> {
        let by_module = |outline: &Outline| {
            let mut modules = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
            for import in &outline.items.imports {
                if let Some(module) = import.module(self.path, self.rules) {
                    let (statements, names) = modules.entry(module).or_default();
                    statements.insert(import.statement);
                    names.extend(import.name.clone());
                }
            }
            modules
        };
        let mut before = by_module(self.old);
        let mut facts = Vec::new();
        for (module, (statements, names)) in by_module(self.new) {
            let (old_statements, old_names) = before.remove(&module).unwrap_or_default();
            let names: Vec<_> = names.difference(&old_names).cloned().collect();
            let is_new_statement = statements.len() > old_statements.len();
            if is_new_statement || !names.is_empty() {
                facts.push(Fact::Imports {
                    module,
                    names,
                    is_new_statement,
                });
            }
        }
        facts
    }

    fn module(&self, is_gone: bool, is_readable: bool) -> Option<Module> {
        let exported = |outline: &Outline| {
            let definitions = outline.items.reaches.iter();
            let visible = definitions.filter(|(definition, reaches)| {
                definition.owner.is_none()
                    && definition.constructs().is_none()
                    && reaches.iter().any(|reach| *reach > Reach::File)
            });
            let names = visible.map(|(definition, _)| &definition.name);
            BTreeSet::from_iter(names.chain(&outline.reexports).cloned())
        };
        if self.rules.no_path_modules {
            return None;
        }
        let was = exported(self.old);
        let now = exported(self.new);
        let imported = &self.new.items.imported;
        let mut withdrawn = BTreeMap::new();
        // A definition that is still here has been hidden, which is a fact of its own.
        for name in was.difference(&now).filter(|name| !self.new.defines(name)) {
            let reach = if imported.contains_key(name) {
                Reach::Module
            } else {
                Reach::File
            };
            withdrawn.insert(name.clone(), reach);
        }
        let gained = if is_readable && !self.new.items.exports_unknown_names {
            Some(now.difference(&was).cloned().collect())
        } else {
            None
        };
        Some(Module {
            path: modules::module_of(self.path, self.rules).into(),
            is_gone,
            is_folder: self.rules.folder_modules,
            withdrawn,
            gained,
            imported: imported
                .keys()
                .chain(&self.new.reexports)
                .cloned()
                .collect(),
        })
    }

    fn demands(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        for (key @ (part, of), names) in &self.new.items.demands {
            let before = match self.old.items.demands.get(key) {
                Some(before) => before,
                None if self.old.defines(of) => &BTreeSet::new(),
                None => continue,
            };
            let is_new = |name: &&Name| {
                !before.contains(*name) || *part == Part::Method && self.is_required_anew(of, name)
            };
            let told = names.iter().filter(|name| !name.starts_with(PHRASE_MARK));
            let added: Vec<_> = told.filter(is_new).cloned().collect();
            let is_reshaped = |name| *part == Part::Method && self.is_reshaped(of, name);
            if added.is_empty() && !before.iter().any(is_reshaped) {
                continue;
            }
            let members = self.old.declarations.members();
            let members = members.filter(|member| member.owner.as_ref() == Some(of));
            let optional = members
                .map(|member| &member.name)
                .filter(|name| !before.contains(*name));
            facts.push(Fact::Demands {
                part: *part,
                of: of.clone(),
                names: added,
                before: digests(before),
                optional: digests(optional),
            });
        }
        facts
    }

    /// Whether a change affects a method's implementations by another rule than its callers. With exact
    /// types, an optional parameter breaks them. Where they may be loose, a further one does not.
    fn is_required_anew(&self, owner: &Name, name: &Name) -> bool {
        let method = Definition {
            name: name.clone(),
            owner: Some(owner.clone()),
        };
        let [Some(was), Some(now)] = [self.old, self.new].map(|it| it.definitions.get(&method))
        else {
            return false;
        };
        if self.rules.loose_implementations {
            return !was
                .iter()
                .all(|was| now.iter().any(|now| now.starts_like(was)));
        }
        let is_outgrown = |was: &Signature| {
            let fitting = now.iter().filter(|now| now.accepts_uses_of(was));
            fitting.map(Signature::parameter_count).min() > Some(was.parameter_count())
        };
        self.rules.exact_types && was.iter().any(is_outgrown)
    }

    /// Whether a method's signature has changed, so that an old implementation may not fit it.
    fn is_reshaped(&self, owner: &Name, name: &Name) -> bool {
        let method = Definition {
            name: name.clone(),
            owner: Some(owner.clone()),
        };
        let signatures = |outline: &Outline| hash(outline.definitions.get(&method));
        !self.rules.loose_implementations && signatures(self.old) != signatures(self.new)
    }

    /// The lists that are new. One that was only edited is left out, since the side that demands a
    /// part has seen it, and has added the part there.
    fn lists(&self) -> Vec<Fact> {
        let mut balance = BTreeMap::<&List, isize>::new();
        for (outline, step) in [(self.old, -1), (self.new, 1)] {
            for list in &outline.items.lists {
                *balance.entry(list).or_default() += step;
            }
        }
        let with_sign = |sign: isize| {
            balance.iter().flat_map(move |(list, count)| {
                std::iter::repeat_n(*list, (count * sign).max(0) as usize)
            })
        };
        let mut added: Vec<_> = with_sign(1).collect();
        for gone in with_sign(-1).take(MAX_EDITED_LISTS) {
            let shared = |list: &List| list.names.intersection(&gone.names).count();
            let candidates = added.iter().enumerate().filter(|(_, list)| {
                list.part == gone.part
                    && list.of == gone.of
                    && (list.of.is_some() || shared(list) > 0)
            });
            if let Some((index, _)) = candidates.max_by_key(|(_, list)| shared(list)) {
                added.remove(index);
            }
        }
        added.dedup();
        let fact = |list: &List| Fact::Lists {
            part: list.part,
            of: list.of.clone(),
            is_local: list.of.as_ref().is_some_and(|of| self.new.defines(of)),
            names: digests(&list.names),
            unnamed: list.unnamed,
        };
        added.into_iter().map(fact).collect()
    }

    /// The names that the file takes. Without `after`, their places are not worked out.
    fn takes(&self, before: &[u8], after: &[u8]) -> Vec<Fact> {
        let is_new_type = |name: &Name| {
            self.new.defines(name)
                && !self.old.defines(name)
                && !self.new.declarations.is_partial(name)
        };
        let can_clash = |taken: &Taken| {
            // Git itself stops if both sides add one file, and a new type stands for its members.
            let is_alone = before.is_empty() && taken.reach == Reach::File;
            !is_alone && !taken.definition.owner.as_ref().is_some_and(is_new_type)
        };
        let all = self.new.items.taken.iter();
        let added: Vec<_> = all
            .filter(|(taken, _)| !self.old.items.taken.contains_key(taken) && can_clash(taken))
            .collect();
        if added.is_empty() {
            return Vec::new();
        }
        let places = places(before, after);
        let platform = self.platform();
        let mut facts = Vec::new();
        for (taken, taker) in added {
            let begun = places.partition_point(|(line, _)| *line <= taker.line);
            let place = places[..begun].last().map(|(_, place)| *place);
            facts.push(Fact::Takes {
                definition: taken.definition.clone(),
                reach: taken.reach,
                scope: Digest::of([&taken.scope.0.to_be_bytes(), platform.as_bytes()]),
                place: taker
                    .origin
                    .map(|origin| [origin; 2])
                    .or(place)
                    .unwrap_or([Digest(0); 2]),
            });
        }
        facts
    }

    /// The platform for which alone the file is built, as for `net_linux.go`. It is empty for most.
    fn platform(&self) -> String {
        let stem = last_segment(self.path)
            .split('.')
            .next()
            .unwrap_or_default();
        let words = stem.split('_').skip(1);
        words
            .filter(|word| self.rules.platforms.contains(word.as_bytes()))
            .collect()
    }
}

/// The first new line of each edit, with digests of the old lines before it and after it.
fn places(before: &[u8], after: &[u8]) -> Vec<(u32, [Digest; 2])> {
    let lines: Vec<_> = before.lines().collect();
    let mut shift = 0;
    let mut places = Vec::new();
    for edit in diff::edits(before, after) {
        let above = lines[..edit.hunk.start as usize].iter().rev();
        let below = lines[edit.hunk.end() as usize..].iter();
        let place = [
            Digest::of(above.take(CONTEXT_LINES).copied()),
            Digest::of(below.take(CONTEXT_LINES).copied()),
        ];
        places.push((edit.hunk.start.saturating_add_signed(shift), place));
        shift += edit.new_len as i32 - edit.hunk.len as i32;
    }
    places
}

/// What all the changed files of one side have in common.
pub struct SideFacts<'a> {
    lost: BTreeSet<&'a Fact>,
    /// The files that are still there, by their module.
    modules: BTreeMap<&'a str, Vec<&'a Module>>,
    arrivals: Arrivals<'a>,
}

impl<'a> SideFacts<'a> {
    pub fn of(files: impl Iterator<Item = &'a FileFacts>) -> Self {
        let mut side = Self {
            lost: BTreeSet::new(),
            modules: BTreeMap::new(),
            arrivals: Arrivals::default(),
        };
        for file in files {
            side.lost.extend(&file.lost);
            side.arrivals.add(&file.arrived);
            if let Some(module) = file.module.as_ref().filter(|module| !module.is_gone) {
                side.modules.entry(&module.path).or_default().push(module);
            }
        }
        side
    }

    /// The facts of one file, without what has only moved. `symbols` has its broken definitions.
    pub fn settle(&self, file: &FileFacts, symbols: &Symbols) -> Vec<Fact> {
        let facts = file
            .facts
            .iter()
            .filter(|fact| !self.lost.contains(&identity(fact)));
        let mut facts: Vec<_> = facts.cloned().collect();
        facts.extend(self.arrivals.moves(&file.left));
        if let Some(module) = &file.module {
            facts.extend(self.withdrawals(module, symbols));
        }
        facts
    }

    fn files_of(&self, module: &str) -> impl Iterator<Item = &'a Module> {
        self.modules.get(module).into_iter().flatten().copied()
    }

    fn withdrawals(&self, module: &Module, symbols: &Symbols) -> Vec<Fact> {
        let path = module.path.as_str();
        if module.is_gone && !module.is_folder && !self.modules.contains_key(path) {
            // Its parent may keep the name alive, for a module that is inline or elsewhere now.
            let has_stand_in = self
                .files_of(modules::folder(path))
                .any(|parent| parent.imported.contains(last_segment(path)));
            if has_stand_in || module.withdrawn.is_empty() {
                return Vec::new();
            }
            return vec![Fact::RemovesModule {
                module: module.path.clone(),
                names: digests(module.withdrawn.keys()),
            }];
        }
        let broken = symbols.broken().iter().map(|broken| &broken.definition);
        let broken: HashSet<_> = broken
            .filter(|it| it.owner.is_none())
            .map(|it| &it.name)
            .collect();
        let mut by_reach = BTreeMap::<_, Vec<_>>::new();
        for (name, reach) in &module.withdrawn {
            let is_kept = self.files_of(path).any(|file| {
                file.gained
                    .as_ref()
                    .is_none_or(|gained| gained.contains(name))
            });
            if !is_kept && !broken.contains(name) {
                by_reach.entry(*reach).or_default().push(name.clone());
            }
        }
        let fact = |(reach, names)| Fact::Withdraws {
            module: module.path.clone(),
            names,
            reach,
        };
        by_reach.into_iter().map(fact).collect()
    }
}

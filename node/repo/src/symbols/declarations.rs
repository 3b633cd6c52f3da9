//! The types that one file declares, and the types of its definitions and members.

use std::collections::{BTreeMap, BTreeSet};

use presence_proto::footprint::Definition;
use presence_proto::text::Name;

use super::access_path::{AccessPath, AccessPaths, Step};
use super::captures::{Captures, Parts};
use super::outline::{Span, word};
use super::scopes::Scopes;
use super::signature::hash;
use super::words;

#[derive(Clone, Debug)]
pub enum Declaration {
    /// A type, with what it inherits from, implements, embeds or is an alias of.
    Type { bases: AccessPaths },
    /// Rust's `impl Trait for Type`, in another file than the type's.
    Extension { bases: AccessPaths },
    /// A variable or a field with its type, or a function with the type of its result.
    Value(AccessPaths),
}

#[derive(Clone, Debug, Default)]
pub struct Declarations {
    /// The last name of the file's package, which need not be that of its folder.
    pub package: Option<Name>,
    /// A hash of the whole name of that package.
    pub whole_package: u64,
    /// The last names of the packages whose types the file sees without importing each.
    pub opened: BTreeSet<Name>,
    /// The types of which other files may declare more.
    pub partial: BTreeSet<Name>,
    /// The classes that are not abstract.
    concrete: BTreeSet<Name>,
    /// The types that are declared inside another.
    nested: BTreeSet<Name>,
    /// Each extension method, with the type on which it is called.
    extensions: BTreeSet<(Definition, Name)>,
    all: BTreeMap<Definition, Declaration>,
}

impl Declarations {
    pub fn read(captures: &Captures, scopes: &Scopes, spans: &[Span]) -> Self {
        let word = |node| word(node, scopes.source);
        let package = captures.with("package").next().map(|(name, _)| name);
        let mut found = Self {
            package: package.map(word),
            whole_package: hash(package.map(|name| &scopes.source[name.byte_range()])),
            opened: captures
                .with("opened")
                .map(|(name, _)| word(name))
                .collect(),
            ..Self::default()
        };
        for (dotted, _) in captures.with("enclosing") {
            let parts = words(&scopes.source[dotted.byte_range()]);
            let names = parts.map(|part| String::from_utf8_lossy(part).as_ref().into());
            found.opened.extend(names.collect::<Vec<Name>>());
        }
        let bases_in = |parts: &Parts| {
            let base = parts.get("base");
            base.map(|base| scopes.written_type(base))
                .unwrap_or_default()
        };
        let top_level = |name| Definition {
            name: word(name),
            owner: None,
        };
        for (name, parts) in captures.with("type") {
            let bases = bases_in(parts);
            found.add(top_level(name), Declaration::Type { bases });
            if scopes.owner(name).is_some() {
                found.nested.insert(word(name));
            }
        }
        for (name, parts) in captures.with("extended") {
            let bases = bases_in(parts);
            found.add(top_level(name), Declaration::Extension { bases });
        }
        let results: BTreeMap<_, _> = captures
            .with("result")
            .map(|(node, _)| (node.start_byte(), node))
            .collect();
        for span in spans {
            let parts = &captures.definitions[&span.name_offset];
            let returned = || {
                results
                    .range(span.bytes.clone())
                    .take(4)
                    .map(|(_, node)| scopes.value(*node))
            };
            let access_paths = match parts.get("typed").or(parts.get("value")) {
                None if parts.get("parameters").is_some() => returned().collect(),
                _ => scopes.described(parts),
            };
            let name = &span.definition.name;
            if parts.get("partial").is_some() {
                found.partial.insert(name.clone());
            }
            let class = parts.get("class").or(parts.get("concrete"));
            if class.is_some() && parts.get("abstract").is_none() {
                found.concrete.insert(name.clone());
            }
            if let Some(extended) = parts.get("extends").map(word) {
                let member = Definition {
                    name: name.clone(),
                    owner: Some(extended.clone()),
                };
                found.add(member, Declaration::Value(access_paths.clone()));
                found.extensions.insert((span.definition.clone(), extended));
            }
            found.add(span.definition.clone(), Declaration::Value(access_paths));
        }
        for (name, parts) in captures.with("field") {
            let Some(owner) = scopes.owner(name) else {
                continue;
            };
            let definition = Definition {
                name: word(name),
                owner: Some(owner.clone()),
            };
            found.add(definition, Declaration::Value(scopes.described(parts)));
        }
        found
    }

    fn add(&mut self, definition: Definition, new: Declaration) {
        use Declaration::{Extension, Type, Value};
        match (self.all.get_mut(&definition), new) {
            (None, new) => {
                self.all.insert(definition, new);
            }
            (
                Some(Type { bases: known } | Extension { bases: known }),
                Type { bases: more } | Extension { bases: more },
            )
            | (Some(Value(known)), Value(more)) => {
                *known = [std::mem::take(known), more].into_iter().collect();
            }
            _ => {}
        }
    }

    pub fn get(&self, owner: Option<&str>, name: &str) -> Option<&Declaration> {
        self.all.get(&Definition {
            name: name.into(),
            owner: owner.map(Name::from),
        })
    }

    pub fn is_concrete(&self, class: &Name) -> bool {
        self.concrete.contains(class)
    }

    pub fn is_partial(&self, name: &str) -> bool {
        self.partial.contains(&Name::from(name))
    }

    /// Whether the file is in one of `packages`, or in none at all.
    pub fn is_in(&self, packages: &BTreeSet<Name>) -> bool {
        let package = self.package.as_ref();
        package.is_none_or(|package| packages.contains(package))
    }

    /// Whether another file that opens `packages` can use the type `name` without a qualifier.
    pub fn offers(&self, name: &str, packages: &BTreeSet<Name>) -> bool {
        self.is_in(packages) && !self.nested.contains(&Name::from(name))
    }

    /// The types on which `method` is called, if it is an extension method.
    pub fn extended_by(&self, method: &Definition) -> Vec<&Name> {
        let all = self.extensions.iter();
        all.filter(|(known, _)| known == method)
            .map(|(_, extended)| extended)
            .collect()
    }

    /// An extension method counts only for the type that declares it.
    fn is_member(&self, definition: &Definition) -> bool {
        let is_lent = |(method, extended): &(Definition, Name)| {
            method.name == definition.name && definition.owner.as_ref() == Some(extended)
        };
        definition.owner.is_some() && !self.extensions.iter().any(is_lent)
    }

    pub fn members(&self) -> impl Iterator<Item = &Definition> {
        self.all.keys().filter(|it| self.is_member(it))
    }

    /// The types that have a member by this name.
    pub fn owners<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a Name> {
        let first = Definition {
            name: name.clone(),
            owner: None,
        };
        self.all
            .range(first..)
            .take_while(move |(definition, _)| definition.name == *name)
            .filter(|(definition, _)| self.is_member(definition))
            .filter_map(|(definition, _)| definition.owner.as_ref())
    }

    /// The declared type of a value that is one of this file's members, or else the value itself.
    pub fn type_of(&self, value: AccessPaths) -> AccessPaths {
        let steps = value.0.first().map_or(&[][..], |path| &path.0);
        match steps.strip_suffix(&[Step::Call]).unwrap_or(steps) {
            [Step::Name(owner), Step::Name(name)]
                if let Some(Declaration::Value(declared)) = self.get(Some(owner), name) =>
            {
                declared.clone()
            }
            _ => value,
        }
    }

    /// Rewrites the access path of a value whose `member` is used, so that it starts from names
    /// that `old` has too. A peer cannot look up a name that only our change declares.
    pub fn without_new_names(
        &self,
        old: &Self,
        access_path: &AccessPath,
        member: &str,
        rounds: u8,
    ) -> Vec<AccessPath> {
        let [Step::Name(first), rest @ ..] = &access_path.0[..] else {
            return vec![access_path.clone()];
        };
        let if_new = |owner: Option<&str>, name: &str| match old.get(owner, name) {
            Some(_) => None,
            None => self.get(owner, name),
        };
        let new_member = |name| if_new(Some(first), name);
        let rest = rest.strip_prefix(&[Step::Call]).unwrap_or(rest);
        let (start, rest) = match (if_new(None, first), rest) {
            (_, [Step::Name(name), rest @ ..])
                if let Some(Declaration::Value(access_paths)) = new_member(name) =>
            {
                (access_paths, rest)
            }
            (None | Some(Declaration::Extension { .. }), _) => return vec![access_path.clone()],
            // The peer may have the other parts of the type.
            _ if self.is_partial(first) => return vec![access_path.clone()],
            (Some(Declaration::Type { .. }), []) if new_member(member).is_some() => {
                return vec![access_path.clone()];
            }
            (Some(Declaration::Type { bases }), rest) => {
                (bases, rest.strip_prefix(&[Step::Base]).unwrap_or(rest))
            }
            (Some(Declaration::Value(access_paths)), rest) => (access_paths, rest),
        };
        let longer = rest.iter().fold(start.clone(), |access_paths, step| {
            access_paths.then(step.clone())
        });
        if longer.is_unknown() || rounds == 0 {
            return vec![AccessPath::default()];
        }
        longer
            .0
            .iter()
            .flat_map(|access_path| self.without_new_names(old, access_path, member, rounds - 1))
            .collect()
    }
}

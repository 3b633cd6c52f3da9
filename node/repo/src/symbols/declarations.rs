//! The types that one file declares, and the types of its definitions and members.

use std::collections::BTreeMap;

use presence_proto::footprint::Definition;
use presence_proto::text::Name;

use super::captures::Captures;
use super::outline::{Span, word};
use super::scopes::Scopes;
use super::trail::{Step, Trail, Trails};

#[derive(Clone, Debug)]
pub enum Declaration {
    /// With what it inherits from, implements, embeds or stands for.
    Type { bases: Trails },
    /// Rust's `impl Trait for Type`, in another file than the type's.
    Extension { bases: Trails },
    /// A function is taken for its result.
    Value(Trails),
}

#[derive(Clone, Debug, Default)]
pub struct Declarations {
    /// In Go, where a folder's name need not be that of its package.
    pub package: Option<Name>,
    all: BTreeMap<Definition, Declaration>,
}

impl Declarations {
    pub fn read(captures: &Captures, scopes: &Scopes, spans: &[Span]) -> Self {
        let word = |node| word(node, scopes.source);
        let package = captures.with("package").next().map(|(name, _)| word(name));
        let mut found = Self {
            package,
            all: BTreeMap::new(),
        };
        for (name, parts) in captures.with("type") {
            let bases = parts
                .get("base")
                .map(|base| scopes.written_type(base))
                .unwrap_or_default();
            found.add(
                Definition {
                    name: word(name),
                    owner: None,
                },
                Declaration::Type { bases },
            );
        }
        for (name, parts) in captures.with("extended") {
            let bases = parts
                .get("base")
                .map(|base| scopes.written_type(base))
                .unwrap_or_default();
            found.add(
                Definition {
                    name: word(name),
                    owner: None,
                },
                Declaration::Extension { bases },
            );
        }
        let results: BTreeMap<_, _> = captures
            .with("result")
            .map(|(it, _)| (it.start_byte(), it))
            .collect();
        for span in spans {
            let parts = &captures.definitions[&span.name_offset];
            let returned = || {
                results
                    .range(span.bytes.clone())
                    .take(4)
                    .map(|(_, it)| scopes.value(*it))
            };
            let trails = match parts.get("typed").or(parts.get("value")) {
                None if parts.get("parameters").is_some() => returned().collect(),
                _ => scopes.described(parts),
            };
            found.add(span.definition.clone(), Declaration::Value(trails));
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
            (None, new) => _ = self.all.insert(definition, new),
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

    /// The types that have a member by this name.
    pub fn owners<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a Name> {
        let from_first = self.all.range(
            Definition {
                name: name.clone(),
                owner: None,
            }..,
        );
        from_first
            .take_while(move |(it, _)| it.name == *name)
            .filter_map(|(it, _)| it.owner.as_ref())
    }

    /// The trail to a value whose `member` is used, without the names that `old` lacks, since a reader
    /// cannot look those up.
    pub fn without_new_names(
        &self,
        old: &Self,
        trail: &Trail,
        member: &str,
        rounds: u8,
    ) -> Vec<Trail> {
        let [Step::Name(first), rest @ ..] = &trail.0[..] else {
            return vec![trail.clone()];
        };
        let new_member = |name| {
            self.get(Some(first), name)
                .filter(|_| old.get(Some(first), name).is_none())
        };
        let rest = rest.strip_prefix(&[Step::Call]).unwrap_or(rest);
        let (start, rest) = match (
            self.get(None, first)
                .filter(|_| old.get(None, first).is_none()),
            rest,
        ) {
            (_, [Step::Name(name), rest @ ..])
                if let Some(Declaration::Value(it)) = new_member(name) =>
            {
                (it, rest)
            }
            (None | Some(Declaration::Extension { .. }), _) => return vec![trail.clone()],
            (Some(Declaration::Type { .. }), []) if new_member(member).is_some() => {
                return vec![trail.clone()];
            }
            (Some(Declaration::Type { bases }), rest) => {
                (bases, rest.strip_prefix(&[Step::Base]).unwrap_or(rest))
            }
            (Some(Declaration::Value(trails)), rest) => (trails, rest),
        };
        let longer = rest
            .iter()
            .fold(start.clone(), |trails, step| trails.then(step.clone()));
        if longer.is_unknown() || rounds == 0 {
            return vec![Trail::default()];
        }
        longer
            .0
            .iter()
            .flat_map(|trail| self.without_new_names(old, trail, member, rounds - 1))
            .collect()
    }
}

//! Tells which calls break when only some of the definitions of one name change.

use std::collections::BTreeSet;
use std::fmt;

use presence_proto::footprint::{Definition, Fact};
use presence_proto::text::Name;
use tree_sitter::Node;

use super::access_path::AccessPaths;
use super::notes::Note;
use super::outline::{Outline, word};
use super::signature::Signature;

/// Calls with up to this many arguments for a variadic parameter are told apart.
const MAX_VARIADIC_ARGUMENTS: usize = 4;
/// A parameter of this type takes any argument.
const ANY_TYPE: &str = "object";

/// The type of each argument of a call, where it is known. It is written `int,_,String`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arguments(Vec<Option<Name>>);

impl Arguments {
    pub fn of(values: impl Iterator<Item = AccessPaths>) -> Self {
        Self(values.map(|value| value.type_name()).collect())
    }

    pub fn parse(text: &str) -> Self {
        let type_name = |word: &str| match word {
            "_" => None,
            name => Some(name.into()),
        };
        Self(text.split_terminator(',').map(type_name).collect())
    }

    /// Whether `call` has as many arguments, and each type that is given here.
    pub fn describes(&self, call: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&call.0);
        self.0.len() == call.0.len() && pairs.all(|(ours, its)| ours.is_none() || ours == its)
    }
}

impl fmt::Display for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.0.iter().map(|name| name.as_deref().unwrap_or("_"));
        f.write_str(&names.collect::<Vec<_>>().join(","))
    }
}

/// The name of a parameter's type, as [`Arguments`] would give it.
pub fn type_name(written: Node, source: &[u8]) -> Name {
    let name = word(written, source);
    if source[written.byte_range()].ends_with(b"]") {
        return format!("{name}[]").into();
    }
    name
}

/// Says which uses break when the overloads `was` become `now`. There are no notes if all uses do,
/// and the answer is `None` if none does.
pub fn notes(definition: &Definition, was: &[Signature], now: &[Signature]) -> Option<Vec<Note>> {
    let (kept, lost): (Vec<_>, Vec<_>) = was
        .iter()
        .partition(|was| now.iter().any(|now| now.accepts_uses_of(was)));
    if kept.is_empty() {
        return Some(Vec::new());
    }
    if definition.owner.is_none() && definition.constructs().is_none() {
        let note = |signature: &Signature| Note::LostArity {
            name: definition.name.clone(),
            count: signature.arity,
        };
        return Some(lost.into_iter().map(note).collect());
    }
    let mut calls = BTreeSet::new();
    for signature in lost {
        if !signature.is_callable() {
            calls.insert(None);
        }
        for count in 0..=signature.parameter_count() + MAX_VARIADIC_ARGUMENTS {
            let Some(types) = signature.types_for(count) else {
                continue;
            };
            let rivals = kept.iter().filter_map(|kept| kept.types_for(count));
            if let Some(arguments) = telling_apart(&types, &rivals.collect::<Vec<_>>()) {
                calls.insert(Some(arguments));
            }
        }
    }
    if calls.is_empty() {
        return None;
    }
    let note = |arguments| Note::LostCall {
        definition: definition.clone(),
        arguments,
    };
    Some(calls.into_iter().map(note).collect())
}

/// The definitions of which only some overloads are hidden, each with the calls that choose those.
pub fn hidden(old: &Outline, new: &Outline) -> Vec<(Fact, Vec<Note>)> {
    let mut hidden = Vec::new();
    for (definition, now) in &new.items.reaches {
        let Some(was) = old.items.reaches.get(definition) else {
            continue;
        };
        let widest = was.iter().max();
        let narrower = now.iter().filter(|reach| Some(*reach) < widest);
        let Some(&reach) = narrower
            .max()
            .filter(|_| now.len() == was.len() && now.iter().max() == widest)
        else {
            continue;
        };
        let [open_before, open_now] = [old, new].map(|outline| {
            let all = outline.items.reaches[definition]
                .iter()
                .zip(&outline.definitions[definition]);
            let open = all.filter(|(reach, _)| Some(*reach) == widest);
            Vec::from_iter(open.map(|(_, signature)| signature.clone()))
        });
        if open_now.len() < open_before.len()
            && let Some(lost) = notes(definition, &open_before, &open_now)
        {
            let definition = definition.clone();
            hidden.push((Fact::Hides { definition, reach }, lost));
        }
    }
    hidden
}

/// Keeps those of `types` in which a rival differs. Returns `None` if a rival takes them all.
fn telling_apart(types: &[&Name], rivals: &[Vec<&Name>]) -> Option<Arguments> {
    let takes = |(parameter, argument): (&&Name, &&Name)| {
        parameter == argument || parameter.eq_ignore_ascii_case(ANY_TYPE)
    };
    if rivals
        .iter()
        .any(|rival| rival.iter().zip(types).all(takes))
    {
        return None;
    }
    let telling = types.iter().enumerate().map(|(index, name)| {
        if rivals.iter().all(|rival| rival[index] == *name) {
            return None;
        }
        Some((*name).clone())
    });
    Some(Arguments(telling.collect()))
}

//! The part of a definition that its users depend on.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use presence_proto::text::Name;
use tree_sitter::Node;

use super::captures::Captures;
use super::expressions::children;
use super::outline::word;
use super::overloads::type_name;
use super::rules::Rules;

#[derive(Clone, Debug, Default, Hash)]
pub struct Signature {
    /// The hashed tokens of everything but the parameters, such as the result type.
    shape: Vec<u64>,
    /// The hashed words that change how it is called, such as `async`.
    manner: Vec<u64>,
    parameters: Vec<Parameter>,
    /// It has a parameter list, which a field of the same name lacks.
    is_callable: bool,
    /// If no result is written, that does not mean that there is none.
    infers_result: bool,
    /// The number of a type's parameters, where that tells it from others of its name.
    pub arity: usize,
}

#[derive(Clone, Debug, Hash)]
struct Parameter {
    /// The tokens of its type, if one is written.
    kind: Option<Vec<u64>>,
    /// The name of that type, in a language in which it chooses among overloads.
    type_name: Name,
    /// The name by which callers may pass it.
    keyword: Option<Name>,
    is_optional: bool,
    is_variadic: bool,
}

impl Signature {
    /// The signature of a function without parameters or result.
    pub fn callable() -> Self {
        Self {
            is_callable: true,
            ..Self::default()
        }
    }

    pub fn add_manner(&mut self, node: Node, source: &[u8]) {
        self.manner.push(hash(&source[node.byte_range()]));
    }

    pub fn add_shape(&mut self, node: Node, captures: &Captures, source: &[u8]) {
        self.shape.extend(tokens(node, captures, source));
    }

    pub fn set_parameters(
        &mut self,
        list: Node,
        captures: &Captures,
        rules: &Rules,
        source: &[u8],
    ) {
        self.is_callable = true;
        self.infers_result = rules.inferred_results;
        self.parameters.clear();
        for node in children(list) {
            if captures.is(node, "implied") {
                continue;
            }
            let name = node
                .child_by_field_name("name")
                .or(node.named_child(0))
                .unwrap_or(node);
            let is_variadic = captures.is(node, "variadic");
            let type_node = match node.child_by_field_name("type") {
                None if node.kind() == "self_parameter" => Some(node),
                None if is_variadic && rules.types_first => Some(name),
                written => written,
            };
            let mut parameter = Parameter {
                kind: type_node.map(|node| tokens(node, captures, source)),
                type_name: Name::default(),
                keyword: None,
                is_optional: is_variadic || captures.is(node, "omissible"),
                is_variadic,
            };
            if rules.keyword_arguments {
                parameter.keyword = Some(word(name, source));
            }
            if let Some(written) = type_node.filter(|_| rules.overloads) {
                parameter.type_name = type_name(written, source);
            }
            // Go writes `a, b int` for two parameters.
            let count = node
                .children_by_field_name("name", &mut node.walk())
                .count()
                .max(1);
            self.parameters
                .extend(std::iter::repeat_n(parameter, count));
        }
    }

    pub fn is_callable(&self) -> bool {
        self.is_callable
    }

    pub fn parameter_count(&self) -> usize {
        self.parameters.len()
    }

    /// The type that each of `count` arguments must have, or `None` if no call can have that many.
    pub fn types_for(&self, count: usize) -> Option<Vec<&Name>> {
        let mut left_out = self.parameters.iter().skip(count);
        if !self.is_callable || left_out.any(|parameter| !parameter.is_optional) {
            return None;
        }
        let variadic = self.parameters.last().filter(|last| last.is_variadic);
        (0..count)
            .map(|index| Some(&self.parameters.get(index).or(variadic)?.type_name))
            .collect()
    }

    /// Whether what was written for `old` still works: nothing changed but for optional additions.
    pub fn accepts_uses_of(&self, old: &Self) -> bool {
        let Some((kept, added)) = self.parameters.split_at_checked(old.parameters.len()) else {
            return false;
        };
        // Annotating code that had no types describes it and does not change it.
        let has_types = old.parameters.iter().any(|it| it.kind.is_some());
        let is_undescribed = old.shape.is_empty() && (old.infers_result || !has_types);
        let accepts = |(new, old): (&Parameter, &Parameter)| {
            new.keyword == old.keyword
                && new
                    .kind
                    .as_ref()
                    .zip(old.kind.as_ref())
                    .is_none_or(|(new, old)| admits(new, old))
                && (new.is_optional || !old.is_optional)
        };
        (is_same_type(&self.shape, &old.shape) || is_undescribed)
            && self.manner == old.manner
            && self.arity == old.arity
            && kept.iter().zip(&old.parameters).all(accepts)
            && added.iter().all(|parameter| parameter.is_optional)
    }

    /// Whether a method that was written for `old` still fits, if it may leave out parameters.
    pub fn starts_like(&self, old: &Self) -> bool {
        let mut start = self.clone();
        start.parameters.truncate(old.parameters.len());
        start.accepts_uses_of(old)
    }

    /// The names that parameters of `old` have lost, if calls that pass them by position still work.
    pub fn lost_keywords(&self, old: &Self) -> Option<Vec<Name>> {
        let mut unrenamed = self.clone();
        let mut lost = Vec::new();
        for (new, old) in unrenamed.parameters.iter_mut().zip(&old.parameters) {
            // A name that has only moved is not lost. It changes what a position means, so it
            // breaks calls by position too.
            if self.parameters.iter().all(|new| new.keyword != old.keyword) {
                new.keyword.clone_from(&old.keyword);
                lost.extend(old.keyword.clone());
            }
        }
        if !unrenamed.accepts_uses_of(old) {
            return None;
        }
        Some(lost)
    }

    /// The tokens of `old` that were swapped for others, if nothing else changed.
    pub fn swapped_tokens(&self, old: &Self) -> Option<Vec<u64>> {
        let new = self.tokens();
        let old = old.tokens();
        if new.len() != old.len() {
            return None;
        }
        let swapped = old
            .iter()
            .zip(&new)
            .filter(|(old, new)| old != new)
            .map(|(old, _)| *old);
        let swapped: Vec<_> = swapped.collect();
        if swapped.is_empty() {
            return None;
        }
        Some(swapped)
    }

    fn tokens(&self) -> Vec<u64> {
        let parameters = self.parameters.iter().flat_map(|parameter| {
            let keyword = parameter
                .keyword
                .as_ref()
                .map(|keyword| hash(keyword.as_bytes()));
            parameter.kind.iter().flatten().copied().chain(keyword)
        });
        self.shape.iter().copied().chain(parameters).collect()
    }
}

fn is_same_type(one: &[u64], other: &[u64]) -> bool {
    admits(one, other) && admits(other, one)
}

/// Whether the type `new` takes every value of `old`: it is the same, or a union with all its tokens.
/// The order and the spelling of a union mean nothing.
fn admits(new: &[u64], old: &[u64]) -> bool {
    if new == old {
        return true;
    }
    // A qualifier that comes or goes follows an import. One that is swapped names another type.
    let qualifiers = |tokens: &[u64]| tokens.iter().filter(|it| is_dot(**it)).count();
    let is_requalified = qualifiers(new) != qualifiers(old);
    let new = plainly_spelled(new, is_requalified);
    let old = plainly_spelled(old, is_requalified);
    if new == old {
        return true;
    }
    let [bar, open, close, union, optional] = ["|", "[", "]", "Union", "Optional"].map(token);
    // The tokens run from the last to the first.
    let is_spelled_out = |pair: &[u64]| pair == [open, union] || pair == [open, optional];
    if !new.contains(&bar) && !new.windows(2).any(is_spelled_out) {
        return false;
    }
    let members = |tokens: &[u64]| {
        let mut members = BTreeSet::from_iter(tokens.iter().copied());
        if members.remove(&optional) {
            members.insert(token("None"));
        }
        members.retain(|member| ![bar, open, close, union].contains(member));
        members
    };
    members(&new).is_superset(&members(&old))
}

/// Leaves out the quotes of a forward reference, and reads Python's `List` as `list`.
fn plainly_spelled(tokens: &[u64], drops_qualifiers: bool) -> Vec<u64> {
    let quotes = ["'", "\""].map(token);
    let aliases = ["Dict", "FrozenSet", "List", "Set", "Tuple", "Type"];
    let mut plain = Vec::new();
    let mut rest = tokens.iter().copied().filter(|it| !quotes.contains(it));
    while let Some(next) = rest.next() {
        if drops_qualifiers && is_dot(next) {
            rest.next();
            continue;
        }
        let alias = aliases.iter().find(|alias| token(alias) == next);
        plain.push(alias.map_or(next, |alias| token(&alias.to_lowercase())));
    }
    plain
}

fn is_dot(hashed: u64) -> bool {
    hashed == token(".") || hashed == token("::")
}

fn token(text: &str) -> u64 {
    hash(text.as_bytes())
}

pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// A hash for each token, in a fixed order, without comments and separators.
fn tokens(node: Node, captures: &Captures, source: &[u8]) -> Vec<u64> {
    let mut pending = vec![node];
    let mut tokens = Vec::new();
    while let Some(node) = pending.pop() {
        if node.is_extra() || matches!(node.kind(), "," | ";") {
            continue;
        }
        if node.child_count() == 0 && !captures.is(node, "unshaped") {
            tokens.push(hash(&source[node.byte_range()]));
        }
        pending.extend(node.children(&mut node.walk()));
    }
    tokens
}

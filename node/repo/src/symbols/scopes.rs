//! What the variables of one file stand for, at each place.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use presence_proto::footprint::Language;
use presence_proto::text::Name;
use tree_sitter::Node;

use super::captures::{Captures, Mention, Parts};
use super::expressions::children;
use super::outline::word;
use super::trail::{Step, Trails};

/// The words for the type that a method belongs to, or its value.
const OWN_NAMES: [&str; 4] = ["self", "this", "cls", "Self"];
/// Bounds the stack, whatever the source.
const MAX_PATTERN_DEPTH: u8 = 8;
/// Where a variable that is not local stops being visible.
const TO_THE_END: usize = usize::MAX;

pub struct Scopes<'a> {
    pub source: &'a [u8],
    pub language: Language,
    /// Each imported name with its module, unless it is one.
    imports: HashMap<Name, Option<Name>>,
    /// In the order of the source, each with where it is visible.
    variables: HashMap<Name, Vec<(Range<usize>, Trails)>>,
    /// Where the names of local variables are bound.
    bound: HashSet<usize>,
    /// The bodies of classes and their like, in order.
    types: Vec<(Range<usize>, Name)>,
}

impl<'a> Scopes<'a> {
    pub fn read(captures: &Captures, language: Language, source: &'a [u8]) -> Self {
        let imports = captures
            .mentions
            .values()
            .filter_map(|(node, mention)| match mention {
                Mention::Import { from } => {
                    Some((word(*node, source), from.map(|from| word(from, source))))
                }
                _ => None,
            });
        let imports = imports.collect();
        let types = captures.with("self").filter_map(|(name, parts)| {
            Some((parts.get("within")?.byte_range(), word(name, source)))
        });
        let mut scopes = Self {
            source,
            language,
            imports,
            variables: HashMap::new(),
            bound: HashSet::new(),
            types: types.collect(),
        };
        scopes.types.sort_by_key(|(range, _)| range.start);

        let mut blocks: Vec<_> = captures
            .with("scope")
            .map(|(node, _)| node.byte_range())
            .collect();
        blocks.extend(captures.functions.iter().cloned());
        blocks.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        let end_of_block = |at: usize| {
            let begun = &blocks[..blocks.partition_point(|range| range.start <= at)];
            begun
                .iter()
                .rfind(|range| range.contains(&at))
                .map_or(TO_THE_END, |range| range.end)
        };
        let mut bindings: Vec<_> = captures
            .with("binds")
            .map(|(node, parts)| (node, Some(parts)))
            .collect();
        let patterns: BTreeMap<_, _> = bindings
            .iter()
            .map(|(it, _)| (it.start_byte(), it.end_byte()))
            .collect();
        let others = captures.variables.iter().filter(|node| {
            patterns
                .range(..=node.start_byte())
                .next_back()
                .is_none_or(|(_, end)| *end < node.end_byte())
        });
        bindings.extend(others.map(|node| (*node, None)));
        // In `let x = x.next()`, the new `x` begins after its value.
        let start = |(pattern, parts): &(Node, Option<&Parts>)| match parts {
            Some(parts) if let Some(within) = parts.get("within") => within.start_byte(),
            Some(parts) => parts.end(),
            None => pattern.start_byte(),
        };
        bindings.sort_by_key(start);
        for binding @ (pattern, parts) in &bindings {
            let within = parts.and_then(|parts| parts.get("within"));
            let end = within.map_or_else(
                || end_of_block(pattern.start_byte()),
                |within| within.end_byte(),
            );
            let visible = start(binding)..end;
            match parts {
                Some(parts) if pattern.kind() == "expression_list" => {
                    scopes.bind_list(*pattern, parts, &visible)
                }
                _ => {
                    let trails = parts
                        .map(|parts| scopes.described(parts))
                        .unwrap_or_default();
                    scopes.bind(*pattern, trails, &visible, 0);
                }
            }
        }
        scopes
    }

    /// What the captures `@typed`, `@value` or `@each` tell.
    pub fn described(&self, parts: &Parts) -> Trails {
        match (parts.get("typed"), parts.get("value"), parts.get("each")) {
            (Some(written), ..) => self.written_type(written),
            (_, Some(value), _) => self.value(value),
            (.., Some(container)) => self.value(container).then(Step::Element),
            _ => Trails::default(),
        }
    }

    pub fn lookup(&self, node: Node) -> Trails {
        let name = word(node, self.source);
        let bindings = self.variables.get(&name).into_iter().flatten().rev();
        let mut visible = bindings
            .filter(|(range, _)| range.contains(&node.start_byte()))
            .peekable();
        match visible.peek() {
            // An assignment makes no new variable in Python, so what was known before still holds.
            Some(_) if self.language == Language::Python => {
                visible.take(4).map(|(_, trails)| trails.clone()).collect()
            }
            Some((_, trails)) => trails.clone(),
            None if OWN_NAMES.contains(&name.as_str()) => self.own_type(node),
            None => match self.imports.get(&name) {
                Some(Some(module)) if !module.is_empty() => {
                    Trails::from_qualifier(module).member(&name)
                }
                Some(None) => Trails::from_qualifier(&name),
                _ => Trails::from_name(&name),
            },
        }
    }

    /// Whether the name at `node` is that of a local variable there.
    pub fn is_variable(&self, node: Node) -> bool {
        let mut bindings = self
            .variables
            .get(&word(node, self.source))
            .into_iter()
            .flatten();
        self.bound.contains(&node.start_byte())
            || bindings
                .any(|(range, _)| range.end != TO_THE_END && range.contains(&node.start_byte()))
    }

    pub fn owner(&self, node: Node) -> Option<&Name> {
        self.types
            .iter()
            .rfind(|(range, _)| range.contains(&node.start_byte()))
            .map(|(_, name)| name)
    }

    pub fn own_type(&self, node: Node) -> Trails {
        self.owner(node)
            .map(|name| Trails::from_name(name))
            .unwrap_or_default()
    }

    /// Go's `a, b := x, y`, `a, err := f()` and `i, a := range x`.
    fn bind_list(&mut self, list: Node, parts: &Parts, visible: &Range<usize>) {
        let values = parts.get("value").map(children).unwrap_or_default();
        let known = |index: usize| match parts.get("each") {
            Some(_) => (index == 1).then(|| self.described(parts)),
            None => values.get(index).map(|value| self.value(*value)),
        };
        let all: Vec<_> = children(list).into_iter().zip((0..).map(known)).collect();
        for (name, trails) in all {
            self.bind(name, trails.unwrap_or_default(), visible, 0);
        }
    }

    fn bind(&mut self, pattern: Node, trails: Trails, visible: &Range<usize>, depth: u8) {
        let field = |name| pattern.child_by_field_name(name);
        let name = || {
            word(
                field("name").or(field("key")).unwrap_or(pattern),
                self.source,
            )
        };
        let (inner, trails) = match pattern.kind() {
            _ if depth > MAX_PATTERN_DEPTH => return,
            // A constant or a variant.
            "identifier"
                if self.language == Language::Rust && name().starts_with(char::is_uppercase) =>
            {
                return;
            }
            "identifier" | "type_identifier" | "this" => {
                return self.define(pattern, trails, visible);
            }
            "shorthand_property_identifier_pattern" | "field_pattern" | "pair_pattern" => {
                let trails = trails.member(&name());
                match field("pattern").or(field("value")) {
                    Some(inner) => (vec![inner], trails),
                    None => return self.define(field("name").unwrap_or(pattern), trails, visible),
                }
            }
            "tuple_struct_pattern" | "struct_pattern" => {
                let mut inner = children(pattern);
                let head = inner.remove(0);
                let trails = match word(head, self.source).as_str() {
                    "Some" | "Ok" => trails.then(Step::Element),
                    "Err" => Trails::default(),
                    variant if head.kind() == "identifier" => trails.member(variant),
                    _ => self.written_type(head),
                };
                (inner, trails)
            }
            "tuple_pattern" | "pattern_list" | "array_pattern" | "slice_pattern" => {
                (children(pattern), trails.then(Step::Element))
            }
            "match_pattern" => (pattern.named_child(0).into_iter().collect(), trails),
            "object_pattern" | "ref_pattern" | "mut_pattern" | "reference_pattern"
            | "or_pattern" | "as_pattern_target" | "captured_pattern" => {
                (children(pattern), trails)
            }
            _ => return,
        };
        inner
            .into_iter()
            .for_each(|inner| self.bind(inner, trails.clone(), visible, depth + 1));
    }

    fn define(&mut self, node: Node, trails: Trails, visible: &Range<usize>) {
        let name = word(node, self.source);
        self.bound
            .extend((visible.end != TO_THE_END).then_some(node.start_byte()));
        if !trails.is_unknown() || !OWN_NAMES.contains(&name.as_str()) {
            self.variables
                .entry(name)
                .or_default()
                .push((visible.clone(), trails));
        }
    }
}

//! Tracks which variables are visible at each place in a file, and what is known of their types.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use presence_proto::footprint::Language;
use presence_proto::text::Name;
use tree_sitter::Node;

use super::access_path::{AccessPaths, Step};
use super::captures::{Captures, Mention, Parts};
use super::expressions::children;
use super::grammar::Grammar;
use super::implicit::Members;
use super::outline::word;

/// The words for the type that a method belongs to, or its value.
pub const OWN_NAMES: [&str; 4] = ["self", "this", "cls", "Self"];
/// This limit on nesting keeps any source from overflowing the stack.
const MAX_PATTERN_DEPTH: u8 = 8;
/// Where a variable that is not local stops being visible.
const TO_THE_END: usize = usize::MAX;

pub struct Scopes<'a> {
    pub source: &'a [u8],
    pub grammar: &'static Grammar,
    pub captures: &'a Captures<'a>,
    pub members: Members,
    /// The members that a pattern takes from an object, each with the object's access paths.
    pub unpacked: Vec<(AccessPaths, Node<'a>)>,
    /// Each imported name with its module, or with `None` if the name is itself a module.
    imports: HashMap<Name, Option<Name>>,
    /// The bindings of each name in the order of the source, with the bytes in which each is
    /// visible.
    variables: HashMap<Name, Vec<(Range<usize>, AccessPaths)>>,
    /// The offsets at which local variables are bound.
    bound: HashSet<usize>,
    /// The bodies of classes, `impl` blocks and the like, in order, each with its type's name.
    types: Vec<(Range<usize>, Name)>,
}

impl<'a> Scopes<'a> {
    pub fn read(captures: &'a Captures, grammar: &'static Grammar, source: &'a [u8]) -> Self {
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
        let members = if grammar.rules.implicit_this {
            Members::read(captures, source)
        } else {
            Members::default()
        };
        let mut scopes = Self {
            source,
            grammar,
            captures,
            members,
            unpacked: Vec::new(),
            imports,
            variables: HashMap::new(),
            bound: HashSet::new(),
            types: types.collect(),
        };
        scopes.types.sort_by_key(|(range, _)| range.start);
        scopes.bind_variables(captures);
        scopes
    }

    fn bind_variables(&mut self, captures: &Captures<'a>) {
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
            .map(|(pattern, _)| (pattern.start_byte(), pattern.end_byte()))
            .collect();
        // A variable that is in no pattern is bound too, with nothing known of its type.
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
                    self.bind_list(*pattern, parts, &visible)
                }
                _ => {
                    let access_paths = parts.map(|parts| self.described(parts)).unwrap_or_default();
                    self.bind(*pattern, access_paths, &visible, 0);
                }
            }
        }
    }

    /// The access paths that a match's `@typed`, `@value`, `@each` or `@element` capture gives.
    pub fn described(&self, parts: &Parts) -> AccessPaths {
        match (parts.get("typed"), parts.get("value"), parts.get("each")) {
            (Some(written), ..) => self.written_type(written),
            (_, Some(value), _) => self.value(value),
            (.., Some(container)) => self.value(container).then(Step::Element),
            _ if let Some(element) = parts.get("element") => {
                self.written_type(element).then(Step::Container)
            }
            _ => AccessPaths::default(),
        }
    }

    /// The access paths of the name at `node`, which may be a variable, an import or a definition.
    pub fn lookup(&self, node: Node) -> AccessPaths {
        let name = word(node, self.source);
        let bindings = self.variables.get(&name).into_iter().flatten().rev();
        let mut visible = bindings
            .filter(|(range, _)| range.contains(&node.start_byte()))
            .peekable();
        match visible.peek() {
            // An assignment makes no new variable in Python, so what was known before still holds.
            Some(_) if self.grammar.language == Language::Python => visible
                .take(4)
                .map(|(_, access_paths)| access_paths.clone())
                .collect(),
            Some((_, access_paths)) => access_paths.clone(),
            None if OWN_NAMES.contains(&name.as_str()) => self.own_type(node),
            None => match self.imports.get(&name) {
                // A file may be named after the class in it.
                Some(Some(module))
                    if self.grammar.language == Language::TypeScript && !module.is_empty() =>
                {
                    AccessPaths::from_module(module).member(&name)
                }
                Some(Some(module)) if !module.is_empty() => {
                    AccessPaths::from_qualifier(module).member(&name)
                }
                Some(None) => AccessPaths::from_qualifier(&name),
                _ => AccessPaths::from_name(&name),
            },
        }
    }

    /// Whether the name at `node` is that of a local variable there.
    pub fn is_variable(&self, node: Node) -> bool {
        if self.captures.is(node, "method") {
            return false;
        }
        let mut bindings = self
            .variables
            .get(&word(node, self.source))
            .into_iter()
            .flatten();
        self.bound.contains(&node.start_byte())
            || bindings
                .any(|(range, _)| range.end != TO_THE_END && range.contains(&node.start_byte()))
    }

    pub fn is_imported(&self, node: Node) -> bool {
        self.imports.contains_key(&word(node, self.source))
    }

    /// The names of the types whose bodies contain `node`, the innermost first.
    pub fn owners(&self, node: Node) -> impl Iterator<Item = &Name> {
        let offset = node.start_byte();
        let types = self.types.iter().rev();
        types
            .filter(move |(range, _)| range.contains(&offset))
            .map(|(_, name)| name)
    }

    /// The name of the innermost type whose body contains `node`.
    pub fn owner(&self, node: Node) -> Option<&Name> {
        self.owners(node).next()
    }

    pub fn own_type(&self, node: Node) -> AccessPaths {
        self.owner(node)
            .map(|name| AccessPaths::from_name(name))
            .unwrap_or_default()
    }

    /// Binds the names in Go's `a, b := x, y`, `a, err := f()` and `i, a := range x`.
    fn bind_list(&mut self, list: Node<'a>, parts: &Parts, visible: &Range<usize>) {
        let values = parts.get("value").map(children).unwrap_or_default();
        let known = |index: usize| match parts.get("each") {
            Some(_) if index == 1 => Some(self.described(parts)),
            Some(_) => None,
            None => values.get(index).map(|value| self.value(*value)),
        };
        let all: Vec<_> = children(list).into_iter().zip((0..).map(known)).collect();
        for (name, access_paths) in all {
            self.bind(name, access_paths.unwrap_or_default(), visible, 0);
        }
    }

    fn bind(
        &mut self,
        pattern: Node<'a>,
        access_paths: AccessPaths,
        visible: &Range<usize>,
        depth: u8,
    ) {
        let field = |name| pattern.child_by_field_name(name);
        let name = || {
            word(
                field("name").or(field("key")).unwrap_or(pattern),
                self.source,
            )
        };
        let (inner, access_paths) = match pattern.kind() {
            _ if depth > MAX_PATTERN_DEPTH => return,
            // A capitalised name in a pattern is a constant or a variant, and binds nothing.
            "identifier"
                if self.grammar.language == Language::Rust
                    && name().starts_with(char::is_uppercase) =>
            {
                return;
            }
            "shorthand_property_identifier_pattern" | "field_pattern" | "pair_pattern" => {
                let key = field("key").unwrap_or(pattern);
                if key.kind().contains("property_identifier") && !access_paths.is_unknown() {
                    self.unpacked.push((access_paths.clone(), key));
                }
                let access_paths = access_paths.member(&name());
                match field("pattern").or(field("value")) {
                    Some(inner) => (vec![inner], access_paths),
                    None => {
                        return self.define(
                            field("name").unwrap_or(pattern),
                            access_paths,
                            visible,
                        );
                    }
                }
            }
            "tuple_struct_pattern" | "struct_pattern" => {
                let mut inner = children(pattern);
                let head = inner.remove(0);
                let access_paths = match word(head, self.source).as_str() {
                    "Some" | "Ok" => access_paths.then(Step::Element),
                    "Err" => AccessPaths::default(),
                    variant if head.kind() == "identifier" => access_paths.member(variant),
                    _ => self.written_type(head),
                };
                (inner, access_paths)
            }
            "tuple_pattern" | "pattern_list" | "array_pattern" | "slice_pattern" => {
                (children(pattern), access_paths.then(Step::Element))
            }
            "match_pattern" => (pattern.named_child(0).into_iter().collect(), access_paths),
            "object_pattern" | "ref_pattern" | "mut_pattern" | "reference_pattern"
            | "or_pattern" | "as_pattern_target" | "captured_pattern" => {
                (children(pattern), access_paths)
            }
            _ if pattern.child_count() == 0 || pattern.kind() == "identifier" => {
                return self.define(pattern, access_paths, visible);
            }
            _ => return,
        };
        for inner in inner {
            self.bind(inner, access_paths.clone(), visible, depth + 1);
        }
    }

    fn define(&mut self, node: Node, access_paths: AccessPaths, visible: &Range<usize>) {
        let name = word(node, self.source);
        if visible.end != TO_THE_END {
            self.bound.insert(node.start_byte());
        }
        if !access_paths.is_unknown() || !OWN_NAMES.contains(&name.as_str()) {
            self.variables
                .entry(name)
                .or_default()
                .push((visible.clone(), access_paths));
        }
    }
}

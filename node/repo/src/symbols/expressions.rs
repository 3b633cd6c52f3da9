//! Turns an expression or a written type into access paths, in all four languages.

use presence_proto::footprint::Language;
use tree_sitter::Node;

use super::access_path::{AccessPaths, Step};
use super::outline::word;
use super::scopes::Scopes;

/// This limit on nesting keeps any source from overflowing the stack.
const MAX_DEPTH: u8 = 24;
/// These wrappers have the members of their type parameter, as `Box<T>` has those of `T`.
const TRANSPARENT_TYPES: &str = "Box Rc Arc Cow Pin Ref RefMut MutexGuard Optional Union Type type Final \
    ClassVar Annotated Promise Readonly Partial Required NonNullable Omit Pick";
/// Types that say nothing about a value.
const VAGUE_TYPES: &str = "Any any unknown object Literal Callable None _";
/// Functions whose result has the elements of their first argument.
const KEEPING_FUNCTIONS: &str = "enumerate reversed sorted list tuple set iter append";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.is_extra())
        .collect()
}

impl Scopes<'_> {
    pub fn value(&self, node: Node) -> AccessPaths {
        self.value_at(Some(node), 0)
    }

    pub fn written_type(&self, node: Node) -> AccessPaths {
        self.type_at(Some(node), 0)
    }

    fn value_at(&self, node: Option<Node>, depth: u8) -> AccessPaths {
        if depth >= MAX_DEPTH {
            return AccessPaths::default();
        }
        let Some(node) = node else {
            return AccessPaths::default();
        };
        let value = |node| self.value_at(node, depth + 1);
        let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
        let last = || children(node).pop();
        match node.kind() {
            // The arguments of Rust's macros are only a row of tokens.
            "token_tree" => {
                let callee = node
                    .prev_sibling()
                    .filter(|before| before.kind() == "identifier");
                value(callee).then(Step::Call)
            }
            "identifier"
                if self.language == Language::Rust
                    && let Some(sign) = node
                        .prev_sibling()
                        .filter(|before| matches!(before.kind(), "." | "::")) =>
            {
                value(sign.prev_sibling()).member(&word(node, self.source))
            }
            "identifier" | "self" | "this" => self.lookup(node),
            "super" => self.own_type(node).then(Step::Base),
            "attribute" | "member_expression" | "field_expression" | "selector_expression" => {
                let on = value(field(&["object", "value", "operand"]));
                match field(&["attribute", "property", "field"]) {
                    Some(name) if name.kind() != "integer_literal" => {
                        on.member(&word(name, self.source))
                    }
                    // A numbered field belongs to a newtype or a tuple.
                    _ => on.then(Step::Element),
                }
            }
            "call" | "call_expression" => self.result_of_call(node, depth + 1),
            "subscript" | "subscript_expression" | "index_expression" | "try_expression" => {
                let is_slice = |index: Node| matches!(index.kind(), "slice" | "range_expression");
                let on = value(node.named_child(0));
                if last().is_some_and(is_slice) {
                    on
                } else {
                    on.then(Step::Element)
                }
            }
            "new_expression" => value(field(&["constructor"])),
            "scoped_identifier" => self.type_at(Some(node), depth + 1),
            "struct_expression"
            | "composite_literal"
            | "type_assertion_expression"
            | "type_cast_expression"
            | "type_conversion_expression" => self.type_at(field(&["name", "type"]), depth + 1),
            "as_expression" => self.type_at(last(), depth + 1),
            "generic_function" | "slice_expression" | "non_null_expression" | "expression_list" => {
                value(node.named_child(0))
            }
            "parenthesized_expression"
            | "reference_expression"
            | "unary_expression"
            | "await"
            | "await_expression"
            | "unsafe_block"
            | "block"
            | "named_expression" => value(last()),
            "boolean_operator"
            | "binary_expression"
            | "conditional_expression"
            | "ternary_expression" => {
                let mut parts = children(node);
                let operator = field(&["operator"]).map(|operator| operator.kind());
                // The value may be that of any operand but a condition.
                match (node.kind(), operator) {
                    ("ternary_expression", _) if parts.len() == 3 => {
                        parts.remove(0);
                    }
                    ("conditional_expression", _) if parts.len() == 3 => {
                        parts.remove(1);
                    }
                    (_, Some("or" | "||" | "??")) => {}
                    _ => parts.clear(),
                }
                parts.into_iter().map(|part| value(Some(part))).collect()
            }
            "string" | "template_string" | "string_literal" | "regex" => {
                AccessPaths::from_name("str")
            }
            _ => AccessPaths::default(),
        }
    }

    fn result_of_call(&self, call: Node, depth: u8) -> AccessPaths {
        let Some(callee) = call.child_by_field_name("function") else {
            return AccessPaths::default();
        };
        let argument = call
            .child_by_field_name("arguments")
            .and_then(|list| list.named_child(0));
        let name = &self.source[callee.byte_range()];
        match (self.language, str::from_utf8(name).unwrap_or_default()) {
            (Language::Python, "super") => self.own_type(call).then(Step::Base),
            (Language::Python, "cast" | "t.cast" | "typing.cast")
            | (Language::Go, "new" | "make") => self.type_at(argument, depth),
            (Language::Rust, "Some" | "Ok") => self.value_at(argument, depth).then(Step::Container),
            (Language::Rust, "Box::new" | "Rc::new" | "Arc::new") => self.value_at(argument, depth),
            (Language::Python | Language::Go, name) if is_among(KEEPING_FUNCTIONS, name) => {
                self.value_at(argument, depth)
            }
            _ => self.value_at(Some(callee), depth).then(Step::Call),
        }
    }

    fn type_at(&self, node: Option<Node>, depth: u8) -> AccessPaths {
        if depth >= MAX_DEPTH {
            return AccessPaths::default();
        }
        let Some(node) = node else {
            return AccessPaths::default();
        };
        let written = |node| self.type_at(node, depth + 1);
        let all = |nodes: &[Node]| {
            nodes
                .iter()
                .map(|node| self.type_at(Some(*node), depth + 1))
                .collect()
        };
        let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
        let is_vague = |name: Node| is_among(VAGUE_TYPES, &word(name, self.source));
        match node.kind() {
            "identifier" | "type_identifier" | "package_identifier" | "primitive_type"
            | "predefined_type"
                if !is_vague(node) =>
            {
                self.lookup(node)
            }
            "this_type" => self.own_type(node),
            "scoped_identifier"
            | "scoped_type_identifier"
            | "qualified_type"
            | "nested_type_identifier"
            | "attribute"
            | "member_expression"
            | "selector_expression" => match children(node)[..] {
                [module, name] if !is_vague(name) => {
                    let qualifier = word(module, self.source);
                    let is_module = self.language == Language::Rust
                        && qualifier.starts_with(char::is_lowercase);
                    let start = if is_module {
                        AccessPaths::from_qualifier(&qualifier)
                    } else {
                        written(Some(module))
                    };
                    start.member(&word(name, self.source))
                }
                _ => AccessPaths::default(),
            },
            "generic_type" | "generic_type_with_turbofish" | "subscript" => {
                let parts = children(node);
                let Some((&head, rest)) = parts.split_first() else {
                    return AccessPaths::default();
                };
                if is_vague(head) {
                    return AccessPaths::default();
                }
                // Python's parameters follow the head, and the other grammars put them in a list.
                let mut parameters = match parts.last() {
                    Some(list) if node.kind() != "subscript" => children(*list),
                    _ => rest.to_vec(),
                };
                let name = word(head, self.source);
                if is_among("Result Annotated Omit Pick", &name) {
                    parameters.truncate(1);
                }
                let inner: AccessPaths = all(&parameters);
                if is_among(TRANSPARENT_TYPES, &name) {
                    return inner;
                }
                [written(Some(head)), inner.then(Step::Container)]
                    .into_iter()
                    .collect()
            }
            "slice_type" | "array_type" | "map_type" | "channel_type" => {
                written(field(&["element", "value"]).or(node.named_child(0))).then(Step::Container)
            }
            "object_type" => written(
                node.named_child(0)
                    .filter(|first| first.kind() == "index_signature"),
            ),
            "index_signature" => written(field(&["type"])).then(Step::Container),
            "tuple_type" => AccessPaths::then(all(&children(node)), Step::Container),
            "reference_type" | "parameter_declaration" | "unary_expression" => {
                written(children(node).pop())
            }
            // Of a Go function's results, only the first one matters.
            "parameter_list" => written(node.named_child(0)),
            "type"
            | "type_annotation"
            | "type_elem"
            | "pointer_type"
            | "union_type"
            | "intersection_type"
            | "binary_operator"
            | "parenthesized_type"
            | "parenthesized_expression"
            | "readonly_type"
            | "dynamic_type"
            | "abstract_type"
            | "bounded_type"
            | "trait_bounds"
            | "constraint"
            | "ordered_field_declaration_list"
            | "tuple" => all(&children(node)),
            // A quoted class name is a forward reference. No other string may be read, since access
            // paths are sent to peers.
            "string" if self.language == Language::Python => match children(node)[..] {
                [_, name, _] if is_class_name(&self.source[name.byte_range()]) => self.lookup(name),
                _ => AccessPaths::default(),
            },
            _ => AccessPaths::default(),
        }
    }
}

fn is_class_name(text: &[u8]) -> bool {
    text.first().is_some_and(u8::is_ascii_uppercase) && text.iter().all(u8::is_ascii_alphanumeric)
}

//! The trails of expressions and of written types, in all four grammars.

use presence_proto::footprint::Language;
use tree_sitter::Node;

use super::outline::word;
use super::scopes::Scopes;
use super::trail::{Step, Trails};

/// Bounds the stack, whatever the source.
const MAX_DEPTH: u8 = 24;
/// Types through which the members of their parameter are reached.
const TRANSPARENT_TYPES: &str = "Box Rc Arc Cow Pin Ref RefMut MutexGuard Optional Union Type type Final \
    ClassVar Annotated Promise Readonly Partial Required NonNullable Omit Pick";
/// Types that say nothing about a value.
const OPEN_TYPES: &str = "Any any unknown object Literal Callable None _";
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
    pub fn value(&self, node: Node) -> Trails {
        self.value_at(Some(node), 0)
    }

    pub fn written_type(&self, node: Node) -> Trails {
        self.type_at(Some(node), 0)
    }

    fn value_at(&self, node: Option<Node>, depth: u8) -> Trails {
        let Some(node) = node.filter(|_| depth < MAX_DEPTH) else {
            return Trails::default();
        };
        let value = |node| self.value_at(node, depth + 1);
        let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
        let last = || children(node).pop();
        match node.kind() {
            // The arguments of Rust's macros are only a row of tokens.
            "token_tree" => {
                value(node.prev_sibling().filter(|it| it.kind() == "identifier")).then(Step::Call)
            }
            "identifier"
                if self.language == Language::Rust
                    && let Some(sign) = node
                        .prev_sibling()
                        .filter(|it| matches!(it.kind(), "." | "::")) =>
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
                    // A newtype, or a tuple.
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
                match (node.kind(), operator) {
                    ("ternary_expression", _) if parts.len() == 3 => _ = parts.remove(0),
                    ("conditional_expression", _) if parts.len() == 3 => _ = parts.remove(1),
                    (_, Some("or" | "||" | "??")) => {}
                    _ => parts.clear(),
                }
                parts.into_iter().map(|part| value(Some(part))).collect()
            }
            "string" | "template_string" | "string_literal" | "regex" => Trails::from_name("str"),
            _ => Trails::default(),
        }
    }

    fn result_of_call(&self, call: Node, depth: u8) -> Trails {
        let Some(callee) = call.child_by_field_name("function") else {
            return Trails::default();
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

    fn type_at(&self, node: Option<Node>, depth: u8) -> Trails {
        let Some(node) = node.filter(|_| depth < MAX_DEPTH) else {
            return Trails::default();
        };
        let written = |node| self.type_at(node, depth + 1);
        let all = |nodes: &[Node]| {
            nodes
                .iter()
                .map(|node| self.type_at(Some(*node), depth + 1))
                .collect()
        };
        let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
        let is_open = |name: Node| is_among(OPEN_TYPES, &word(name, self.source));
        match node.kind() {
            "identifier" | "type_identifier" | "package_identifier" | "primitive_type"
            | "predefined_type"
                if !is_open(node) =>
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
                [module, name] if !is_open(name) => {
                    let qualifier = word(module, self.source);
                    let is_module = self.language == Language::Rust
                        && qualifier.starts_with(char::is_lowercase);
                    let start = if is_module {
                        Trails::from_qualifier(&qualifier)
                    } else {
                        written(Some(module))
                    };
                    start.member(&word(name, self.source))
                }
                _ => Trails::default(),
            },
            "generic_type" | "generic_type_with_turbofish" | "subscript" => {
                let parts = children(node);
                let Some((&head, mut parameters)) =
                    parts.split_first().filter(|it| !is_open(*it.0))
                else {
                    return Trails::default();
                };
                let listed = parts
                    .last()
                    .filter(|_| node.kind() != "subscript")
                    .map(|list| children(*list));
                parameters = listed.as_deref().unwrap_or(parameters);
                let name = word(head, self.source);
                if is_among("Result Annotated Omit Pick", &name) {
                    parameters = &parameters[..parameters.len().min(1)];
                }
                let inner: Trails = all(parameters);
                match is_among(TRANSPARENT_TYPES, &name) {
                    true => inner,
                    false => [written(Some(head)), inner.then(Step::Container)]
                        .into_iter()
                        .collect(),
                }
            }
            "slice_type" | "array_type" | "map_type" | "channel_type" => {
                written(field(&["element", "value"]).or(node.named_child(0))).then(Step::Container)
            }
            "object_type" => written(
                node.named_child(0)
                    .filter(|first| first.kind() == "index_signature"),
            ),
            "index_signature" => written(field(&["type"])).then(Step::Container),
            "tuple_type" => Trails::then(all(&children(node)), Step::Container),
            "reference_type" | "parameter_declaration" | "unary_expression" => {
                written(children(node).pop())
            }
            // Go's results: the first is the one that matters.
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
            // A forward reference. Any other text must stay where it is.
            "string" if self.language == Language::Python => match children(node)[..] {
                [_, name, _] if is_class_name(&self.source[name.byte_range()]) => self.lookup(name),
                _ => Trails::default(),
            },
            _ => Trails::default(),
        }
    }
}

fn is_class_name(text: &[u8]) -> bool {
    text.first().is_some_and(u8::is_ascii_uppercase) && text.iter().all(u8::is_ascii_alphanumeric)
}

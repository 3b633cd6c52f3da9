//! Turns an expression or a written type into access paths.
//!
//! A query captures each form that it knows as `@expression` or `@written`, and says in the same
//! match what the form stands for. Of several patterns that match one node, the last one counts. An
//! identifier needs no pattern.
//!
//! | Capture | The node stands for |
//! |---|---|
//! | `@value`, `@typed` | This expression, or this written type |
//! | `@called`, `@each` | The result of calling this expression, or one of its elements |
//! | `@wrapped`, `@element` | A container of this expression, or of this written type |
//! | `@named` | The type that this text names |
//! | `@inherited` | What the type around it inherits from |
//! | `@receiver` and `@member` | That member of that expression |
//! | `@then` | The member by this name of any of the above, or of a `@module` |
//! | `(#set! type "NAME")` | A literal of that type |

use tree_sitter::Node;

use super::access_path::{AccessPaths, Step};
use super::captures::{Form, Parts, Position};
use super::outline::word;
use super::scopes::{OWN_NAMES, Scopes};

/// This limit on nesting keeps any source from overflowing the stack.
const MAX_DEPTH: u8 = 24;

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.is_extra())
        .collect()
}

impl Scopes<'_> {
    pub fn value(&self, node: Node) -> AccessPaths {
        self.follow(node, Position::Value, 0)
    }

    pub fn written_type(&self, node: Node) -> AccessPaths {
        self.follow(node, Position::Type, 0)
    }

    fn follow(&self, node: Node, position: Position, depth: u8) -> AccessPaths {
        if depth >= MAX_DEPTH {
            return AccessPaths::default();
        }
        let Some(Form { pattern, matches }) = self.captures.form(node, position) else {
            let is_identifier = node.kind().ends_with("identifier") && node.child_count() == 0;
            if is_identifier || OWN_NAMES.contains(&node.kind()) {
                return self.named(node, position);
            }
            return AccessPaths::default();
        };
        if let Some(name) = self.grammar.property(*pattern, "type") {
            return AccessPaths::from_name(name);
        }
        let meanings = matches.iter().map(|parts| self.meaning(parts, depth + 1));
        meanings.collect()
    }

    fn named(&self, node: Node, position: Position) -> AccessPaths {
        match position {
            Position::Type if self.is_vague(node) => AccessPaths::default(),
            Position::Value if self.is_implicit(node) => self.implicit_member(node),
            _ => self.lookup(node),
        }
    }

    fn is_vague(&self, name: Node) -> bool {
        let vague_types = &self.grammar.rules.vague_types;
        vague_types.contains(&self.source[name.byte_range()])
    }

    fn meaning(&self, parts: &Parts, depth: u8) -> AccessPaths {
        let value = |node| self.follow(node, Position::Value, depth);
        let written = |node| self.follow(node, Position::Type, depth);
        let starts = parts.iter().map(|(role, node)| match role {
            "value" | "receiver" => value(node),
            "typed" => written(node),
            "called" => value(node).then(Step::Call),
            "each" => value(node).then(Step::Element),
            "wrapped" => value(node).then(Step::Container),
            "element" => written(node).then(Step::Container),
            "named" => self.named(node, Position::Type),
            "inherited" => self.own_type(node).then(Step::Base),
            "module" => match word(node, self.source) {
                name if name.starts_with(char::is_lowercase) => AccessPaths::from_qualifier(&name),
                _ => written(node),
            },
            _ => AccessPaths::default(),
        });
        let start: AccessPaths = starts.collect();
        match (parts.get("then"), parts.get("member")) {
            (Some(name), _) if self.is_vague(name) => AccessPaths::default(),
            (Some(name), _) | (_, Some(name)) => start.member(&word(name, self.source)),
            (None, None) => start,
        }
    }
}

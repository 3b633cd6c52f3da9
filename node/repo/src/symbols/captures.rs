//! Runs a language's tree-sitter query, and sorts the nodes that it captures. `grammar` lists the
//! names of the captures.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use tree_sitter::{Node, QueryCursor, QueryCursorOptions, StreamingIterator};

use super::budget::Budget;
use super::grammar::Grammar;
use super::items;

/// The captures of a query, by the offset of the name that they are about.
#[derive(Default)]
pub struct Captures<'tree> {
    pub definitions: BTreeMap<usize, Parts<'tree>>,
    pub mentions: BTreeMap<usize, (Node<'tree>, Mention<'tree>)>,
    /// The classes that are constructed or extended, each with the subclass's body if it is
    /// extended.
    pub constructed: BTreeMap<usize, Option<Range<usize>>>,
    pub variables: Vec<Node<'tree>>,
    pub functions: Vec<Range<usize>>,
    pub reexports: Vec<Node<'tree>>,
    /// The matches from which `items` are read.
    pub statements: Vec<Statement<'tree>>,
    /// The matches that give information about types, by the name of their main capture.
    facts: BTreeMap<&'static str, Vec<(Node<'tree>, Parts<'tree>)>>,
    /// The captures that only mark a node, each with the node's offset.
    marks: HashSet<(&'static str, usize)>,
    /// The forms of expressions and written types, by the id of their node.
    forms: HashMap<(usize, Position), Form<'tree>>,
}

/// Some grammars use one kind of node for both an expression and a written type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Position {
    Value,
    Type,
}

/// The matches of the last pattern that captures a node as `@expression` or `@written`.
#[derive(Default)]
pub struct Form<'tree> {
    pub pattern: usize,
    pub matches: Vec<Parts<'tree>>,
}

/// The captures that belong together, in the order of the source.
#[derive(Default)]
pub struct Parts<'tree>(BTreeMap<(usize, &'static str), Node<'tree>>);

impl<'tree> Parts<'tree> {
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Node<'tree>)> {
        self.0.iter().map(|((_, role), node)| (*role, *node))
    }

    pub fn get(&self, wanted: &str) -> Option<Node<'tree>> {
        self.iter()
            .find(|(role, _)| *role == wanted)
            .map(|(_, node)| node)
    }

    pub fn end(&self) -> usize {
        self.0
            .values()
            .map(Node::end_byte)
            .max()
            .unwrap_or_default()
    }
}

/// One match of a pattern.
pub struct Statement<'tree> {
    pub pattern: usize,
    nodes: Vec<(&'static str, Node<'tree>)>,
}

impl<'tree> Statement<'tree> {
    pub fn all(&self, wanted: &str) -> impl Iterator<Item = Node<'tree>> {
        let found = self.nodes.iter().filter(move |(role, _)| *role == wanted);
        found.map(|(_, node)| *node)
    }

    pub fn get(&self, wanted: &str) -> Option<Node<'tree>> {
        self.all(wanted).next()
    }
}

/// The way in which a name appears in the source.
#[derive(Clone, Copy)]
pub enum Mention<'tree> {
    /// A name alone, which may be a member of a type around it.
    Implicit,
    Bare,
    Member {
        on: Option<Node<'tree>>,
    },
    Through(Node<'tree>),
    Import {
        from: Option<Node<'tree>>,
    },
    Ignored,
}

impl Mention<'_> {
    /// Several patterns match one name, and the one that knows most wins.
    fn rank(self) -> u8 {
        match self {
            Self::Implicit => 0,
            Self::Bare => 1,
            Self::Member { on } => 2 + u8::from(on.is_some()),
            Self::Through(_) => 4,
            Self::Import { from } => 5 + u8::from(from.is_some()),
            Self::Ignored => 7,
        }
    }
}

impl<'tree> Captures<'tree> {
    pub fn collect(
        grammar: &'static Grammar,
        root: Node<'tree>,
        source: &[u8],
        budget: &Budget,
    ) -> Option<Self> {
        let roles = grammar.query.capture_names();
        let mut captures = Self::default();
        let mut cursor = QueryCursor::new();
        let mut is_late = |_: &_| budget.is_spent();
        let options = QueryCursorOptions::new().progress_callback(&mut is_late);
        let mut matches = cursor.matches_with_options(&grammar.query, root, source, options);
        while let Some(found) = matches.next() {
            let parts = found
                .captures
                .iter()
                .map(|capture| (roles[capture.index as usize], capture.node));
            let part = |wanted| {
                parts
                    .clone()
                    .find(|(role, _)| *role == wanted)
                    .map(|(_, node)| node)
            };
            let by_position = || {
                parts
                    .clone()
                    .map(|(role, node)| ((node.start_byte(), role), node))
            };
            if parts.clone().any(|(role, _)| items::is_read(role)) {
                captures.statements.push(Statement {
                    pattern: found.pattern_index,
                    nodes: parts.clone().collect(),
                });
            }
            for (role, node) in parts.clone() {
                match role {
                    "name" => {
                        let definition = captures.definitions.entry(node.start_byte()).or_default();
                        definition.0.extend(by_position());
                    }
                    "binds" | "scope" | "self" | "type" | "extended" | "field" | "result"
                    | "package" | "receiver" | "literal" | "keyword" | "super" | "arguments"
                    | "overrides" | "instance" | "opened" | "enclosing" | "opened_type" => {
                        captures
                            .facts
                            .entry(role)
                            .or_default()
                            .push((node, Parts(by_position().collect())));
                    }
                    "omissible" | "variadic" | "implied" | "unshaped" | "aliased" | "method" => {
                        captures.marks.insert((role, node.start_byte()));
                    }
                    "expression" | "written" => {
                        let position = match role {
                            "expression" => Position::Value,
                            _ => Position::Type,
                        };
                        let form = captures.forms.entry((node.id(), position)).or_default();
                        if form.pattern < found.pattern_index {
                            form.pattern = found.pattern_index;
                            form.matches.clear();
                        }
                        if form.pattern == found.pattern_index {
                            form.matches.push(Parts(by_position().collect()));
                        }
                    }
                    "function" => captures.functions.push(node.byte_range()),
                    "constructed" => {
                        let subclass = part("within").map(|body| body.byte_range());
                        let name = last_name(node, source);
                        captures.constructed.insert(name, subclass);
                    }
                    "variable" => captures.variables.push(node),
                    "reexport" => captures.reexports.push(node),
                    "use" => captures.mention(
                        node,
                        part("through").map_or(Mention::Bare, Mention::Through),
                    ),
                    "implicit" => captures.mention(node, Mention::Implicit),
                    "member" => captures.mention(node, Mention::Member { on: part("on") }),
                    "import" => captures.mention(node, Mention::Import { from: part("from") }),
                    "ignore" => captures.mention(node, Mention::Ignored),
                    _ => {}
                }
            }
        }
        if budget.is_spent() {
            return None;
        }
        Some(captures)
    }

    /// Each node that was captured as `role`, with the rest of its match.
    pub fn with(&self, role: &str) -> impl Iterator<Item = (Node<'tree>, &Parts<'tree>)> {
        self.facts
            .get(role)
            .into_iter()
            .flatten()
            .map(|(node, parts)| (*node, parts))
    }

    /// Whether a node that starts where `node` does was captured as `mark`.
    pub fn is(&self, node: Node, mark: &'static str) -> bool {
        self.marks.contains(&(mark, node.start_byte()))
    }

    pub fn form(&self, node: Node, position: Position) -> Option<&Form<'tree>> {
        self.forms.get(&(node.id(), position))
    }

    /// The name of the type that a definition is a member of.
    pub fn owner(&self, definition: &Parts<'tree>) -> Option<Node<'tree>> {
        let Some(member) = definition.get("owned") else {
            return definition.get("owner");
        };
        let is_around = |body: Node| body.byte_range().contains(&member.start_byte());
        self.with("self")
            .filter(|(_, parts)| parts.get("within").is_some_and(is_around))
            .map(|(name, _)| name)
            .max_by_key(Node::start_byte)
    }

    fn mention(&mut self, node: Node<'tree>, mention: Mention<'tree>) {
        let (_, known) = self
            .mentions
            .entry(node.start_byte())
            .or_insert((node, mention));
        if mention.rank() > known.rank() {
            *known = mention;
        }
    }
}

/// The offset of the name in a written type, such as that of `Map` in `util.Map<K>`.
fn last_name(written: Node, source: &[u8]) -> usize {
    let text = &source[written.byte_range()];
    let plain = text.split(|byte| *byte == b'<').next().unwrap_or(text);
    let dot = plain.iter().rposition(|byte| *byte == b'.');
    written.start_byte() + dot.map_or(0, |dot| dot + 1)
}

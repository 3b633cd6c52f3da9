//! Parses a file, and runs a query on it.

use std::time::Duration;

use tree_sitter::{Node, ParseOptions, Parser, Query, QueryCursor, StreamingIterator, Tree};

use crate::symbols::Budget;

/// Recovering from syntax errors can take very long, and other checkouts wait meanwhile.
const MAX_PARSE_TIME: Duration = Duration::from_secs(2);

pub struct Syntax {
    language: tree_sitter::Language,
    query: Query,
}

/// The nodes of one match, each with the name of its capture.
pub struct Match<'a>(Vec<(&'a str, Node<'a>)>);

impl<'a> Match<'a> {
    pub fn get(&self, capture: &str) -> Option<Node<'a>> {
        let found = self.0.iter().find(|(name, _)| *name == capture);
        found.map(|(_, node)| *node)
    }
}

impl Syntax {
    pub fn new(language: impl Into<tree_sitter::Language>, query: &str) -> Self {
        let language = language.into();
        let query = Query::new(&language, query).expect("the built-in queries fit their grammars");
        Self { language, query }
    }

    pub fn parse(&self, source: &[u8]) -> Option<Tree> {
        let budget = Budget::new(MAX_PARSE_TIME);
        let mut is_late = |_: &_| budget.is_spent();
        let options = ParseOptions::new().progress_callback(&mut is_late);
        let mut parser = Parser::new();
        parser.set_language(&self.language).ok()?;
        let mut read = |offset: usize, _| source.get(offset..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(options))
    }

    pub fn matches<'a>(&'a self, tree: &'a Tree, source: &[u8]) -> Vec<Match<'a>> {
        let names = self.query.capture_names();
        let mut cursor = QueryCursor::new();
        cursor.set_max_start_depth(Some(MAX_DEPTH));
        let mut found = cursor.matches(&self.query, tree.root_node(), source);
        let mut matches = Vec::new();
        while let Some(one) = found.next() {
            let captures = one.captures.iter();
            let named = captures.map(|capture| (names[capture.index as usize], capture.node));
            matches.push(Match(named.collect()));
        }
        matches
    }
}

/// Deeper nodes are not looked at. YAML takes three levels of nodes for each level of keys.
const MAX_DEPTH: u32 = 100;

pub fn text<'a>(node: Node, source: &'a [u8]) -> &'a str {
    node.utf8_text(source).unwrap_or_default()
}

/// The line on which the node starts, counted from 1.
pub fn line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

//! Somebody's program, with copies of its functions added, and a checker to judge it.
//!
//! Definitions are found by walking the syntax tree, not by the queries that are on trial.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use sha2::{Digest, Sha256};
use tree_sitter::{Node, Parser};

use super::{Checkout, setting};
use crate::symbols::Grammar;

const FUNCTIONS: [&str; 5] = [
    "function_item",
    "function_definition",
    "function_declaration",
    "method_declaration",
    "method_definition",
];
const TYPES: [&str; 7] = [
    "struct_item",
    "enum_item",
    "trait_item",
    "class_definition",
    "class_declaration",
    "interface_declaration",
    "type_spec",
];

/// Text by path. Edits keep every line at its number.
pub type Sources = BTreeMap<String, String>;

/// Byte offsets of a definition's parts.
#[derive(Clone)]
pub struct Site {
    pub path: String,
    pub name: Range<usize>,
    pub whole: Range<usize>,
    pub function: Option<Function>,
}

#[derive(Clone)]
pub struct Function {
    /// Without `self`.
    pub parameters: Vec<Range<usize>>,
    pub closing_parenthesis: usize,
    pub first_statement: usize,
}

/// A function written again under another name, which adds a use of all that it uses.
pub struct Copy {
    pub path: String,
    /// The line that it is inserted before, counted from 0.
    pub at: usize,
    pub text: String,
}

impl Copy {
    pub fn of(site: &Site, source: &str) -> Self {
        let start = source[..site.whole.start]
            .rfind('\n')
            .map_or(0, |newline| newline + 1);
        let end = source[site.whole.end..]
            .find('\n')
            .map_or(source.len(), |newline| site.whole.end + newline);
        let text = format!(
            "{}_copy{}\n",
            &source[start..site.name.end],
            &source[site.name.end..end]
        );
        Self {
            path: site.path.clone(),
            at: line_of(source, end) + 1,
            text,
        }
    }
}

pub fn line_of(source: &str, offset: usize) -> usize {
    source[..offset].matches('\n').count()
}

pub fn sites(path: &str, source: &str) -> Vec<Site> {
    let mut parser = Parser::new();
    parser
        .set_language(&Grammar::of(path).unwrap().syntax)
        .unwrap();
    let tree = parser.parse(source, None).unwrap();
    let (mut pending, mut sites) = (vec![tree.root_node()], Vec::new());
    while let Some(node) = pending.pop() {
        let is_function = FUNCTIONS.contains(&node.kind());
        if let Some(name) = node
            .child_by_field_name("name")
            .filter(|_| is_function || TYPES.contains(&node.kind()))
        {
            let whole = node
                .parent()
                .filter(|parent| parent.kind() == "decorated_definition")
                .unwrap_or(node);
            let function = is_function.then(|| function(node, source)).flatten();
            sites.push(Site {
                path: path.into(),
                name: name.byte_range(),
                whole: whole.byte_range(),
                function,
            });
        }
        // The checker does not compile Rust's test modules.
        let is_tests =
            node.kind() == "mod_item" && source[node.byte_range()].starts_with("mod test");
        if !is_function && !is_tests {
            pending.extend(node.named_children(&mut node.walk()));
        }
    }
    sites
}

fn function(node: Node, source: &str) -> Option<Function> {
    let list = node.child_by_field_name("parameters")?;
    let is_receiver = |it: &Node| {
        it.kind() == "self_parameter" || matches!(&source[it.byte_range()], "self" | "cls")
    };
    let parameters = list
        .named_children(&mut list.walk())
        .filter(|it| !is_receiver(it))
        .collect::<Vec<_>>();
    Some(Function {
        parameters: parameters.iter().map(Node::byte_range).collect(),
        closing_parenthesis: list.end_byte() - 1,
        first_statement: node
            .child_by_field_name("body")?
            .named_child(0)?
            .start_byte(),
    })
}

/// Where a checker found errors.
#[derive(Default)]
pub struct Errors {
    pub in_copies: BTreeSet<usize>,
    /// Paths and lines of the sources without copies.
    pub elsewhere: BTreeSet<(String, usize)>,
}

/// Writes `sources` with all `copies` and runs `PRESENCE_STUDY_CHECK`, which prints one line for
/// each error that starts with its path and line. Its answers are kept in the folder
/// `PRESENCE_STUDY_CACHE`, if that is set.
pub fn check(clone: &Checkout, sources: &Sources, copies: &[Copy]) -> Errors {
    let command = setting("PRESENCE_STUDY_CHECK");
    let (mut origins, mut question) = (BTreeMap::new(), Sha256::new_with_prefix(&command));
    for (path, source) in sources {
        let mut lines: Vec<(&str, Result<usize, usize>)> = Vec::new();
        for (number, line) in source.split_inclusive('\n').enumerate() {
            lines.push((line, Ok(number)));
            let here = copies
                .iter()
                .enumerate()
                .filter(|(_, copy)| copy.at == number + 1 && copy.path == *path);
            lines.extend(here.flat_map(|(index, copy)| {
                copy.text
                    .split_inclusive('\n')
                    .map(move |it| (it, Err(index)))
            }));
        }
        let text: String = lines.iter().map(|(line, _)| *line).collect();
        question.update(&text);
        if fs::read_to_string(clone.0.join(path)).unwrap() != text {
            clone.write(path, text);
        }
        origins.insert(path.as_str(), lines);
    }

    let name: String = question
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let kept = std::env::var_os("PRESENCE_STUDY_CACHE").map(|folder| Path::new(&folder).join(name));
    let reports = kept
        .as_ref()
        .and_then(|kept| fs::read_to_string(kept).ok())
        .unwrap_or_else(|| {
            let output = Command::new("sh")
                .args(["-c", &command])
                .current_dir(&clone.0)
                .output()
                .unwrap();
            let reports = String::from_utf8_lossy(&output.stdout)
                .replace(&format!("{}/", clone.0.display()), "");
            kept.inspect(|kept| fs::write(kept, &reports).unwrap());
            reports
        });
    let mut errors = Errors::default();
    for report in reports.lines() {
        let mut fields = report.split([':', '(', ',']);
        let path = fields.next().unwrap_or_default();
        let line = fields
            .next()
            .and_then(|line| line.parse::<usize>().ok()?.checked_sub(1));
        match line.and_then(|line| origins.get(path)?.get(line)) {
            Some((_, Ok(line))) => _ = errors.elsewhere.insert((path.to_owned(), *line)),
            Some((_, Err(copy))) => _ = errors.in_copies.insert(*copy),
            None => {}
        }
    }
    errors
}

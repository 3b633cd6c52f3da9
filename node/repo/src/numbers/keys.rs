//! Finds the keys and field numbers that a change adds to a data file.
//!
//! Each format has a grammar and a query, in a `.scm` file, with these captures:
//!
//! | Capture | Meaning |
//! |---|---|
//! | `@key`, `@name` | Something that its scope may hold once, and its name. It is the scope of the keys inside it. |
//! | `@item` | A scope that is known by its position in a list |
//! | `@number` | The field number of a `@key` |
//! | `@reserved` | A range of numbers that no field may take |

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use presence_proto::footprint::Taken;
use sha2::{Digest as _, Sha256};
use tree_sitter::{Node, Tree};

use super::syntax::{self, Syntax};
use crate::git::diff::{self, Edit};

static JSON: LazyLock<Syntax> =
    LazyLock::new(|| Syntax::new(tree_sitter_json::LANGUAGE, include_str!("json.scm")));
static YAML: LazyLock<Syntax> =
    LazyLock::new(|| Syntax::new(tree_sitter_yaml::LANGUAGE, include_str!("yaml.scm")));
static TOML: LazyLock<Syntax> =
    LazyLock::new(|| Syntax::new(tree_sitter_toml_ng::LANGUAGE, include_str!("toml.scm")));
static PROTOBUF: LazyLock<Syntax> =
    LazyLock::new(|| Syntax::new(tree_sitter_proto::LANGUAGE, include_str!("proto.scm")));

pub fn format_of(path: &str) -> Option<&'static LazyLock<Syntax>> {
    match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "json" | "jsonc" | "arb" => Some(&JSON),
        "yaml" | "yml" => Some(&YAML),
        "toml" => Some(&TOML),
        "proto" => Some(&PROTOBUF),
        _ => None,
    }
}

/// A key, or an item of a list.
struct Scope {
    /// The index of the scope around it.
    parent: Option<usize>,
    /// A dotted key of TOML has several names, and most items have none.
    names: Vec<String>,
    is_item: bool,
    number: Option<u32>,
    line: u32,
}

/// One version of a data file.
pub struct Document {
    /// These are in the order of the text, so a parent comes before what is in it.
    scopes: Vec<Scope>,
    reserved: Vec<(Option<usize>, RangeInclusive<u32>)>,
}

impl Document {
    /// Returns `None` if the text is not of this format, as with a template or a half-typed edit.
    pub fn read(format: &Syntax, tree: &Tree, source: &[u8]) -> Option<Self> {
        if !is_well_formed(tree.root_node(), source) {
            return None;
        }
        let mut found = Vec::new();
        for parts in format.matches(tree, source) {
            let whole = parts.get("key").or(parts.get("item"));
            found.push((whole.or(parts.get("reserved"))?, parts));
        }
        found.sort_by_key(|(node, parts)| {
            let is_key = parts.get("key").is_some();
            (node.start_byte(), Reverse(node.end_byte()), is_key)
        });

        let mut document = Self {
            scopes: Vec::new(),
            reserved: Vec::new(),
        };
        // These are the scopes around the current node, each with its end.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let mut last_items = HashMap::<Vec<String>, usize>::new();
        for (node, parts) in found {
            open.retain(|(_, end)| node.start_byte() < *end);
            let mut parent = open.last().map(|(index, _)| *index);
            if parts.get("reserved").is_some() {
                document
                    .reserved
                    .extend(range(node, source).map(|range| (parent, range)));
                continue;
            }
            let index = document.scopes.len();
            let is_item = parts.get("item").is_some();
            let mut names = parts
                .get("name")
                .map_or(Vec::new(), |name| names(name, source));
            if parent.is_none() {
                // In TOML, `[bin.metadata]` belongs to the last `[[bin]]` above it.
                let outer = (1..names.len()).rfind(|&len| last_items.contains_key(&names[..len]));
                if is_item {
                    last_items.insert(names.clone(), index);
                }
                if let Some(len) = outer {
                    parent = Some(last_items[&names[..len]]);
                    names.drain(..len);
                }
            }
            open.push((index, node.end_byte()));
            document.scopes.push(Scope {
                parent,
                names,
                is_item,
                number: parts
                    .get("number")
                    .and_then(|number| integer(number, source)),
                line: syntax::line(node),
            });
        }
        Some(document)
    }

    /// The numbers that the fields of a message or an enum have, or may not have.
    pub fn numbers_in(&self, name: &str) -> Vec<RangeInclusive<u32>> {
        let fields = self.scopes.iter().filter_map(|field| {
            let number = field.number?;
            Some((field.parent, number..=number))
        });
        fields
            .chain(self.reserved.iter().cloned())
            .filter(|(scope, _)| self.name(*scope) == name)
            .map(|(_, numbers)| numbers)
            .collect()
    }

    /// The names on the way to a scope, joined by dots.
    fn name(&self, index: Option<usize>) -> String {
        let outwards = std::iter::successors(index, |&index| self.scopes[index].parent);
        let mut names: Vec<_> = outwards
            .flat_map(|index| self.scopes[index].names.iter().rev())
            .map(String::as_str)
            .collect();
        names.reverse();
        names.join(".")
    }

    /// Identifies each scope by the names and the positions on the way to it.
    fn ids(&self) -> Vec<Id> {
        let mut ids = Vec::new();
        let mut lengths = HashMap::<Id, u32>::new();
        for scope in &self.scopes {
            let mut id = scope.id_in(scope.parent.map_or(Id::ROOT, |parent| ids[parent]));
            if scope.is_item {
                let length = lengths.entry(id).or_default();
                *length += 1;
                id = id.then(&length.to_be_bytes());
            }
            ids.push(id);
        }
        ids
    }
}

impl Scope {
    fn id_in(&self, parent: Id) -> Id {
        let names = self.names.iter();
        names.fold(parent, |id, name| id.then(name.as_bytes()))
    }
}

/// A hash that is the same on every machine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Id(u64);

impl Id {
    const ROOT: Self = Self(0);

    fn then(self, step: &[u8]) -> Self {
        let hash = Sha256::new().chain_update(self.0.to_be_bytes());
        let hash = hash.chain_update(step).finalize();
        Self(u64::from_be_bytes(std::array::from_fn(|at| hash[at])))
    }
}

/// The keys and numbers that `after` adds to the scopes that `before` has. What is inside a new key
/// is left out, since the key itself stands for it. Returns `None` if that cannot be told.
pub fn added(format: &Syntax, before: &[u8], after: &[u8]) -> Option<Vec<Taken>> {
    let old = Document::read(format, &format.parse(before)?, before);
    let new = Document::read(format, &format.parse(after)?, after);
    // A file that never parses, such as a template, has no keys.
    if old.is_none() && new.is_none() {
        return Some(Vec::new());
    }
    let old = old?;
    let new = new?;
    let lines = Lines::new(before, after);
    let old_ids = old.ids();
    let existing: HashSet<_> = old_ids.iter().copied().collect();
    let old_items = old_items(&old, &old_ids, &new, &lines);
    let mut numbers = HashSet::new();
    let mut with_aliases = HashSet::new();
    for field in &old.scopes {
        if let (Some(parent), Some(number)) = (field.parent, field.number)
            && !numbers.insert((old_ids[parent], number))
        {
            with_aliases.insert(old_ids[parent]);
        }
    }

    let mut taken = Vec::new();
    // This has the id of each scope that `before` has too.
    let mut kept: Vec<Option<Id>> = vec![None; new.scopes.len()];
    for (index, scope) in new.scopes.iter().enumerate() {
        if scope.is_item {
            kept[index] = old_items.get(&index).copied();
            continue;
        }
        let Some(parent) = scope.parent.map_or(Some(Id::ROOT), |parent| kept[parent]) else {
            continue;
        };
        let id = scope.id_in(parent);
        if existing.contains(&id) {
            kept[index] = Some(id);
        } else if let Place::InsertedAfter(line) = lines.place(scope.line) {
            // The place counts from the key above it, since the other side may have another base.
            let above = old.scopes.partition_point(|scope| scope.line <= line);
            let (anchor, anchor_line) = match above.checked_sub(1) {
                Some(above) => (old_ids[above], old.scopes[above].line),
                None => (Id::ROOT, 0),
            };
            taken.push(Taken::Key {
                name: new.name(Some(index)).into(),
                id: id.0 as u32,
                place: anchor.then(&(line - anchor_line).to_be_bytes()).0 as u32,
                line: scope.line,
            });
        }
        if let Some(number) = scope.number
            && !numbers.contains(&(parent, number))
            && !with_aliases.contains(&parent)
        {
            taken.push(Taken::FieldNumber {
                scope: new.name(scope.parent).into(),
                number,
                field: scope.names.concat().into(),
                line: scope.line,
            });
        }
    }
    Some(taken)
}

/// Finds which item of `old` each item of `new` was, by a line that has stayed the same in it.
fn old_items(old: &Document, old_ids: &[Id], new: &Document, lines: &Lines) -> HashMap<usize, Id> {
    let mut owners = HashMap::new();
    for scope in &old.scopes {
        if let Some(parent) = scope.parent.filter(|parent| old.scopes[*parent].is_item) {
            owners.insert((scope.line, &scope.names), old_ids[parent]);
        }
    }
    let mut items = HashMap::new();
    for scope in &new.scopes {
        if let Some(parent) = scope.parent
            && let Place::Was(line) = lines.place(scope.line)
            && let Some(id) = owners.get(&(line, &scope.names))
        {
            items.entry(parent).or_insert(*id);
        }
    }
    items
}

/// Maps the lines of a new text to those of the old one.
struct Lines {
    /// Each edit comes with the number of new lines before it.
    edits: Vec<(u32, Edit)>,
}

enum Place {
    Was(u32),
    InsertedAfter(u32),
}

impl Lines {
    fn new(before: &[u8], after: &[u8]) -> Self {
        let mut edits = Vec::new();
        let mut added = 0;
        let mut removed = 0;
        for edit in diff::edits(before, after) {
            edits.push((edit.hunk.start + added - removed, edit));
            added += edit.new_len;
            removed += edit.hunk.len;
        }
        Self { edits }
    }

    fn place(&self, line: u32) -> Place {
        let above = self.edits.partition_point(|(start, _)| *start < line);
        let Some((start, Edit { hunk, new_len })) = self.edits[..above].last() else {
            return Place::Was(line);
        };
        if line <= start + new_len {
            Place::InsertedAfter(hunk.start)
        } else {
            Place::Was(line - start - new_len + hunk.start + hunk.len)
        }
    }
}

/// A comma after the last member is no error here, since settings files such as `tsconfig.json`
/// allow it.
fn is_well_formed(root: Node, source: &[u8]) -> bool {
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if !node.is_error() {
            pending.extend(node.children(&mut node.walk()).filter(Node::has_error));
        } else if syntax::text(node, source) != "," {
            return false;
        }
    }
    true
}

/// The parts of a key without their quotes.
fn names(key: Node, source: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    let mut pending = vec![key];
    while let Some(node) = pending.pop() {
        if node.kind() == "dotted_key" {
            pending.extend(node.named_children(&mut node.walk()));
        } else {
            names.push(syntax::text(node, source).trim_matches(['"', '\'']).into());
        }
    }
    names.reverse();
    names
}

fn integer(node: Node, source: &[u8]) -> Option<u32> {
    let text = syntax::text(node, source);
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// Reads `5`, `5 to 9` or `5 to max`.
fn range(node: Node, source: &[u8]) -> Option<RangeInclusive<u32>> {
    let first = integer(node.child(0)?, source)?;
    let last = match node.child(2) {
        Some(last) => integer(last, source).unwrap_or(u32::MAX),
        None => first,
    };
    Some(first..=last)
}

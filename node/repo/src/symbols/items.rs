//! Reads the items of one version of a file: what it imports, demands, lists and takes. `facts`
//! compares the items of two versions.
//!
#![doc = include_str!("facts.md")]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use presence_proto::footprint::{Definition, Digest, Part, Reach};
use presence_proto::text::Name;
use tree_sitter::Node;

use super::captures::{Captures, Mention, Statement};
use super::expressions::children;
use super::grammar::Grammar;
use super::modules::Written;
use super::outline::{Span, word};
use super::scopes::Scopes;

/// This starts a part that is a *phrase*: a string that is no name, such as `'not found'`. A phrase
/// counts as source, so only its digest is sent.
pub const PHRASE_MARK: char = '"';

#[derive(Default)]
pub struct Items {
    /// How far each definition can be used, for each of its overloads in turn.
    pub reaches: BTreeMap<Definition, Vec<Reach>>,
    pub imported: BTreeMap<Name, Imported>,
    /// How many imports bring in all the names of a module.
    pub globs: usize,
    /// The file may give others names that are not written in it.
    pub exports_unknown_names: bool,
    pub imports: Vec<Written>,
    /// The required parts of each type.
    pub demands: BTreeMap<(Part, Name), BTreeSet<Name>>,
    pub lists: Vec<List>,
    pub taken: BTreeMap<Taken, Taker>,
}

/// How often a file imports a name, and how often it uses it.
#[derive(Clone, Copy, Default)]
pub struct Imported {
    pub imports: usize,
    pub uses: usize,
}

/// A construction, a match or an implementation that makes no allowance for further parts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct List {
    pub part: Part,
    pub of: Option<Name>,
    pub names: BTreeSet<Name>,
    pub unnamed: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Taken {
    pub definition: Definition,
    pub reach: Reach,
    pub scope: Digest,
}

pub struct Taker {
    /// The line of the name, counted from 0.
    pub line: u32,
    pub origin: Option<Digest>,
}

/// The captures that have been found so far of what may be a [`List`].
#[derive(Default)]
struct Draft {
    part: Option<Part>,
    types: BTreeSet<Name>,
    names: BTreeSet<Name>,
    unnamed: BTreeSet<usize>,
    has_rest: bool,
    is_exhaustive: bool,
    has_errors: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum DraftKey {
    Node(usize, usize),
    Implementer(Name),
}

/// Whether a match with this capture is one that [`Items::read`] needs.
pub fn is_read(role: &str) -> bool {
    let family = role.split('.').next().unwrap_or(role);
    matches!(
        family,
        "reach"
            | "imported"
            | "glob"
            | "path"
            | "prefix"
            | "demands"
            | "whole"
            | "optional"
            | "tag"
            | "lists"
            | "item"
            | "unnamed"
            | "rest"
            | "takes"
            | "shared"
            | "namespace"
            | "condition"
    )
}

impl Items {
    pub fn read(captures: &Captures, scopes: &Scopes, spans: &[Span]) -> Self {
        let reader = Reader { captures, scopes };
        Self {
            reaches: reader.reaches(spans),
            imported: reader.imported(),
            globs: reader.all("glob").count(),
            exports_unknown_names: reader.all("glob.export").next().is_some(),
            imports: reader.imports(),
            demands: reader.demands(),
            lists: reader.lists(),
            taken: reader.taken(scopes.grammar),
        }
    }
}

struct Reader<'a, 'tree> {
    captures: &'a Captures<'tree>,
    scopes: &'a Scopes<'a>,
}

impl<'a, 'tree> Reader<'a, 'tree> {
    /// Each node that was captured as `role`, with its match.
    fn all(&self, role: &'a str) -> impl Iterator<Item = (Node<'tree>, &'a Statement<'tree>)> {
        let statements = self.captures.statements.iter();
        statements.flat_map(move |statement| statement.all(role).map(move |node| (node, statement)))
    }

    fn word(&self, node: Node) -> Name {
        word(node, self.scopes.source)
    }

    fn text(&self, node: Node) -> &'a [u8] {
        &self.scopes.source[node.byte_range()]
    }

    /// Each node that was captured as `role`, with the bytes of its match's `@within`.
    fn covering(&self, role: &'a str) -> Vec<(Range<usize>, Node<'tree>)> {
        let within = |(node, statement): (_, &Statement)| {
            Some((statement.get("within")?.byte_range(), node))
        };
        self.all(role).filter_map(within).collect()
    }

    /// The type that the match says `name` is a member of.
    fn owner(&self, name: Node, statement: &Statement) -> Option<Name> {
        match statement.get("owner") {
            Some(owner) => Some(self.word(owner)),
            None if statement.get("owned").is_some() => self.scopes.owner(name).cloned(),
            None => None,
        }
    }

    fn reaches(&self, spans: &[Span]) -> BTreeMap<Definition, Vec<Reach>> {
        // The widest comes last, and so replaces the others.
        let roles = [
            ("reach.file", Reach::File),
            ("reach.module", Reach::Module),
            ("reach.folder", Reach::Folder),
            ("reach.project", Reach::Project),
            ("reach.everywhere", Reach::Everywhere),
        ];
        let mut marked = HashMap::new();
        for (role, reach) in roles {
            for (node, statement) in self.all(role) {
                let name = statement.get("name").unwrap_or(node);
                marked.insert(name.start_byte(), reach);
            }
        }
        let mut reaches = BTreeMap::<_, Vec<_>>::new();
        for span in spans {
            let reach = *marked.get(&span.name_offset).unwrap_or(&Reach::Everywhere);
            reaches
                .entry(span.definition.clone())
                .or_default()
                .push(reach);
        }
        reaches
    }

    fn imported(&self) -> BTreeMap<Name, Imported> {
        let mut imported = BTreeMap::<_, Imported>::new();
        let mut uses = BTreeMap::new();
        for &(node, mention) in self.captures.mentions.values() {
            match mention {
                Mention::Bare | Mention::Implicit => uses.insert(node.start_byte(), node),
                Mention::Through(module) if module.child_count() == 0 => {
                    uses.insert(module.start_byte(), module)
                }
                _ => None,
            };
        }
        for (node, _) in self.all("imported") {
            imported.entry(self.word(node)).or_default().imports += 1;
            uses.remove(&node.start_byte());
        }
        for node in uses.into_values() {
            if let Ok(name) = str::from_utf8(self.text(node))
                && let Some(imported) = imported.get_mut(name)
                && !self.scopes.is_variable(node)
            {
                imported.uses += 1;
            }
        }
        imported
    }

    fn imports(&self) -> Vec<Written> {
        let prefixes = Nesting::new(self.covering("prefix"));
        let namespaces = Nesting::new(self.covering("namespace"));
        let mut imports = Vec::new();
        for role in ["prefix", "path"] {
            for (node, _) in self.all(role) {
                let mut pieces: Vec<_> = prefixes.around(node).copied().collect();
                pieces.retain(|prefix| *prefix != node);
                pieces.reverse();
                pieces.push(node);
                let texts = pieces.iter().map(|piece| self.text(*piece));
                let is_nested = namespaces.around(node).next().is_some();
                let statement = pieces[0].start_byte();
                imports.extend(Written::read(texts, role == "path", is_nested, statement));
            }
        }
        imports
    }

    fn demands(&self) -> BTreeMap<(Part, Name), BTreeSet<Name>> {
        let optional: BTreeSet<_> = self
            .all("optional")
            .map(|(node, _)| node.start_byte())
            .collect();
        let tags: BTreeMap<_, _> = self
            .all("tag")
            .filter_map(|(tag, statement)| Some((self.owner(tag, statement)?, self.part(tag))))
            .collect();
        let roles = [
            (Part::Field, "demands.field", "whole.field"),
            (Part::Variant, "demands.variant", "whole.variant"),
            (Part::Method, "demands.method", "whole.method"),
        ];
        let mut demands = BTreeMap::<_, BTreeSet<_>>::new();
        for (part, role, whole) in roles {
            let wholes = Nesting::new(self.covering(whole));
            for (node, statement) in self.all(role) {
                if optional.contains(&node.start_byte()) {
                    continue;
                }
                let mut name = self.part(node);
                let owner = match (self.owner(node, statement), wholes.around(node).next()) {
                    (Some(owner), _) => owner,
                    (None, Some(whole)) => {
                        name = tags.get(&name).cloned().unwrap_or(name);
                        self.word(*whole)
                    }
                    (None, None) => continue,
                };
                demands.entry((part, owner)).or_default().insert(name);
            }
        }
        demands
    }

    /// The name of a field, a variant or a method. A phrase is kept whole, so that it equals no name.
    fn part(&self, node: Node) -> Name {
        /// A longer string may be a key or a token.
        const MAX_NAME_BYTES: usize = 40;
        let text = String::from_utf8_lossy(self.text(node));
        let text = text.trim_matches(['"', '\'']);
        let is_sign = |c: char| c.is_ascii() && !c.is_alphanumeric() && !"_/-".contains(c);
        if node.kind().starts_with("string")
            && (text.len() > MAX_NAME_BYTES || text.contains(is_sign))
        {
            format!("{PHRASE_MARK}{text}").into()
        } else {
            self.word(node)
        }
    }

    fn lists(&self) -> Vec<List> {
        let roles = [
            ("lists.field", Some(Part::Field)),
            ("lists.variant", Some(Part::Variant)),
            ("lists.method", Some(Part::Method)),
            ("list", None),
        ];
        let matches = self.all("lists.variant");
        let matches = Nesting::new(matches.map(|(node, _)| (node.byte_range(), node)).collect());
        let mut drafts = BTreeMap::<_, Draft>::new();
        for statement in &self.captures.statements {
            let own = roles
                .into_iter()
                .find_map(|(role, part)| Some((statement.get(role)?, part)));
            // Patterns nest to any depth, so an arm belongs to the innermost match around it.
            let around = || {
                let arm = statement.get("item").or(statement.get("rest"))?;
                Some((*matches.around(arm).next()?, None))
            };
            let Some((list, part)) = own.or_else(around) else {
                continue;
            };
            let key = match statement.get("implementer") {
                Some(implementer) => DraftKey::Implementer(self.word(implementer)),
                None => DraftKey::Node(list.start_byte(), list.end_byte()),
            };
            let draft = drafts.entry(key).or_default();
            draft.part = draft.part.or(part);
            draft.has_errors |= list.has_error();
            draft.has_rest |= statement.get("rest").is_some();
            draft.is_exhaustive |= statement.get("exhaustive").is_some();
            draft
                .types
                .extend(statement.all("of").map(|of| self.type_name(of)));
            draft.types.extend(
                statement
                    .all("of.value")
                    .filter_map(|of| self.scopes.value(of).type_name()),
            );
            draft
                .names
                .extend(statement.all("item").map(|item| self.part(item)));
            draft
                .unnamed
                .extend(statement.all("unnamed").map(|node| node.start_byte()));
        }
        drafts.into_values().flat_map(Draft::finish).collect()
    }

    fn type_name(&self, node: Node) -> Name {
        match self.scopes.owner(node) {
            Some(owner) if self.text(node) == b"Self" => owner.clone(),
            _ => self.word(node),
        }
    }

    fn taken(&self, grammar: &Grammar) -> BTreeMap<Taken, Taker> {
        let shared = self.all("shared").map(|(node, _)| (node.byte_range(), ()));
        let shared = Nesting::new(shared.collect());
        let namespaces = self.all("namespace").map(|(name, statement)| {
            let within = statement.get("within").map(|within| within.byte_range());
            (within.unwrap_or(0..usize::MAX), name)
        });
        let conditions = self
            .all("condition")
            .filter_map(|(condition, _)| Some((governed_by(condition)?.byte_range(), condition)));
        let namespaces = Nesting::new(namespaces.chain(conditions).collect());

        let mut taken = BTreeMap::new();
        for (node, statement) in self.all("takes") {
            let name = self.word(node);
            if name.as_str() == "_" || shared.around(node).next().is_some() {
                continue;
            }
            let among = grammar.property(statement.pattern, "among");
            let scope = namespaces.around(node).copied().chain(
                statement
                    .all("overload")
                    .flat_map(|node| telling_parts(node, grammar)),
            );
            let scope = scope
                .map(|node| self.text(node))
                .chain(among.map(str::as_bytes));
            let key = Taken {
                definition: Definition {
                    name,
                    owner: self.owner(node, statement),
                },
                reach: match grammar.property(statement.pattern, "across") {
                    Some("folder") => Reach::Folder,
                    Some("project") => Reach::Project,
                    _ => Reach::File,
                },
                scope: Digest::of(scope),
            };
            let origin = statement.get("origin");
            taken.entry(key).or_insert(Taker {
                line: node.start_position().row as u32,
                origin: origin.map(|origin| Digest::of([self.word(origin).as_bytes()])),
            });
        }
        taken
    }
}

/// What counts of an `@overload`. Of a list of parameters, only the types do.
fn telling_parts<'tree>(overload: Node<'tree>, grammar: &Grammar) -> Vec<Node<'tree>> {
    if !grammar.rules.overloads {
        return vec![overload];
    }
    let parameters = children(overload).into_iter();
    parameters
        .map(|parameter| parameter.child_by_field_name("type").unwrap_or(parameter))
        .collect()
}

/// The item in front of which an attribute stands, with others of its kind and comments between.
fn governed_by(attribute: Node) -> Option<Node> {
    let mut following = std::iter::successors(Some(attribute), Node::next_named_sibling);
    following.find(|node| node.kind_id() != attribute.kind_id() && !node.is_extra())
}

impl Draft {
    /// Gives one list for each type that the code names.
    fn finish(self) -> Vec<List> {
        let Some(part) = self.part else {
            return Vec::new();
        };
        if self.has_errors || (self.has_rest && !self.is_exhaustive) {
            return Vec::new();
        }
        let mut types: Vec<_> = self.types.into_iter().map(Some).collect();
        if types.is_empty() && !self.names.is_empty() {
            types.push(None);
        }
        let list = |of| List {
            part,
            of,
            names: self.names.clone(),
            unnamed: self.unnamed.len() as u32,
        };
        types.into_iter().map(list).collect()
    }
}

/// Ranges of bytes that are apart or inside each other, each with a value.
struct Nesting<T> {
    /// They are sorted by start. Each has the index of the one around it.
    ranges: Vec<(Range<usize>, Option<usize>, T)>,
}

impl<T> Nesting<T> {
    fn new(mut all: Vec<(Range<usize>, T)>) -> Self {
        all.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let mut nesting = Self { ranges: Vec::new() };
        for (range, value) in all {
            let outer = nesting.indices_around(range.start).next();
            nesting.ranges.push((range, outer, value));
        }
        nesting
    }

    /// The values of the ranges in which `node` starts, the innermost first.
    fn around(&self, node: Node) -> impl Iterator<Item = &T> + use<'_, T> {
        let indices = self.indices_around(node.start_byte());
        indices.map(|index| &self.ranges[index].2)
    }

    fn indices_around(&self, offset: usize) -> impl Iterator<Item = usize> {
        let begun = self
            .ranges
            .partition_point(|(range, ..)| range.start <= offset);
        std::iter::successors(begun.checked_sub(1), |&index| self.ranges[index].1)
            .filter(move |&index| self.ranges[index].0.contains(&offset))
    }
}

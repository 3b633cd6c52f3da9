//! Parses one version of a source file into an outline of what it defines and uses.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use presence_proto::footprint::{Definition, Language, Reference, Route};
use presence_proto::text::Name;
use tree_sitter::{Node, ParseOptions, Parser, Point};

use super::access_path::{AccessPath, AccessPaths, Step};
use super::budget::Budget;
use super::captures::{Captures, Mention};
use super::declarations::Declarations;
use super::directives;
use super::expressions::children;
use super::grammar::Grammar;
use super::items::Items;
use super::notes::Note;
use super::overloads::Arguments;
use super::rules::Rules;
use super::scopes::Scopes;
use super::signature::Signature;
use crate::git::diff::Lines;

/// Recovering from syntax errors can take very long, and other checkouts wait meanwhile. Tests
/// allow more, so that the accuracy studies do not count a slow parse as a missed break.
const MAX_PARSE_TIME: Duration = Duration::from_secs(if cfg!(test) { 120 } else { 2 });
/// A large file gets this much more, which is some fifty times what it should need.
const PARSE_TIME_PER_BYTE: Duration = Duration::from_micros(20);

/// Where a definition is written.
#[derive(Clone, Debug)]
pub struct Span {
    pub definition: Definition,
    pub bytes: Range<usize>,
    pub lines: Lines,
    pub name_line: u32,
    pub name_offset: usize,
}

impl Span {
    /// The name that users see: `parse_token`, `Parser.parse`, or `Parser()` for a constructor.
    pub fn label(&self) -> Name {
        let Definition { name, owner } = &self.definition;
        match owner {
            Some(owner) => format!("{owner}.{name}").into(),
            None => name.clone(),
        }
    }
}

#[derive(Default)]
pub struct Outline {
    /// The file's definitions, in the order of the source.
    pub spans: Vec<Span>,
    /// Overloads and conditional compilation give one name several signatures.
    pub definitions: BTreeMap<Definition, Vec<Signature>>,
    /// The names that the file uses, each with the byte offsets where it occurs.
    pub references: BTreeMap<Reference, Vec<usize>>,
    /// What is known about those uses, with how often each note occurs.
    pub notes: BTreeMap<Note, usize>,
    pub declarations: Declarations,
    pub items: Items,
    pub has_errors: bool,
    pub reexports: BTreeSet<Name>,
    /// The outermost functions, in order.
    functions: Vec<Range<usize>>,
    /// Capitalised words by offset, with the owner of each method at the method's start.
    types: BTreeMap<usize, Name>,
}

impl Outline {
    pub fn read(grammar: &'static Grammar, source: &[u8]) -> Option<Self> {
        let budget = Budget::new(MAX_PARSE_TIME + PARSE_TIME_PER_BYTE * source.len() as u32);
        let mut parser = Parser::new();
        parser.set_language(&grammar.syntax).ok()?;
        let mut parse = |text: &[u8]| {
            let mut is_late = |_: &_| budget.is_spent();
            let options = ParseOptions::new().progress_callback(&mut is_late);
            let mut read = |offset: usize, _| text.get(offset..).unwrap_or_default();
            parser.parse_with_options(&mut read, None, Some(options))
        };
        let mut tree = parse(source)?;
        if grammar.rules.directives && tree.root_node().has_error() {
            tree = parse(&directives::first_branches(source))?;
        }
        let mut captures = Captures::collect(grammar, tree.root_node(), source, &budget)?;

        let mut outline = Self::default();
        captures.functions.sort_by_key(|range| range.start);
        for range in captures.functions.iter().cloned() {
            if outline
                .functions
                .last()
                .is_none_or(|outer| outer.end <= range.start)
            {
                outline.functions.push(range);
            }
        }
        outline.reexports = captures
            .reexports
            .iter()
            .map(|node| word(*node, source))
            .collect();
        outline.has_errors = tree.root_node().has_error();
        outline.add_definitions(&mut captures, &grammar.rules, source);
        outline.add_unwritten_constructors(&captures, &grammar.rules, source);
        let scopes = Scopes::read(&captures, grammar, source);
        outline.add_references(&captures, &scopes);
        outline.declarations = Declarations::read(&captures, &scopes, &outline.spans);
        outline.add_notes(&captures, &scopes);
        outline.items = Items::read(&captures, &scopes, &outline.spans);
        Some(outline)
    }

    /// Whether the file has a definition by this name that is not a member of a type.
    pub fn defines(&self, name: &Name) -> bool {
        self.definitions.contains_key(&Definition {
            name: name.clone(),
            owner: None,
        })
    }

    /// The definitions by this name, of any owner.
    pub fn named<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a Definition> {
        let first = Definition {
            name: name.clone(),
            owner: None,
        };
        self.definitions
            .range(first..)
            .map(|(definition, _)| definition)
            .take_while(move |definition| definition.name == *name)
    }

    pub fn reexports(&self, name: &Name) -> bool {
        self.reexports.contains(name)
    }

    /// The types that the function around `offset` names or belongs to.
    pub fn types_around(&self, offset: usize) -> impl Iterator<Item = &Name> {
        let nearby = self.function_around(offset).cloned().unwrap_or(0..offset);
        self.types.range(nearby).map(|(_, name)| name)
    }

    fn function_around(&self, offset: usize) -> Option<&Range<usize>> {
        let first_to_end_later = self.functions.partition_point(|range| range.end <= offset);
        self.functions
            .get(first_to_end_later)
            .filter(|range| range.contains(&offset))
    }

    fn add_definitions(&mut self, captures: &mut Captures, rules: &Rules, source: &[u8]) {
        for parts in captures.definitions.values() {
            let part = |wanted| parts.get(wanted);
            let Some(name) = part("name") else { continue };
            captures.mentions.remove(&name.start_byte());
            let owner = captures.owner(parts).map(|owner| word(owner, source));
            let around = self.function_around(name.start_byte()).cloned();
            let start = part("definition").map_or(name.start_byte(), |whole| whole.start_byte());
            let is_in_function = around
                .as_ref()
                .is_some_and(|function| function.start < start);
            if is_in_function && part("owner").is_none() {
                captures.variables.push(name);
                continue;
            }
            if let Some((function, owner)) = around.zip(owner.clone()) {
                self.types.insert(function.start, owner);
            }
            let mut signature = Signature::default();
            for (role, node) in parts.iter() {
                match role {
                    "shape" => signature.add_shape(node, captures, source),
                    "generic" => signature.arity = children(node).len(),
                    "manner" => signature.add_manner(node, source),
                    "parameters" => signature.set_parameters(node, captures, rules, source),
                    _ => {}
                }
            }
            let is_constructor = part("owner") == Some(name)
                || rules.constructors.contains(&source[name.byte_range()]);
            let definition = match owner {
                Some(class) if is_constructor => Definition::constructor(&class),
                owner => Definition {
                    name: word(name, source),
                    owner,
                },
            };
            let whole = part("definition").or_else(|| name.parent()).unwrap_or(name);
            let line = |point: Point| point.row as u32 + 1;
            self.spans.push(Span {
                definition: definition.clone(),
                bytes: whole.byte_range(),
                lines: [whole.start_position(), whole.end_position()].map(line),
                name_line: line(name.start_position()),
                name_offset: name.start_byte(),
            });
            self.definitions
                .entry(definition)
                .or_default()
                .push(signature);
        }
    }

    /// Adds the constructors that a type has by its head alone, or because it declares none.
    fn add_unwritten_constructors(&mut self, captures: &Captures, rules: &Rules, source: &[u8]) {
        for parts in captures.definitions.values() {
            let Some(class) = parts.get("name").map(|name| word(name, source)) else {
                continue;
            };
            let constructor = Definition::constructor(&class);
            let mut signature = Signature::callable();
            if let Some(list) = parts.get("primary") {
                signature.set_parameters(list, captures, rules, source);
            } else if parts.get("class").is_none()
                || parts.get("partial").is_some()
                || self.definitions.contains_key(&constructor)
            {
                continue;
            }
            if self.defines(&class) {
                let signatures = self.definitions.entry(constructor).or_default();
                signatures.push(signature);
            }
        }
    }

    fn add_notes(&mut self, captures: &Captures, scopes: &Scopes) {
        let mut add = |note| *self.notes.entry(note).or_default() += 1;
        let values = captures
            .with("receiver")
            .map(|(node, parts)| (scopes.value(node), parts));
        let types = captures
            .with("literal")
            .map(|(node, parts)| (scopes.written_type(node), parts));
        let mut receivers = scopes.unpacked.clone();
        for (access_paths, parts) in values.chain(types) {
            let roles = ["member", "use", "implicit"];
            let member = roles.into_iter().find_map(|role| parts.get(role));
            receivers.extend(member.map(|member| (access_paths, member)));
        }
        for &(member, mention) in captures.mentions.values() {
            if matches!(mention, Mention::Implicit) && scopes.is_implicit(member) {
                let access_paths = scopes.implicit_receivers(member);
                if !access_paths.is_unknown() {
                    receivers.push((access_paths, member));
                }
            }
        }
        for (member, _) in captures.with("overrides") {
            // The type around the member of an anonymous class is already its base.
            let own_type = scopes.own_type(member);
            let both = [own_type.clone().then(Step::Base), own_type];
            receivers.push((AccessPaths::from_iter(both), member));
        }
        for (mut access_paths, member) in receivers {
            if access_paths.is_unknown() {
                access_paths.0.push(AccessPath::default());
            }
            for access_path in access_paths.0 {
                add(Note::Receiver {
                    member: word(member, scopes.source),
                    access_path,
                });
            }
        }
        for (name, parts) in captures.with("instance") {
            add(Note::Arity {
                name: word(name, scopes.source),
                count: parts.get("generic").map_or(0, |list| children(list).len()),
            });
        }
        let mut imported = BTreeSet::new();
        let mut used = HashSet::new();
        for &(node, mention) in captures.mentions.values() {
            let name = &scopes.source[node.byte_range()];
            match mention {
                // The uses of an alias have another name.
                Mention::Import { from: Some(_) } if !captures.is(node, "aliased") => {
                    imported.insert(name)
                }
                _ => used.insert(name),
            };
        }
        for name in imported.into_iter().filter(|name| !used.contains(name)) {
            add(Note::OnlyImported(
                String::from_utf8_lossy(name).as_ref().into(),
            ));
        }
        for (list, parts) in captures.with("arguments") {
            if let Some(callee) = parts.get("callee") {
                let values = children(list)
                    .into_iter()
                    .map(|node| self.declarations.type_of(scopes.value(node)));
                add(Note::Call {
                    function: word(callee, scopes.source),
                    arguments: Arguments::of(values),
                });
            }
        }
        for (keyword, parts) in captures.with("keyword") {
            let Some(function) = parts
                .get("callee")
                .map(|callee| word(callee, scopes.source))
            else {
                continue;
            };
            add(Note::Keyword {
                function,
                keyword: word(keyword, scopes.source),
            });
        }
    }

    fn add_references(&mut self, captures: &Captures, scopes: &Scopes) {
        let Scopes {
            grammar, source, ..
        } = *scopes;
        let scoped = |node: Node| {
            (
                self.function_around(node.start_byte()).cloned(),
                word(node, source),
            )
        };
        let variables: HashSet<_> = captures
            .variables
            .iter()
            .map(|node| scoped(*node))
            .collect();
        let is_variable = |node| {
            if grammar.rules.hoisted_variables {
                return variables.contains(&scoped(node));
            }
            scopes.is_variable(node)
        };
        let receivers = captures.with("receiver");
        let receivers: HashSet<_> = receivers.map(|(node, _)| node.start_byte()).collect();
        let mut imports = HashMap::new();
        for (node, mention) in captures.mentions.values() {
            if let Mention::Import { from } = mention {
                imports.insert(word(*node, source), from.map(|from| word(from, source)));
            }
        }

        let mut found = Vec::new();
        let member = |node: Node| Reference {
            name: word(node, source),
            route: Route::Member,
        };
        let overriding = captures.with("overrides").map(|(node, _)| node);
        for node in overriding.chain(scopes.unpacked.iter().map(|(_, node)| *node)) {
            found.push((node.start_byte(), member(node)));
        }
        for (&offset, &(node, mut mention)) in &captures.mentions {
            let name = word(node, source);
            if matches!(mention, Mention::Implicit) && scopes.is_implicit(node) {
                if !scopes.implicit_receivers(node).is_unknown() {
                    found.push((offset, member(node)));
                }
                // In front of a member, it may also be a type.
                let may_be_type = receivers.contains(&offset)
                    && name.starts_with(char::is_uppercase)
                    && scopes.declaring_type(node).is_none();
                if !may_be_type {
                    mention = Mention::Ignored;
                }
            }
            let route = match mention {
                Mention::Ignored | Mention::Import { from: None } => continue,
                Mention::Bare | Mention::Implicit if is_variable(node) => continue,
                Mention::Bare | Mention::Implicit if self.defines(&name) => Route::Local,
                Mention::Bare | Mention::Implicit => match imports.get(&name) {
                    Some(Some(module)) => Route::Through(module.clone()),
                    Some(None) if grammar.language != Language::TypeScript => continue,
                    _ => Route::Bare,
                },
                Mention::Through(module) | Mention::Import { from: Some(module) } => {
                    match word(module, source) {
                        module if module.as_str() == "Self" => Route::Member,
                        module => Route::Through(module),
                    }
                }
                Mention::Member { on: Some(on) } if !is_variable(on) => match word(on, source) {
                    on if imports.contains_key(&on) || on.starts_with(char::is_uppercase) => {
                        Route::Through(on)
                    }
                    _ => Route::Member,
                },
                Mention::Member { .. } => Route::Member,
            };
            found.push((offset, Reference { name, route }));
        }
        for (offset, reference) in found {
            if reference.name.starts_with(char::is_uppercase) && reference.route != Route::Member {
                self.types.insert(offset, reference.name.clone());
            }
            if let Some(subclass) = captures.constructed.get(&offset) {
                let name = Definition::constructor(&reference.name).name;
                let calls = captures.with("super").map(|(call, _)| call.start_byte());
                let calls =
                    calls.filter(|call| subclass.as_ref().is_some_and(|body| body.contains(call)));
                let places = self
                    .references
                    .entry(Reference {
                        name,
                        ..reference.clone()
                    })
                    .or_default();
                places.extend(calls.chain([offset]));
            }
            self.references.entry(reference).or_default().push(offset);
        }
    }
}

/// The one name that a node stands for: `Map` for `&a::Map<K>`, `util` for `"../lib/util.js"`.
/// Peers are sent these names, so no other text of the source may be returned.
pub fn word(node: Node, source: &[u8]) -> Name {
    let text = String::from_utf8_lossy(&source[node.byte_range()]);
    let plain = text
        .split(['<', '['])
        .find(|part| !part.is_empty())
        .unwrap_or_default();
    let plain = if plain.starts_with(['"', '\'']) {
        let file = plain.rsplit('/').next().unwrap_or(plain);
        file.split('.').next().unwrap_or(file)
    } else {
        plain
    };
    let is_separator = |c: char| !c.is_alphanumeric() && !"_$#-".contains(c);
    plain
        .rsplit(is_separator)
        .find(|word| !word.is_empty())
        .unwrap_or_default()
        .into()
}

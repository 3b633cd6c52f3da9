//! Finds the places in somebody's program at which an edit can be seeded.
//!
//! They are found by walking the syntax tree, and not by the queries that are on trial.

use std::ops::Range;

use presence_proto::footprint::Language;
use tree_sitter::{Node, Parser};

use crate::symbols::Grammar;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Function,
    Constructor,
    /// A method that a type demands, and for which it has no body.
    Signature,
    /// A field, a property or a constant.
    Value,
    Variant,
    Type,
    Import,
}

/// The kinds of node that play each role, in any of the grammars.
const KINDS: [(Role, &str); 7] = [
    (
        Role::Function,
        "function_item function_definition function_declaration method_declaration method_definition",
    ),
    (Role::Constructor, "constructor_declaration"),
    (
        Role::Signature,
        "function_signature_item method_elem method_signature abstract_method_signature",
    ),
    (
        Role::Value,
        "field_declaration variable_declarator property_declaration property_signature \
         public_field_definition const_item const_spec assignment",
    ),
    (
        Role::Variant,
        "enum_variant enum_constant enum_member_declaration enum_assignment",
    ),
    (
        Role::Type,
        "struct_item enum_item trait_item class_definition class_declaration abstract_class_declaration \
         interface_declaration type_spec enum_declaration record_declaration struct_declaration \
         type_alias_declaration",
    ),
    (
        Role::Import,
        "use_declaration import_statement import_from_statement import_spec import_declaration using_directive",
    ),
];
/// These nodes belong to the definition inside them.
const WRAPPERS: &str = "decorated_definition export_statement lexical_declaration variable_declaration \
    field_declaration type_declaration";

/// A definition or an import, with the byte offsets of its parts.
pub struct Site<'a> {
    pub path: &'a str,
    pub source: &'a str,
    pub language: Language,
    pub role: Role,
    pub kind: &'static str,
    pub name: Range<usize>,
    pub whole: Range<usize>,
    pub body: Option<Range<usize>>,
    /// The list with its parentheses, and each parameter but `self`.
    pub parameters: Option<(Range<usize>, Vec<Range<usize>>)>,
    /// The definition is inside no other.
    pub is_outermost: bool,
}

impl<'a> Site<'a> {
    pub fn all(path: &'a str, source: &'a str) -> Vec<Self> {
        let grammar = Grammar::for_versions(path, &[source.as_bytes()]).unwrap();
        let mut parser = Parser::new();
        parser.set_language(&grammar.syntax).unwrap();
        let tree = parser.parse(source, None).unwrap();
        let mut pending = vec![(tree.root_node(), true)];
        let mut sites = Vec::new();
        while let Some((node, is_outermost)) = pending.pop() {
            let site = Self::of(node, path, source, grammar.language, is_outermost);
            // The checker does not compile Rust's test modules.
            let is_tests =
                node.kind() == "mod_item" && source[node.byte_range()].starts_with("mod test");
            if !is_tests && site.as_ref().is_none_or(|site| site.role == Role::Type) {
                let is_outermost = is_outermost && site.is_none();
                let mut cursor = node.walk();
                let children = node.named_children(&mut cursor);
                pending.extend(children.map(|child| (child, is_outermost)));
            }
            sites.extend(site);
        }
        sites.sort_by_key(|site| site.name.start);
        sites
    }

    fn of(
        node: Node,
        path: &'a str,
        source: &'a str,
        language: Language,
        is_outermost: bool,
    ) -> Option<Self> {
        let is_among = |list: &str, node: &Node| list.split(' ').any(|kind| kind == node.kind());
        let field = |name| node.child_by_field_name(name);
        let (role, _) = KINDS
            .into_iter()
            .find(|(_, kinds)| is_among(kinds, &node))?;
        let name = match role {
            Role::Import if node.kind() == "import_declaration" && language == Language::Go => {
                return None;
            }
            Role::Import => node,
            _ => field("name")
                .or(field("left"))
                .filter(|name| name.kind().ends_with("identifier"))?,
        };
        let mut whole = node;
        while let Some(parent) = whole.parent().filter(|parent| is_among(WRAPPERS, parent)) {
            whole = parent;
        }
        let parameters = field("parameters").map(|list| {
            let is_passed = |it: &Node| {
                it.kind() != "self_parameter" && !matches!(&source[it.byte_range()], "self" | "cls")
            };
            let mut cursor = list.walk();
            let passed = list.named_children(&mut cursor).filter(is_passed);
            let ranges = passed.map(|it| it.byte_range()).collect();
            (list.byte_range(), ranges)
        });
        let body = match node.kind() {
            "type_spec" => field("type"),
            "type_alias_declaration" => field("value"),
            _ => field("body"),
        };
        Some(Self {
            path,
            source,
            language,
            role,
            kind: node.kind(),
            name: name.byte_range(),
            whole: whole.byte_range(),
            body: body.map(|body| body.byte_range()),
            parameters,
            is_outermost,
        })
    }

    pub fn name(&self) -> &'a str {
        &self.source[self.name.clone()]
    }

    pub fn text(&self) -> &'a str {
        &self.source[self.whole.clone()]
    }

    pub fn body(&self) -> &'a str {
        &self.source[self.body.clone().unwrap_or_default()]
    }

    /// What stands in front of the body, such as modifiers and base classes.
    pub fn head(&self) -> &'a str {
        let end = self.body.as_ref().map_or(self.whole.end, |body| body.start);
        &self.source[self.whole.start..end]
    }

    /// The white space in front of its first line.
    pub fn indent(&self) -> &'a str {
        indent_at(self.source, self.whole.start)
    }

    /// The numbers of its lines, counted from 0.
    pub fn lines(&self) -> Range<usize> {
        line_of(self.source, self.whole.start)..line_of(self.source, self.whole.end) + 1
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.path == other.path
            && self
                .body
                .as_ref()
                .is_some_and(|body| body.contains(&other.name.start))
    }

    /// Whether a type fits an interface by its members alone.
    pub fn is_structural(&self) -> bool {
        matches!(self.language, Language::Go | Language::TypeScript)
    }

    /// The methods whose parameters must change together with this one's, from the last to the first.
    pub fn family<'s>(&'s self, sites: &'s [Site<'s>]) -> Vec<&'s Site<'s>> {
        let count = |site: &Site| site.parameters.as_ref().map(|(_, all)| all.len());
        let is_alike = |it: &&Site| it.name() == self.name() && count(it) == count(self);
        let alike: Vec<_> = sites.iter().rev().filter(is_alike).collect();
        if self.is_structural() && alike.iter().any(|it| it.role == Role::Signature) {
            return alike;
        }
        vec![self]
    }

    pub fn is_enum(&self) -> bool {
        match self.language {
            Language::Python => self.role == Role::Type && self.head().contains("Enum)"),
            _ => self.kind.starts_with("enum_") && self.role == Role::Type || self.is_union(),
        }
    }

    /// Whether it is a union of TypeScript's string literals.
    pub fn is_union(&self) -> bool {
        let is_literal =
            |part: &str| part.trim().is_empty() || part.trim().starts_with(['"', '\'']);
        self.kind == "type_alias_declaration" && self.body().split('|').all(is_literal)
    }

    /// Whether it is a Python class whose constructor takes its fields.
    pub fn is_dataclass(&self) -> bool {
        words(self.head()).any(|word| ["dataclass", "NamedTuple", "TypedDict"].contains(&word))
    }

    /// Whether its head names `contract`, as that of the contract itself does.
    pub fn implements(&self, contract: &str) -> bool {
        words(self.head()).any(|word| word == contract)
    }

    /// Whether it is a trait, an interface or an abstract class.
    pub fn is_contract(&self) -> bool {
        self.role == Role::Type
            && match self.language {
                Language::Go => self.body().starts_with("interface"),
                Language::Python => self.body().contains("abstractmethod"),
                _ => words(self.head())
                    .any(|word| ["trait", "interface", "abstract"].contains(&word)),
            }
    }
}

pub fn line_of(source: &str, offset: usize) -> usize {
    source[..offset].matches('\n').count()
}

pub fn indent_at(source: &str, offset: usize) -> &str {
    let line = source[..offset].rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

fn is_separator(c: char) -> bool {
    !c.is_alphanumeric() && c != '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// Replaces the word `old` wherever it stands whole.
pub fn renamed(text: &str, old: &str, new: &str) -> String {
    let rename = |piece: &str| {
        if piece.trim_end_matches(is_separator) == old {
            return piece.replacen(old, new, 1);
        }
        piece.to_owned()
    };
    text.split_inclusive(is_separator).map(rename).collect()
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The name by which other files import the file at `path`.
pub fn module(path: &str) -> &str {
    let named = match Language::of(path) {
        Some(Language::Go) => folder(path),
        _ => path.rsplit_once('.').map_or(path, |(stem, _)| stem),
    };
    named.rsplit('/').next().unwrap_or(named)
}

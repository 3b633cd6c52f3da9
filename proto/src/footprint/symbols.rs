//! The names that a change to one file breaks, and those that it starts to rely on.

use serde::{Deserialize, Serialize};

use super::Fact;
use crate::text::Name;

/// The limit on a file's broken definitions, and on its newly used names. A new file of a thousand
/// lines uses about an eighth of this.
const MAX_NAMES: usize = 1024;
/// The limit on a file's nearby types and notes. Without them, the names alone decide.
const MAX_NEARBY_TYPES: usize = 128;

/// Languages whose files can refer to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    /// TypeScript and JavaScript.
    TypeScript,
    Python,
    Go,
    Java,
    CSharp,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "rs" => Some(Self::Rust),
            "ts" | "tsx" | "mts" | "cts" | "js" | "jsx" | "mjs" | "cjs" => Some(Self::TypeScript),
            "py" | "pyi" => Some(Self::Python),
            "go" => Some(Self::Go),
            "java" => Some(Self::Java),
            "cs" => Some(Self::CSharp),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Definition {
    pub name: Name,
    /// The type that it is a member of.
    pub owner: Option<Name>,
}

impl Definition {
    /// A constructor is named `Class()`, to keep it apart from its class. Most code that names a
    /// class does not construct it.
    pub fn constructor(class: &Name) -> Self {
        Self {
            name: format!("{}()", class.as_str()).as_str().into(),
            owner: None,
        }
    }

    /// The class, if this is a constructor.
    pub fn constructs(&self) -> Option<&str> {
        self.name.strip_suffix("()")
    }
}

/// A definition that was removed, renamed or given an incompatible signature.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Broken {
    pub definition: Definition,
    /// The file has another, intact definition by the same name, so the name alone proves nothing.
    pub has_namesake: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    pub name: Name,
    pub route: Route,
}

/// What the syntax tells about where a name comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Route {
    /// The same file defines the name.
    Local,
    /// The name is unqualified, and is not imported by name.
    Bare,
    /// The name is imported from, or qualified with, this module or type.
    Through(Name),
    /// A member of a value whose type is not written there.
    Member,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbols {
    broken: Vec<Broken>,
    used: Vec<Reference>,
    nearby_types: Vec<Name>,
    total: u32,
    /// They are sorted. They travel beside the footprint, as [`Facts`](super::Facts).
    #[serde(skip)]
    facts: Vec<Fact>,
}

impl Symbols {
    pub fn new(broken: Vec<Broken>, used: Vec<Reference>, nearby_types: Vec<Name>) -> Self {
        let total = (broken.len() + used.len()).try_into().unwrap_or(u32::MAX);
        let mut symbols = Self {
            broken,
            used,
            nearby_types,
            total,
            facts: Vec::new(),
        };
        symbols.enforce_limits();
        symbols
    }

    pub fn broken(&self) -> &[Broken] {
        &self.broken
    }

    pub fn used(&self) -> &[Reference] {
        &self.used
    }

    /// Whether some broken definitions or newly used names are missing, for want of space or of a parse.
    pub fn is_cut(&self) -> bool {
        self.total as usize > self.broken.len() + self.used.len()
    }

    /// Notes that the file could not be parsed, so that no reader takes it for one without names.
    pub fn mark_cut(&mut self) {
        self.total = self.total.saturating_add(1);
    }

    pub fn facts(&self) -> &[Fact] {
        &self.facts
    }

    pub fn add_facts(&mut self, facts: impl IntoIterator<Item = Fact>) {
        self.facts.extend(facts);
        self.facts.sort();
        self.facts.dedup();
        self.facts.shrink_to_fit();
    }

    /// How the file's new code reaches `name`, if it does.
    pub fn routes_to<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a Route> {
        let first = self.used.partition_point(|used| used.name < *name);
        self.used[first..]
            .iter()
            .take_while(move |used| used.name == *name)
            .map(|used| &used.route)
    }

    /// Whether the code around a new [`Route::Member`] names this type.
    pub fn is_near(&self, type_name: &Name) -> bool {
        self.nearby_types.binary_search(type_name).is_ok()
    }

    /// The list that [`Self::is_near`] looks in, sorted. A sender may add entries that are no type's name.
    pub fn nearby_types(&self) -> &[Name] {
        &self.nearby_types
    }

    pub fn retain_broken(&mut self, keep: impl Fn(&Definition) -> bool) {
        let before = self.broken.len();
        self.broken.retain(|broken| keep(&broken.definition));
        self.total = self
            .total
            .saturating_sub((before - self.broken.len()) as u32);
    }

    pub(super) fn drop_names(&mut self) {
        *self = Self {
            total: self.total,
            ..Self::default()
        };
    }

    pub(super) fn enforce_limits(&mut self) {
        cut_and_sort(&mut self.broken, MAX_NAMES);
        cut_and_sort(&mut self.used, MAX_NAMES);
        cut_and_sort(&mut self.nearby_types, MAX_NEARBY_TYPES);
    }
}

fn cut_and_sort<T: Ord>(names: &mut Vec<T>, limit: usize) {
    names.truncate(limit);
    names.sort();
    names.dedup();
    names.shrink_to_fit();
}

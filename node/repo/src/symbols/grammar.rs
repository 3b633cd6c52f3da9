//! The grammar and the query of each language, compiled on first use.
//!
//! The queries, in the `.scm` files, use these captures:
//!
//! | Capture | Meaning |
//! |---|---|
//! | `@definition`, `@name` | Something that other code can use, and its name |
//! | `@owner` | The type that the definition is a member of |
//! | `@parameters` | Its parameter list |
//! | `@shape` | Any other part that its users depend on, such as its result type |
//! | `@function` | What is defined in here is private to it |
//! | `@variable` | A name that is bound in a function |
//! | `@import`, `@from` | A name that is brought into the file, and its module |
//! | `@reexport` | An import that other files can use as if it were defined here |
//! | `@use`, `@through` | A use of a name, and the module or type in front of it |
//! | `@member`, `@on` | A use of a member, and the word in front of it, which may be a value |
//! | `@constructed` | A use of a class that also relies on its constructor |
//! | `@super` | A call of the inherited constructor, `@within` a class that extends a `@constructed` one |
//! | `@ignore` | A name that does not count as a use |
//!
//! These tell which type a member is used on:
//!
//! | Capture | Meaning |
//! |---|---|
//! | `@receiver`, `@literal` | The value, or the written type, that the match's `@member` or `@use` belongs to |
//! | `@binds` | A pattern that gives variables their values, until its `@scope` or `@function` ends, or `@within` a node |
//! | `@typed`, `@value`, `@each` | The written type, the value, or the container of a `@binds`, `@name` or `@field` |
//! | `@result` | A value that a function returns |
//! | `@self`, `@within` | The type that `self` or `this` stands for, and where |
//! | `@type`, `@extended`, `@base` | A type that is declared or added to, and one whose members it has too |
//! | `@field` | A member that is declared in a method |
//! | `@keyword`, `@callee` | An argument that is passed by name, and to what |
//! | `@package` | The name by which other code imports the file |

use std::sync::LazyLock;

use presence_proto::footprint::Language;
use tree_sitter::Query;

pub struct Grammar {
    pub language: Language,
    pub syntax: tree_sitter::Language,
    pub query: Query,
}

static RUST: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(
        Language::Rust,
        tree_sitter_rust::LANGUAGE,
        include_str!("rust.scm"),
    )
});
static PYTHON: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(
        Language::Python,
        tree_sitter_python::LANGUAGE,
        include_str!("python.scm"),
    )
});
static GO: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(
        Language::Go,
        tree_sitter_go::LANGUAGE,
        include_str!("go.scm"),
    )
});
static TYPESCRIPT: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(
        Language::TypeScript,
        tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        include_str!("typescript.scm"),
    )
});
/// This grammar also reads JavaScript, with or without JSX.
static TSX: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(
        Language::TypeScript,
        tree_sitter_typescript::LANGUAGE_TSX,
        include_str!("typescript.scm"),
    )
});

impl Grammar {
    pub fn of(path: &str) -> Option<&'static Self> {
        Some(match Language::of(path)? {
            Language::Rust => &RUST,
            Language::Python => &PYTHON,
            Language::Go => &GO,
            Language::TypeScript if path.ends_with("ts") => &TYPESCRIPT,
            Language::TypeScript => &TSX,
        })
    }

    fn new(language: Language, syntax: impl Into<tree_sitter::Language>, query: &str) -> Self {
        let syntax = syntax.into();
        let query = Query::new(&syntax, query).expect("the built-in queries fit their grammars");
        Self {
            language,
            syntax,
            query,
        }
    }
}

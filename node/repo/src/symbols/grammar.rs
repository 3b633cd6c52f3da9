//! The grammar and the query of each language, compiled on first use.
//!
//! The queries, in the `.scm` files, use these captures:
//!
//! | Capture | Meaning |
//! |---|---|
//! | `@definition`, `@name` | Something that other code can use, and its name |
//! | `@owner` | The type that the definition is a member of. A constructor's name is its own `@owner` |
//! | `@owned` | The name of a member of the `@self` type around it |
//! | `@extends` | Another type on which the member can be used |
//! | `@parameters` | Its parameter list |
//! | `@omissible`, `@variadic`, `@implied` | A parameter that takes at most one argument, any number, or none |
//! | `@shape` | Any other part that its users depend on, such as its result type |
//! | `@manner` | A word that changes how it is called, such as `async` |
//! | `@generic`, `@instance` | A list whose length tells types of one name apart, and the name in a use that has one |
//! | `@unshaped` | A token that users do not depend on |
//! | `@class`, `@primary` | A type that has a constructor even if it declares none, and the parameters in its head |
//! | `@partial`, `@abstract` | A type of which other files may declare more, and a class that may lack methods |
//! | `@function` | What is defined in here is private to it |
//! | `@variable` | A name that is bound in a function |
//! | `@import`, `@from` | A name that is brought into the file, and its module |
//! | `@aliased` | Such a name that the file uses under another |
//! | `@reexport` | An import that other files can use as if it were defined here |
//! | `@use`, `@through` | A use of a name, and the module or type in front of it |
//! | `@member`, `@on` | A use of a member, and the word in front of it, which may be a value |
//! | `@implicit`, `@method` | A name alone that may be a member, and one that cannot be a variable |
//! | `@overrides` | A member that relies on an inherited one by its name |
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
//! | `@typed`, `@value`, `@each`, `@element` | The written type, the value, the container or the type of the elements of a `@binds`, `@name` or `@field` |
//! | `@result` | A value that a function returns |
//! | `@self`, `@within` | The type that `self` or `this` stands for, and where |
//! | `@type`, `@extended`, `@base` | A type that is declared or added to, and one whose members it has too |
//! | `@field` | A member that is declared in a method |
//! | `@callee`, `@arguments`, `@keyword` | What is called, with which list, and an argument that is passed by name |
//! | `@package` | The name by which other code imports the file |
//! | `@opened`, `@enclosing` | A package whose types need no import, and a dotted name of which each part is one |
//! | `@opened_type` | A type whose static members need no import |
//! | `@expression`, `@written` | A form of expression or of written type, as `expressions` explains |

use std::sync::LazyLock;

use gix::bstr::ByteSlice;
use presence_proto::footprint::Language;
use tree_sitter::Query;
use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};

use super::rules::Rules;

pub struct Grammar {
    pub language: Language,
    pub syntax: tree_sitter::Language,
    pub query: Query,
    pub rules: Rules,
}

/// Gives a language's [`Grammar`], which is compiled once.
macro_rules! compiled {
    ($language:ident, $syntax:expr, $($query:literal),+) => {{
        static GRAMMAR: LazyLock<Grammar> =
            LazyLock::new(|| Grammar::new(Language::$language, $syntax, concat!($(include_str!($query)),+)));
        &GRAMMAR
    }};
}

impl Grammar {
    /// The grammar of a file's language, for its rules. [`Self::for_versions`] has the one to parse with.
    pub fn of(path: &str) -> Option<&'static Self> {
        Some(match Language::of(path)? {
            Language::Rust => compiled!(Rust, tree_sitter_rust::LANGUAGE, "rust.scm"),
            Language::Python => compiled!(Python, tree_sitter_python::LANGUAGE, "python.scm"),
            Language::Go => compiled!(Go, tree_sitter_go::LANGUAGE, "go.scm"),
            Language::Java => compiled!(Java, tree_sitter_java::LANGUAGE, "java.scm"),
            Language::CSharp => compiled!(CSharp, tree_sitter_c_sharp::LANGUAGE, "csharp.scm"),
            Language::TypeScript => compiled!(TypeScript, LANGUAGE_TYPESCRIPT, "typescript.scm"),
        })
    }

    /// Compiling a query takes longer than most parses. So the grammar that reads JSX is taken only
    /// if one of `versions` may have some.
    pub fn for_versions(path: &str, versions: &[&[u8]]) -> Option<&'static Self> {
        let may_have_jsx = |source: &&[u8]| source.contains_str("</") || source.contains_str("/>");
        if Language::of(path)? == Language::TypeScript
            && !path.ends_with("ts")
            && versions.iter().any(may_have_jsx)
        {
            return Some(compiled!(
                TypeScript,
                LANGUAGE_TSX,
                "typescript.scm",
                "jsx.scm"
            ));
        }
        Self::of(path)
    }

    fn new(language: Language, syntax: impl Into<tree_sitter::Language>, query: &str) -> Self {
        let syntax = syntax.into();
        let query = Query::new(&syntax, query).expect("the built-in queries fit their grammars");
        Self {
            language,
            syntax,
            rules: Rules::read(query.property_settings(0)),
            query,
        }
    }

    /// The value that one pattern of the query sets for `key`.
    pub fn property(&self, pattern: usize, key: &str) -> Option<&str> {
        let mut properties = self.query.property_settings(pattern).iter();
        let property = properties.find(|property| *property.key == *key)?;
        property.value.as_deref()
    }
}

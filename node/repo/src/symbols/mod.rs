//! Finds the changes to code that git merges, and that do not work together.
//!
//! The side that makes a change describes it. `outline` parses each version of a file with the
//! query in `grammar`, and `analysis` compares the two outlines for broken definitions and new uses.
//! `items` and `facts` do the same for imports, required parts and taken names. The result travels
//! with the footprint.
//!
//! The side that compares two footprints then looks for clashes, by the table in `pairs`. `suspects`
//! pairs each broken definition with the new uses of its name. `confirm` decides whether such a use
//! really refers to that definition, for which `resolve` looks up types in a `catalog` of the
//! repository.
//!
//! Parsing is most of the cost. `skim` tells which of a branch's files need it, and `backlog` lets
//! the rest of an answer go ahead without it.

mod access_path;
mod analysis;
mod backlog;
mod budget;
mod captures;
mod catalog;
pub mod confirm;
mod declarations;
mod defines;
mod directives;
mod expressions;
mod facts;
mod grammar;
mod heirs;
mod implicit;
mod items;
mod modules;
mod notes;
mod outline;
mod overloads;
mod packages;
mod pairs;
mod recent;
mod renames;
mod resolve;
mod rules;
mod scopes;
mod signature;
mod skim;
mod statements;
mod suspects;

use presence_proto::footprint::Language;

pub use self::analysis::{Analysis, analyse, settle};
pub use self::backlog::{Backlog, Parsed};
pub use self::budget::Budget;
pub use self::catalog::Catalog;
pub use self::grammar::Grammar;
pub use self::outline::Span;
pub use self::pairs::{Pair, pairs};
pub use self::skim::{ChangedWords, OurNames};
pub use self::suspects::Suspect;

/// Larger sources are generated or bundled, and their syntax trees take tens of megabytes.
const MAX_SOURCE_BYTES: usize = 1 << 20;

pub fn can_parse(path: &str) -> bool {
    Language::of(path).is_some()
}

/// Has `analysis` made from the two versions of a file. It is given up if one of them is missing.
pub fn request_analysis(
    analysis: &Parsed<Analysis>,
    path: String,
    before: Option<&[u8]>,
    after: Option<&[u8]>,
) {
    let texts = before.map(Vec::from).zip(after.map(Vec::from));
    let bytes = texts
        .as_ref()
        .map_or(0, |(before, after)| before.len() + after.len());
    analysis.request(bytes, move || {
        let (before, after) = texts?;
        analyse(&path, &before, &after)
    });
}

/// Finds where a file's definitions are.
pub fn spans(path: &str, source: &[u8]) -> Vec<Span> {
    if source.len() > MAX_SOURCE_BYTES {
        return Vec::new();
    }
    let grammar = Grammar::for_versions(path, &[source]);
    let outline = grammar.and_then(|grammar| recent::outline(grammar, source));
    outline
        .map(|outline| outline.spans.clone())
        .unwrap_or_default()
}

/// Splits source into the runs of characters that can make up a name.
pub fn words(source: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let is_separator = |byte: &u8| {
        byte.is_ascii() && !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'$')
    };
    source.split(is_separator).filter(|word| !word.is_empty())
}

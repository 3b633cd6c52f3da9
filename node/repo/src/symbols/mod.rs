//! Finds the definitions that a change breaks and the names that it starts to use.
//!
//! The side that makes a change describes it. `outline` parses each version of a file with the
//! query in `grammar`, and `analysis` compares the two outlines. The result travels in the
//! footprint.
//!
//! The side that compares two footprints then looks for clashes. `suspects` pairs each broken
//! definition with the new uses of its name. `confirm` decides whether such a use really refers to
//! that definition, for which `resolve` looks up types in a `catalog` of the repository.

mod access_path;
mod analysis;
mod budget;
mod captures;
mod catalog;
pub mod confirm;
mod declarations;
mod expressions;
mod facts;
mod grammar;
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
mod suspects;

use presence_proto::footprint::Language;

pub use self::analysis::{Analysis, analyse, settle};
pub use self::budget::Budget;
pub use self::catalog::Catalog;
pub use self::grammar::Grammar;
pub use self::outline::Span;
pub use self::pairs::{Pair, pairs};
pub use self::suspects::Suspect;

/// Larger sources are generated or bundled, and their syntax trees take tens of megabytes.
const MAX_SOURCE_BYTES: usize = 256 * 1024;

pub fn can_parse(path: &str) -> bool {
    Language::of(path).is_some()
}

/// Finds where a file's definitions are.
pub fn spans(path: &str, source: &[u8]) -> Vec<Span> {
    if source.len() > MAX_SOURCE_BYTES {
        return Vec::new();
    }
    let outline = Grammar::of(path).and_then(|grammar| recent::outline(grammar, source));
    outline
        .map(|outline| outline.spans.clone())
        .unwrap_or_default()
}

/// Splits source into the runs of characters that can make up a name.
pub fn words(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_separator =
        |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_$".contains(byte);
    source.split(is_separator).filter(|word| !word.is_empty())
}

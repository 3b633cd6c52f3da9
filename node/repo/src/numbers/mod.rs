//! Finds the numbers, parent migrations and keys that a change takes.
//!
//! `series` reads numbered files from their paths alone. `keys` and `parents` parse both versions of
//! a file, and their results travel in the footprint. `dates` tells when a number was taken.

mod dates;
mod keys;
mod parents;
mod series;
mod syntax;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use presence_proto::footprint::Taken;

pub use self::dates::{FirstChange, first_changes};
pub use self::parents::may_be_migration;
pub use self::series::{Entry, Existing, Number, Series};

/// Larger files are generated, and their syntax trees take tens of megabytes.
const MAX_FILE_BYTES: usize = 512 * 1024;
/// A change that adds more keys to one file is a tool's work.
const MAX_TAKEN: usize = 256;

/// Whether keys can be read from the file.
pub fn is_data(path: &str) -> bool {
    keys::format_of(path).is_some()
}

pub fn can_parse(path: &str) -> bool {
    is_data(path) || may_be_migration(path)
}

/// What the change to one file takes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Takings {
    pub taken: Vec<Taken>,
    /// It may take more, which could not be read.
    pub is_cut: bool,
}

impl Takings {
    pub const UNREAD: Self = Self {
        taken: Vec::new(),
        is_cut: true,
    };

    pub fn read(path: &str, before: &[u8], after: &[u8]) -> Self {
        if !needs_parsing(path, before, after) {
            return Self::default();
        }
        if before.len().max(after.len()) > MAX_FILE_BYTES {
            return Self::UNREAD;
        }
        // A byte order mark would make the first line look changed when another is put above it.
        let [before, after] =
            [before, after].map(|text| text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text));
        let taken = match keys::format_of(path) {
            Some(format) => keys::added(format, before, after),
            None => parents::added(path, before, after),
        };
        let Some(mut taken) = taken else {
            return Self::UNREAD;
        };
        let is_cut = taken.len() > MAX_TAKEN;
        taken.truncate(MAX_TAKEN);
        Self { taken, is_cut }
    }
}

/// Whether the change can take anything. `before` is empty for a new file.
pub fn needs_parsing(path: &str, before: &[u8], after: &[u8]) -> bool {
    // Git itself stops at two new data files of one name.
    let is_edited_data = is_data(path) && !before.is_empty();
    (is_edited_data || may_be_migration(path)) && !after.is_empty()
}

/// Whether it can matter who made this change first.
pub fn needs_date(path: &str, is_new: bool, taken: &[Taken]) -> bool {
    let has_number = is_new && Entry::along(path).next().is_some();
    has_number
        || taken
            .iter()
            .any(|taken| !matches!(taken, Taken::Key { .. }))
}

/// The numbers that a message or an enum of protobuf has given out or reserved.
pub fn field_numbers(path: &str, source: &[u8], scope: &str) -> Vec<RangeInclusive<u32>> {
    let document = keys::format_of(path)
        .and_then(|format| keys::Document::read(format, &format.parse(source)?, source));
    document.map_or(Vec::new(), |document| document.numbers_in(scope))
}

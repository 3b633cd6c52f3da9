//! What the change to a data file or a migration takes, and another change must not take too. It
//! holds names and numbers, and never a key's value.

use serde::{Deserialize, Serialize};

use crate::text::Name;
use crate::time::Timestamp;

/// The variants and their order are the wire format: only append. Lines count from 1, in the
/// changed file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Taken {
    /// When the file first took a number or a parent, by its author's clock.
    Since(Timestamp),
    /// A new key, with the keys around it, as in `scripts.lint`.
    Key {
        name: Name,
        /// A hash of the whole name, and of the positions in the lists on the way to it.
        id: u32,
        /// A hash of where it was inserted. Git does not keep two insertions at one place.
        place: u32,
        line: u32,
    },
    /// A new number in a message or an enum of protobuf.
    FieldNumber {
        scope: Name,
        number: u32,
        field: Name,
        line: u32,
    },
    /// The file is the migration `name`, and now follows `parent`.
    Parent { name: Name, parent: Name, line: u32 },
}

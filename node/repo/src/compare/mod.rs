//! Compares two sides' work, whichever sources they come from.
//!
//! Every side is a [`work::Work`], and `record` turns one into what a machine publishes, and back.
//! `merge` gives git's verdict on two of them, after `bases` has restated them from one commit where
//! that is needed. `clashes` finds the changes that merge cleanly and break.
//!
//! `history`, `reading` and `objects` answer their questions from a repository, and `locate` finds the
//! lines in the working tree. A [`Comparer`] puts these together into overlaps.

mod bases;
pub mod clash;
mod clashes;
mod comparer;
mod history;
mod landed;
mod locate;
pub(crate) mod merge;
mod objects;
pub mod overlap;
pub mod quiet;
mod reading;
mod record;
pub(crate) mod renames;
mod same;
pub mod work;

pub use self::comparer::{ChangedLines, Comparer, Lookup, version_of};
pub use self::locate::joined;
pub use self::merge::{Conflict, Doubt, Meeting, Outcome};
pub use self::overlap::Level;

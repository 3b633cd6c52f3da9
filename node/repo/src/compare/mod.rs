//! Finds where the work of two checkouts overlaps.
//!
//! `footprints` has the rules, which take two footprints and say at which [`Level`] each file overlaps.
//! A new kind of conflict starts there. `history` answers their questions from a repository, and `locate`
//! finds the lines in the working tree. A [`Comparer`] puts these together into overlaps.

pub mod clash;
mod comparer;
pub(crate) mod footprints;
mod history;
pub(crate) mod locate;
pub mod overlap;
pub mod quiet;

pub use self::comparer::{ChangedLines, Comparer, Liveness, Lookup, version_of};
pub use self::footprints::Level;

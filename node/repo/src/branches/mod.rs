//! Work that has been pushed: what has landed on a trunk, and the branches that have yet to.
//!
//! A *trunk* is a branch that work is merged into, and a checkout's *target* is the one that its own
//! work will be merged into. For each clone a [`InventoryUpdater`] makes an [`Inventory`] of the branches that
//! matter, and has `supply` download what `survey` finds lacking. For each checkout a [`Merger`] works
//! out whose change is whose (`plan`, `landed`), and merges it with the working tree (`conflicts`).

mod choice;
mod clashes;
mod conflicts;
mod download;
mod folders;
mod graph;
mod inventory;
mod keeper;
mod landed;
mod merger;
mod objects;
mod orphans;
mod ours;
mod plan;
mod shelf;
mod supply;
mod survey;
#[cfg(test)]
mod tests;

pub use self::choice::{Standing, Wants};
pub use self::download::{BranchCache, Download, Lister, Listing, Tips, Without};
pub use self::inventory::{Branch, Inventory};
pub use self::keeper::{InventoryUpdater, Source};
pub use self::merger::{Merger, Verdict};
pub use self::orphans::{CACHES_EXTENSION, remove_orphaned_caches};

//! Compares checkouts with pushed work: what has landed on a trunk, and the unmerged branches.
//!
//! A *trunk* is a branch that work is merged into. A checkout's *target* is the branch that its own
//! work will be merged into. A [`Gap`] tells the user what could not be compared.
//!
//! For each clone, an [`InventoryUpdater`] makes an [`Inventory`] of the branches that matter.
//! `candidates` lists them, `triage` drops the old ones, `missing` finds the objects that the clone
//! lacks, and `downloader` fetches those. `other_remotes` fetches a target that is on another remote.
//!
//! For each checkout, a [`Merger`] gives a [`Verdict`] on each branch. `attribution` and `landed`
//! decide which changes are the branch's own, and `clashes` finds the names in those. They
//! are then [compared](crate::compare) as any other work is.

mod attribution;
mod candidates;
mod catch_up;
mod clashes;
mod download;
mod downloader;
pub mod finished;
mod gap;
mod graph;
mod inventory;
mod landed;
mod merger;
mod missing;
pub mod numbers;
mod objects;
mod orphans;
mod other_remotes;
pub mod survey;
#[cfg(test)]
mod tests;
mod triage;
mod updater;

pub use self::candidates::{Standing, Wants};
pub use self::catch_up::CatchUp;
pub use self::download::{BranchCache, Download, Lister, Listing, Tips, Without};
pub use self::gap::{Extent, Gap};
pub use self::inventory::{Branch, Inventory, some_of};
pub use self::merger::{Finding, Merger, Verdict};
pub use self::orphans::{CACHES_EXTENSION, remove_orphaned_caches};
pub use self::updater::{InventoryUpdater, Source};

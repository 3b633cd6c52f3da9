//! Reads git repositories and compares the work in them.
//!
//! It knows no room, socket or view, and hands back plain values. Each module uses only those that
//! stand above it in this table.
//!
//! | Module | Job |
//! |---|---|
//! | [`paths`] | Tests on paths as git writes them. |
//! | [`git`] | Finds repositories, runs git in them, and reads their objects. |
//! | `symbols` | Finds the definitions that a change breaks, and the names that it starts to use. |
//! | `numbers` | Finds the numbers, parent migrations and keys that a change takes. |
//! | [`checkout`] | Scans a working tree into a snapshot of its work. |
//! | [`watch`] | Has checkouts scanned whenever their files change. |
//! | [`compare`] | Finds where the work of two checkouts overlaps. |
//! | [`branches`] | Fetches pushed branches, and compares a checkout with them. |
//! | [`patch`] | Makes patches and trial merges. |
//! | [`keep`] | Keeps uncommitted versions of files, and restores them. |

pub mod branches;
pub mod checkout;
pub mod compare;
pub mod git;
pub mod keep;
mod numbers;
pub mod patch;
pub mod paths;
pub mod symbols;
#[cfg(test)]
mod tests;
pub mod watch;

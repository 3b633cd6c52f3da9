//! Short stories of a few rooms around one remote, each about one rule.

#![allow(clippy::disallowed_methods, reason = "a test may do I/O")]

mod ephemeral;
mod lasting;
mod later;
mod mail;
mod skew;
mod team;
mod trust;
mod unlinked;

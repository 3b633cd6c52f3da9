//! Short stories of a few rooms around one remote, each about one rule.

mod ephemeral;
mod later;
mod mail;
mod skew;
mod team;
mod trust;
mod unlinked;

//! Short stories of two or three rooms around one remote, each about one rule.

mod later;
mod skew;
mod team;
mod trust;

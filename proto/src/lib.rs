//! The Presence protocol: records, keys, link messages, and the state machines of node and relay.
//!
//! A *room* is the set of machines that share one git remote. Each machine publishes signed
//! *records*, which reach the others by *carriers*: its ref on the remote, a relay, or a direct
//! link. The *card* is the record that makes a machine a *member*, and a *grant* hands one other
//! member the key to its encrypted records.
//!
//! Nothing here does I/O, reads a clock or draws global randomness. Time and a random generator are
//! arguments, so a seeded simulation can run a whole team in one process.

#![warn(unreachable_pub)]

pub mod addition;
pub mod budget;
pub mod footprint;
pub mod frame;
pub mod git_error;
pub mod harnery;
pub mod identity;
pub mod journal;
pub mod label;
pub mod light;
pub mod link;
pub mod plan;
pub mod publication;
pub mod record;
pub mod relay;
mod relays;
pub mod release;
pub mod room;
pub mod seal;
pub mod session;
pub mod share;
pub mod state;
pub mod text;
pub mod time;
pub mod unmerged;

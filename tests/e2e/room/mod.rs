//! Joining a room, git as its carrier, and who may read what.

// Remotes are given their manners by shell scripts.
#![cfg(unix)]

mod checkouts;
mod clocks;
mod errors;
mod forgery;
mod harnery;
mod identity;
mod list;
mod oversize;
mod peers_data;
mod remote;
mod resources;
mod roster;
mod sealing;
mod settings;
mod state;
pub mod support;

//! Joining a room, git as its carrier, and who may read what.

// Remotes are given their manners by shell scripts.
#![cfg(unix)]

mod addresses;
mod checkouts;
mod clocks;
mod ephemeral;
mod errors;
mod forgery;
mod harnery;
mod hints;
mod identity;
mod leaks;
mod list;
mod logins;
mod losses;
mod oversize;
mod peers_data;
mod privacy;
mod reader;
mod remote;
mod resources;
mod roster;
mod sealing;
mod secrets;
mod settings;
mod skew;
mod starter;
mod state;
pub mod support;

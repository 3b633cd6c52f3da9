//! What version 0.1.0 promised to its users, their scripts and their teammates.
//!
//! `outputs` compares today's programs with recordings, and runs by default. The rest needs the
//! release itself, and is opt-in.

#![cfg(unix)]

mod libraries;
mod outputs;
mod pairings;
mod recording;
mod release;
mod upgrade;

/// Those that the release has hooks for.
const CLIENTS: [&str; 5] = ["claude", "codex", "cursor", "gemini", "opencode"];

use std::path::PathBuf;
use std::process::Command;

use presence_tests::{Machine, World, binary};

use crate::relay::support::RelayProcess;
use crate::sessions::patient;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Build {
    Released,
    Today,
}

impl Build {
    fn program(self, name: &str) -> PathBuf {
        match self {
            Self::Released => release::BINARIES.join(name),
            Self::Today => binary(name),
        }
    }

    fn version(self) -> &'static str {
        match self {
            Self::Released => "0.1.0",
            Self::Today => env!("CARGO_PKG_VERSION"),
        }
    }

    /// It has not run `up`.
    fn machine(self, world: &World, label: &str) -> Machine {
        let mut machine = patient(world.machine(label));
        machine.use_binaries(self.program("presence").parent().unwrap());
        machine
    }

    /// `flag` is one of [`QUIC_PATHS`](crate::relay::support::QUIC_PATHS).
    fn relay(self, flag: &str) -> RelayProcess {
        let mut command = Command::new(self.program("presence-relay"));
        RelayProcess::spawn(command.env_clear().args(["--listen=127.0.0.1:0", "--metrics=127.0.0.1:0", flag]))
    }
}

/// Runs `up`, and has each machine fetch the others' grants.
fn join(team: &[&Machine], flags: &[&str]) {
    team.iter().for_each(|machine| _ = machine.up(flags));
    for _ in 0..2 {
        team.iter().for_each(|machine| machine.sync());
    }
}

//! What released versions promised to their users, those users' scripts and their teammates.
//!
//! `outputs` and `installed` try today's programs against recordings, and run by default. The rest needs
//! version 0.2.0 itself, and is opt-in.
//!
//! It builds commit `57c175b` in `target/tmp`, unless `PRESENCE_RELEASED_BINARIES` names a folder with the
//! released programs. It also leaves fresh recordings there, to copy from when `outputs` gains a command.
//!
//! When a recording fails, mend the code or add a migration. Where a promise was broken on purpose, the test
//! names what is gone, and the changelog has the upgrade step.
//!
//! After a release, record it before you change any code. Run its programs in a scratch folder, dump
//! `presence.db` as SQL, and copy the files of each ref, as `node/src/daemon/store/tests/schema_3.rs` describes.
//! Replace the folder's path and the host name in the dump. Recordings of stored data stay for good, and those
//! of output are replaced by the new release's.

#![cfg(unix)]

mod installed;
mod outputs;
mod pairings;
mod recording;
mod release;
mod upgrade;

use std::path::PathBuf;
use std::process::Command;

use presence_tests::{Machine, World, binary};

use crate::relay::support::RelayProcess;
use crate::sessions::agent::CLIENTS;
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
            Self::Released => "0.2.0",
            Self::Today => env!("CARGO_PKG_VERSION"),
        }
    }

    /// It has not run `up`.
    fn machine(self, world: &World, label: &str) -> Machine {
        let mut machine = patient(world.machine(label));
        machine.use_binaries(self.program("presence").parent().unwrap());
        machine
    }

    fn relay(self, flags: &[&str]) -> RelayProcess {
        RelayProcess::spawn(self.relay_command("127.0.0.1:0").args(flags))
    }

    fn relay_command(self, address: &str) -> Command {
        let mut command = Command::new(self.program("presence-relay"));
        command
            .env_clear()
            .args(["--listen", address, "--metrics=127.0.0.1:0"]);
        command
    }
}

/// Runs `up`, and has each machine fetch the others' grants.
fn join(team: &[&Machine], flags: &[&str]) {
    team.iter().for_each(|machine| _ = machine.up(flags));
    for _ in 0..2 {
        team.iter().for_each(|machine| machine.sync());
    }
}

//! OpenSSH's agent. Like Touch ID or 1Password, it asks its user before each signature.

use std::fs;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use presence_tests::{Machine, Ran, Running, World, eventually};

use crate::room::support::script;

#[derive(Clone, Copy)]
pub enum User {
    Approves,
    Declines,
    IsAway,
}

/// Dropping it kills the agent, which leaves its socket behind.
pub struct SshAgent {
    world: World,
    socket: PathBuf,
    _process: Running,
}

impl SshAgent {
    /// It has no keys yet.
    pub fn start(world: &World, name: &str) -> Self {
        let socket = world.path(&format!("{name}.sock"));
        let dialog = r#"echo >>"${0%.*}.asked"; . "${0%.*}.user""#;
        let mut agent = world.command("ssh-agent");
        agent.env(
            "SSH_ASKPASS",
            script(socket.with_extension("dialog"), dialog),
        );
        let process = Running::start(
            agent
                .env("SSH_ASKPASS_REQUIRE", "force")
                .arg("-Da")
                .arg(&socket),
        );
        eventually(
            "the agent listens",
            || UnixStream::connect(&socket).ok(),
            Option::is_some,
        );
        let agent = Self {
            world: world.clone(),
            socket,
            _process: process,
        };
        agent.set_user(User::Approves);
        agent
    }

    pub fn holding(world: &World, name: &str, key: &str) -> Self {
        let agent = Self::start(world, name);
        agent.add(key);
        agent
    }

    pub fn add(&self, key: &str) {
        Ran::of(
            self.world
                .command("ssh-add")
                .env("SSH_AUTH_SOCK", &self.socket)
                .args(["-c", key]),
        )
        .ok();
    }

    pub fn serve(&self, machine: &mut Machine) {
        machine.set("SSH_AUTH_SOCK", self.socket.display());
    }

    pub fn set_user(&self, user: User) {
        let reaction = match user {
            User::Approves => "exit 0",
            User::Declines => "exit 1",
            User::IsAway => r#"while grep -q sleep "${0%.*}.user"; do sleep 0.2; done; exit 1"#,
        };
        fs::write(self.socket.with_extension("user"), reaction).unwrap();
    }

    /// How often it has been asked for a signature.
    pub fn questions(&self) -> usize {
        fs::read(self.socket.with_extension("asked"))
            .unwrap_or_default()
            .len()
    }
}

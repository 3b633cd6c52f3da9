//! OpenSSH's server, with the world's folder as the home of the user `git`.

use std::fs::{self, File};

use presence_tests::{Machine, Ran, Running, World, eventually};

use super::{await_port, make_key};

pub const PORT: u16 = 2222;
pub const URL: &str = "ssh://git@127.0.0.1:2222/~/remote.git";
/// The name of the key that it accepts.
pub const KEY: &str = "users-key";

pub struct Sshd {
    world: World,
    _process: Running,
}

impl Sshd {
    pub fn start(world: &World) -> Self {
        make_key(world, KEY);
        make_key(world, "host-key");
        let settings = [
            format!("ListenAddress 127.0.0.1:{PORT}"),
            format!("HostKey {}", world.path("host-key").display()),
            format!("AuthorizedKeysFile {KEY}.pub"),
            "AuthenticationMethods publickey\nStrictModes no\nLogLevel VERBOSE\nAcceptEnv GIT_PROTOCOL"
                .into(),
        ];
        fs::write(world.path("sshd_config"), settings.join("\n")).unwrap();
        let mut sshd = world.command("/usr/sbin/sshd");
        sshd.arg("-Def")
            .arg(world.path("sshd_config"))
            .stderr(File::create(world.path("sshd.log")).unwrap());
        let process = Running::start(&mut sshd);
        await_port(PORT);
        Self {
            world: world.clone(),
            _process: process,
        }
    }

    /// Its clone has [`URL`] as its origin.
    pub fn machine(&self, label: &str) -> Machine {
        let machine = self.world.machine(label);
        machine.git(&["remote", "set-url", "origin", URL]);
        machine
    }

    pub fn logins(&self) -> usize {
        self.logged("Accepted publickey")
    }

    pub fn commands(&self) -> usize {
        self.logged("Starting session: command")
    }

    fn logged(&self, phrase: &str) -> usize {
        fs::read_to_string(self.world.path("sshd.log"))
            .unwrap()
            .matches(phrase)
            .count()
    }

    /// The namespace has no other TCP sockets than the test's.
    pub fn connections(&self) -> usize {
        self.established().lines().count()
    }

    /// Ends the server's side of every connection, as its restart would.
    pub fn hang_up(&self) {
        let sockets = self.established();
        let pids = sockets
            .split("pid=")
            .skip(1)
            .filter_map(|rest| rest.split(',').next());
        Ran::of(
            self.world
                .command("sh")
                .args(["-c", r#"kill "$@""#, "sh"])
                .args(pids),
        );
        eventually(
            "the connections are gone",
            || self.connections(),
            |left| *left == 0,
        );
    }

    fn established(&self) -> String {
        let filter = format!("sport = :{PORT}");
        Ran::of(
            self.world
                .command("ss")
                .args(["-Htnp", "state", "established", &filter]),
        )
        .ok()
    }
}

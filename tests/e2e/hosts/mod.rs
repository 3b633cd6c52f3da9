//! Real git hosts and the programs that people use with them. Opt-in: each test runs as root in
//! namespaces of its own, with only loopback and with its own list of users.
//!
//! ```sh
//! apt install openssh-server iproute2 curl git-lfs git-crypt
//! micromamba create -y -p /opt/gitea -c conda-forge gitea    # any folder that every user can read
//! PATH="$PATH:/opt/gitea/bin" cargo test --workspace --test e2e hosts:: -- --ignored --skip ten_minutes
//! ```
//!
//! They have passed with OpenSSH 9.2, Gitea 1.25.5, git-lfs 3.3 and git-crypt 0.7.

#![cfg(target_os = "linux")]

mod agent;
mod filters;
mod gitea;
mod over_gitea;
mod over_sshd;
mod sshd;

use std::net::TcpStream;
use std::process::Command;
use std::{env, fs, thread};

use presence_tests::{Ran, World, binary, eventually};

/// Set for the copy of a test that runs inside the namespaces.
pub const ISOLATED: &str = "PRESENCE_TEST_ISOLATED";

/// Runs the calling test again in new namespaces, where it gets `test` a world. Whatever that starts
/// ends with it.
pub fn isolated(test: impl FnOnce(&World)) {
    if env::var_os(ISOLATED).is_none() {
        let mut unshare = Command::new("unshare");
        unshare.args([
            "--net",
            "--mount",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
        ]);
        // The shell stays, to collect the daemons that have exited.
        unshare
            .args(["sh", "-c", r#""$@"; exit $?"#, "sh"])
            .arg(env::current_exe().unwrap());
        unshare.args([
            "--exact",
            thread::current().name().unwrap(),
            "--ignored",
            "--nocapture",
        ]);
        unshare
            .env(ISOLATED, "1")
            .env("PRESENCE_BINARIES", binary("presence").parent().unwrap());
        let ran = Ran::of(&mut unshare);
        println!("{}{}", ran.stdout, ran.stderr);
        return assert!(ran.code == Some(0) && ran.stdout.contains("1 passed"));
    }
    let world = World::default();
    // Ssh finds `~/.ssh` by the list of users, whatever `HOME` says.
    let (ours, servers) = (world.path("user"), world.path(""));
    let (ours, servers) = (ours.display(), servers.display());
    let users = format!(
        "root:*:0:0::{ours}:/bin/sh\ngit:*:0:0::{servers}:/bin/sh\nsshd:*:101:65534::/run/sshd:/bin/false\n\
         gitea:*:{0}:{0}::/:/bin/sh\n",
        gitea::USER_ID
    );
    fs::write(world.path("passwd"), users).unwrap();
    let set_up = "ip link set lo up; echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
                  mount --bind passwd /etc/passwd; mount -t tmpfs -o mode=755 none /run; mkdir -p /run/sshd user/.ssh
                  chmod 711 .";
    Ran::of(world.command("sh").args(["-ec", set_up])).ok();
    test(&world);
}

pub fn await_port(port: u16) {
    eventually(
        "the server listens",
        || TcpStream::connect(("127.0.0.1", port)),
        Result::is_ok,
    )
    .unwrap();
}

/// Makes a key in the world's folder, and returns its public half.
fn make_key(world: &World, name: &str) -> String {
    Ran::of(
        world
            .command("ssh-keygen")
            .args(["-q", "-t", "ed25519", "-N", "", "-f", name]),
    )
    .ok();
    fs::read_to_string(world.path(&format!("{name}.pub"))).unwrap()
}

/// What answering ssh's question at a first `git fetch` does.
fn trust_host(world: &World, port: u16) {
    Ran::of(world.command("sh").args([
        "-c",
        &format!("ssh-keyscan -p {port} 127.0.0.1 >>user/.ssh/known_hosts"),
    ]))
    .ok();
}

//! A real terminal: one tmux server on a socket of its own.

use std::path::PathBuf;

use presence_tests::{Machine, Ran, eventually};

pub struct Tmux<'a> {
    machine: &'a Machine,
    socket: PathBuf,
}

impl<'a> Tmux<'a> {
    /// Runs `script` in `sh` at 80×24, in the machine's clone.
    pub fn start(machine: &'a Machine, script: &str) -> Self {
        let tmux = Self {
            machine,
            socket: machine.world.path("tmux.sock"),
        };
        tmux.run(&[
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            "sh",
            "-c",
            script,
        ]);
        tmux
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        self.attempt(arguments).ok()
    }

    pub fn press(&self, keys: &[&str]) {
        self.run(&[&["send-keys"], keys].concat());
    }

    /// Waits for a screen that has all of `present` and none of `absent`.
    #[track_caller]
    pub fn shows(&self, present: &[&str], absent: &[&str]) {
        let screen = || {
            self.run(&["capture-pane", "-p"])
                .lines()
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        eventually(
            &format!("the screen has {present:?} and not {absent:?}"),
            screen,
            |lines| {
                let has = |text: &&str| lines.iter().any(|line| line.contains(text));
                present.iter().all(has) && !absent.iter().any(has)
            },
        );
    }

    fn attempt(&self, arguments: &[&str]) -> Ran {
        Ran::of(
            self.machine
                .command("tmux")
                .arg("-uS")
                .arg(&self.socket)
                .args(arguments),
        )
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.attempt(&["kill-server"]);
    }
}

//! `hooks` and `service`, in a scratch home whose `PATH` holds only git and what a test puts there.

#![cfg(unix)]

mod guard;
mod lines;
mod moves;
mod plugin;
mod service;
mod settings;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use presence_tests::{Ran, binary};
use tempfile::TempDir;

/// Not on `PATH`, and in need of quoting everywhere.
const BINARY: &str = "my progrâms 100%/presence";

struct Desk(TempDir);

impl Desk {
    /// The home folder, with a repository in `repo`.
    fn new() -> Self {
        // Beside the binary, so that it can be linked instead of copied.
        let desk = Self(TempDir::new_in(binary("presence").parent().unwrap()).unwrap());
        for folder in ["bin", "repo", BINARY.trim_end_matches("presence")] {
            fs::create_dir(desk.path(folder)).unwrap();
        }
        let path = std::env::var_os("PATH").unwrap();
        for tool in ["git", "sh", "env", "dirname"] {
            let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(tool));
            symlink(
                candidates.find(|file| file.is_file()).unwrap(),
                desk.path("bin").join(tool),
            )
            .unwrap();
        }
        desk.restore_binary();
        desk.write(
            ".gitconfig",
            "[user]\nname = Ada\nemail = ada@example.invalid\n",
        );
        succeeded(desk.command("git").arg("init"));
        desk
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    fn write(&self, relative: &str, text: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), text).unwrap();
    }

    fn script(&self, relative: &str, text: &str) {
        // The old file may be a link to the real binary.
        fs::remove_file(self.path(relative)).ok();
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        // Written here, it would be "busy" for as long as another test's fork held the descriptor.
        succeeded(
            self.command("sh")
                .args(["-c", r#"printf %s "$0" >"$1""#, text])
                .arg(self.path(relative)),
        );
        self.set_mode(relative, 0o755);
    }

    fn set_mode(&self, relative: &str, mode: u32) {
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(mode)).unwrap();
    }

    fn restore_binary(&self) {
        fs::remove_file(self.path(BINARY)).ok();
        fs::hard_link(binary("presence"), self.path(BINARY)).unwrap();
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(self.path("repo"));
        command
            .env("HOME", self.0.path())
            .env("PATH", self.path("bin"));
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    fn presence(&self, arguments: &str) -> Command {
        let mut command = self.command(self.path(BINARY));
        command.args(arguments.split(' '));
        command
    }

    fn run(&self, arguments: &str) -> String {
        succeeded(&mut self.presence(arguments))
    }
}

/// Returns stdout.
#[track_caller]
fn succeeded(command: &mut Command) -> String {
    Ran::of(command).ok()
}

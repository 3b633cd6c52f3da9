//! One machine: a home with its daemon, and a clone.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::binaries::{BINARIES, path_starting_with, program_in};
use crate::{Ran, Running, World, binary, eventually, signal};

/// Dropping it stops its daemon.
pub struct Machine {
    pub world: World,
    /// `PRESENCE_HOME`.
    pub home: PathBuf,
    /// Where commands run.
    pub repo: PathBuf,
    pub environment: BTreeMap<String, String>,
}

impl Machine {
    pub(crate) fn new(
        world: World,
        home: PathBuf,
        repo: PathBuf,
        environment: BTreeMap<String, String>,
    ) -> Self {
        Self {
            world,
            home,
            repo,
            environment,
        }
    }

    /// The same machine, working in another folder. Dropping either stops the daemon.
    pub fn at(&self, repo: impl Into<PathBuf>) -> Self {
        Self::new(
            self.world.clone(),
            self.home.clone(),
            repo.into(),
            self.environment.clone(),
        )
    }

    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.environment.insert(variable.into(), value.to_string());
    }

    /// From now on its commands, and the shells that it starts, run the `presence` in `folder`.
    pub fn use_binaries(&mut self, folder: &Path) {
        self.set(BINARIES, folder.display());
        self.set("PATH", path_starting_with(folder).display());
    }

    /// Any program, as this machine's user would run it in the clone.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.world.command(program);
        command
            .current_dir(&self.repo)
            .env("PRESENCE_HOME", &self.home)
            .envs(&self.environment);
        command
    }

    pub fn presence(&self, arguments: &[&str]) -> Command {
        let own = self
            .environment
            .get(BINARIES)
            .map(|folder| program_in(folder.as_ref(), "presence"));
        let mut command = self.command(own.unwrap_or_else(|| binary("presence")));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.presence(arguments))
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).ok()
    }

    /// Adds `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat()).json()
    }

    #[track_caller]
    pub fn up(&self, flags: &[&str]) -> String {
        self.ok(&[&["up"], flags].concat())
    }

    #[track_caller]
    pub fn announce(&self, session: &str, task: &str) -> Value {
        self.json(&["announce", task, "--session", session])
    }

    /// Fetches and pushes now, instead of when the schedule would.
    pub fn sync(&self) {
        self.ok(&["fetch"]);
        self.ok(&["publish"]);
    }

    pub fn list(&self) -> Value {
        self.json(&["list"])
    }

    pub fn refreshed(&self) -> Value {
        self.json(&["list", "--refresh"])
    }

    pub fn watch(&self) -> Running {
        Running::start(&mut self.presence(&["watch", "--json"]))
    }

    /// Waits for a listed session that satisfies `holds`.
    #[track_caller]
    pub fn sees_session(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let find = |list: &Value| {
            list["sessions"]
                .as_array()
                .unwrap()
                .iter()
                .find(|session| holds(session))
                .cloned()
        };
        find(&eventually(
            what,
            || self.list(),
            |list| find(list).is_some(),
        ))
        .unwrap()
    }

    #[track_caller]
    pub fn sees(&self, task: &str) -> Value {
        self.sees_session(&format!("{task:?} is listed"), |session| {
            session["task"] == task
        })
    }

    #[track_caller]
    pub fn sees_via(&self, task: &str, via: &str) -> Value {
        self.sees_session(&format!("{task:?} is listed via {via}"), |session| {
            session["task"] == task && session["via"] == via
        })
    }

    #[track_caller]
    pub fn sees_no_session(&self, what: &str, holds: impl Fn(&Value) -> bool) {
        eventually(
            what,
            || self.list(),
            |list| !list["sessions"].as_array().unwrap().iter().any(&holds),
        );
    }

    #[track_caller]
    pub fn warns(&self, phrase: &str) -> String {
        eventually(
            &format!("a warning has {phrase:?}"),
            || self.list()["warnings"].to_string(),
            |warnings| warnings.contains(phrase),
        )
    }

    /// Sends one payload to `presence hook`, which must exit 0 and keep off stderr. Returns its stdout.
    #[track_caller]
    pub fn hook(&self, client: &str, payload: &Value) -> String {
        let ran = Ran::with_input(&mut self.presence(&["hook", client]), &payload.to_string());
        assert_eq!(ran.stderr, "");
        ran.ok()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        Ran::of(self.command("git").args(arguments))
            .ok()
            .trim_end()
            .into()
    }

    /// Writes a file in the clone.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.repo.join(path), content);
    }

    pub fn write_config(&self, content: &str) {
        write(&self.home.join("config.toml"), content);
    }

    pub fn daemon_pid(&self) -> Option<u32> {
        self.json(&["node", "status"])["pid"]
            .as_u64()
            .map(|pid| pid as u32)
    }

    pub fn kill_daemon(&self) {
        signal(self.daemon_pid().expect("a running daemon"), "KILL");
        eventually(
            "the daemon is gone",
            || self.run(&["node", "status", "--json"]).stdout,
            |status| status.contains(r#""running":false"#),
        );
    }

    pub fn stop_daemon(&self) {
        self.ok(&["node", "stop"]);
    }

    pub fn daemon_log(&self) -> String {
        fs::read_to_string(self.home.join("state/daemon.log")).unwrap_or_default()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // A daemon makes its home first, so a machine that has only run git has none to stop.
        if !self.home.exists() && !self.environment.contains_key("PRESENCE_HOME") {
            return;
        }
        // The clone may be gone.
        Ran::of(
            self.presence(&["node", "stop"])
                .current_dir(self.world.path("")),
        );
        if std::thread::panicking() {
            eprintln!("--- log of {}\n{}", self.home.display(), self.daemon_log());
        }
    }
}

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// The tasks in a `list` document, sorted.
pub fn tasks(list: &Value) -> Vec<&str> {
    let mut tasks: Vec<_> = list["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|session| session["task"].as_str())
        .collect();
    tasks.sort_unstable();
    tasks
}

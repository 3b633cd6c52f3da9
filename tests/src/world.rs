//! A scratch folder with one remote in it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use tempfile::TempDir;

use crate::binaries::path_starting_with;
use crate::sample::Sample;
use crate::{Machine, Ran, binary};

/// Without automatic maintenance, git starts one process fewer after each commit, fetch and push.
const GIT_CONFIG: &str = r#"[user]
name = Test User
email = test@example.invalid
[init]
defaultBranch = main
[protocol "file"]
allow = always
[maintenance]
auto = false
[receive]
autogc = false
"#;

static SAMPLE: LazyLock<Sample> =
    LazyLock::new(|| Sample::read(World::with_remote(&[]).folder.path()));

#[derive(Clone)]
pub struct World {
    folder: Arc<TempDir>,
    /// A bare repository whose `main` has `README.md` and `src/lib.rs`.
    pub remote: PathBuf,
}

impl Default for World {
    fn default() -> Self {
        let world = Self::empty();
        SAMPLE.write(world.folder.path());
        world
    }
}

impl World {
    fn empty() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("presence")
            .tempdir()
            .unwrap();
        Self {
            remote: folder.path().canonicalize().unwrap().join("remote.git"),
            folder: Arc::new(folder),
        }
    }

    /// `init` holds further arguments for `git init`, such as an object format.
    pub fn with_remote(init: &[&str]) -> Self {
        let world = Self::empty();
        fs::write(world.path("gitconfig"), GIT_CONFIG).unwrap();
        // With this template, a repository has git's usual folders without its sample hooks.
        for folder in ["template/hooks", "template/info", "seed/src"] {
            fs::create_dir_all(world.path(folder)).unwrap();
        }
        let seed = world.path("seed");
        let source: String = (1..=40).map(|line| format!("// line {line}\n")).collect();
        fs::write(seed.join("README.md"), "# Sample\n").unwrap();
        fs::write(seed.join("src/lib.rs"), source).unwrap();
        world.git(&seed, &[&["init", "-q"], init].concat());
        world.git(&seed, &["add", "."]);
        world.git(&seed, &["commit", "-qm", "Begin"]);
        world.git(&seed, &["clone", "-q", "--bare", ".", "../remote.git"]);
        // A copy of the remote must not point back into this world.
        world.remote_git(&["config", "--remove-section", "remote.origin"], "");
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.remote.with_file_name(name)
    }

    /// A machine with a clone of the remote. It has not run `up`.
    pub fn machine(&self, label: &str) -> Machine {
        self.machine_cloning(label, &[self.remote.to_str().unwrap()])
    }

    /// `clone` holds the arguments of `git clone`, up to the URL.
    pub fn machine_cloning(&self, label: &str, clone: &[&str]) -> Machine {
        let folder = (1..)
            .map(|number| self.path(&format!("m{number}")))
            .find(|folder| fs::create_dir(folder).is_ok())
            .unwrap();
        self.git(&folder, &[&["clone", "-q"], clone, &["repo"]].concat());
        let variables = [("PRESENCE_MACHINE", label), ("PRESENCE_BIND", "127.0.0.1")];
        let mut environment =
            BTreeMap::from(variables.map(|(name, value)| (name.to_owned(), value.to_owned())));
        environment.insert("HOME".into(), folder.display().to_string());
        Machine::new(
            self.clone(),
            folder.join("home"),
            folder.join("repo"),
            environment,
        )
    }

    /// Machines that have run `up` with `flags`, and have each fetched the others' grants.
    pub fn team<const N: usize>(&self, labels: [&str; N], flags: &[&str]) -> [Machine; N] {
        let team = labels.map(|label| self.machine(label));
        for machine in &team {
            machine.up(flags);
        }
        // The last machine has granted all others its key in `up`. This round has the others grant theirs.
        for machine in &team {
            machine.sync();
        }
        // The last two have fetched every grant in that round, and the others have not.
        for machine in &team[..N.saturating_sub(2)] {
            machine.sync();
        }
        team
    }

    /// A command with nothing of the developer's environment but `PATH`, on which our binaries come first.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let path = path_starting_with(binary("presence").parent().unwrap());
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", path)
            .current_dir(self.folder.path());
        command.envs(
            ["SYSTEMROOT", "TEMP"]
                .into_iter()
                .filter_map(|name| Some((name, env::var_os(name)?))),
        );
        command
            .env("HOME", self.folder.path())
            .env("GIT_CONFIG_GLOBAL", self.path("gitconfig"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TEMPLATE_DIR", self.path("template"));
        command
    }

    #[track_caller]
    pub fn git(&self, folder: &Path, arguments: &[&str]) -> String {
        Ran::of(self.command("git").current_dir(folder).args(arguments))
            .ok()
            .trim_end()
            .into()
    }

    /// Runs git in the remote.
    #[track_caller]
    pub fn remote_git(&self, arguments: &[&str], input: &str) -> String {
        Ran::with_input(
            self.command("git")
                .current_dir(&self.remote)
                .args(arguments),
            input,
        )
        .ok()
        .trim_end()
        .into()
    }

    /// The names under `refs/harnery/presence/` on the remote.
    pub fn presence_refs(&self) -> Vec<String> {
        let names = self.remote_git(
            &[
                "for-each-ref",
                "--format=%(refname:lstrip=3)",
                "refs/harnery/presence/",
            ],
            "",
        );
        names.lines().map(str::to_owned).collect()
    }

    /// The commit message of a presence ref.
    pub fn message_of(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.remote_git(
            &[
                "log",
                "-1",
                "--format=%B",
                &format!("refs/harnery/presence/{name}"),
            ],
            "",
        ))
        .unwrap()
    }

    /// Writes a ref as Harnery would: a parentless commit with an empty tree.
    pub fn write_ref(&self, name: &str, message: &str) {
        let commit = self.remote_git(&["commit-tree", &self.remote_git(&["mktree"], "")], message);
        self.set_ref(name, &commit);
    }

    pub fn set_ref(&self, name: &str, object: &str) {
        self.remote_git(
            &[
                "update-ref",
                &format!("refs/harnery/presence/{name}"),
                object,
            ],
            "",
        );
    }

    pub fn commit_of(&self, name: &str) -> String {
        self.remote_git(&["rev-parse", &format!("refs/harnery/presence/{name}")], "")
    }

    pub fn delete_ref(&self, name: &str) {
        self.remote_git(
            &["update-ref", "-d", &format!("refs/harnery/presence/{name}")],
            "",
        );
    }

    /// From now on only links can carry anything.
    pub fn take_remote_away(&self) {
        fs::rename(&self.remote, self.path("away.git")).unwrap();
    }

    pub fn bring_remote_back(&self) {
        fs::rename(self.path("away.git"), &self.remote).unwrap();
    }
}

//! Starts the `git` program. Every run of git gets its environment and flags from one of these modes.
//!
//! | Mode | Used for | Settings that apply |
//! |---|---|---|
//! | [`inherited`] | A command line or hook that asks what the user's own git would see. | All, untouched. |
//! | `read_only` | Questions about a checkout. | The user's. |
//! | `isolated` | Patches and trial merges in a temporary repository. | None. |
//! | `as_caller` | Reading the settings that a caller of the daemon has. | The caller's. |
//! | `with_settings` | Fetching and pushing in a private repository. | Only those that are passed in. |

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

use super::environment::{Environment, ONE_COMMAND_VARIABLES, variables_of};
use super::failure;

const GIT: &str = "git";
/// Git takes this name on Windows too, where several of its builds fail on `NUL`.
const NULL_DEVICE: &str = "/dev/null";

/// The author of the commits in a temporary repository.
pub(crate) const AUTHOR_NAME: &str = "Presence";
pub(crate) const AUTHOR_EMAIL: &str = "presence@harnery.invalid";

const NO_PROMPTS: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    // An empty value also overrides `core.askPass` and `SSH_ASKPASS`. The module `askpass` does their job.
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
];
const QUIET_SETTINGS: [(&str, &str); 4] = [
    ("core.hooksPath", NULL_DEVICE),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("credential.interactive", "false"),
];

/// Git with this process's own folder and environment.
pub fn inherited() -> Command {
    Command::new(GIT)
}

/// Git in `root`, unable to lock, fetch, prompt or start a file system monitor.
pub(crate) fn read_only(root: &Path) -> Command {
    let mut git = inherited();
    // The daemon may have been started from a hook of another repository.
    for name in ONE_COMMAND_VARIABLES {
        git.env_remove(name);
    }
    git.current_dir(root)
        .envs(variables_of(root))
        .stdin(Stdio::null())
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_NO_LAZY_FETCH", "1")
        // This stops the lazy fetch in versions of git that do not know the variable above.
        .env("GIT_ALLOW_PROTOCOL", "none")
        .args(["-c", "core.fsmonitor=false"]);
    #[cfg(test)]
    git.env("GIT_CONFIG_GLOBAL", NULL_DEVICE)
        .env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

/// Git in `folder` with none of the user's settings, since those could run a hook, a filter or a merge
/// driver on a peer's files. `home` must be a folder without settings files.
pub(crate) fn isolated(home: &Path, folder: &Path) -> Command {
    let mut git = read_only(folder);
    for name in [
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_COUNT",
        "GIT_DIFF_OPTS",
        "GIT_EXTERNAL_DIFF",
        "XDG_CONFIG_HOME",
    ] {
        git.env_remove(name);
    }
    git.env("HOME", home)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_ATTR_NOSYSTEM", "1")
        .env("LC_ALL", "C")
        .env("GIT_AUTHOR_NAME", AUTHOR_NAME)
        .env("GIT_AUTHOR_EMAIL", AUTHOR_EMAIL)
        .env("GIT_COMMITTER_NAME", AUTHOR_NAME)
        .env("GIT_COMMITTER_EMAIL", AUTHOR_EMAIL)
        .args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
    git
}

/// Git in `root` with a caller's environment in place of the daemon's, and unable to prompt.
pub(super) fn as_caller(environment: &Environment, root: &Path) -> Command {
    program_as_caller(GIT, environment, root)
}

/// Like [`as_caller`], for another program. We use it to start ssh as git would.
pub(super) fn program_as_caller(program: &str, environment: &Environment, root: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(root)
        .env_clear()
        .envs(environment.inheritable())
        .envs(NO_PROMPTS)
        .env("LC_ALL", "C")
        .env("GIT_OPTIONAL_LOCKS", "0");
    command
}

/// Like [`as_caller`], but `settings` replace the user's settings files, and no hook or maintenance runs.
pub(super) fn with_settings(
    environment: &Environment,
    root: &Path,
    settings: &[(&str, &str)],
) -> Command {
    let mut git = as_caller(environment, root);
    git.env("GIT_CONFIG_GLOBAL", NULL_DEVICE)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env_remove("GIT_CONFIG_PARAMETERS");
    // The settings go in the environment, since other users could read a password in the arguments.
    let settings = [settings, &QUIET_SETTINGS].concat();
    git.env("GIT_CONFIG_COUNT", settings.len().to_string());
    for (index, (key, value)) in settings.into_iter().enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{index}"), key)
            .env(format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    git
}

/// Runs git with `input` as its standard input, and waits for it to end.
pub(crate) fn output(git: &mut Command, input: &[u8]) -> Result<Output> {
    // The input goes through a file, since a pipe could fill while git waits for us to read.
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    git.stdin(file).output().context("git could not be started")
}

/// Like [`output`], but it returns only the standard output, and fails if git does.
pub(crate) fn run(git: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = output(git, input)?;
    ensure!(
        output.status.success(),
        "{}",
        failure::complaint(&output.stderr)
    );
    Ok(output.stdout)
}

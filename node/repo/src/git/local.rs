//! Read-only questions to the `git` program, which understands every kind of repository.

mod settings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::RwLock;

use anyhow::{Context, Result, bail};

pub use self::settings::GitSettings;
use crate::git::ONE_COMMAND_VARIABLES;

/// These tell git where its settings files are.
pub const SETTINGS_VARIABLES: [&str; 4] = [
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "XDG_CONFIG_HOME",
];

/// Those of [`SETTINGS_VARIABLES`] that are set, by name.
pub type Variables = BTreeMap<String, String>;

/// By the root of each checkout. They stand in for the environment, and so are global as that is.
static VARIABLES: RwLock<BTreeMap<PathBuf, Variables>> = RwLock::new(BTreeMap::new());

/// From now on git reads the checkout with these, which a daemon that a service or an editor started may lack.
/// Returns whether it had others.
pub fn set_variables(root: &Path, variables: &Variables) -> bool {
    let mut known = VARIABLES.write().expect("no holder panics");
    let earlier = match variables.is_empty() {
        true => known.remove(root),
        false => known.insert(root.into(), variables.clone()),
    };
    earlier.unwrap_or_default() != *variables
}

/// A submodule has those of the checkout around it.
fn variables_of(root: &Path) -> Variables {
    let known = VARIABLES.read().expect("no holder panics");
    root.ancestors()
        .find_map(|folder| known.get(folder))
        .cloned()
        .unwrap_or_default()
}

/// Git in `root`, unable to lock, fetch, prompt or start a monitor.
pub fn command(root: &Path) -> Command {
    let mut git = Command::new("git");
    // The daemon may have been started from a hook of another repository.
    for name in ONE_COMMAND_VARIABLES {
        git.env_remove(name);
    }
    git.current_dir(root)
        .envs(variables_of(root))
        .stdin(Stdio::null())
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_NO_LAZY_FETCH", "1")
        // Stops the lazy fetch of versions that do not know the variable above.
        .env("GIT_ALLOW_PROTOCOL", "none")
        .args(["-c", "core.fsmonitor=false"]);
    #[cfg(test)]
    git.env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

/// Standard output. Exit code 1 is how git's queries say "none", so it is no failure.
pub fn output(git: &mut Command) -> Result<Vec<u8>> {
    let output = git.output().context("git could not be started")?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        bail!(
            "git failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    Ok(output.stdout)
}

/// The trimmed answer, unless it is empty.
pub fn ask(root: &Path, args: &[&str]) -> Result<Option<String>> {
    let output = output(command(root).args(args))?;
    let answer = String::from_utf8_lossy(&output).trim().to_owned();
    Ok((!answer.is_empty()).then_some(answer))
}

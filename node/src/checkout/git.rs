//! Read-only questions to the `git` program, which understands every kind of repository.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::git::ONE_COMMAND_VARIABLES;

/// Git in `root`, unable to lock, fetch, prompt or start a monitor.
pub fn command(root: &Path) -> Command {
    let mut git = Command::new("git");
    // The daemon may have been started from a hook of another repository.
    for name in ONE_COMMAND_VARIABLES {
        git.env_remove(name);
    }
    git.current_dir(root)
        .stdin(Stdio::null())
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_NO_LAZY_FETCH", "1")
        // Stops the lazy fetch of versions that do not know the variable above.
        .env("GIT_ALLOW_PROTOCOL", "none")
        .args(["-c", "core.fsmonitor=false"]);
    #[cfg(test)]
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

/// Standard output. Exit code 1 is how git's queries say "none", so it is no failure.
pub fn output(git: &mut Command) -> Result<Vec<u8>> {
    let output = git.output().context("git could not be started")?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        bail!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(output.stdout)
}

/// The trimmed answer, unless it is empty.
pub fn ask(root: &Path, args: &[&str]) -> Result<Option<String>> {
    let output = output(command(root).args(args))?;
    let answer = String::from_utf8_lossy(&output).trim().to_owned();
    Ok((!answer.is_empty()).then_some(answer))
}

//! Asks the `git` program read-only questions about a checkout. Unlike gix, it understands every kind of
//! repository.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use gix::ObjectId;

use super::command::read_only;
pub use super::environment::{SETTINGS_VARIABLES, Variables, set_variables};

/// Returns the standard output. Exit code 1 is how git's queries say "none", so it is no failure.
pub(crate) fn output(git: &mut Command) -> Result<Vec<u8>> {
    let output = git.output().context("git could not be started")?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        bail!(
            "git failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    Ok(output.stdout)
}

/// Returns git's answer without the white space around it, or `None` if it is empty.
pub fn ask(root: &Path, args: &[&str]) -> Result<Option<String>> {
    let output = output(read_only(root).args(args))?;
    let answer = String::from_utf8_lossy(&output).trim().to_owned();
    if answer.is_empty() {
        return Ok(None);
    }
    Ok(Some(answer))
}

/// The commit that `name` stands for, or `None` if there is none, as for `HEAD` before the first commit.
pub(crate) fn resolve(root: &Path, name: &str) -> Result<Option<ObjectId>> {
    let id = ask(root, &["rev-parse", "--quiet", "--verify", name])?;
    Ok(id.map(|id| id.parse()).transpose()?)
}

//! Finds the folders that hold what we edit.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use presence_repo::git::command;
use presence_system::error::Error;

use super::launcher::on_path;
use crate::agents::Client;
use crate::agents::setup::{Scope, home};

pub fn folder(client: Client, scope: Scope) -> Result<PathBuf> {
    let dotted = format!(".{}", client.name());
    Ok(match scope {
        Scope::Project(root) => root.join(dotted),
        Scope::User => client.user_folder()?.unwrap_or(home()?.join(dotted)),
    })
}

/// Whether the client has settings in this scope or the user's, or its program is on `PATH`.
pub fn is_present(client: Client, scope: Scope) -> bool {
    [Scope::User, scope]
        .into_iter()
        .any(|scope| folder(client, scope).is_ok_and(|folder| folder.is_dir()))
        || has_program(client)
}

pub fn has_program(client: Client) -> bool {
    [client.name()]
        .iter()
        .chain(client.other_programs())
        .any(|program| on_path(program).next().is_some())
}

pub fn checkout_root(inside: &Path) -> Result<PathBuf> {
    git_path(inside, &["--show-toplevel"])
}

/// Asks git, so that `core.hooksPath`, includes and linked worktrees mean exactly what they do at a commit.
pub fn git_path(inside: &Path, query: &[&str]) -> Result<PathBuf> {
    let answer = ask_git(inside, &[&["rev-parse"], query].concat())?;
    Ok(inside.join(answer.trim_end_matches(['\r', '\n'])))
}

/// The root of each checkout of the clone.
pub fn worktrees(inside: &Path) -> Result<Vec<PathBuf>> {
    let list = ask_git(inside, &["worktree", "list", "--porcelain"])?;
    Ok(list
        .lines()
        .filter_map(|line| line.strip_prefix("worktree "))
        .map(PathBuf::from)
        .collect())
}

fn ask_git(inside: &Path, arguments: &[&str]) -> Result<String> {
    let output = command::inherited()
        .current_dir(inside)
        .args(arguments)
        .output();
    let output = output.map_err(|error| {
        Error::system("cannot run git")
            .because(error)
            .hint("Install it, or put it on PATH.")
    })?;
    if !output.status.success() {
        bail!(
            Error::not_found(format!("{} is not in a git checkout", inside.display()))
                .hint("Run this from inside one.")
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

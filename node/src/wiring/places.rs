//! Where each client keeps its settings.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::launcher::on_path;
use crate::agents::Client;

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    User,
    /// The root of a checkout.
    Project(&'a Path),
}

/// What we keep in a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Hooks,
    McpJson,
    HooksAndMcp,
    McpToml,
    /// It registers the MCP server by itself.
    Plugin,
}

pub fn files(client: Client, scope: Scope) -> Result<Vec<(PathBuf, Contents)>> {
    let folder = folder(client, scope)?;
    let file = |name: &str, contents| (folder.join(name), contents);
    Ok(match client {
        Client::Claude => {
            let servers = match scope {
                Scope::User => variable("CLAUDE_CONFIG_DIR").map_or_else(home, Ok)?.join(".claude.json"),
                Scope::Project(root) => root.join(".mcp.json"),
            };
            vec![file("settings.json", Contents::Hooks), (servers, Contents::McpJson)]
        }
        Client::Codex => vec![file("hooks.json", Contents::Hooks), file("config.toml", Contents::McpToml)],
        Client::Cursor => vec![file("hooks.json", Contents::Hooks), file("mcp.json", Contents::McpJson)],
        Client::Gemini => vec![file("settings.json", Contents::HooksAndMcp)],
        Client::Opencode => vec![(folder.join("plugins").join("presence.ts"), Contents::Plugin)],
    })
}

fn folder(client: Client, scope: Scope) -> Result<PathBuf> {
    let dotted = format!(".{}", client.name());
    if let Scope::Project(root) = scope {
        return Ok(root.join(dotted));
    }
    let chosen = match client {
        Client::Claude => variable("CLAUDE_CONFIG_DIR"),
        Client::Codex => variable("CODEX_HOME"),
        Client::Cursor => None,
        Client::Gemini => variable("GEMINI_CLI_HOME").map(|home| home.join(&dotted)),
        Client::Opencode => Some(variable("OPENCODE_CONFIG_DIR").unwrap_or(config_home()?.join("opencode"))),
    };
    Ok(chosen.unwrap_or(home()?.join(dotted)))
}

/// Whether the client has settings in this scope or the user's, or its program is on `PATH`.
pub fn is_present(client: Client, scope: Scope) -> bool {
    [Scope::User, scope].into_iter().any(|scope| folder(client, scope).is_ok_and(|folder| folder.is_dir()))
        || on_path(client.name()).next().is_some()
        || (client == Client::Cursor && on_path("cursor-agent").next().is_some())
}

pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).and_then(|path| std::path::absolute(path).ok())
}

pub fn home() -> Result<PathBuf> {
    env::home_dir().context("Cannot find your home folder. Set HOME.")
}

pub fn config_home() -> Result<PathBuf> {
    Ok(variable("XDG_CONFIG_HOME").unwrap_or(home()?.join(".config")))
}

pub fn checkout_root(inside: &Path) -> Result<PathBuf> {
    git_path(inside, &["--show-toplevel"])
}

/// Asks git, so that `core.hooksPath`, includes and linked worktrees mean exactly what they do at a commit.
pub fn git_path(inside: &Path, query: &[&str]) -> Result<PathBuf> {
    let output = Command::new("git").current_dir(inside).arg("rev-parse").args(query).output();
    let output = output.context("Cannot run git. Install it, or put it on PATH.")?;
    if !output.status.success() {
        bail!("{} is not in a git checkout. Run this from inside one.", inside.display());
    }
    Ok(inside.join(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n'])))
}

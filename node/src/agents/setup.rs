//! The terms in which a client describes its settings files. The module `install` does the editing.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use presence_system::error::Error;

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
    /// The whole file, with this source. It registers the MCP server by itself.
    Plugin(&'static str),
}

/// An event's name, and the tools or notices that it is limited to. A later release adds a subscription
/// rather than change one, since a client may tie the user's approval to its text.
pub type Subscription = (&'static str, Option<&'static str>);

/// How hooks are written in a client's JSON settings.
pub struct HookFormat {
    pub subscriptions: &'static [Subscription],
    pub layout: Layout,
    /// 1 for a timeout in seconds, 1000 for one in milliseconds.
    pub timeout_units_per_sec: u32,
    /// The `version` that the file must have.
    pub version: Option<u32>,
    pub runner: Runner,
}

/// How a client runs a hook's command. All use `sh` or a shell like it, and on Windows PowerShell.
#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    /// The client gives the command to the shell as it is. On Windows that may also be Git Bash.
    Plain,
    /// The client ties the user's approval to the command's text, and on Windows prefers the
    /// command in this field.
    WindowsField(&'static str),
    /// The client pipes the payload into the first command of the line, or gives it to the last as
    /// a here-document.
    Extending,
}

/// What an event's list holds.
#[derive(Clone, Copy)]
pub enum Layout {
    /// The list holds groups of handlers, each of which names its type.
    Grouped,
    /// The list holds handlers that name their type.
    Typed,
    /// The list holds handlers that do not name their type.
    Bare,
}

impl HookFormat {
    pub const USUAL: Self = Self {
        subscriptions: &[],
        layout: Layout::Grouped,
        timeout_units_per_sec: 1,
        version: None,
        runner: Runner::Plain,
    };
}

/// The path in an environment variable.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).and_then(|path| std::path::absolute(path).ok())
}

pub fn home() -> Result<PathBuf> {
    Ok(env::home_dir()
        .ok_or_else(|| Error::system("cannot find your home folder").hint("Set HOME."))?)
}

pub fn config_home() -> Result<PathBuf> {
    Ok(variable("XDG_CONFIG_HOME").unwrap_or(home()?.join(".config")))
}

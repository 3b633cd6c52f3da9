//! The plugins in `ops/plugins`, which give Claude Code and Codex the same hooks as `hooks install`.
//!
//! A client runs a plugin's hooks as well as those in its settings. Where there are both, the plugin's do nothing.

use std::fs;
use std::path::{Path, PathBuf};

use super::json::Settings;
use super::{heard, hook_line, places};
use crate::agents::Client;
use crate::agents::setup::{Contents, Scope};
use crate::settings::home::Home;

/// The last argument of a plugin's hook.
pub const FLAG: &str = "--plugin";

/// Whether the client runs our hook from its settings too, in a session at `cwd`.
pub fn is_redundant(home: &Home, client: Client, cwd: &Path) -> bool {
    if has_working_hooks(client, Scope::User) {
        return true;
    }
    // A teammate may have committed a project's hooks, and this user may never have approved them.
    heard::has_run(home, client)
        && project(client, cwd).is_some_and(|root| has_working_hooks(client, Scope::Project(&root)))
}

/// The folder whose settings the client has read. For Claude Code it is the one in which it was started.
fn project(client: Client, cwd: &Path) -> Option<PathBuf> {
    if Client::named("claude") == Some(client) {
        return std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    }
    let root = cwd.ancestors().find(|folder| folder.join(".git").exists());
    root.map(Path::to_owned)
}

/// Whether the user's settings switch the plugin on. Both clients name it `presence@MARKETPLACE` there.
pub fn is_enabled(client: Client) -> bool {
    // Claude Code's file of servers also lists the plugins that were ever used.
    let mut files =
        files(client, Scope::User).filter(|(_, contents)| *contents != Contents::McpJson);
    files.any(|(path, _)| {
        let text = fs::read_to_string(path).unwrap_or_default();
        let after_name = text.split_once("\"presence@").map_or("", |(_, rest)| rest);
        let mut words = after_name.split(|letter: char| !letter.is_alphabetic());
        words.find(|word| matches!(*word, "true" | "false")) == Some("true")
    })
}

fn has_working_hooks(client: Client, scope: Scope) -> bool {
    files(client, scope)
        .filter(|(_, contents)| *contents == Contents::Hooks)
        .filter_map(|(path, _)| fs::read_to_string(path).ok())
        .filter_map(|text| Settings::parse(text.trim_start_matches('\u{feff}')).ok())
        .flat_map(|settings| settings.hook_lines(client))
        .any(|line| !hook_line::has_lost_its_program(client, &line))
}

fn files(client: Client, scope: Scope) -> impl Iterator<Item = (PathBuf, Contents)> {
    let files = places::folder(client, scope).and_then(|folder| client.files(&folder, scope));
    files.into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::install::launcher::Launcher;
    use crate::install::toml::PASSED_VARIABLES;

    /// Run it with `UPDATE_PLUGINS=1` to rewrite the files.
    #[test]
    fn the_plugins_have_todays_hooks_and_server() {
        for name in ["claude", "codex"] {
            let client = Client::named(name).unwrap();
            let hooks = Settings::parse("").unwrap();
            hooks.add_hooks(client, &Launcher::Plugin).unwrap();
            let hooks: Value = serde_json::from_str(&hooks.finish("")).unwrap();
            let (command, args) = Launcher::Plugin.mcp_command();
            let mut server = json!({"command": command, "args": args});
            if name == "codex" {
                server["env_vars"] = json!(PASSED_VARIABLES);
            }
            let servers = json!({"mcpServers": {"presence": server}});

            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ops/plugins");
            for (file, expected) in [("hooks/hooks.json", hooks), (".mcp.json", servers)] {
                let path = folder.join(name).join(file);
                if std::env::var_os("UPDATE_PLUGINS").is_some() {
                    fs::write(&path, format!("{expected:#}\n")).unwrap();
                }
                let shipped: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
                assert_eq!(shipped, expected, "{}", path.display());
            }
        }
    }
}

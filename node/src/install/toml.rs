//! Our MCP server in Codex's `config.toml`.

use anyhow::{Context, Result, anyhow, ensure};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::launcher::{Launcher, starts_our_server};

/// Codex clears a server's environment. These select the daemon, or serve one that the server starts.
pub const PASSED_VARIABLES: [&str; 7] = [
    "PRESENCE_HOME",
    "PRESENCE_BIND",
    "HARNERY_PRESENCE",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "SSH_AUTH_SOCK",
];

pub fn add_server(text: &str, launcher: &Launcher) -> Result<String> {
    edit(text, |document| {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let servers = document.entry("mcp_servers").or_insert(implicit.into());
        let servers = servers
            .as_table_like_mut()
            .context("`mcp_servers` is not a table")?;
        ensure!(
            servers.get("presence").is_none_or(is_ours),
            "another MCP server is named `presence`"
        );
        if !servers.contains_key("presence") {
            servers.insert("presence", toml_edit::table());
        }
        let server = &mut document["mcp_servers"]["presence"];
        let (program, arguments) = launcher.mcp_command();
        if server.get("command").and_then(Item::as_str) != Some(program) {
            server["command"] = value(program);
            server["args"] = value(Array::from_iter(arguments));
        }
        server["env_vars"].or_insert(value(Array::from_iter(PASSED_VARIABLES)));
        Ok(())
    })
}

pub fn remove_server(text: &str) -> Result<String> {
    edit(text, |document| {
        if let Some(servers) = document
            .get_mut("mcp_servers")
            .and_then(Item::as_table_like_mut)
            && servers.get("presence").is_some_and(is_ours)
        {
            servers.remove("presence");
        }
        Ok(())
    })
}

fn is_ours(server: &Item) -> bool {
    let arguments = server.get("args").and_then(Item::as_array);
    starts_our_server(arguments.and_then(|arguments| arguments.iter().last()?.as_str()))
}

fn edit(text: &str, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        anyhow!(
            "it is not TOML ({} on line {})",
            error.message(),
            before.matches('\n').count() + 1
        )
    })?;
    let unedited = document.to_string();
    change(&mut document)?;
    let edited = document.to_string();
    Ok(if edited == unedited {
        text.to_owned()
    } else if text.contains("\r\n") {
        // toml_edit writes bare line feeds.
        edited.lines().flat_map(|line| [line, "\r\n"]).collect()
    } else {
        edited
    })
}

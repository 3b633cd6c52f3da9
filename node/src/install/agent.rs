//! Works out the changes to one coding agent's settings.

use anyhow::{Result, ensure};
use serde_json::json;

use super::change::{Access, Change, ChangeSet, Step};
use super::json::Settings;
use super::launcher::{Launcher, USUAL_FOLDERS};
use super::{Action, places, toml};
use crate::agents::setup::{Contents, Scope};
use crate::agents::{Client, surrogates};

const PLUGIN_MARK: &str = "// Written by `presence hooks install`";

/// Fails as a whole if one file cannot be edited, so that a client is never half installed.
pub fn changes(action: Action, client: Client, scope: Scope) -> Result<ChangeSet> {
    let (launcher, access, root) = match scope {
        Scope::User => (Launcher::absolute()?, Access::Private, None),
        Scope::Project(root) => (Launcher::ByName, Access::Shared, Some(root)),
    };
    let mut changes = ChangeSet::default();
    for (path, contents) in client.files(&places::folder(client, scope)?, scope)? {
        let change = Change::prepare(&path, access, |text| match (contents, action) {
            (Contents::Plugin(source), _) => edit_plugin(action, text, source, &launcher),
            (Contents::McpToml, Action::Install) => toml::add_server(text, &launcher),
            (Contents::McpToml, Action::Uninstall) => toml::remove_server(text),
            _ => surrogates::keeping(text, |text| {
                edit_json(action, text, contents, client, &launcher)
            }),
        })?;
        if let Some(change) = change {
            changes.steps.push(Step::Edit(change.tidying_below(root)));
        }
    }
    if action == Action::Install {
        changes.notes.push(client.approval(scope).to_owned());
    }
    Ok(changes)
}

fn edit_json(
    action: Action,
    text: &str,
    contents: Contents,
    client: Client,
    launcher: &Launcher,
) -> Result<String> {
    let settings = Settings::parse(text)?;
    if contents != Contents::McpJson {
        match action {
            Action::Install => settings.add_hooks(client, launcher)?,
            Action::Uninstall => settings.remove_hooks(client, launcher),
        }
    }
    if contents != Contents::Hooks {
        match action {
            Action::Install => settings.add_server(client, launcher)?,
            Action::Uninstall => settings.remove_server(),
        }
    }
    Ok(settings.finish(text))
}

fn edit_plugin(action: Action, text: &str, source: &str, launcher: &Launcher) -> Result<String> {
    let is_ours = text.is_empty() || text.starts_with(PLUGIN_MARK);
    if action == Action::Uninstall {
        return Ok(if is_ours {
            String::new()
        } else {
            text.to_owned()
        });
    }
    ensure!(is_ours, "another plugin has our file's name");
    let plugin = match launcher {
        Launcher::Absolute(path) => source.replacen(
            r#"string = "presence""#,
            &format!("string = {}", json!(path)),
            1,
        ),
        Launcher::ByName | Launcher::Plugin => source.replacen(
            "string[] = []",
            &format!("string[] = {}", json!(USUAL_FOLDERS)),
            1,
        ),
    };
    // Git may check a project's copy out with other line ends.
    Ok(if text.lines().eq(plugin.lines()) {
        text.to_owned()
    } else {
        plugin
    })
}

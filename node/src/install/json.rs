//! Adds our entries to a JSON settings file and takes them out, keeping its comments, order and spacing.
//!
//! Taking them out gives back the same text, except that an object or list that was on one line stays spread
//! over several, and one that is empty without our entries is removed.

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::launcher::{Launcher, starts_our_server};
use super::{events, hook_line};
use crate::agents::Client;

pub struct Settings {
    document: CstRootNode,
    root: CstObject,
    /// The text without any edit, which shows afterwards whether anything has changed.
    unedited: String,
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let document = CstRootNode::parse(text, &options)
            .map_err(|error| anyhow!("it is not JSON ({error})"))?;
        let root = document
            .object_value_or_create()
            .context("it is not a JSON object")?;
        Ok(Self {
            unedited: document.to_string(),
            document,
            root,
        })
    }

    /// The edited text, which is empty when our entries were all that the file held.
    pub fn finish(self, original: &str) -> String {
        let text = self.document.to_string();
        if text == self.unedited {
            original.to_owned()
        } else if matches!(
            without_whitespace(&text).as_str(),
            "{}" | r#"{"version":1}"#
        ) {
            String::new()
        } else {
            text
        }
    }

    pub fn add_hooks(&self, client: Client, launcher: &Launcher) -> Result<()> {
        let format = client.hook_format();
        if let Some(version) = format.version
            && self.root.get("version").is_none()
        {
            self.root.append("version", version.into());
        }
        let hooks = self
            .root
            .object_value_or_create("hooks")
            .context("`hooks` is not an object")?;
        let commands = hook_line::commands(launcher, client);
        for (index, &(event, matcher)) in format.subscriptions.iter().enumerate() {
            let list = hooks
                .array_value_or_create(event)
                .with_context(|| format!("`hooks.{event}` is not a list"))?;
            let earlier = format.subscriptions[..index]
                .iter()
                .filter(|(other, _)| *other == event)
                .count();
            if our_handlers(&list, client, launcher).len() <= earlier {
                list.append(events::entry(&format, matcher, &commands.usual));
            }
            // Handlers are updated in place, because Codex knows an approved hook by its position,
            // and the user may have tuned ours.
            for handler in our_handlers(&list, client, launcher) {
                set(&handler, "command", commands.usual.as_str());
                if let Some((field, command)) = &commands.windows {
                    set(&handler, field, command.as_str());
                }
            }
        }
        Ok(())
    }

    pub fn remove_hooks(&self, client: Client, launcher: &Launcher) {
        let Some(hooks) = self.root.object_value("hooks") else {
            return;
        };
        for list in hooks
            .properties()
            .iter()
            .filter_map(|event| event.array_value())
        {
            for handler in our_handlers(&list, client, launcher) {
                let group = handler
                    .parent()
                    .and_then(|siblings| siblings.parent()?.parent()?.as_object());
                let alone = handler.parent().is_some_and(|siblings| {
                    siblings.children_exclude_trivia_and_tokens().len() == 1
                });
                // A group's matcher means nothing without handlers.
                match group
                    .filter(|group| alone && group.parent().is_some_and(|parent| parent.is_array()))
                {
                    Some(group) => remove_and_prune(group.into()),
                    None => remove_and_prune(handler.into()),
                }
            }
        }
    }

    /// The command of each of our hooks.
    pub fn hook_lines(&self, client: Client) -> Vec<String> {
        let hooks = self.root.object_value("hooks");
        let events = hooks.iter().flat_map(CstObject::properties);
        events
            .filter_map(|event| event.array_value())
            .flat_map(|list| our_handlers(&list, client, &Launcher::ByName))
            .filter_map(|handler| Some(value_of(&handler, "command")?.as_str()?.to_owned()))
            .collect()
    }

    pub fn add_server(&self, client: Client, launcher: &Launcher) -> Result<()> {
        let servers = self
            .root
            .object_value_or_create("mcpServers")
            .context("`mcpServers` is not an object")?;
        ensure!(
            servers.get("presence").is_none() || self.our_server().is_some(),
            "another MCP server is named `presence`"
        );
        let server = servers.object_value_or_set("presence");
        if client.names_mcp_transport() {
            set(&server, "type", "stdio");
        }
        let (program, arguments) = launcher.mcp_command();
        set(&server, "command", program);
        set(&server, "args", arguments);
        Ok(())
    }

    pub fn remove_server(&self) {
        if let Some(property) = self.our_server().and_then(|server| server.parent()) {
            remove_and_prune(property.into());
        }
    }

    fn our_server(&self) -> Option<CstObject> {
        let server = self
            .root
            .object_value("mcpServers")?
            .object_value("presence")?;
        let arguments = value_of(&server, "args")?;
        let last_argument = arguments.as_array()?.last()?;
        if !starts_our_server(last_argument.as_str()) {
            return None;
        }
        Some(server)
    }
}

/// An event lists handlers, or groups of them.
fn our_handlers(list: &CstArray, client: Client, launcher: &Launcher) -> Vec<CstObject> {
    let objects = |list: &CstArray| {
        list.elements()
            .iter()
            .filter_map(CstNode::as_object)
            .collect::<Vec<_>>()
    };
    objects(list)
        .into_iter()
        .flat_map(|entry| {
            entry
                .array_value("hooks")
                .map_or_else(|| vec![entry], |group| objects(&group))
        })
        .filter(|handler| {
            let command = value_of(handler, "command");
            command
                .as_ref()
                .and_then(Value::as_str)
                .is_some_and(|command| hook_line::is_ours(launcher, client, command))
        })
        .collect()
}

/// Removes the node, and each enclosing property that is left with nothing, not even a comment.
fn remove_and_prune(node: CstNode) {
    let container = node.parent();
    node.remove();
    let emptied = container.filter(|container| {
        matches!(
            without_whitespace(&container.to_string()).as_str(),
            "{}" | "[]"
        )
    });
    if let Some(property) = emptied.and_then(|container| container.parent()?.as_object_prop()) {
        remove_and_prune(property.into());
    }
}

fn without_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}

fn value_of(object: &CstObject, key: &str) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(
        &object.get(key)?.value()?.to_string(),
        &ParseOptions::default(),
    )
    .ok()
}

/// An equal value keeps the user's formatting.
fn set(object: &CstObject, key: &str, value: impl Into<Value> + Into<CstInputValue> + Clone) {
    match object.get(key) {
        Some(_) if value_of(object, key) == Some(value.clone().into()) => {}
        Some(property) => property.set_value(value.into()),
        None => drop(object.append(key, value.into())),
    }
}

//! Harnery's settings that we honour, so that a machine has one label and one off switch.

use std::path::{Path, PathBuf};

use anyhow::Result;
use presence_repo::git::Environment;

use super::files::read_text;

pub fn machine_label(environment: &Environment) -> Result<Option<String>> {
    let default = || Some(std::env::home_dir()?.join(".config"));
    let Some(config) = environment
        .get("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .or_else(default)
    else {
        return Ok(None);
    };
    let text = read_text(&config.join("harnery/machine"))?;
    let mut lines = text.split(['\r', '\n']).map(str::trim);
    Ok(lines
        .find(|line| !line.is_empty() && !line.starts_with('#'))
        .map(str::to_owned))
}

/// Why this process must publish nothing for the repository at `root`, if there is a reason.
pub fn switched_off(root: &Path) -> Option<&'static str> {
    if process_switched_off() {
        return Some("HARNERY_PRESENCE is 0");
    }
    if repository_switched_off(root) {
        return Some("presence.enabled is false in .harnery/config.jsonc");
    }
    None
}

pub fn process_switched_off() -> bool {
    std::env::var("HARNERY_PRESENCE").is_ok_and(|value| value.trim() == "0")
}

pub fn repository_switched_off(root: &Path) -> bool {
    let Ok(text) = read_text(&root.join(".harnery/config.jsonc")) else {
        return false;
    };
    let config =
        jsonc_parser::parse_to_serde_value::<serde_json::Value>(&text, &Default::default());
    config.is_ok_and(|config| config["presence"]["enabled"] == false)
}

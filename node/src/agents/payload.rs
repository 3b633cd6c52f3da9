//! Lenient access to a hook's JSON: a field that is missing, empty or of another type is just absent.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::{AgentEvent, Client, EventKind, Subagent};

const PATCH_MARKERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub struct Payload(Value);

impl Payload {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')).ok().map(Self)
    }

    pub fn root(&self) -> &Value {
        &self.0
    }

    pub fn field(&self, key: &str) -> &Value {
        &self.0[key]
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        text(&self.0, key)
    }

    pub fn start(&self) -> EventKind {
        EventKind::Start { is_fork: self.text("source") == Some("fork") }
    }

    pub fn cwd(&self) -> Option<&Path> {
        self.text("cwd").map(Path::new)
    }

    /// An event from the fields that every client but Cursor shares.
    pub fn event(&self, client: Client, kind: EventKind, hears: bool) -> Option<AgentEvent> {
        let event = AgentEvent::new(client, self.text("session_id")?, self.cwd()?, kind, hears);
        Some(AgentEvent { subagent: self.subagent("agent_id", "agent_type"), ..event })
    }

    pub fn subagent(&self, id_key: &str, role_key: &str) -> Option<Subagent> {
        Some(Subagent { id: self.text(id_key)?.to_owned(), role: self.text(role_key).map(str::to_owned) })
    }
}

pub fn text<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object[key].as_str().filter(|text| !text.is_empty())
}

/// The file named by the first of `keys` that a tool's input has.
pub fn named_file(cwd: &Path, input: &Value, keys: &[&str]) -> Vec<PathBuf> {
    keys.iter().find_map(|key| text(input, key)).map(|path| resolve(cwd, path)).into_iter().collect()
}

/// Every file that an `apply_patch` text touches. A move touches both names.
pub fn patched_files(cwd: &Path, patch: Option<&str>) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = patch
        .unwrap_or_default()
        .lines()
        .filter_map(|line| PATCH_MARKERS.iter().find_map(|marker| line.strip_prefix(marker)))
        .map(|path| resolve(cwd, path.trim()))
        .collect();
    files.sort();
    files.dedup();
    files
}

/// Resolves `..` without the file system, as the clients do: the file may not exist yet.
fn resolve(cwd: &Path, path: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in cwd.join(path).components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}

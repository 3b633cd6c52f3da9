//! Lenient access to a hook's JSON: a field that is missing, empty, too long or of another type is absent.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::path::{Component, Path, PathBuf};

use super::sift::{Field, decode_opening, decode_string, sift};
use super::{AgentEvent, Client, CommandLine, EventKind, Shell, Subagent};

/// The fields that most clients send.
pub const COMMON_FIELDS: [Field; 9] = [
    Field::short("hook_event_name"),
    Field::short("session_id"),
    Field::short("cwd"),
    Field::short("source"),
    Field::short("agent_id"),
    Field::short("agent_type"),
    Field::short("transcript_path"),
    Field::short("tool_name"),
    Field::short("tool_input.file_path"),
];

const PATCH_MARKERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];
/// These limits keep an event well within what the daemon's socket takes.
const MAX_PATCHED_FILES: usize = 2000;
const MAX_PATH_BYTES: usize = 4096;

/// The values of each field that was asked for, whether or not it came.
pub struct Payload(BTreeMap<&'static str, Vec<Content>>);

enum Content {
    Text(String),
    Other,
}

impl Content {
    fn decode(field: &Field, json: &[u8]) -> Self {
        let text = if field.may_be_cut {
            decode_opening(json)
        } else {
            decode_string(json)
        };
        text.map_or(Self::Other, Self::Text)
    }
}

impl Payload {
    pub fn read(input: impl BufRead, fields: &[Field]) -> Option<Self> {
        let found = sift(input, fields)?;
        let contents = |field: &Field| {
            let values = found
                .get(field.path)
                .into_iter()
                .flatten()
                .filter(|json| *json != b"null");
            values.map(|json| Content::decode(field, json)).collect()
        };
        Some(Self(
            fields
                .iter()
                .map(|field| (field.path, contents(field)))
                .collect(),
        ))
    }

    fn contents(&self, path: &str) -> &[Content] {
        debug_assert!(
            self.0.contains_key(path),
            "`{path}` is missing from the adapter's `fields`"
        );
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    /// Whether the field is there with any value but null.
    pub fn has(&self, path: &str) -> bool {
        !self.contents(path).is_empty()
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.texts(path).next()
    }

    /// Every value of a field whose path has a `*`, which stands for each element of a list.
    pub fn texts<'a>(&'a self, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.contents(path)
            .iter()
            .filter_map(|content| match content {
                Content::Text(text) if !text.is_empty() => Some(text.as_str()),
                _ => None,
            })
    }

    pub fn start(&self) -> EventKind {
        EventKind::Start {
            is_fork: self.text("source") == Some("fork"),
        }
    }

    pub fn cwd(&self) -> Option<&Path> {
        self.text("cwd").map(Path::new)
    }

    pub fn transcript(&self) -> Option<&Path> {
        self.text("transcript_path").map(Path::new)
    }

    /// Builds an event from the common fields.
    pub fn event(&self, client: Client, kind: EventKind, hears: bool) -> Option<AgentEvent> {
        let event = AgentEvent::new(client, self.text("session_id")?, self.cwd()?, kind, hears);
        Some(AgentEvent {
            subagent: self.subagent("agent_id", "agent_type"),
            ..event
        })
    }

    pub fn subagent(&self, id: &str, role: &str) -> Option<Subagent> {
        Some(Subagent {
            id: self.text(id)?.to_owned(),
            role: self.text(role).map(str::to_owned),
        })
    }

    /// The file named by the first of these fields that is there.
    pub fn named_file(&self, cwd: &Path, fields: &[&str]) -> Vec<PathBuf> {
        fields
            .iter()
            .find_map(|field| self.text(field))
            .map(|path| resolve(cwd, path))
            .into_iter()
            .collect()
    }

    /// Every file that a list names, once.
    pub fn listed_files(&self, cwd: &Path, field: &str) -> Vec<PathBuf> {
        let files: BTreeSet<_> = self.texts(field).map(|path| resolve(cwd, path)).collect();
        files.into_iter().collect()
    }

    /// A shell tool's line. The first of the fields `folders` that is there says where it runs.
    pub fn command_line(&self, cwd: &Path, folders: &[&str], shell: Shell) -> CommandLine {
        let folder = self.named_file(cwd, folders).pop().unwrap_or(cwd.into());
        match self.text("tool_input.command") {
            Some(text) => CommandLine::read(text, &folder, shell),
            None => CommandLine::unknown(&folder),
        }
    }

    /// The files that the `apply_patch` text in this field touches. A move touches both names.
    pub fn patched_files(&self, cwd: &Path, field: &str) -> Vec<PathBuf> {
        let lines = self.text(field).unwrap_or_default().lines();
        let paths = lines.filter_map(|line| {
            PATCH_MARKERS
                .iter()
                .find_map(|marker| line.strip_prefix(marker))
        });
        let paths = paths
            .filter(|path| path.len() <= MAX_PATH_BYTES)
            .take(MAX_PATCHED_FILES);
        paths
            .map(|path| resolve(cwd, path.trim()))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }
}

/// Resolves `..` without the file system, as the clients do: the file may not exist yet.
pub fn resolve(cwd: &Path, path: &str) -> PathBuf {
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

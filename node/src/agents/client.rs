//! One of the supported clients, and how to recognise one from inside a process that it started.

use std::ffi::OsString;
use std::fmt;
use std::ops::Deref;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Adapter, clients};

/// A coding agent's program, such as Claude Code. It is compared and serialized by its name.
#[derive(Clone, Copy)]
pub struct Client(pub(super) &'static dyn Adapter);

impl Client {
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        clients::ALL.iter().copied()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|client| client.name().eq_ignore_ascii_case(name))
    }

    /// Whether a process is the client itself, rather than a shell between it and our hook.
    pub fn is_process(self, name: &str, cmdline: &[OsString]) -> bool {
        let words: Vec<String> = cmdline
            .iter()
            .map(|word| normalise(&word.to_string_lossy()))
            .collect();
        let Some((program, arguments)) = words.split_first() else {
            return self.is_program(&normalise(name));
        };
        if matches!(file_stem(program), "node" | "nodejs" | "bun" | "deno") {
            let script = arguments.iter().find(|word| !word.starts_with('-'));
            if script.is_some_and(|script| self.is_program(script)) {
                return true;
            }
        }
        self.is_program(&normalise(name)) || self.is_program(program)
    }

    fn is_program(self, path: &str) -> bool {
        let stem = file_stem(path);
        stem == self.name() || self.is_alias(path, stem)
    }
}

impl Deref for Client {
    type Target = dyn Adapter;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Client {}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Serialize for Client {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Client {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("unknown client"))
    }
}

/// The agent whose shell tool runs this process.
pub fn calling_session() -> Option<(Client, String)> {
    let id_in = |variable| std::env::var(variable).ok().filter(|id| !id.is_empty());
    Client::all()
        .rev()
        .find_map(|client| Some((client, client.session_variables().iter().find_map(id_in)?)))
}

fn normalise(path: &str) -> String {
    path.to_lowercase().replace('\\', "/")
}

fn file_stem(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    file.strip_suffix(".exe")
        .or_else(|| file.strip_suffix(".js"))
        .unwrap_or(file)
}

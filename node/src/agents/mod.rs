//! Turns each coding agent's hook payload into one neutral event, and our answer into its dialect.
//!
//! Nothing outside this module knows a vendor's JSON. Only ids, paths and the options of git commands leave it,
//! and a title if the user has asked for that. All that is particular to one client, its settings files
//! included, is in that client's file under `clients`.

mod adapter;
mod client;
mod clients;
mod lineage;
mod payload;
pub mod setup;
mod shell;
mod sift;
pub mod surrogates;
#[cfg(test)]
mod tests;
mod title;
mod tool;

use std::collections::BTreeSet;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use adapter::{Adapter, Answer};
pub use client::{Client, calling_session};
use payload::{COMMON_FIELDS, Payload};
use presence_proto::text::Name;
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};
pub use shell::{CommandLine, Shell, step};
pub use title::Title;

/// Something that happened in an agent's session. Any event may come first, twice, or never.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentEvent {
    /// The real sender, which may be running a hook that was installed for another client.
    pub client: Client,
    pub session: Name,
    /// When set, the event is this subagent's and `session` is its parent.
    pub subagent: Option<Subagent>,
    pub cwd: PathBuf,
    /// The session that this one was copied from. It may come as late as the end of the fork's
    /// first turn, and more than once.
    pub forked_from: Option<String>,
    pub kind: EventKind,
    /// The file that a tool has just read.
    pub read: Option<PathBuf>,
    pub title: Option<Title>,
    /// Whether this very event can carry context back to the model.
    pub hears: bool,
    /// When the hook stops waiting for the answer.
    pub deadline: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subagent {
    pub id: String,
    pub role: Option<String>,
}

/// Paths are absolute and never an empty list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EventKind {
    /// This event also follows a resume or a compaction, after which the model needs its context
    /// again.
    Start {
        is_fork: bool,
    },
    Prompt,
    BeforeEdit(Vec<PathBuf>),
    AfterEdit(Vec<PathBuf>),
    BeforeShell(CommandLine),
    /// This event also follows a command that failed.
    AfterShell(CommandLine),
    AfterTool,
    NeedsInput,
    Idle,
    End,
}

impl AgentEvent {
    fn new(client: Client, session: &str, cwd: &Path, kind: EventKind, hears: bool) -> Self {
        Self {
            client,
            session: session.into(),
            subagent: None,
            cwd: cwd.into(),
            forked_from: None,
            kind,
            read: None,
            title: None,
            hears,
            deadline: Timestamp::default(),
        }
    }

    /// A subagent's id is unique only within its parent.
    pub fn session_id(&self) -> Name {
        match &self.subagent {
            Some(subagent) => format!("{}/{}", self.session, subagent.id).into(),
            None => self.session.clone(),
        }
    }

    /// The folders in which the event's tool may write, each of which may lie in another checkout.
    pub fn places(&self) -> BTreeSet<PathBuf> {
        let mut places = BTreeSet::from([self.cwd.clone()]);
        for path in self.kind.paths() {
            places.extend(path.parent().map(Path::to_owned));
        }
        if let Some(line) = self.kind.writing_line() {
            places.extend(line.folders.iter().cloned());
            for path in line.targets.iter().chain(&line.names) {
                if path.is_dir() {
                    places.insert(path.clone());
                } else if let Some(folder) = path.parent() {
                    places.insert(folder.to_owned());
                }
            }
        }
        places
    }
}

impl EventKind {
    /// Whether an action is about to run that may change files.
    pub fn may_write(&self) -> bool {
        matches!(
            self,
            Self::BeforeEdit(_)
                | Self::BeforeShell(CommandLine {
                    only_reads: false,
                    ..
                })
        )
    }

    /// The command that is about to run or has run, unless it only reads.
    pub fn writing_line(&self) -> Option<&CommandLine> {
        match self {
            Self::BeforeShell(line) | Self::AfterShell(line) if !line.only_reads => Some(line),
            _ => None,
        }
    }

    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::BeforeEdit(paths) | Self::AfterEdit(paths) => paths,
            _ => &[],
        }
    }

    pub fn can_be_refused(&self) -> bool {
        matches!(self, Self::BeforeEdit(_) | Self::BeforeShell(_))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// Text for the model. It is dropped unless the event can carry it (see [`AgentEvent::hears`]).
    pub context: Option<String>,
    /// Why the edit or the command is refused. It is dropped unless the event can be refused.
    pub deny: Option<String>,
}

/// One call of our hook: what happened, and how to answer.
#[derive(Debug)]
pub struct Hook {
    pub event: AgentEvent,
    /// The event's name in the client's words, which some answers must repeat.
    name: String,
    /// The hook was installed for another client, and the sender takes no answer from it.
    muted: bool,
}

/// What a hook has read from its input.
pub struct Input {
    /// The client that runs the hook, which may have been installed for another.
    pub sender: Client,
    /// `None` for an event that we do not use.
    pub hook: Option<Hook>,
}

/// Reads a payload sent to the hook installed for `named`.
pub fn parse(named: Client, input: impl BufRead, reads_titles: bool) -> Input {
    // The sender is known only after reading, so the fields of every client are read.
    let mut fields: Vec<_> = Client::all()
        .flat_map(|client| client.fields())
        .chain(&COMMON_FIELDS)
        .copied()
        .collect();
    if reads_titles {
        fields.extend(title::FIELDS);
    }
    let Some(payload) = Payload::read(input, &fields) else {
        let is_running =
            |client: &Client| client.hook_variable().and_then(std::env::var_os).is_some();
        return Input {
            sender: Client::all().find(is_running).unwrap_or(named),
            hook: None,
        };
    };
    let sender = [named]
        .into_iter()
        .chain(Client::all())
        .find(|client| client.sent(&payload))
        .unwrap_or(named);
    Input {
        sender,
        hook: interpret(named, sender, &payload, reads_titles),
    }
}

fn interpret(named: Client, sender: Client, payload: &Payload, reads_titles: bool) -> Option<Hook> {
    let name = payload.text("hook_event_name")?;
    let mut event = sender.event(name, payload)?;
    let muted = sender != named && !sender.hears_borrowed_hooks();
    event.hears &= !muted;
    let (read_tools, path_fields) = sender.read_tool();
    if event.kind == EventKind::AfterTool
        && payload
            .text("tool_name")
            .is_some_and(|tool| read_tools.contains(&tool))
    {
        event.read = payload.named_file(&event.cwd, path_fields).pop();
    }
    if let EventKind::AfterShell(line) = &event.kind {
        event.read = line.read.clone();
    }
    if reads_titles && event.subagent.is_none() {
        event.title = Title::of(&event.kind, payload);
    }
    Some(Hook {
        event,
        name: name.to_owned(),
        muted,
    })
}

impl Hook {
    /// The exact stdout for this client and event, or nothing. It is never an "allow", which would
    /// skip the user's own permission prompt.
    pub fn render(&self, reply: &Reply) -> Option<String> {
        let can_deny = !self.muted && self.event.kind.can_be_refused();
        let answer = match (&reply.deny, &reply.context) {
            (Some(reason), _) if can_deny => Answer::Deny(reason),
            (_, Some(context)) if self.event.hears && !context.is_empty() => {
                Answer::Context(context)
            }
            _ => return None,
        };
        Some(self.event.client.render(&self.name, answer).to_string())
    }
}

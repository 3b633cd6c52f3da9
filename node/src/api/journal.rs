//! The answers of `post`, `inbox` and `board`.

use std::collections::BTreeSet;

use presence_proto::journal::{Delivery, EntryKind, EntryText, Standing};
use presence_proto::text::RepoPath;
use serde::{Deserialize, Serialize};

use super::request::MarkRead;
use super::words;
use crate::sessions::Caller;

#[derive(Serialize, Deserialize)]
pub struct Posted {
    pub schema: u32,
    #[serde(flatten)]
    pub entry: ListedEntry,
    /// How soon the addressee will read the entry. It is given only if the entry awaits a reply.
    pub addressee: Option<Availability>,
    pub warnings: Vec<String>,
}

/// How soon an addressee reads an entry, the soonest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Availability {
    /// An agent in the middle of a turn.
    Working,
    /// An agent that waits for its user.
    Idle,
    /// Someone is there, but no agent.
    Person,
    Away,
}

impl Availability {
    /// Tells the asker what to expect. `waiting` names the command or tool that waits for a reply.
    pub fn advice(self, waiting: &str) -> String {
        let meanwhile =
            "An agent that goes on working gets the answer after one of its next tools.";
        match self {
            Self::Working => format!(
                "The addressee is working, and hears of it after its next tool. To wait, use {waiting}. {meanwhile}"
            ),
            Self::Idle => format!(
                "The addressee is idle, and hears of it only when its user prompts it. You can wait with {waiting}, but it may take long. {meanwhile}"
            ),
            Self::Person => format!(
                "The addressee is a person with no agent at work, and sees it when they look. You can wait with {waiting}, but it may take long. {meanwhile}"
            ),
            Self::Away => format!(
                "The addressee is away, and gets it on coming back within a week. Do not wait: {waiting} shows the answer later."
            ),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Entries {
    pub schema: u32,
    /// Entries are in the order in which this machine learned of them.
    pub entries: Vec<ListedEntry>,
    pub entries_total: usize,
    pub warnings: Vec<String>,
}

impl Entries {
    /// Keeps as many entries as an agent's client passes on without cutting them. If some must go,
    /// open entries and replies are kept first, since someone is waiting for those.
    pub fn cut_for_model(&mut self) {
        const MAX_BYTES: usize = 16_000;
        if self.entries.iter().map(ListedEntry::size).sum::<usize>() > MAX_BYTES {
            self.entries
                .sort_by_key(|entry| !entry.open && entry.re.is_none());
        }
        let mut used = 0;
        self.entries.retain(|entry| {
            let is_first = used == 0;
            used += entry.size();
            is_first || used <= MAX_BYTES
        });
    }

    /// Builds the request that marks these entries as read, if there are any.
    pub fn mark_read(&self, caller: Caller) -> Option<MarkRead> {
        let ids: BTreeSet<_> = self.entries.iter().map(|entry| entry.id.clone()).collect();
        if ids.is_empty() {
            return None;
        }
        Some(MarkRead { caller, ids })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedEntry {
    pub id: String,
    /// An entry's kind, or `timeout` for this machine's own notice that a deadline has passed.
    pub kind: String,
    /// The sender. Its machine is verified, but the session is only what that machine claims.
    pub from: String,
    pub to: String,
    pub re: Option<String>,
    pub text: EntryText,
    pub files: Vec<RepoPath>,
    /// In these files it is only about these definitions, each written as `src/auth.rs:parse`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub definitions: Vec<String>,
    pub at: String,
    pub age_secs: u64,
    pub deadline: Option<String>,
    pub private: bool,
    pub open: bool,
    /// It is addressed to this machine's user, or to a session, branch or path of theirs.
    #[serde(default)]
    pub for_me: bool,
    #[serde(default, with = "words")]
    pub standing: Option<Standing>,
    /// How far the entry has travelled. Only this machine's own entries have it.
    #[serde(default, with = "words")]
    pub delivery: Option<Delivery>,
    /// For a handover whose work is shared, the command that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// For an open freeze from this machine, the live sessions that it concerns and that have not replied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unacknowledged: Vec<String>,
}

impl ListedEntry {
    /// Estimates the bytes that the entry takes in an answer.
    fn size(&self) -> usize {
        const FRAME_BYTES: usize = 300;
        FRAME_BYTES + self.text.len() + self.files.iter().map(|file| file.len()).sum::<usize>()
    }

    /// Its files, with the definitions in place of those that have any.
    pub fn subjects(&self) -> Vec<&str> {
        let is_narrowed = |file: &str| {
            self.definitions
                .iter()
                .any(|definition| definition.starts_with(&format!("{file}:")))
        };
        let files = self
            .files
            .iter()
            .map(|file| file.as_str())
            .filter(|file| !is_narrowed(file));
        files
            .chain(self.definitions.iter().map(String::as_str))
            .collect()
    }

    pub fn halts_work(&self) -> bool {
        self.open && EntryKind::named(&self.kind).is_some_and(EntryKind::halts_work)
    }
}

//! What `post`, `inbox` and `board` ask and get.

use std::collections::BTreeSet;
use std::time::Duration;

use presence_proto::journal::{Delivery, EntryKind, EntryText, Standing};
use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::Command;
use crate::sessions::Caller;

#[derive(Serialize, Deserialize)]
pub enum JournalCommand {
    Post(Box<Posting>),
    Inbox {
        caller: Caller,
        wait: Duration,
    },
    /// Apart from `Inbox`, so that only what has been shown counts as read.
    MarkRead {
        caller: Caller,
        ids: BTreeSet<String>,
    },
    /// With an id, only that entry's thread.
    Board {
        thread: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Posting {
    pub caller: Caller,
    pub kind: EntryKind,
    pub text: EntryText,
    pub to: Option<String>,
    pub re: Option<String>,
    pub files: Vec<RepoPath>,
    pub deadline: Option<Duration>,
    pub private: bool,
    /// Tells a request that is repeated to a new daemon from a second one with the same words.
    pub asked_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub struct Posted {
    pub schema: u32,
    #[serde(flatten)]
    pub entry: ListedEntry,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Entries {
    pub schema: u32,
    /// In the order in which this machine learned of them.
    pub entries: Vec<ListedEntry>,
    pub entries_total: usize,
    pub warnings: Vec<String>,
}

impl Entries {
    /// Keeps the first entries, as far as an agent's client passes them on uncut.
    pub fn cut_for_model(&mut self) {
        const MAX_BYTES: usize = 16_000;
        const FRAME_BYTES: usize = 300;
        let mut used = 0;
        self.entries.retain(|entry| {
            let is_first = used == 0;
            used += FRAME_BYTES + entry.text.len() + entry.files.iter().map(|file| file.len()).sum::<usize>();
            is_first || used <= MAX_BYTES
        });
    }

    pub fn mark_read(&self, caller: Caller) -> Option<Command> {
        let ids: BTreeSet<_> = self.entries.iter().map(|entry| entry.id.clone()).collect();
        (!ids.is_empty()).then_some(Command::Journal(JournalCommand::MarkRead { caller, ids }))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedEntry {
    pub id: String,
    /// An entry's kind, or `timeout` for this machine's own notice that a deadline has passed.
    pub kind: String,
    /// Its machine is verified. The session is that machine's word.
    pub from: String,
    pub to: String,
    pub re: Option<String>,
    pub text: EntryText,
    pub files: Vec<RepoPath>,
    pub at: String,
    pub age_secs: u64,
    pub deadline: Option<String>,
    pub private: bool,
    pub open: bool,
    pub standing: Option<Standing>,
    /// For this machine's own entries.
    pub delivery: Option<Delivery>,
}

impl ListedEntry {
    pub fn halts_work(&self) -> bool {
        self.open && EntryKind::named(&self.kind).is_some_and(EntryKind::halts_work)
    }
}

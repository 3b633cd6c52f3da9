//! What `post`, `inbox` and `board` ask and get.

use std::time::Duration;

use presence_proto::journal::{Delivery, EntryKind, EntryText, Standing};
use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::sessions::Caller;

#[derive(Serialize, Deserialize)]
pub enum JournalCommand {
    Post(Box<Posting>),
    Inbox {
        caller: Caller,
        wait: Duration,
        peek: bool,
        limit: Option<usize>,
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

//! What `post`, `inbox` and `board` get.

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

    pub fn mark_read(&self, caller: Caller) -> Option<MarkRead> {
        let ids: BTreeSet<_> = self.entries.iter().map(|entry| entry.id.clone()).collect();
        (!ids.is_empty()).then_some(MarkRead { caller, ids })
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
    #[serde(default, with = "words")]
    pub standing: Option<Standing>,
    /// For this machine's own entries.
    #[serde(default, with = "words")]
    pub delivery: Option<Delivery>,
}

impl ListedEntry {
    pub fn halts_work(&self) -> bool {
        self.open && EntryKind::named(&self.kind).is_some_and(EntryKind::halts_work)
    }
}

//! One entry of the journal.

use presence_proto::journal::Standing;
use serde::Serialize;

use super::{Phrase, Tone, age, clean};
use crate::api::ListedEntry;

#[derive(Clone, Serialize)]
pub struct Entry {
    pub kind: Phrase,
    pub parties: String,
    pub text: String,
    /// Its id, which a reply needs, and what else there is to know.
    pub facts: String,
    pub age: String,
    pub open: bool,
    /// Open freezes and blocks, other open entries, then the rest; the newest of each first.
    #[serde(skip)]
    pub rank: (u8, u64),
}

impl Entry {
    pub(super) fn of(entry: &ListedEntry) -> Self {
        let (class, tone) = match entry.open {
            true if entry.halts_work() => (0, Tone::Danger),
            true => (1, Tone::Warning),
            false => (2, Tone::Faint),
        };
        let standing = entry.standing.filter(|standing| *standing != Standing::Open);
        let facts = [
            Some(entry.id.clone()),
            entry.re.as_ref().map(|re| format!("re {re}")),
            entry.private.then(|| "private".into()),
            standing.map(|standing| standing.as_str().into()),
        ];
        let files = entry.files.iter().map(ToString::to_string);
        Self {
            kind: tone.says(clean(&entry.kind)),
            parties: clean(&format!("{} → {}", entry.from, entry.to)),
            text: entry.text.to_string(),
            facts: clean(&facts.into_iter().flatten().chain(files).collect::<Vec<_>>().join(" · ")),
            age: age(entry.age_secs),
            open: entry.open,
            rank: (class, entry.age_secs),
        }
    }
}

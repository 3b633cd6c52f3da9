//! One entry of the journal.

use presence_proto::journal::{EntryKind, Standing};
use serde::Serialize;

use super::{Ages, Phrase, Tone, clean};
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
    /// For the foot of `list`, which has no room for `parties` and `facts`.
    #[serde(skip)]
    pub from: String,
    #[serde(skip)]
    pub files: Vec<String>,
    /// It is open and asks something of whoever is here, which a handover does not.
    #[serde(skip)]
    pub is_pressing: bool,
}

impl Entry {
    pub(super) fn of(entry: &ListedEntry, ages: Ages) -> Self {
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
        let files: Vec<_> = entry.files.iter().map(ToString::to_string).collect();
        Self {
            kind: tone.says(clean(&entry.kind)),
            parties: clean(&format!("{} → {}", entry.from, entry.to)),
            text: entry.text.to_string(),
            facts: clean(&facts.into_iter().flatten().chain(files.clone()).collect::<Vec<_>>().join(" · ")),
            age: ages.age(entry.age_secs),
            open: entry.open,
            rank: (class, entry.age_secs),
            from: clean(&entry.from),
            files,
            is_pressing: entry.open && EntryKind::named(&entry.kind) != Some(EntryKind::Handover),
        }
    }
}

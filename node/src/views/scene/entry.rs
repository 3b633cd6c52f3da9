//! One entry of the journal.

use presence_proto::journal::{EntryKind, Standing};
use serde::Serialize;

use super::{Ages, Phrase, Tone, age, clean, count};
use crate::api::{List, ListedEntry};

#[derive(Clone, Serialize)]
pub struct Entry {
    pub id: String,
    pub kind: Phrase,
    pub parties: String,
    pub text: String,
    /// Its id, which a reply needs, and what else there is to know.
    pub facts: String,
    pub age: String,
    pub open: bool,
    /// It is open, and addressed to the reader or to work of theirs.
    pub for_me: bool,
    /// What is for the reader, open freezes and blocks, other open entries, then the rest; the newest of each first.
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
            true if entry.halts_work() => (1, Tone::Danger),
            true => (2, Tone::Warning),
            false => (3, Tone::Faint),
        };
        let for_me = entry.for_me && entry.open;
        let standing = entry
            .standing
            .filter(|standing| *standing != Standing::Open);
        let facts = [
            Some(entry.id.clone()),
            entry.re.as_ref().map(|re| format!("re {re}")),
            deadline(entry).filter(|_| entry.open),
            entry.private.then(|| "private".into()),
            standing.map(|standing| standing.as_str().into()),
            entry.diff.clone(),
        ];
        let files: Vec<_> = entry.files.iter().map(ToString::to_string).collect();
        Self {
            id: clean(&entry.id),
            for_me,
            kind: tone.says(clean(&entry.kind)),
            parties: clean(&format!("{} → {}", entry.from, entry.to)),
            text: entry.text.to_string(),
            facts: clean(
                &facts
                    .into_iter()
                    .flatten()
                    .chain(files.clone())
                    .collect::<Vec<_>>()
                    .join(" · "),
            ),
            age: ages.age(entry.age_secs),
            open: entry.open,
            rank: (if for_me { 0 } else { class }, entry.age_secs),
            from: clean(&entry.from),
            files,
            is_pressing: entry.open && EntryKind::named(&entry.kind) != Some(EntryKind::Handover),
        }
    }
}

fn deadline(entry: &ListedEntry) -> Option<String> {
    let [posted, due] =
        [&entry.at, entry.deadline.as_ref()?].map(|time| humantime::parse_rfc3339(time).ok());
    let allowed = due?.duration_since(posted?).unwrap_or_default().as_secs();
    Some(match allowed.checked_sub(entry.age_secs) {
        // A view that stays open is drawn once a minute.
        Some(left) => format!("due within {}", age(left.next_multiple_of(60).max(60))),
        None => "overdue".into(),
    })
}

/// What the journal has beyond the entries that a view is sent.
pub fn left_out(list: &List) -> Option<String> {
    let (more, open) = (
        list.entries_total.saturating_sub(list.journal.len()),
        list.open_entries_omitted,
    );
    let open = if open > 0 {
        format!(", {open} of them open")
    } else {
        String::new()
    };
    (more > 0).then(|| {
        format!(
            "Not shown: {}{open}. `presence board` lists them.",
            count(more, "message")
        )
    })
}

//! The words for one entry of the journal.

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
    /// The entry's id, which a reply needs, followed by details such as its deadline and files.
    pub facts: String,
    pub age: String,
    pub open: bool,
    /// It is open, and addressed to the reader or to work of theirs.
    pub for_me: bool,
    /// Entries are sorted by this, so the newest of each urgency comes first.
    #[serde(skip)]
    pub rank: (Urgency, u64),
    /// The foot of `list` shows `from` and `files`, having no room for `parties` and `facts`.
    #[serde(skip)]
    pub from: String,
    #[serde(skip)]
    pub files: Vec<String>,
    /// It is open and asks something of whoever is here, which a handover does not.
    #[serde(skip)]
    pub is_pressing: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    ForTheReader,
    /// The entry is an open freeze or block.
    HaltsWork,
    Open,
    Closed,
}

impl Entry {
    pub(super) fn of(entry: &ListedEntry, ages: Ages) -> Self {
        let (urgency, tone) = if entry.halts_work() {
            (Urgency::HaltsWork, Tone::Danger)
        } else if entry.open {
            (Urgency::Open, Tone::Warning)
        } else {
            (Urgency::Closed, Tone::Faint)
        };
        let for_me = entry.for_me && entry.open;
        let urgency = if for_me {
            Urgency::ForTheReader
        } else {
            urgency
        };
        let files: Vec<_> = entry.files.iter().map(ToString::to_string).collect();
        Self {
            id: clean(&entry.id),
            for_me,
            kind: tone.says(clean(&entry.kind)),
            parties: clean(&format!("{} → {}", entry.from, entry.to)),
            text: entry.text.to_string(),
            facts: clean(&facts(entry, &files)),
            age: ages.age(entry.age_secs),
            open: entry.open,
            rank: (urgency, entry.age_secs),
            from: clean(&entry.from),
            files,
            is_pressing: entry.open && EntryKind::named(&entry.kind) != Some(EntryKind::Handover),
        }
    }
}

fn facts(entry: &ListedEntry, files: &[String]) -> String {
    let mut facts = vec![entry.id.clone()];
    if let Some(re) = &entry.re {
        facts.push(format!("re {re}"));
    }
    if entry.open
        && let Some(deadline) = deadline(entry)
    {
        facts.push(deadline);
    }
    if entry.private {
        facts.push("private".into());
    }
    if let Some(standing) = entry.standing
        && standing != Standing::Open
    {
        facts.push(standing.as_str().into());
    }
    if let Some(command) = &entry.diff {
        facts.push(command.clone());
    }
    facts.extend_from_slice(files);
    facts.join(" · ")
}

fn deadline(entry: &ListedEntry) -> Option<String> {
    let due = humantime::parse_rfc3339(entry.deadline.as_ref()?).ok()?;
    let posted = humantime::parse_rfc3339(&entry.at).ok()?;
    let allowed = due.duration_since(posted).unwrap_or_default().as_secs();
    Some(match allowed.checked_sub(entry.age_secs) {
        // The time is rounded up to minutes, since a view that stays open is drawn once a minute.
        Some(left) => format!("due within {}", age(left.next_multiple_of(60).max(60))),
        None => "overdue".into(),
    })
}

/// Says how many entries the journal has beyond those that a view is sent.
pub fn left_out(list: &List) -> Option<String> {
    let more = list.entries_total.saturating_sub(list.journal.len());
    if more == 0 {
        return None;
    }
    let messages = count(more, "message");
    let open = match list.open_entries_omitted {
        0 => String::new(),
        open => format!(", {open} of them open"),
    };
    Some(format!(
        "Not shown: {messages}{open}. `presence board` lists them."
    ))
}

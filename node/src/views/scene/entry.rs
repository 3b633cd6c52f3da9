//! The words for one entry of the journal.

use presence_proto::journal::{EntryKind, Standing};
use presence_proto::text::Text;
use serde::Serialize;

use super::search::Search;
use super::{Ages, Phrase, Tone, age, clean, count};
use crate::api::{List, ListedEntry};

/// A reply quotes this much of the entry that it replies to.
const QUOTED_CHARS: usize = 80;

#[derive(Clone, Serialize)]
pub struct Entry {
    pub id: String,
    pub kind: Phrase,
    pub parties: String,
    pub text: String,
    /// For a reply, the start of the entry that it replies to.
    pub replies_to: Option<String>,
    /// The entry's id, which a reply needs, followed by details such as its deadline and files.
    pub facts: String,
    pub age: String,
    pub open: bool,
    /// It is open, and addressed to the reader or to work of theirs.
    pub for_me: bool,
    /// It is for the reader, or halts work.
    pub urgent: bool,
    /// The text that a filter searches, in lower case.
    pub words: String,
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
    pub(super) fn of(entry: &ListedEntry, list: &List, search: &Search, ages: Ages) -> Self {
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
        let files: Vec<_> = entry.subjects().into_iter().map(clean).collect();
        let earlier = list
            .journal
            .iter()
            .find(|other| Some(&other.id) == entry.re.as_ref());
        let replies_to = match earlier {
            Some(earlier) => Some(quoted(earlier)),
            None => entry.re.clone(),
        };
        let mut searched = vec![&*entry.kind, &entry.from, &entry.to, &entry.text];
        searched.extend(files.iter().map(String::as_str));
        searched.extend(replies_to.as_deref());
        Self {
            id: clean(&entry.id),
            words: search.words(searched),
            urgent: urgency <= Urgency::HaltsWork,
            replies_to: replies_to.map(|text| clean(&format!("re {text}"))),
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

fn quoted(entry: &ListedEntry) -> String {
    let start = Text::<QUOTED_CHARS>::new(&entry.text);
    format!("{} from {}: {start}", entry.kind, entry.from)
}

/// Returns `None` for an entry that is simply open. A freeze or a block holds from the moment that
/// it is posted, whether or not anyone has acknowledged it.
fn standing(entry: &ListedEntry) -> Option<&'static str> {
    match entry.standing? {
        _ if entry.halts_work() => Some("in force"),
        Standing::Open => None,
        other => Some(other.as_str()),
    }
}

fn facts(entry: &ListedEntry, files: &[String]) -> String {
    let mut facts = vec![entry.id.clone()];
    if entry.open
        && let Some(deadline) = deadline(entry)
    {
        facts.push(deadline);
    }
    if entry.private {
        facts.push("private".into());
    }
    facts.extend(standing(entry).map(str::to_owned));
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

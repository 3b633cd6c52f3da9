//! Journal entries as they are listed.

use presence_proto::journal::{Address, Held, Journal};
use presence_proto::room::Origin;
use presence_proto::time::Timestamp;

use super::View;
use crate::api::ListedEntry;
use crate::daemon::address::{of_session, person, spell};
use crate::daemon::inbox::Notice;

/// Of the open entries, and of the others, those that `list` carries.
const LISTED_OPEN: usize = 20;
const LISTED_LATEST: usize = 10;

pub fn listed_entry(journal: &Journal, held: &Held, now: Timestamp) -> ListedEntry {
    let standing = journal.standing(held, now);
    ListedEntry {
        id: held.id.to_string(),
        kind: held.entry.kind.to_string(),
        from: of_session(&held.author.name, held.entry.session.as_ref()),
        to: person(journal.additions(held))
            .map_or_else(|| spell(&held.entry.to), |name| format!("person:{name}")),
        re: held.entry.re.map(|id| id.to_string()),
        text: held.entry.text.clone(),
        files: held.entry.files.clone(),
        at: held.date.rfc3339(),
        age_secs: now.since(held.date).as_secs(),
        deadline: held.deadline().map(|deadline| deadline.rfc3339()),
        private: held.private,
        open: standing.is_some_and(|standing| standing.is_open()),
        standing,
        delivery: journal.delivery(held),
    }
}

impl View<'_> {
    pub fn entry(&self, held: &Held) -> ListedEntry {
        listed_entry(self.protocol.journal(), held, self.now)
    }

    pub fn notice(&self, notice: Notice) -> ListedEntry {
        match notice {
            Notice::Entry(held) | Notice::Frozen(held, _) => self.entry(held),
            Notice::Timeout(held) => {
                let (asked, at) = (self.entry(held), held.deadline().unwrap_or_default());
                ListedEntry {
                    id: notice.mark(),
                    kind: "timeout".into(),
                    text: format!("No reply from {} by the deadline: {}", asked.to, asked.text).into(),
                    from: format!("@{}", held.author.name),
                    to: asked.from,
                    re: Some(asked.id),
                    at: at.rfc3339(),
                    age_secs: self.now.since(at).as_secs(),
                    open: false,
                    standing: None,
                    delivery: None,
                    ..asked
                }
            }
        }
    }

    /// Other than handoffs. Freezes and blocks first, then the latest.
    pub(super) fn open_entries(&self) -> Vec<&Held> {
        let journal = self.protocol.journal();
        let is_open =
            |held: &&Held| journal.is_open(held, self.now) && !matches!(held.entry.to, Address::Successor(_));
        let mut open: Vec<_> = journal.entries().rev().filter(is_open).collect();
        open.sort_by_key(|held| !held.entry.kind.halts_work());
        open
    }

    /// The first of the `open` entries, and the latest of all. Oldest first.
    pub(super) fn journal_digest(&self, open: &[&Held]) -> Vec<ListedEntry> {
        let open = open.iter().copied().take(LISTED_OPEN);
        let mut shown: Vec<_> =
            open.chain(self.protocol.journal().entries().rev().take(LISTED_LATEST)).collect();
        shown.sort_by_key(|held| held.arrival);
        shown.dedup_by_key(|held| held.arrival);
        shown.into_iter().map(|held| self.entry(held)).collect()
    }

    pub fn journal_warnings(&self) -> Vec<String> {
        let gaps = self.protocol.machines(self.now).filter(|machine| {
            matches!(machine.origin, Origin::Signed { key, .. } if self.protocol.journal().has_gap(key, self.now))
        });
        let gaps = gaps.map(|machine| {
            format!(
                "some messages from {} expired or made way for newer ones before this machine fetched them. Ask for them again if they matter.",
                machine.name
            )
        });
        let skipped = self.skew_warnings(|skipped| skipped.page || skipped.entries > 0);
        self.git_problem().into_iter().chain(gaps).chain(skipped).collect()
    }
}

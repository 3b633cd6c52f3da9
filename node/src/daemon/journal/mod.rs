//! Messages between sessions: whom one is for (`address`), who gets it when (`inbox`), and those
//! that the daemon posts by itself (`automatic`). Nothing here can refuse or permit anything.

mod address;
mod automatic;
mod inbox;

use anyhow::{Context, Result, anyhow};
use presence_proto::journal::{Address, Entry, Held, MAX_PAGE_BYTES, MAX_PAGE_ENTRIES, Refusal, SessionRef};
use presence_proto::room::{Input, Origin};

pub use self::inbox::{Notice, Reach, Reader, Told};
use super::room::LiveRoom;
use crate::api::ListedEntry;
use crate::now;
use crate::sessions::LocalSession;

/// Of the open entries, and of the others, those that `list` carries.
const LISTED_OPEN: usize = 20;
const LISTED_LATEST: usize = 10;

pub fn session_ref(session: &LocalSession) -> SessionRef {
    SessionRef { id: session.id.clone(), name: session.name.clone() }
}

impl LiveRoom {
    /// The entry is on disk before any carrier has it, so a failure leaves no trace anywhere.
    pub fn post(&mut self, entry: Entry, private: bool) -> Result<Held> {
        let held = self.protocol.draft(entry, private, now()).map_err(explain)?;
        let store = &self.services.store;
        store.save_entry(&self.id, &held).context("nothing was posted. Free some disk space")?;
        self.note_stored(store.sync());
        self.input(Input::Posted(Box::new(held.clone())));
        Ok(held)
    }

    pub fn listed_entry(&self, held: &Held) -> ListedEntry {
        let (journal, now) = (self.protocol.journal(), now());
        let standing = journal.standing(held, now);
        ListedEntry {
            id: held.id.to_string(),
            kind: held.entry.kind.to_string(),
            from: address::of_session(&held.author.name, held.entry.session.as_ref()),
            to: self.spell(&held.entry.to),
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

    /// Other than handoffs. Freezes and blocks first, then the latest.
    pub fn open_entries(&self) -> Vec<&Held> {
        let (journal, now) = (self.protocol.journal(), now());
        let is_open =
            |held: &&Held| journal.is_open(held, now) && !matches!(held.entry.to, Address::Successor(_));
        let mut open: Vec<_> = journal.entries().rev().filter(is_open).collect();
        open.sort_by_key(|held| !held.entry.kind.halts_work());
        open
    }

    /// The first of the `open` entries, and the latest of all. Oldest first.
    pub fn journal_digest(&self, open: &[&Held]) -> Vec<ListedEntry> {
        let journal = self.protocol.journal();
        let open = open.iter().copied().take(LISTED_OPEN);
        let mut shown: Vec<_> = open.chain(journal.entries().rev().take(LISTED_LATEST)).collect();
        shown.sort_by_key(|held| held.arrival);
        shown.dedup_by_key(|held| held.arrival);
        shown.into_iter().map(|held| self.listed_entry(held)).collect()
    }

    pub fn journal_warnings(&self) -> Vec<String> {
        let gaps = self.protocol.machines(now()).filter(|machine| {
            matches!(machine.origin, Origin::Signed { key, .. } if self.protocol.journal().has_gap(key, now()))
        });
        let gaps = gaps.map(|machine| {
            format!(
                "some messages from {} expired before this machine fetched them. Ask for them again if they matter.",
                machine.name
            )
        });
        self.summary().git.problem.into_iter().chain(gaps).collect()
    }
}

fn explain(refusal: Refusal) -> anyhow::Error {
    let remedy = match refusal {
        Refusal::TooLarge => "Name a folder in place of its files".into(),
        Refusal::NoRecipient => "Add `--to NAME@MACHINE` or `--to @MACHINE`".into(),
        Refusal::Full { frees_at } => format!(
            "It holds {MAX_PAGE_ENTRIES} entries or {} KiB, and keeps each for at least a day. Post again {}",
            MAX_PAGE_BYTES / 1024,
            frees_at.map_or("a day after `presence publish`".into(), |at| format!("after {}", at.rfc3339()))
        ),
    };
    anyhow!("nothing was posted: {refusal}. {remedy}.")
}

//! Journal entries as they are listed.

use presence_proto::journal::{Address, EntryKind, Held, Journal};
use presence_proto::room::Origin;
use presence_proto::session::{Kind, Session};
use presence_proto::time::Timestamp;
use presence_repo::paths::lies_in;

use super::View;
use crate::api::{ListedEntry, is_same_name};
use crate::decisions::address::{Addressee, of_session};
use crate::decisions::inbox::{Notice, meets, scope};
use crate::views::quoting::address;

/// How many open entries, and how many of the latest ones, `list` carries.
const LISTED_OPEN: usize = 20;
const LISTED_LATEST: usize = 10;

pub fn listed_entry(journal: &Journal, held: &Held, now: Timestamp) -> ListedEntry {
    let standing = journal.standing(held, now);
    ListedEntry {
        id: held.id.to_string(),
        kind: held.entry.kind.to_string(),
        from: of_session(&held.author.name, held.entry.session.as_ref()),
        to: Addressee::of(held).spell(),
        re: held.entry.re.map(|id| id.to_string()),
        text: held.entry.text.clone(),
        files: held.entry.files.clone(),
        definitions: held
            .definitions()
            .iter()
            .map(|frozen| format!("{}:{}", frozen.path, frozen.name))
            .collect(),
        at: held.date.rfc3339(),
        age_secs: now.since(held.date).as_secs(),
        deadline: held.deadline().map(|deadline| deadline.rfc3339()),
        private: held.private,
        open: standing.is_some_and(|standing| standing.is_open()),
        for_me: false,
        standing,
        delivery: journal.delivery(held),
        diff: None,
        unacknowledged: Vec::new(),
    }
}

impl View<'_> {
    pub fn entry(&self, held: &Held) -> ListedEntry {
        let diff = self
            .sides
            .shared
            .handed_over(held, &self.protocol.name(), self.now);
        ListedEntry {
            for_me: self.is_for_me(held),
            diff,
            unacknowledged: self.unacknowledged(held),
            ..listed_entry(self.protocol.journal(), held, self.now)
        }
    }

    /// For an open freeze of ours, the sessions that work on its files or that it is addressed to,
    /// and that have not replied. A checkout's own session stands for a person who works there alone.
    fn unacknowledged(&self, held: &Held) -> Vec<String> {
        let journal = self.protocol.journal();
        if held.entry.kind != EntryKind::Freeze
            || held.sending.is_none()
            || !journal.is_open(held, self.now)
        {
            return Vec::new();
        }
        let addressee = Addressee::of(held);
        let files = scope(held);
        let is_for_all_addressed = files.is_empty() || held.entry.to != Address::Room;
        let mut silent = Vec::new();
        for side in self.sides.counted() {
            let machine = side.id.machine().unwrap_or(&held.author.name);
            let lists_it = |session: &Session| session.files.iter().any(|path| meets(path, files));
            // A change that no session owns may be that of any of them.
            let mut workers = side
                .sessions
                .iter()
                .filter(|session| session.kind != Kind::Checkout);
            let is_unowned =
                side.footprint.paths().any(|path| meets(path, files)) && !workers.any(lists_it);
            for session in &side.sessions {
                let is_reader = match session.kind {
                    Kind::Checkout => side.sessions.len() == 1,
                    kind => kind != Kind::Subagent,
                };
                let has_written = |entry: &Held| {
                    let writer = entry.entry.session.as_ref();
                    entry.author.name == *machine
                        && writer.map_or(session.kind == Kind::Checkout, |writer| {
                            writer.id == session.id
                        })
                };
                let works_there = lists_it(session) || is_unowned;
                let is_concerned = works_there && !held.private
                    || is_for_all_addressed && addressee.includes(machine, session);
                if is_reader
                    && is_concerned
                    && !has_written(held)
                    && !journal.replies(held).any(has_written)
                {
                    silent.push(address(&session.name, &machine.0));
                }
            }
        }
        silent
    }

    pub(super) fn is_for_me(&self, held: &Held) -> bool {
        let us = self.protocol.as_machine();
        let is_ours = held.sending.is_some();
        let mut here = self.sides.here().map(|(_, side)| side);
        match &held.entry.to {
            _ if is_ours && held.entry.session.is_none() => false,
            Address::Machine(machine, _) => {
                let person = held.person();
                let mut users = here.filter_map(|side| side.about.user.as_ref());
                machine.key == us.key
                    || person.is_some_and(|name| users.any(|user| is_same_name(user, &name)))
            }
            _ if is_ours => false,
            Address::Branch(branch) | Address::Successor(branch) => {
                here.any(|side| side.about.branch.as_ref() == Some(branch))
            }
            Address::Path(path) => {
                here.any(|side| side.footprint.paths().any(|ours| lies_in(ours, path)))
            }
            Address::Room => false,
        }
    }

    pub fn notice(&self, notice: Notice) -> ListedEntry {
        match notice {
            Notice::Entry(held) | Notice::Frozen(held, _) | Notice::Decided(held, _) => {
                self.entry(held)
            }
            Notice::Broken(breach) => {
                let freeze = self.entry(breach.freeze);
                let is_ours = breach.freeze.sending.is_some();
                let by = if is_ours {
                    breach.by()
                } else {
                    "This checkout".into()
                };
                ListedEntry {
                    id: notice.mark(),
                    kind: EntryKind::Status.to_string(),
                    text: format!(
                        "{by} changes {} in {}, which is frozen: {}",
                        breach.spelt(),
                        breach.file.path,
                        freeze.text
                    )
                    .into(),
                    re: Some(freeze.id),
                    open: false,
                    standing: None,
                    delivery: None,
                    unacknowledged: Vec::new(),
                    ..freeze
                }
            }
            Notice::Timeout(held) => {
                let asked = self.entry(held);
                let at = held.deadline().unwrap_or_default();
                ListedEntry {
                    id: notice.mark(),
                    kind: "timeout".into(),
                    text: format!("No reply from {} by the deadline: {}", asked.to, asked.text)
                        .into(),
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

    /// The open entries, except those for a branch's next session. What is for this machine's user
    /// comes first, then freezes and blocks, then the latest.
    pub(super) fn open_entries(&self) -> Vec<&Held> {
        let journal = self.protocol.journal();
        let is_open = |held: &&Held| {
            journal.is_open(held, self.now) && !matches!(held.entry.to, Address::Successor(_))
        };
        let mut open: Vec<_> = journal.entries().rev().filter(is_open).collect();
        open.sort_by_cached_key(|held| (!self.is_for_me(held), !held.entry.kind.halts_work()));
        open
    }

    /// The first of the `open` entries, the latest of all, and what those reply to, oldest first.
    /// It also returns how many of the `open` ones that leaves out.
    pub(super) fn journal_digest(&self, open: &[&Held]) -> (Vec<ListedEntry>, usize) {
        let journal = self.protocol.journal();
        let first = open.iter().copied().take(LISTED_OPEN);
        let mut shown: Vec<_> = first
            .chain(journal.entries().rev().take(LISTED_LATEST))
            .collect();
        let replied_to: Vec<_> = shown
            .iter()
            .filter_map(|held| journal.get(held.entry.re?))
            .collect();
        shown.extend(replied_to);
        shown.sort_by_key(|held| held.arrival);
        shown.dedup_by_key(|held| held.arrival);
        let omitted = open.iter().filter(|held| {
            shown
                .binary_search_by_key(&held.arrival, |shown| shown.arrival)
                .is_err()
        });
        (
            shown.iter().map(|held| self.entry(held)).collect(),
            omitted.count(),
        )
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
        let left_out = match self.protocol.lasting_left_out() {
            0 => None,
            count => Some(format!(
                "this machine has no room to pass on {count} of the room's decisions and tensions, so a newcomer may not get them. Close what is over with `presence post closed TEXT --re ID`."
            )),
        };
        self.git_problem()
            .into_iter()
            .chain(left_out)
            .chain(gaps)
            .chain(skipped)
            .collect()
    }
}

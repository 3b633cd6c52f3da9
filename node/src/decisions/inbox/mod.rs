//! Which entries concern a session, and which of those it has not been given yet.
//!
//! The cursor is a mark for each entry, not a position: one that is addressed to a branch or a path
//! comes to concern a session only when that session gets there.

#[cfg(test)]
mod tests;
mod urgency;

use std::path::Path;
use std::time::Duration;

use presence_proto::journal::{
    Address, CARRIED_FOR, EntryKind, Held, Journal, MachineRef, Role, Standing,
};
use presence_proto::session::Kind;
use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;
use presence_repo::checkout::Snapshot;
use presence_repo::paths::is_within;

pub use self::urgency::may_interrupt;
use super::address::of_session;
use super::overlap::SharedWork;
use crate::api::is_same_name;
use crate::sessions::{LocalSession, Sessions};

/// How long talk for the whole room stays news to a session that starts later.
const NEWS_FOR: Duration = Duration::from_secs(24 * 3600);
/// The cursor of people outside any session. No session has an empty id.
pub const PERSON: &str = "";

/// The room's entries, as one reader on this machine gets them.
pub struct Inbox<'a> {
    pub journal: &'a Journal,
    pub us: MachineRef,
    pub sessions: &'a Sessions,
    pub shared: &'a SharedWork,
    /// A session, perhaps one that has ended, or [`PERSON`].
    pub reader: &'a str,
    pub root: &'a Path,
    pub snapshot: Option<&'a Snapshot>,
    /// Paths that it is editing or committing right now.
    pub touching: &'a [RepoPath],
    pub marks: &'a dyn Marks,
    pub now: Timestamp,
}

/// What earlier [`Receipt`]s add up to.
pub trait Marks {
    /// Whether `reader`, or with `None` anyone on this machine, has been told of `mark`.
    fn has(&self, reader: Option<&str>, mark: &str) -> bool;
}

/// How far into the time before its start a session is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// It has not asked: only what is open, or what nobody here has had.
    Unasked,
    Asked,
}

#[derive(Clone, Copy)]
pub enum Notice<'a> {
    Entry(&'a Held),
    /// The deadline of the reader's own entry has passed in silence.
    Timeout(&'a Held),
    /// The reader is touching this path, which the entry has frozen.
    Frozen(&'a Held, &'a RepoPath),
}

/// Entries of one machine that this one never got.
pub struct Gap {
    pub from: String,
    pub mark: String,
}

/// What to record once the notices have reached their reader.
#[must_use]
pub struct Receipt {
    pub reader: String,
    pub marks: Vec<String>,
}

impl Notice<'_> {
    /// Also the id under which it is listed.
    pub fn mark(self) -> String {
        match self {
            Self::Entry(held) => held.id.to_string(),
            Self::Timeout(held) => format!("{}-timeout", held.id),
            Self::Frozen(held, _) => format!("{}-frozen", held.id),
        }
    }
}

/// Set once a notice has found a taker on this machine, after which new sessions are spared it.
fn taken_mark(notice: Notice) -> String {
    format!("{}-taken", notice.mark())
}

impl<'a> Inbox<'a> {
    /// Oldest first, of those for which `wanted` holds.
    pub fn unread(
        &self,
        reach: Reach,
        wanted: impl Fn(&Held) -> bool,
    ) -> impl Iterator<Item = Notice<'a>> {
        let (journal, now) = (self.journal, self.now);
        let notices = journal
            .in_order()
            .filter(move |held| wanted(held))
            .filter_map(move |held| {
                if self.awaits(held) && journal.standing(held, now) == Some(Standing::TimedOut) {
                    return Some(Notice::Timeout(held));
                }
                let concerns_it =
                    !self.wrote(held) && (self.is_addressed(held) || self.heard_what_it_ends(held));
                (concerns_it && self.is_current(held, reach, now)).then_some(Notice::Entry(held))
            });
        notices.filter(|notice| !self.marks.has(Some(self.reader), &notice.mark()))
    }

    /// The open freezes on what it is touching, each the first time.
    pub fn frozen(&self) -> impl Iterator<Item = Notice<'a>> {
        let (journal, now) = (self.journal, self.now);
        let freezes = journal.entries().filter(move |held| {
            held.entry.kind == EntryKind::Freeze && !self.wrote(held) && journal.is_open(held, now)
        });
        let notices = freezes.filter_map(|held| {
            let scope = match (&held.entry.files[..], &held.entry.to) {
                ([], Address::Path(path)) => std::slice::from_ref(path),
                (files, _) => files,
            };
            // One that names no file freezes everything, for those to whom it is addressed.
            let path = self.touching.iter().find(|path| is_within(path, scope))?;
            (!scope.is_empty() || self.is_addressed(held)).then_some(Notice::Frozen(held, path))
        });
        notices.filter(|notice| !self.marks.has(Some(self.reader), &notice.mark()))
    }

    /// Those of which the reader has not heard. A later session is spared one of which another has.
    pub fn gaps(&self) -> Vec<Gap> {
        let gaps = self
            .journal
            .gaps(self.now)
            .filter_map(|(author, noticed_at)| {
                let (mark, reader) = (format!("gap-{author}-{}", noticed_at.0), Some(self.reader));
                let from = self
                    .journal
                    .by(author)
                    .next_back()
                    .map(|held| of_session(&held.author.name, None));
                let is_known = self
                    .marks
                    .has(reader.filter(|_| self.began() <= noticed_at), &mark);
                (!is_known).then(|| Gap {
                    from: from.unwrap_or("another machine".into()),
                    mark,
                })
            });
        gaps.collect()
    }

    pub fn receipt(&self, notices: &[Notice]) -> Receipt {
        let mut marks = Vec::new();
        for &notice in notices {
            marks.push(notice.mark());
            match notice {
                Notice::Frozen(held, _) => marks.push(Notice::Entry(held).mark()),
                Notice::Entry(held) if self.is_bystander(held) => {}
                // A mistyped `--session` takes nothing from anyone.
                _ if self.session().is_none() && self.reader != PERSON => {}
                _ => marks.push(taken_mark(notice)),
            }
        }
        Receipt {
            reader: self.reader.into(),
            marks,
        }
    }

    /// It hears of a handoff on its branch, but was there before and so is not the next session.
    pub fn is_bystander(&self, held: &Held) -> bool {
        matches!(held.entry.to, Address::Successor(_)) && self.began() < held.date
    }

    /// A timeout is for the asker, or else for the machine's inbox.
    fn awaits(&self, held: &Held) -> bool {
        let Some(deadline) = held.deadline().filter(|_| held.sending.is_some()) else {
            return false;
        };
        let kind = self.session().map(|session| session.kind);
        let stands_in = match &held.entry.session {
            Some(asker) => self.sessions.get(&asker.id).is_none() && kind != Some(Kind::Subagent),
            None => kind == Some(Kind::Manual),
        };
        self.wrote(held)
            || (stands_in && deadline <= self.now && !self.is_taken(Notice::Timeout(held)))
    }

    fn heard_what_it_ends(&self, held: &Held) -> bool {
        held.entry.kind.rules().role.reaches_all_who_heard()
            && held
                .entry
                .re
                .is_some_and(|earlier| self.marks.has(Some(self.reader), &earlier.to_string()))
    }

    fn is_taken(&self, notice: Notice) -> bool {
        self.marks.has(None, &taken_mark(notice))
    }

    fn wrote(&self, held: &Held) -> bool {
        held.sending.is_some()
            && held
                .entry
                .session
                .as_ref()
                .map_or(PERSON, |session| &session.id)
                == self.reader
    }

    fn is_addressed(&self, held: &Held) -> bool {
        let is_here =
            |machine: &MachineRef| machine.key == self.us.key || machine.name == self.us.name;
        match &held.entry.to {
            Address::Machine(machine, Some(session)) if *session.id == *self.reader => {
                is_here(machine)
            }
            _ if self
                .session()
                .is_some_and(|session| session.kind == Kind::Subagent) =>
            {
                false
            }
            Address::Machine(machine, None) => match held.person() {
                Some(name)
                    if self
                        .snapshot
                        .and_then(|it| it.user.as_deref())
                        .is_some_and(|it| is_same_name(it, &name)) =>
                {
                    true
                }
                _ => is_here(machine),
            },
            // The machine's inbox takes what a session cannot: it has ended, or is only a checkout.
            Address::Machine(machine, Some(session)) => {
                is_here(machine)
                    && self
                        .sessions
                        .get(&session.id)
                        .is_none_or(|live| live.kind == Kind::Checkout)
                    && !self
                        .marks
                        .has(Some(&session.id), &Notice::Entry(held).mark())
            }
            Address::Branch(branch) | Address::Successor(branch) => {
                self.snapshot
                    .and_then(|snapshot| snapshot.branch.as_deref())
                    == Some(branch)
            }
            Address::Path(path) => self.works_on(std::slice::from_ref(path)),
            Address::Room => {
                held.entry.kind.rules().role != Role::Notice
                    || held.entry.files.is_empty()
                    || self.works_on(&held.entry.files)
            }
        }
    }

    fn works_on(&self, scope: &[RepoPath]) -> bool {
        let changed = self
            .snapshot
            .into_iter()
            .flat_map(|snapshot| snapshot.footprint.paths());
        let named = self.session().into_iter().flat_map(|session| {
            session
                .claims_in(self.root)
                .map(|(path, _)| path)
                .chain(&session.announced.paths)
        });
        self.touching
            .iter()
            .chain(named)
            .chain(changed)
            .any(|path| is_within(path, scope))
    }

    /// Spares a new session the room's history.
    fn is_current(&self, held: &Held, reach: Reach, now: Timestamp) -> bool {
        let standing = self.journal.standing(held, now);
        let is_open = standing.is_some_and(Standing::is_open);
        let since = if reach == Reach::Asked {
            self.began() - NEWS_FOR
        } else {
            self.began()
        };
        let is_waiting = |time| now < held.arrival.0 + time && !self.is_taken(Notice::Entry(held));
        match held.entry.to {
            Address::Successor(_) => is_open && (held.date >= since || is_waiting(CARRIED_FOR)),
            _ if is_open || held.arrival.0 >= since => true,
            Address::Room => standing.is_none() && is_waiting(NEWS_FOR),
            _ => standing.is_none() && is_waiting(CARRIED_FOR),
        }
    }

    fn began(&self) -> Timestamp {
        self.session()
            .map(|session| session.started_at)
            .unwrap_or_default()
    }

    fn session(&self) -> Option<&'a LocalSession> {
        self.sessions.get(self.reader)
    }
}

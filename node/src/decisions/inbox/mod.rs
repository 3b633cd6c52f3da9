//! Which entries concern a session, and which of those it has not been given yet.
//!
//! What a session has read is kept as one mark for each entry, and not as a position in the
//! journal, because an entry that is addressed to a branch or a path comes to concern a session
//! only when that session gets there.

mod in_force;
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
use presence_system::short_hash;

pub use self::in_force::{Breach, meets, scope};
pub use self::urgency::may_interrupt;
use super::address::of_session;
use super::overlap::Sides;
use crate::api::is_same_name;
use crate::sessions::{LocalSession, Sessions};

/// How long a message to the whole room stays news to a session that starts later.
const NEWS_FOR: Duration = Duration::from_secs(24 * 3600);
/// The reader's id for people outside any session. No session has an empty id.
pub const PERSON: &str = "";

/// The room's entries, as one reader on this machine gets them.
pub struct Inbox<'a> {
    pub journal: &'a Journal,
    pub us: MachineRef,
    pub sessions: &'a Sessions,
    pub sides: &'a Sides,
    /// A session, perhaps one that has ended, or [`PERSON`].
    pub reader: &'a str,
    pub root: &'a Path,
    pub snapshot: Option<&'a Snapshot>,
    /// The paths that the reader is editing or committing right now.
    pub touching: &'a [RepoPath],
    /// The file that the reader has just read.
    pub reading: Option<&'a RepoPath>,
    pub marks: &'a dyn Marks,
    pub now: Timestamp,
}

/// What earlier [`Receipt`]s add up to.
pub trait Marks {
    /// Whether `reader`, or with `None` anyone on this machine, has been told of `mark`.
    fn has(&self, reader: Option<&str>, mark: &str) -> bool;
}

/// How much of the time before its start a session is told about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The session has not asked, so it gets only what is open, or what nobody here has had.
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
    /// The reader is at this path, which the decision or tension is about.
    Decided(&'a Held, &'a RepoPath),
    Broken(Breach<'a>),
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
    /// The mark which records that a reader has had this notice. It is also the id under which the
    /// notice is listed.
    pub fn mark(self) -> String {
        match self {
            Self::Entry(held) | Self::Decided(held, _) => held.id.to_string(),
            Self::Timeout(held) => format!("{}-timeout", held.id),
            Self::Frozen(held, _) => format!("{}-frozen", held.id),
            Self::Broken(breach) => {
                let change = format!(
                    "{:?} {} {:?}",
                    breach.side.id,
                    breach.file.path,
                    breach.names()
                );
                format!("{}-{}", breach.freeze.id, short_hash(change))
            }
        }
    }
}

/// This mark is set once the next session on a reflection's branch has had it.
fn inherited_mark(held: &Held) -> String {
    format!("{}-inherited", held.id)
}

/// This mark is set once a reader on this machine has had the notice, after which new sessions are
/// spared it.
fn taken_mark(notice: Notice) -> String {
    format!("{}-taken", notice.mark())
}

impl<'a> Inbox<'a> {
    /// The unread notices, oldest first, of the entries for which `wanted` holds.
    pub fn unread(
        &self,
        reach: Reach,
        wanted: impl Fn(&Held) -> bool,
    ) -> impl Iterator<Item = Notice<'a>> {
        let journal = self.journal;
        let now = self.now;
        let notices = journal
            .in_order()
            .filter(move |held| wanted(held))
            .filter_map(move |held| {
                if self.awaits(held) && journal.standing(held, now) == Some(Standing::TimedOut) {
                    return Some(Notice::Timeout(held));
                }
                if self.is_left_for_all(held) {
                    let is_due = reach == Reach::Asked || self.works_on(scope(held));
                    return is_due.then_some(Notice::Entry(held));
                }
                let concerns_it =
                    !self.wrote(held) && (self.is_addressed(held) || self.heard_what_it_ends(held));
                if !concerns_it || !self.is_current(held, reach, now) {
                    return None;
                }
                Some(Notice::Entry(held))
            });
        notices.filter(|&notice| self.is_unread(notice))
    }

    /// All that `inbox` gives the reader.
    pub fn asked(&self) -> Vec<Notice<'a>> {
        self.unread(Reach::Asked, |_| true)
            .chain(self.breaches())
            .collect()
    }

    fn is_unread(&self, notice: Notice) -> bool {
        !self.marks.has(Some(self.reader), &notice.mark())
    }

    /// The gaps that the reader has not heard of. A session that began after a gap was noticed is
    /// spared it, if another reader has heard of it.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (author, noticed_at) in self.journal.gaps(self.now) {
            let mark = format!("gap-{author}-{}", noticed_at.0);
            let reader = if self.began() <= noticed_at {
                Some(self.reader)
            } else {
                None
            };
            if self.marks.has(reader, &mark) {
                continue;
            }
            let from = match self.journal.by(author).next_back() {
                Some(held) => of_session(&held.author.name, None),
                None => "another machine".into(),
            };
            gaps.push(Gap { from, mark });
        }
        gaps
    }

    pub fn receipt(&self, notices: &[Notice]) -> Receipt {
        let mut marks = Vec::new();
        for &notice in notices {
            marks.push(notice.mark());
            match notice {
                Notice::Frozen(held, _) => marks.push(Notice::Entry(held).mark()),
                Notice::Broken(breach) => marks.push(Notice::Entry(breach.freeze).mark()),
                Notice::Entry(held) if self.is_bystander(held) => {}
                Notice::Entry(held) if self.inherits(held) => {
                    marks.extend([inherited_mark(held), taken_mark(notice)])
                }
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

    /// Whether the entry is for the next session on the reader's branch, which the reader is not,
    /// because it was there before.
    pub fn is_bystander(&self, held: &Held) -> bool {
        matches!(held.entry.to, Address::Successor(_)) && self.began() < held.date
    }

    /// Whether the entry is the last reflection on the reader's branch, and the reader is the next
    /// session there.
    fn inherits(&self, held: &Held) -> bool {
        let branch = self
            .snapshot
            .and_then(|snapshot| snapshot.branch.as_deref());
        let is_of_branch = |held: &Held| {
            held.entry.kind == EntryKind::Reflection
                && held.branch().is_some_and(|theirs| Some(&*theirs) == branch)
        };
        is_of_branch(held)
            && (held.date..held.date + CARRIED_FOR).contains(&self.began())
            && !self
                .journal
                .entries()
                .any(|other| other.date > held.date && is_of_branch(other))
            && !self.marks.has(None, &inherited_mark(held))
    }

    /// Whether the reader is the one to hear if this entry times out. That is the asker, or another
    /// reader on this machine if the asker has no live session.
    fn awaits(&self, held: &Held) -> bool {
        if held.sending.is_none() {
            return false;
        }
        let Some(deadline) = held.deadline() else {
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

    pub fn wrote(&self, held: &Held) -> bool {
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
            // If the checkout is gone, any reader on its machine gets the entry.
            Address::Machine(machine, None) if held.checkout().is_some() => {
                let id = held.checkout().map(|checkout| checkout.id);
                let meant = self
                    .sides
                    .here()
                    .find(|(_, side)| side.id.checkout() == id.as_ref());
                is_here(machine) && meant.is_none_or(|(root, _)| root == self.root)
            }
            Address::Machine(machine, None) => match held.person() {
                Some(name)
                    if self
                        .snapshot
                        .and_then(|snapshot| snapshot.user.as_deref())
                        .is_some_and(|user| is_same_name(user, &name)) =>
                {
                    true
                }
                _ => is_here(machine),
            },
            // Any reader on this machine gets what was sent to a session that cannot read it,
            // because that session has ended or is only a checkout.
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
            .any(|path| meets(path, scope))
    }

    /// Whether the entry is still news to the reader. This spares a new session the room's history.
    fn is_current(&self, held: &Held, reach: Reach, now: Timestamp) -> bool {
        let standing = self.journal.standing(held, now);
        let is_open = self.journal.is_in_force(held, now);
        let since = if reach == Reach::Asked {
            self.began() - NEWS_FOR
        } else {
            self.began()
        };
        let is_waiting = |time| now < held.arrival.0 + time && !self.is_taken(Notice::Entry(held));
        match held.entry.to {
            Address::Successor(_) => is_open && (held.date >= since || is_waiting(CARRIED_FOR)),
            // What has been replaced or closed is only history.
            _ if held.entry.kind.lasts() && !is_open && reach == Reach::Unasked => false,
            _ if is_open || held.arrival.0 >= since || self.inherits(held) => true,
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

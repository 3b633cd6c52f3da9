//! This machine's sessions in one room: the ledger's events, and what they add up to.
//!
//! These are [`LocalSession`]s. A peer's session is another type, which cannot get in here.

mod caller;
mod event;
#[cfg(test)]
mod fixtures;
mod names;
mod session;
pub mod tmux;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use presence_proto::journal::SessionRef;
use presence_proto::session::Kind;
use presence_proto::text::Name;
use presence_proto::time::Timestamp;
use presence_system::error::Error;

pub use self::caller::Caller;
pub use self::event::{EndReason, Event, FileList, Logged};
pub use self::session::{Briefed, Claim, LocalSession, OwnTask, Take};
use crate::sessions::tmux::Pane;

/// This bounds what a runaway script can make the daemon hold.
const MAX_LIVE: usize = 1000;

/// What must be known to start a session.
pub struct Newcomer<'a> {
    pub id: Name,
    pub kind: Kind,
    pub platform: Option<Name>,
    pub parent: Option<Name>,
    pub checkout: &'a Path,
}

/// Where one room's events and sessions are kept.
pub trait Ledger {
    /// Writes an event together with the session as it stands after it.
    fn append(&self, event: &Logged, session: &LocalSession) -> Result<()>;
    fn save(&self, session: &LocalSession) -> Result<()>;
    /// Finds a session, whether it is live or has ended.
    fn session(&self, id: &str) -> Result<Option<LocalSession>>;
    /// The sessions that have ended, the latest first.
    fn ended(&self, limit: u32) -> Result<Vec<SessionRef>>;
}

pub struct Sessions {
    ledger: Box<dyn Ledger>,
    live: BTreeMap<Name, LocalSession>,
    /// The checkouts in which a session has changed.
    changed: BTreeSet<PathBuf>,
    /// The sessions that have just ended, as they were before.
    departed: Vec<LocalSession>,
}

impl Sessions {
    pub fn new(live: Vec<LocalSession>, ledger: Box<dyn Ledger>) -> Self {
        let changed = live
            .iter()
            .map(|session| session.checkout.clone())
            .collect();
        Self {
            ledger,
            live: live
                .into_iter()
                .map(|session| (session.id.clone(), session))
                .collect(),
            changed,
            departed: Vec::new(),
        }
    }

    pub fn live(&self) -> impl Iterator<Item = &LocalSession> + Clone {
        self.live.values()
    }

    pub fn get(&self, id: &str) -> Option<&LocalSession> {
        self.live.get(id)
    }

    /// Finds a session, whether it is live or has ended.
    pub fn recall(&self, id: &str) -> Option<LocalSession> {
        self.get(id)
            .cloned()
            .or_else(|| self.ledger.session(id).ok()?)
    }

    pub fn has_ended(&self, id: &str) -> bool {
        self.get(id).is_none() && self.recall(id).is_some()
    }

    /// The sessions that have ended, the latest first.
    pub fn ended(&self, limit: u32) -> Result<Vec<SessionRef>> {
        self.ledger.ended(limit)
    }

    pub fn take_changed(&mut self) -> BTreeSet<PathBuf> {
        std::mem::take(&mut self.changed)
    }

    pub fn take_departed(&mut self) -> Vec<LocalSession> {
        std::mem::take(&mut self.departed)
    }

    /// Starts a session, or resumes an ended one under its name. `elsewhere` holds the names of
    /// peers' sessions, which a new name avoids.
    pub fn start(
        &mut self,
        newcomer: Newcomer,
        elsewhere: BTreeSet<&str>,
        now: Timestamp,
    ) -> Result<()> {
        ensure!(
            self.live.len() < MAX_LIVE,
            Error::refused(format!("this machine has {MAX_LIVE} live sessions here"))
                .hint("End some with `presence end --session ID`.")
        );
        let Newcomer {
            id,
            kind,
            platform,
            parent,
            checkout,
        } = newcomer;
        let here: BTreeSet<_> = self
            .live()
            .filter(|other| other.id != id)
            .map(|other| other.name.as_str())
            .collect();
        let mut session = self.recall(&id).unwrap_or_else(|| LocalSession {
            id: id.clone(),
            started_at: now,
            ..LocalSession::default()
        });
        if session.name.is_empty() || here.contains(session.name.as_str()) {
            // Names that ended lately are avoided too, so that a resumed session finds its own
            // free.
            let ended = self.ended(names::RESERVED)?;
            let taken = |name: &str| {
                here.contains(name)
                    || elsewhere.contains(name)
                    || ended.iter().any(|ended| *ended.name == *name)
            };
            session.name = names::choose(taken, &mut rand::rng()).into();
        }
        self.live.insert(id.clone(), session);
        self.record(
            &id,
            Event::Started {
                kind,
                platform,
                parent,
                checkout: checkout.into(),
            },
            now,
        )
    }

    /// The event takes effect even if it cannot be stored: a full disk must not keep an ended
    /// session alive.
    pub fn record(&mut self, id: &str, event: Event, now: Timestamp) -> Result<()> {
        let Some(session) = self.live.get_mut(id) else {
            return Ok(());
        };
        self.changed.insert(session.checkout.clone());
        if let Event::Ended { .. } = event {
            self.departed.push(session.clone());
        }
        session.apply(&event, now);
        self.changed.insert(session.checkout.clone());
        let logged = Logged {
            at: now,
            session: session.id.clone(),
            name: session.name.clone(),
            event,
        };
        let stored = self.ledger.append(&logged, session);
        if session.ended_at.is_some() {
            self.live.remove(id);
        }
        let unstored = Error::system("this change is shown here, but could not be stored");
        Ok(stored.map_err(|error| unstored.because(error).hint("Free some disk space."))?)
    }

    /// Ends a session and its subagents.
    pub fn end(&mut self, id: &str, reason: EndReason, now: Timestamp) -> Result<()> {
        let family: Vec<_> = self
            .live()
            .filter(|session| session.parent.as_deref() == Some(id))
            .map(|session| session.id.clone())
            .collect();
        // Every session is ended before the first error is returned.
        let results: Vec<_> = family
            .iter()
            .map(Name::as_str)
            .chain([id])
            .map(|id| self.record(id, Event::Ended { reason }, now))
            .collect();
        results.into_iter().collect()
    }

    /// Ends each session for which `reason` gives one.
    pub fn end_where(
        &mut self,
        reason: impl Fn(&LocalSession) -> Option<EndReason>,
        now: Timestamp,
    ) -> Result<()> {
        let ending: Vec<_> = self
            .live()
            .filter_map(|session| Some((session.id.clone(), reason(session)?)))
            .collect();
        // Every session is ended before the first error is returned.
        let results: Vec<_> = ending
            .iter()
            .map(|(id, reason)| self.end(id, *reason, now))
            .collect();
        results.into_iter().collect()
    }

    /// `None` changes nothing, since it may only mean that a hook has lost tmux's variables.
    pub fn set_pane(&mut self, id: &str, pane: Option<&Pane>) -> Result<()> {
        let Some(session) = self.live.get(id) else {
            return Ok(());
        };
        if pane.is_none() || session.pane.as_ref() == pane {
            return Ok(());
        }
        self.changed.insert(session.checkout.clone());
        self.annotate(id, |session| session.pane = pane.cloned())
    }

    /// Like [`Self::annotate`], but also for a session that has ended.
    pub fn annotate_recalled(
        &mut self,
        id: &str,
        change: impl FnOnce(&mut LocalSession),
    ) -> Result<()> {
        if self.get(id).is_some() {
            return self.annotate(id, change);
        }
        let Some(mut ended) = self.recall(id) else {
            return Ok(());
        };
        change(&mut ended);
        self.ledger.save(&ended)
    }

    /// Changes what is stored with a session but is no event, such as what it has been told.
    pub fn annotate(&mut self, id: &str, change: impl FnOnce(&mut LocalSession)) -> Result<()> {
        let Some(session) = self.live.get_mut(id) else {
            return Ok(());
        };
        change(session);
        self.ledger.save(session)
    }
}

//! Turns this machine's sessions into what it publishes. No absolute or excluded path gets past here.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use presence_proto::room::Input;
use presence_proto::session::{Activity, Kind, MAX_FILES, Session};
use presence_proto::state::Work;
use presence_proto::text::{Name, RepoPath};

use super::LiveRoom;
use crate::home::short_hash;
use crate::now;
use crate::sessions::{LocalSession, Newcomer};

/// After this long without a save or a commit, nobody is at work in a checkout.
pub const CHECKOUT_ACTIVE_FOR: Duration = Duration::from_secs(30 * 60);
const CHECKOUT_WORKING_FOR: Duration = Duration::from_secs(5 * 60);

/// Salted with a secret, so that nobody can confirm a guess at the path.
pub fn checkout_id(room: &LiveRoom, root: &Path) -> Name {
    short_hash(
        [room.services.salt.as_bytes(), room.id.as_bytes(), root.as_os_str().as_encoded_bytes()].concat(),
    )
    .into()
}

impl LiveRoom {
    pub fn start_session(&mut self, newcomer: Newcomer) -> Result<()> {
        let now = now();
        let peers = self.protocol.machines(now).filter_map(|machine| machine.work);
        let names = peers.flat_map(|work| &work.sessions).map(|session| session.name.as_str()).collect();
        self.sessions.start(newcomer, names, now)
    }

    pub fn end_overdue_sessions(&mut self) {
        let now = now();
        if let Err(error) = self.sessions.end_where(|session| session.overdue(now), now) {
            self.note_stored(Err(error));
        }
        // A checkout goes idle, and then away, by the clock alone.
        let aged =
            self.work.sessions.iter().filter(|session| session.kind == Kind::Checkout).filter(|session| {
                now >= session.updated_at
                    + if session.activity == Activity::Working {
                        CHECKOUT_WORKING_FOR
                    } else {
                        CHECKOUT_ACTIVE_FOR
                    }
            });
        let roots: Vec<_> =
            aged.filter_map(|session| Some(self.sessions.get(&session.id)?.checkout.clone())).collect();
        for root in roots {
            self.checkouts_changed = true;
            self.update_checkout_session(&root);
        }
    }

    /// Tells the protocol what has changed here, if anything has.
    pub fn publish_work(&mut self) {
        if !(self.sessions.take_changed() | std::mem::take(&mut self.checkouts_changed)) {
            return;
        }
        // Until its checkout's settings have been read, we cannot know which of its paths are private.
        let known = self.sessions.live().filter(|session| self.holds(&session.checkout));
        let mut sessions: Vec<_> = known.map(|session| self.describe(session)).collect();
        sessions.sort_by_key(|session| (session.kind == Kind::Subagent, session.started_at));
        let mut work = Work::new(sessions);
        for root in self.sessions.live().map(|session| &session.checkout).collect::<BTreeSet<_>>() {
            if let Some(snapshot) = self.snapshot(root).filter(|snapshot| !snapshot.footprint.is_empty()) {
                work.footprints.insert(checkout_id(self, root), snapshot.footprint.clone());
            }
        }
        self.revision += 1;
        self.work = work.clone();
        self.input(Input::Work(work));
    }

    fn describe(&self, session: &LocalSession) -> Session {
        let snapshot = self.snapshot(&session.checkout);
        let (mut activity, mut updated_at) = (session.activity, session.updated_at);
        let (mut files, total) = match snapshot.filter(|_| session.kind == Kind::Checkout) {
            Some(snapshot) => {
                updated_at = snapshot.last_activity.unwrap_or(updated_at);
                activity = if now() < updated_at + CHECKOUT_WORKING_FOR {
                    Activity::Working
                } else {
                    Activity::Idle
                };
                let mut files: Vec<_> = snapshot.footprint.files().iter().collect();
                files.sort_by_key(|file| file.committed);
                (files.into_iter().map(|file| &file.path).collect(), snapshot.footprint.files_total())
            }
            None => {
                let files = self.files_of(session);
                let total = files.len() as u32 + session.announced.omitted;
                (files, total)
            }
        };
        files.truncate(MAX_FILES);
        Session {
            id: session.id.clone(),
            name: session.name.clone(),
            kind: session.kind,
            platform: session.platform.clone(),
            user: snapshot.and_then(|snapshot| snapshot.user.as_deref()).map(Name::from),
            parent: session.parent.clone(),
            forked_from: session.forked_from.clone(),
            task: session.task.clone(),
            activity,
            state: session.state,
            branch: snapshot.and_then(|snapshot| snapshot.branch.as_deref()).map(Name::from),
            head: snapshot.and_then(|snapshot| snapshot.head.as_deref()).map(Name::from),
            checkout: Some(checkout_id(self, &session.checkout)),
            files: files.into_iter().cloned().collect(),
            files_total: total,
            started_at: session.started_at,
            updated_at,
        }
    }

    /// The latest edit first, then what was announced.
    fn files_of<'a>(&self, session: &'a LocalSession) -> Vec<&'a RepoPath> {
        let mut edited: Vec<_> = session.claims_in(&session.checkout).collect();
        edited.sort_by_key(|(_, claim)| Reverse(claim.settled_at.unwrap_or(claim.since)));
        let mut seen = BTreeSet::new();
        let files = edited.into_iter().map(|(path, _)| path).chain(&session.announced.paths);
        files.filter(|path| !self.is_excluded(path) && seen.insert(*path)).collect()
    }
}

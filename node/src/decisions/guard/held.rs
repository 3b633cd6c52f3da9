//! A copy of the claims that a shell line may reach, so that the line can be judged on another thread.

use std::path::{Path, PathBuf};

use presence_proto::session::Kind;
use presence_proto::text::RepoPath;
use presence_proto::time::Timestamp;

use super::{Guard, who};
use crate::sessions::LocalSession;
use crate::settings::GuardMode;

#[derive(Clone)]
pub struct HeldFile {
    /// The checkout in which it is claimed. For a file in a submodule, that may be the superproject.
    pub root: PathBuf,
    pub path: RepoPath,
    pub file: PathBuf,
    pub since: Timestamp,
    /// Until its edit is over, a clean file proves nothing.
    pub is_being_edited: bool,
    /// `None` if the caller holds it.
    pub rival: Option<Rival>,
}

/// A session that stands in the caller's way.
#[derive(Clone)]
pub struct Rival {
    /// Its name and its task, for a message.
    pub who: String,
    /// Of the checkout in which it is met.
    pub mode: GuardMode,
}

impl Guard<'_> {
    /// `None` if the session is no rival, or the guard is off.
    pub fn rival(&self, session: &LocalSession) -> Option<Rival> {
        if self.mode == GuardMode::Off || session.kind == Kind::Checkout || !self.is_rival(session)
        {
            return None;
        }
        Some(Rival {
            who: who(session),
            mode: self.mode,
        })
    }

    /// The files in reach that rivals or the caller itself hold. It is empty if no rival has a claim here.
    pub fn held_files(&self, is_in_reach: impl Fn(&Path) -> bool) -> Vec<HeldFile> {
        let mut held = Vec::new();
        let holders = self
            .sessions
            .live()
            .filter(|session| session.claims.contains_key(self.root));
        if self.mode == GuardMode::Off || !holders.clone().any(|session| self.is_rival(session)) {
            return held;
        }
        for session in holders {
            let rival = self.rival(session);
            for (path, claim) in session.claims_in(self.root) {
                let file = self.root.join(path.as_str());
                if !is_in_reach(&file) {
                    continue;
                }
                // Where several sessions claim a file, only one of them holds it.
                let holder = self
                    .rival_holder(path)
                    .map(|holder| &holder.id)
                    .or(self.caller);
                if holder == Some(&session.id) {
                    held.push(HeldFile {
                        root: self.root.into(),
                        path: path.clone(),
                        file,
                        since: claim.since,
                        is_being_edited: claim.settled_at.is_none(),
                        rival: rival.clone(),
                    });
                }
            }
        }
        held
    }
}

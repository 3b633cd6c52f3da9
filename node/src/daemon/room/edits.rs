//! Follows each agent's uncommitted edits. It is told if they vanish, and holds their files again if they
//! come back, as from a stash.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use presence_proto::text::{Name, RepoPath};
use tokio::task::spawn_blocking;

use super::{Errand, LiveRoom, RoomHandle};
use crate::checkout::Snapshot;
use crate::checkout::trace::{Fate, Saved, Stamp, Trace};
use crate::daemon::briefing::loss_notice;
use crate::now;
use crate::sessions::{Edit, Event, LocalSession, Whereabouts};
use crate::settings::GuardMode;

/// Those that wait for a session's next hook. The oldest make way.
const MAX_NOTICES: usize = 5;

/// One session's edit of one file, kept while we look where it is.
pub struct Followed {
    session: Name,
    root: PathBuf,
    path: RepoPath,
    edit: Edit,
    is_claimed: bool,
}

impl Followed {
    fn all(session: &LocalSession, wanted: impl Fn(&Path, &RepoPath, bool) -> bool) -> Vec<Self> {
        let mut all = Vec::new();
        for (root, edits) in &session.edits {
            for (path, edit) in edits {
                let is_claimed = session.claims.get(root).is_some_and(|claims| claims.contains_key(path));
                if wanted(root, path, is_claimed) {
                    let (session, root, path, edit) =
                        (session.id.clone(), root.clone(), path.clone(), edit.clone());
                    all.push(Self { session, root, path, edit, is_claimed });
                }
            }
        }
        all
    }

    /// `None` if nothing can have happened to it since the last look.
    fn look(self) -> Option<(Self, Stamp, Fate)> {
        let file = self.root.join(self.path.as_str());
        let is_as_it_was = self.edit.stamp == Some(Stamp::of(&file));
        if is_as_it_was && self.is_claimed == (self.edit.whereabouts != Whereabouts::Missing) {
            return None;
        }
        let saved = Saved::read(&file)?;
        let fate = self.edit.trace.fate(&self.root, &self.path, &saved).ok()?;
        Some((self, saved.stamp, fate))
    }
}

impl LiveRoom {
    /// Leaves a line for the next hook of that session.
    pub fn notify(&mut self, id: &str, notice: String) {
        let stored = self.sessions.annotate(id, |session| {
            session.notices.retain(|earlier| *earlier != notice);
            session.notices.push(notice);
            session.notices.drain(..session.notices.len().saturating_sub(MAX_NOTICES));
        });
        self.storage.note(stored);
    }

    /// An agent that discards its own edits need not be told so.
    pub fn expect_losses(&mut self, family: &Name, root: &Path, covers: impl Fn(&str) -> bool) {
        let members = self.sessions.live().filter(|it| it.family() == family && it.edits.contains_key(root));
        for id in Vec::from_iter(members.map(|session| session.id.clone())) {
            let stored = self.sessions.annotate(&id, |session| {
                let edits = session.edits.get_mut(root).into_iter().flatten();
                for (_, edit) in
                    edits.filter(|(path, edit)| covers(path) && edit.whereabouts == Whereabouts::Here)
                {
                    (edit.stamp, edit.whereabouts) = (None, Whereabouts::Leaving);
                }
            });
            self.storage.note(stored);
        }
    }

    /// The edits whose claims have ended, in files for which `is_changed` holds.
    pub(super) fn unclaimed_edits(
        &self,
        checkout: &Path,
        is_changed: impl Fn(&RepoPath) -> bool,
    ) -> Vec<Followed> {
        let wanted = |root: &Path, path: &RepoPath, is_claimed: bool| {
            !is_claimed && root == checkout && is_changed(path)
        };
        self.sessions.live().flat_map(|session| Followed::all(session, wanted)).collect()
    }

    pub(super) fn look_for_returned_edits(&mut self, snapshot: &Snapshot) {
        let edits = self.unclaimed_edits(&snapshot.root, |path| snapshot.uncommitted.contains(path.as_str()));
        self.errands.extend((!edits.is_empty()).then_some(Errand::Follow(edits)));
    }

    fn take_in(&mut self, mut found: Vec<(Followed, Stamp, Fate)>) {
        found.retain(|(Followed { session, root, path, edit, .. }, ..)| {
            self.sessions.get(session).and_then(|session| session.edits.get(root)?.get(path)) == Some(edit)
        });
        let mut losses = BTreeMap::<_, Vec<_>>::new();
        for (Followed { session, root, path, edit, .. }, _, fate) in &found {
            let is_held =
                self.sessions.get(session).is_some_and(|it| it.claims_under(root, path).next().is_some());
            match fate {
                Fate::InItsFile if !is_held => {
                    let event = Event::Edited { checkout: root.clone(), paths: vec![path.clone()] };
                    let stored = self.sessions.record(session, event, now());
                    self.storage.note(stored);
                }
                Fate::Stashed | Fate::Gone if edit.whereabouts == Whereabouts::Here => {
                    let is_guarded = self.guard(root, None).mode != GuardMode::Off;
                    losses.entry((session, *fate)).or_default().extend(is_guarded.then_some(path));
                }
                _ => {}
            }
        }
        for ((session, fate), paths) in losses.into_iter().filter(|(_, paths)| !paths.is_empty()) {
            self.notify(session, loss_notice(&paths, fate));
        }
        for of_one in found.chunk_by(|(a, ..), (b, ..)| a.session == b.session) {
            let stored = self.sessions.annotate(&of_one[0].0.session, |session| {
                for (Followed { root, path, edit, .. }, stamp, fate) in of_one {
                    let whereabouts =
                        if *fate == Fate::InItsFile { Whereabouts::Here } else { Whereabouts::Missing };
                    let edit = Edit { stamp: Some(*stamp), whereabouts, ..edit.clone() };
                    session.set_edit(root, path, (*fate != Fate::Committed).then_some(edit));
                }
            });
            self.storage.note(stored);
        }
    }
}

impl RoomHandle {
    /// `files` are as the session's edit has left them.
    pub async fn trace_edits(&self, id: &str, root: &Path, files: Vec<(RepoPath, Saved)>) {
        let checkout = root.to_owned();
        let edit = move |(path, saved): (RepoPath, Saved)| {
            let trace = Trace::of(&checkout, &path, &saved).ok().flatten();
            (
                path,
                trace.map(|trace| Edit { trace, stamp: Some(saved.stamp), whereabouts: Whereabouts::Here }),
            )
        };
        let Ok(edits) = spawn_blocking(|| Vec::from_iter(files.into_iter().map(edit))).await else { return };
        self.update_without_effects(|room| {
            let stored = room.sessions.annotate(id, |session| {
                edits.into_iter().for_each(|(path, edit)| session.set_edit(root, &path, edit))
            });
            room.storage.note(stored);
        });
    }

    /// Looks at all that the session has edited, but for the files that it has just written again.
    pub async fn check_edits(&self, id: &str, written: (&Path, &[RepoPath])) {
        let is_due = |root: &Path, path: &RepoPath, _| root != written.0 || !written.1.contains(path);
        let edits = self.read().sessions.get(id).map(|session| Followed::all(session, is_due));
        self.follow(edits.unwrap_or_default()).await;
    }

    pub(super) async fn follow(&self, edits: Vec<Followed>) {
        if edits.is_empty() {
            return;
        }
        let look = spawn_blocking(|| Vec::from_iter(edits.into_iter().filter_map(Followed::look)));
        if let Some(found) = look.await.ok().filter(|found| !found.is_empty()) {
            self.update(|room| room.take_in(found));
        }
    }
}

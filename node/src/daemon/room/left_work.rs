//! Names the work that a session has left in a checkout, on that checkout's own session.

use std::path::Path;

use presence_proto::session::Kind;
use presence_proto::text::Name;

use super::LiveRoom;
use crate::sessions::LocalSession;

impl LiveRoom {
    pub(super) fn follow_departures(&mut self) {
        for session in self.sessions.take_departed() {
            // An agent that has only read must not take the place of the one that did the work.
            let has_worked = match session.kind {
                Kind::Checkout | Kind::Subagent => continue,
                Kind::Agent => session.claims_in(&session.checkout).next().is_some(),
                Kind::Manual | Kind::Process => true,
            };
            let is_unnamed = || {
                self.checkout_session(&session.checkout)
                    .is_some_and(|own| own.task.is_none())
            };
            if let Some(task) = &session.task
                && (has_worked || is_unnamed())
            {
                self.name_left_work(&session.checkout, &session.name, task);
            }
        }
    }

    pub fn name_left_work(&mut self, root: &Path, by: &Name, task: &str) {
        let Some(own) = self.checkout_session(root) else {
            return;
        };
        let branch = self
            .snapshot(root)
            .and_then(|snapshot| snapshot.branch.clone());
        let stored = self.sessions.annotate_recalled(&own.id, |own| {
            own.task = Some(format!("Left by {by}: {task}").into());
            own.left_on = branch;
        });
        self.storage.note(stored);
        self.publisher.outdate(root);
    }

    /// Drops the name once the checkout has no unshared work, or is on another branch.
    pub(super) fn review_left_work(&mut self, root: &Path) {
        let Some((own, snapshot)) = self.checkout_session(root).zip(self.snapshot(root)) else {
            return;
        };
        let is_shared =
            !snapshot.unpushed && snapshot.footprint.files().iter().all(|file| file.committed);
        let has_switched = own.left_on.is_some() && own.left_on != snapshot.branch;
        if own.task.is_some() && (is_shared || has_switched) {
            let stored = self
                .sessions
                .annotate_recalled(&own.id, |own| own.task = None);
            self.storage.note(stored);
        }
    }

    fn checkout_session(&self, root: &Path) -> Option<LocalSession> {
        self.sessions
            .recall(&self.checkouts.get(root)?.session_id())
    }
}

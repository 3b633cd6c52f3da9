//! Ends the claims whose reason has gone: the file is committed or reverted, or its holder is dead.

use std::path::{Path, PathBuf};
use std::time::Duration;

use presence_proto::text::{Name, RepoPath};
use presence_repo::checkout;
use presence_repo::checkout::Snapshot;
use presence_system::now;
use tokio::task::spawn_blocking;

use super::{LiveRoom, RepositoryJob, RoomHandle};
use crate::decisions::guard::Holding;
use crate::sessions::Event;

/// The system may tell the scanner of an edit this much later than the edit's hook tells us.
const MAX_WATCH_LAG: Duration = Duration::from_secs(10);

impl LiveRoom {
    pub(super) fn release_settled_claims(&mut self, snapshot: &Snapshot) {
        let root = &snapshot.root;
        let is_clean = |path: &str| match checkout::submodule_of(root, path) {
            None => !snapshot.uncommitted.contains(path),
            // The work is not over until the submodule's new pointer is committed too.
            Some((submodule, _)) if snapshot.uncommitted.contains(submodule) => false,
            Some(_) => match snapshot.followed.get(path) {
                Some(is_uncommitted) => !is_uncommitted,
                None => {
                    self.services.watcher.follow(root, path);
                    false
                }
            },
        };
        let mut sure = Vec::new();
        // The scan may have missed the edits behind these claims, so their files are read again.
        let mut doubtful = Vec::new();
        for session in self.sessions.live() {
            for (path, claim) in session
                .claims_in(root)
                .filter(|(path, _)| !snapshot.uncommitted.contains(path.as_str()))
            {
                let Some(settled_at) = claim.settled_at.filter(|at| *at <= snapshot.scanned_at)
                else {
                    continue;
                };
                if !is_clean(path) {
                    continue;
                }
                let holding = Holding::new(session, path, claim);
                if settled_at + MAX_WATCH_LAG <= snapshot.scanned_at {
                    sure.push(holding);
                } else {
                    doubtful.push(holding);
                }
            }
        }
        self.release(root, sure);
        if !doubtful.is_empty() {
            self.jobs.push(RepositoryJob::ReleaseIfClean {
                root: root.clone(),
                holdings: doubtful,
            });
        }
    }

    /// Releases the claims, except any that its holder has renewed meanwhile.
    fn release(&mut self, root: &Path, mut holdings: Vec<Holding>) {
        holdings.retain(|holding| {
            let holder = self.sessions.get(&holding.holder);
            let current = holder.and_then(|holder| holder.claims.get(root)?.get(&holding.path));
            current == Some(&holding.claim)
        });
        for of_one in holdings.chunk_by(|a, b| a.holder == b.holder) {
            let paths = of_one.iter().map(|holding| holding.path.clone()).collect();
            let stored = self.sessions.record(
                &of_one[0].holder,
                Event::Released {
                    checkout: root.into(),
                    paths,
                },
                now(),
            );
            self.storage.note(stored);
        }
    }

    /// Ends the sessions that hold `paths` and whose processes have died. It asks the system only
    /// about those sessions, so it is quick enough for a hook.
    pub fn end_dead_rivals(&mut self, root: &Path, caller: Option<&Name>, paths: &[RepoPath]) {
        let holdings = self.guard(root, caller).rival_holdings(paths);
        if !holdings.is_empty() {
            let holds = |id: &Name| holdings.iter().any(|holding| holding.holder == *id);
            let ended = self.sessions.end_where(
                |session| {
                    if holds(&session.id) {
                        session.overdue(now())
                    } else {
                        None
                    }
                },
                now(),
            );
            self.storage.note(ended);
        }
    }
}

impl RoomHandle {
    /// Makes sure, within `timeout`, that whoever holds `paths` has not just died, committed or reverted.
    pub async fn verify_rivals(
        &self,
        root: &Path,
        caller: &Name,
        paths: &[RepoPath],
        timeout: Duration,
    ) {
        // Until an edit is over, a clean file proves nothing.
        let settled = |room: &LiveRoom| {
            let mut holdings = room.guard(root, Some(caller)).rival_holdings(paths);
            holdings.retain(|holding| holding.claim.settled_at.is_some());
            holdings
        };
        if self
            .read()
            .guard(root, Some(caller))
            .refuse_edit(paths)
            .is_none()
        {
            return;
        }
        self.update(|room| room.end_dead_rivals(root, Some(caller), paths));
        if settled(&self.read()).is_empty() {
            return;
        }
        let look = async {
            let _turn = self.turn_to_look().await;
            let holdings = settled(&self.read());
            self.release_if_clean(root.into(), holdings).await;
        };
        _ = tokio::time::timeout(timeout, look).await;
    }

    pub(super) async fn release_if_clean(&self, root: PathBuf, mut holdings: Vec<Holding>) {
        if holdings.is_empty() {
            return;
        }
        let look = spawn_blocking(move || {
            holdings.retain(|holding| {
                checkout::is_uncommitted(&root, &holding.path)
                    .is_ok_and(|is_uncommitted| !is_uncommitted)
            });
            (root, holdings)
        });
        if let Ok((root, clean)) = look.await {
            self.update(|room| room.release(&root, clean));
        }
    }
}

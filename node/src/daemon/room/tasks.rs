//! A room's background tasks. This starts them all, and holds those that follow the clock, notice
//! when a session's process exits, and run comparisons.

use std::collections::BTreeSet;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use presence_proto::room::Input;
use presence_repo::symbols::Backlog;
use presence_system::{memory, now};
use tokio::task::{spawn_blocking, spawn_local};

use super::{LiveRoom, RoomHandle};
use crate::decisions::overlap::{AsOf, Store};

/// Timers stand still while the machine sleeps, so a long one must look at the clock in between.
const MAX_SLEEP: Duration = Duration::from_secs(20);
/// On a mount that sends no events, nothing else would show the work in a checkout that has no session.
const AUDIT_ALL_EVERY: Duration = Duration::from_secs(300);

impl LiveRoom {
    /// Asks the system about the process of every session, which a hook has no time for.
    pub fn end_overdue_sessions(&mut self) {
        let now = now();
        if let Err(error) = self.sessions.end_where(|session| session.overdue(now), now) {
            self.storage.note(Err(error));
        }
        self.age_checkout_sessions();
        self.heard.retain(|id, _| self.sessions.get(id).is_some());
    }
}

impl RoomHandle {
    pub(super) fn spawn_tasks(&self) {
        spawn_local(self.clone().keep_time());
        spawn_local(self.clone().follow_processes());
        spawn_local(self.clone().keep_comparing());
        spawn_local(self.clone().keep_versions());
        spawn_local(self.clone().keep_packing());
        spawn_local(self.clone().keep_branches());
        spawn_local(self.clone().keep_shares());
        spawn_local(self.clone().keep_links());
        spawn_local(self.clone().keep_sweeping());
    }

    /// Waits until all that is known now has been compared with the work of the checkout at `root`.
    /// Returns false if that takes longer than `timeout`.
    pub async fn compared(&self, root: &Path, timeout: Duration) -> bool {
        let as_of = self.update(|room| {
            room.comparisons.want(root, now());
            if room.settings.up {
                room.pushed.ask(root);
            }
            AsOf::now(&room.sides, now())
        });
        let done = self.until(|room| room.comparisons.reach(root, &room.sides, as_of));
        tokio::time::timeout(timeout, done).await.is_ok()
    }

    /// Like [`Self::compared`], for every checkout. These comparisons give way to any that a hook
    /// waits for.
    pub async fn all_compared(&self, timeout: Duration) -> bool {
        let (roots, as_of) = self.update(|room| {
            let roots: Vec<_> = room.sides.here().map(|(root, _)| root.clone()).collect();
            for root in &roots {
                room.comparisons.keep(root, now());
                if room.settings.up {
                    room.pushed.ask(root);
                }
            }
            (roots, AsOf::now(&room.sides, now()))
        });
        let done = self.until(|room| {
            roots
                .iter()
                .all(|root| room.comparisons.reach(root, &room.sides, as_of))
        });
        tokio::time::timeout(timeout, done).await.is_ok()
    }

    async fn keep_comparing(self) {
        let is_due = |room: &LiveRoom| room.comparisons.due(&room.sides, now()).is_some();
        let mut store = Store::default();
        loop {
            self.until(is_due).await;
            let next_job = |room: &mut LiveRoom| {
                let inventory = |root: &Path| room.pushed.inventory(root).cloned();
                room.comparisons.next_job(&room.sides, inventory, now())
            };
            let Some(job) = self.update(next_job) else {
                continue;
            };
            // A comparison that panics is given up. Peers choose what is compared, and must not be
            // able to end the daemon that way.
            let abandoned = job.abandoned();
            let mut lent = take(&mut store);
            let finished;
            (finished, store) = spawn_blocking(|| (job.run(&mut lent), lent))
                .await
                .unwrap_or((abandoned, Store::default()));
            if let Some((root, backlog)) = self.update(|room| room.comparisons.finish(finished)) {
                spawn_local(self.clone().parse(root, backlog));
            }
            // The next job would only take the memory back.
            if !is_due(&self.read()) {
                store = Store::default();
                _ = spawn_blocking(memory::trim).await;
            }
        }
    }

    /// Parses beside the jobs, so that the next conflict over lines does not wait for it.
    async fn parse(self, root: PathBuf, backlog: Backlog) {
        _ = spawn_blocking(|| backlog.run()).await;
        self.update(|room| room.comparisons.finish_parsing(&root));
    }

    async fn follow_processes(self) {
        let processes = |room: &LiveRoom| {
            room.sessions
                .live()
                .filter_map(|session| session.process)
                .collect::<BTreeSet<_>>()
        };
        loop {
            let followed = processes(&self.read());
            let mut exits: FuturesUnordered<_> =
                followed.iter().map(|process| process.exit()).collect();
            loop {
                tokio::select! {
                    Some(()) = exits.next() => self.update(LiveRoom::end_overdue_sessions),
                    () = self.until(|room| processes(room) != followed) => break,
                }
            }
        }
    }

    async fn keep_time(self) {
        let mut all_audited_at = now();
        let mut tidied_at = now() - MAX_SLEEP;
        loop {
            let tidy_at = (tidied_at + MAX_SLEEP).min(now() + MAX_SLEEP);
            let next_wake = |room: &LiveRoom| {
                room.protocol
                    .deadline()
                    .map_or(tidy_at, |at| at.min(tidy_at))
            };
            let planned = next_wake(&self.read());
            self.until_or(planned.since(now()), |room| next_wake(room) < planned)
                .await;
            self.update(|room| {
                if !(tidied_at..tidy_at).contains(&now()) {
                    tidied_at = now();
                    room.end_overdue_sessions();
                    let mut roots: BTreeSet<_> = room
                        .sessions
                        .live()
                        .map(|session| session.checkout.clone())
                        .collect();
                    if now() >= all_audited_at + AUDIT_ALL_EVERY {
                        all_audited_at = now();
                        roots.extend(room.checkouts.keys().cloned());
                    }
                    room.services.watcher.audit(roots);
                    room.storage.clear_backlog();
                }
                if room.protocol.needs_tick(now()) {
                    room.input(Input::Tick);
                }
            });
        }
    }
}
